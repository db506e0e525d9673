"""What a locale settles: the order of 03/04/2026, and whether 1.250 is more than a thousand."""

import re
import warnings
from dataclasses import dataclass


def _codes(text: str) -> frozenset[str]:
    return frozenset(text.split())


_COMMA_LANGUAGES = _codes(
    "af az be bg bs ca cs da de el es et eu fi fo fr gl hr hu hy id is it ka kk ky lb lt lv mk nb nl nn no pl pt ro ru "
    "sk sl sq sr sv tr uk uz vi"
)
_LANGUAGES = _COMMA_LANGUAGES | _codes(
    "am ar bn cy en fa fil ga gu ha he hi ig ja km kn ko lo mi ml mn mr ms mt my ne or pa ps si so sw ta te th tl ur "
    "xh yo yue zh zu"
)
_REGIONS = _codes(
    "001 150 419 AD AE AF AG AL AM AO AR AS AT AU AZ BA BB BD BE BF BG BH BI BJ BM BN BO BR BS BT BW BY BZ CA CD CF CG "
    "CH CI CL CM CN CO CR CU CV CY CZ DE DJ DK DM DO DZ EC EE EG ER ES ET FI FJ FO FR GA GB GD GE GF GG GH GI GL GM GN "
    "GP GQ GR GT GU GY HK HN HR HT HU ID IE IL IM IN IQ IR IS IT JE JM JO JP KE KG KH KP KR KW KY KZ LA LB LC LI LK LR "
    "LS LT LU LV LY MA MC MD ME MG MK ML MM MN MO MQ MR MT MU MV MW MX MY MZ NA NC NE NG NI NL NO NP NZ OM PA PE PF PG "
    "PH PK PL PR PS PT PY QA RE RO RS RU RW SA SC SD SE SG SI SK SL SM SN SO SR SS SV SY SZ TD TG TH TJ TL TM TN TR TT "
    "TW TZ UA UG UK US UY UZ VA VE VI VN WS XK YE ZA ZM ZW"
)
_MONTH_FIRST = _codes("US PH PR GU AS VI fil tl")
# These write both orders, or the year first.
_NO_ORDER = _codes("CA PA CN TW JP KR KP MN HU LT IR 001 en zh ja ko mn hu lt fa")
_COMMA_REGIONS = _codes("AR AT BE BR CL CO CZ DE DK ES FI FR GR HU ID IT NL NO PL PT RO RU SE TR UA VN")
_POINT_REGIONS = _codes("419 CH DO GT HN LI MX NI PA PE PR SV US")

_SPELLING = re.compile(
    r"(?P<language>[a-z]{2,3})(?:[-_][a-z]{4})?(?:[-_](?P<region>[a-z]{2}|\d{3}))?"
    r"(?:-[ux](?:-\w+)+)?(?:\.[\w-]+)?(?:@\w+)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Locale:
    language: str | None = None
    day_first: bool | None = None
    decimal_comma: bool = False


def read_locale(name: str | None) -> Locale:
    """`name` is spelt as in BCP 47 (en-GB) or POSIX (de_DE.UTF-8@euro), or is a language or a country alone."""
    if not name or str(name).partition(".")[0] in ("C", "POSIX"):
        return Locale()
    match = _SPELLING.fullmatch(str(name).strip())
    first, region = (match["language"], (match["region"] or "").upper()) if match else ("", "")
    language = first.lower()
    if not region and first.upper() in _REGIONS and (first.isupper() or language not in _LANGUAGES):
        language, region = "", first.upper()
    elif language not in _LANGUAGES or (region and region not in _REGIONS):
        raise ValueError(f"The locale {name!r} is not understood. Give a language and a country, such as 'en-GB'.")
    place = region or language
    comma = language in _COMMA_LANGUAGES and region not in _POINT_REGIONS if language else region in _COMMA_REGIONS
    return Locale(language or None, None if place in _NO_ORDER else place not in _MONTH_FIRST, comma)


def stored_locale(name: str | None) -> str | None:
    """An artifact must open whatever locale it was saved with, so one that is not understood is set aside."""
    try:
        read_locale(name)
    except ValueError as error:
        warnings.warn(f"{error} The stored one is ignored.", stacklevel=2)
        return None
    return name
