"""Write what `system_one/values` knows of locales, from Babel's CLDR: python -m scripts.generate_locales

An artifact's code cannot import Babel, so it carries these tables.
"""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

import babel
from babel.core import get_cldr_version
from babel.languages import get_official_languages
from babel.localedata import locale_identifiers
from babel.numbers import get_decimal_symbol

from scripts.generate_vocabulary import currencies, date_words, month_rows, scale_rows, writes_year_first
from system_one.values.locales import Conventions, conventions_of

FOLDER = Path(__file__).parents[1] / "system_one" / "values"
ALIASES = {"tl": "fil", "UK": "GB"}
# Languages whose code is as likely a country's in lower case: "ie" is Interlingue, or Ireland.
ALSO_COUNTRIES = "as ba bm bo br co cu cv dz ee gd gn ht ie kw la lu mg om rw sa sc sd se sg sn ss tg tn tt ug ve za"

T = TypeVar("T")


def generated() -> dict[Path, str]:
    """Each file with its text. They are apart so that an artifact carries only those that it reads."""
    locales = [babel.Locale.parse(name) for name in sorted(locale_identifiers())]
    table = _table([each for each in locales if not each.variant])
    heading = [f'"""From CLDR {get_cldr_version()}, by `python -m scripts.generate_locales`. Edit that."""', ""]
    files = {
        "cldr.py": _locales_file(locales, table),
        "cldr_amounts.py": _amounts_file(locales, table),
        "cldr_dates.py": _dates_file(locales),
    }
    return {FOLDER / name: "\n".join([*heading, *lines, ""]) for name, lines in files.items()}


def _locales_file(locales: list[babel.Locale], table: dict[str, Conventions]) -> Iterator[str]:
    yield "# By whether the day comes first and whether a comma is the decimal mark: each language and country, and the"
    yield "# locales that differ from what those two imply. None is not settled."
    yield "LOCALES: dict[tuple[bool | None, bool | None], str] = {"
    yield from _grouped({name: (row.day_first, row.decimal_comma) for name, row in table.items()})
    yield "}"
    yield f'VARIANTS = "{" ".join(sorted({each.variant.lower() for each in locales if each.variant}))}"'


def _amounts_file(locales: list[babel.Locale], table: dict[str, Conventions]) -> Iterator[str]:
    customs = {}
    for sign, currency in currencies(locales).items():
        homes = [table[country] for country in currency.countries if country in table]
        orders = [home.day_first for home in homes]
        day_first = True in orders and False not in orders
        customs[sign] = _agreed(currency.digits), _agreed(home.decimal_comma for home in homes), day_first
    yield "# ruff: noqa: E501"
    yield "# Signs and codes, with _ for a space: by their currency's decimals, whether its countries write a"
    yield "# decimal comma, and whether they put the day first. None is not settled."
    yield "CURRENCIES: dict[tuple[int | None, bool | None, bool], str] = {"
    yield from _grouped(customs)
    yield "}"
    yield "# Languages, then each power of ten with its words. a|b is a and ab. A word with < comes before its number."
    yield from _rows("SCALES", scale_rows(locales))


def _dates_file(locales: list[babel.Locale]) -> Iterator[str]:
    yield "# ruff: noqa: E501"
    yield "# Languages, then the names of each month that are not the English ones. a|b is a and ab."
    yield from _rows("MONTHS", month_rows(locales))
    yield f'DATE_WORDS = "{" ".join(sorted(date_words(locales)))}"'
    yield f'YEAR_FIRST = "{" ".join(sorted({each.language for each in locales if writes_year_first(each)}))}"'


def _grouped(keys: Mapping[str, object]) -> Iterator[str]:
    for key in sorted(set(keys.values()), key=str):
        names = " ".join(sorted(name for name in keys if keys[name] == key))
        yield f'    {key}: """'
        yield from textwrap.wrap(names, 120, initial_indent=" " * 8, subsequent_indent=" " * 8)
        yield '    """,'


def _rows(name: str, rows: dict[str, str]) -> Iterator[str]:
    languages = defaultdict(list)
    for language, row in sorted(rows.items()):
        languages[row].append(language)
    yield f'{name} = """'
    yield from (f"{' '.join(sharing)}={row}" for row, sharing in languages.items())
    yield '"""'


def _table(locales: list[babel.Locale]) -> dict[str, Conventions]:
    table = {}
    for country in {each.territory for each in locales if each.territory}:
        table[country] = _of_country(country, [each for each in locales if each.territory == country])
    for language in (each for each in locales if str(each) == each.language):
        table[str(language)] = _of_language(language, [each for each in locales if each.language == str(language)])
    for code in ALSO_COUNTRIES.split():
        both = table[code], table[code.upper()]
        table[code] = Conventions(_agreed(c.day_first for c in both), _agreed(c.decimal_comma for c in both))
    table |= {alias: table[name] for alias, name in ALIASES.items()}

    # A name with a script falls back on the one without, so that comes first.
    for locale in sorted(locales, key=lambda each: (bool(each.script), bool(each.territory))):
        if locale.script or locale.territory:
            own = _of_locale(locale, table)
            if own != conventions_of(table, locale.language, locale.script or "", locale.territory or ""):
                table[str(locale)] = own
    return table


def _of_country(country: str, locales: list[babel.Locale]) -> Conventions:
    """What its official languages agree on. One that writes the year first has no say in the order."""
    official = {name.partition("_")[0] for name in get_official_languages(country, de_facto=True)}
    written = [_as_written(each) for each in locales if each.language in official] or list(map(_as_written, locales))
    orders = [each.day_first for each in written if each.day_first is not None]
    return Conventions(_agreed(orders), _agreed(each.decimal_comma for each in written))


def _of_language(language: babel.Locale, locales: list[babel.Locale]) -> Conventions:
    """CLDR's "en" is American, so a language has no order if most of its countries write the other."""
    own = _as_written(language)
    orders = Counter(_day_first(each) for each in locales if each.territory)
    if own.day_first is not None and orders[not own.day_first] > orders[own.day_first]:
        return Conventions(None, own.decimal_comma)
    return own


def _of_locale(locale: babel.Locale, table: dict[str, Conventions]) -> Conventions:
    """Spanish in the United States puts the day first among documents that do not, so it has no order."""
    own = _as_written(locale)
    if locale.territory and {own.day_first, table[locale.territory].day_first} == {True, False}:
        return Conventions(None, own.decimal_comma)
    return own


def _as_written(locale: babel.Locale) -> Conventions:
    return Conventions(_day_first(locale), get_decimal_symbol(locale) == ",")


def _day_first(locale: babel.Locale) -> bool | None:
    short = _fields(locale.date_formats["short"].pattern)
    if short in ("dMy", "Mdy"):
        return short == "dMy"
    # After a year the month comes first, whatever the custom. Swedish shows its own in words, and without the year.
    in_words, without_year = locale.date_formats["long"], locale.datetime_skeletons["Md"]
    if (_fields(in_words.pattern), _fields(without_year.pattern)) == ("dMy", "dM"):
        return True
    return None


def _fields(pattern: str) -> str:
    """The order of a pattern's day, month and year."""
    letters = re.sub("'[^']*'", "", pattern).replace("L", "M")  # without the words that it quotes
    return "".join(dict.fromkeys(re.findall("[dMy]", letters)))


def _agreed(values: Iterable[T]) -> T | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
