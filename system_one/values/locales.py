"""What a locale settles: the order of 03/04/2026, and whether 1.250 is more than a thousand."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

from system_one.values.cldr import LOCALES, VARIANTS

_SPELLING = re.compile(
    r"(?P<language>[a-z]{2,3})(?:[-_](?P<script>[a-z]{4}))?(?:[-_](?P<region>[a-z]{2}|\d{3}))?"
    rf"(?:[-_](?:{'|'.join(VARIANTS.split())}))?"
    r"(?:-[ux](?:-\w+)+)?(?:\.[\w-]+)?(?:@\w+)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Conventions:
    """Each is None where it could be either."""

    day_first: bool | None
    decimal_comma: bool | None


@dataclass(frozen=True)
class Locale:
    language: str | None = None
    day_first: bool | None = None
    decimal_comma: bool | None = None


_TABLE = {name: Conventions(*written) for written, names in LOCALES.items() for name in names.split()}


def is_given(name: str | None) -> bool:
    """POSIX has names for having none."""
    return bool(name) and str(name).partition(".")[0] not in ("C", "POSIX")


def read_locale(name: str | None) -> Locale:
    """`name` is spelt as in BCP 47 (en-GB) or POSIX (de_DE.UTF-8@euro), or is a language or a country alone."""
    if not is_given(name):
        return Locale()
    match = _SPELLING.fullmatch(str(name).strip())
    first, script, region = match.groups("") if match else ("", "", "")
    language, script, region = first.lower(), script.title(), region.upper()
    if not region and first.upper() in _TABLE and (first.isupper() or language not in _TABLE):
        country = _TABLE[first.upper()]
        return Locale(None, country.day_first, country.decimal_comma)
    if language not in _TABLE or (region and region not in _TABLE):
        raise ValueError(f"The locale {name!r} is not understood. Give a language and a country, such as 'en-GB'.")
    written = conventions_of(_TABLE, language, script, region)
    return Locale(language, written.day_first, written.decimal_comma)


def conventions_of(table: Mapping[str, Conventions], language: str, script: str, region: str) -> Conventions:
    """Its own row. Without one, a country gives the order and a language the mark, unless the other objects."""
    for parts in ((language, script, region), (language, region)):
        name = "_".join(filter(None, parts))
        if name in table:
            return table[name]
    spoken, country = table[language], table[region]
    return Conventions(
        day_first=country.day_first if spoken.day_first in (None, country.day_first) else None,
        decimal_comma=spoken.decimal_comma if country.decimal_comma in (None, spoken.decimal_comma) else None,
    )


def stored_locale(name: str | None) -> str | None:
    """An artifact must open whatever locale it was saved with, so one that is not understood is set aside."""
    try:
        read_locale(name)
    except ValueError as error:
        warnings.warn(f"{error} The stored one is ignored.", stacklevel=2)
        return None
    return name
