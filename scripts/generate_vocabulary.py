"""The month names, currencies and scale words of Babel's CLDR, for `scripts.generate_locales` to write."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache

import babel
from babel.core import get_global
from babel.numbers import get_currency_precision, get_territory_currencies

from system_one.values.visible import Visible, folded

_IN_USE_ON = date(2026, 1, 1)
_QUOTED = re.compile("'([^']*)'")


@dataclass(frozen=True)
class Currency:
    """What everything that a sign may stand for has in common."""

    codes: frozenset[str]

    @property
    def digits(self) -> set[int]:
        return set(map(get_currency_precision, self.codes))

    @property
    def countries(self) -> set[str]:
        """A code begins with its country. One that several share, such as EUR or XOF, has all that use it."""
        users = _users()
        return {country for code in self.codes for country in ({code[:2]} & users[code] or users[code])}


def currencies(locales: list[babel.Locale]) -> dict[str, Currency]:
    """By each code that is in use, and each sign that some locale has for one."""
    codes = defaultdict(set, {code: {code} for code in _users()})
    for locale in locales:
        for code, sign in locale.currency_symbols.items():
            if code in _users():
                codes[_plain(sign).replace(" ", "_")].add(code)
    return {sign: Currency(frozenset(meant)) for sign, meant in codes.items() if sign}


@cache
def _users() -> dict[str, set[str]]:
    users = defaultdict(set)
    for country in get_global("territory_currencies"):
        for code in get_territory_currencies(country, _IN_USE_ON):
            users[code].add(country)
    return dict(users)


def month_rows(locales: list[babel.Locale]) -> dict[str, str]:
    """Each language's twelve months, without the names that it shares with English."""
    names: dict[str, list[set[str]]] = defaultdict(lambda: [set() for _ in range(12)])
    for locale in locales:
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for month, name in locale.months[context][width].items():
                    spelt = folded(_plain(name)).rstrip(".")
                    if not spelt.isdigit() and not (locale.language == "en" and locale.script):
                        names[locale.language][month - 1].add(spelt)
    rows = {}
    for language, months in names.items():
        if language != "en":
            months = [
                own - (english - _of_others(own, months)) for own, english in zip(months, names["en"], strict=True)
            ]
        if any(months):
            rows[language] = ";".join(",".join(_sharing_starts(each)) for each in months)
    return rows


def _of_others(own: set[str], months: list[set[str]]) -> set[str]:
    return {name for month in months if month is not own for name in month}


def _sharing_starts(names: set[str]) -> list[str]:
    """`okt` and `oktober` as `okt|ober`."""
    chains, last = list[str](), None
    for name in sorted(names):
        if last and name.startswith(last):
            chains[-1] += f"|{name.removeprefix(last)}"
        else:
            chains.append(name)
        last = name
    return chains


def date_words(locales: list[babel.Locale]) -> set[str]:
    """What stands between the parts of a date, such as the "de" of Spanish."""
    words = set()
    for pattern in {locale.date_formats[width].pattern for locale in locales for width in ("medium", "long")}:
        for index, part in enumerate(_QUOTED.split(pattern)):
            literal = part if index % 2 else re.sub("[A-Za-z]", " ", part)
            words |= set(re.split(r"[\s,./()،-]+", folded(_plain(literal))))
    eras = (each.eras["abbreviated"][1] for each in locales if "G" in each.date_formats["long"].pattern)
    return (words | {folded(era) for era in eras}) - {""}


def writes_year_first(locale: babel.Locale) -> bool:
    """In a language's own dates, or in a country's that have a year of two digits."""
    pattern = locale.date_formats["short"].pattern
    return pattern.startswith("yy" if locale.territory or locale.script else "y")


def scale_rows(locales: list[babel.Locale]) -> dict[str, str]:
    """Each language's words for powers of ten, as `3:tausend`. One that precedes its number is marked, as `3:elfu<`."""
    words: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
    for locale in locales:
        for power, word in _scale_words(locale):
            words[locale.language][power].add(word)
    return {
        language: ";".join(f"{power}:{','.join(_sharing_starts(each))}" for power, each in sorted(powers.items()))
        for language, powers in words.items()
    }


def _scale_words(locale: babel.Locale) -> Iterator[tuple[int, str]]:
    for magnitude, pattern in _compact_patterns(locale):
        match = re.fullmatch("([^0]*)(0+)([^0]*)", _plain(pattern.partition(";")[0].replace("'", "")))
        if match:
            before, after = (folded(match[side]).strip(" .") for side in (1, 3))
            word = after or f"{before}<"
            # The letters K, M, G and T are what a language without words of its own inherits.
            is_inherited = (len(magnitude) - len(match[2]), word) in ((3, "k"), (6, "m"), (9, "g"), (12, "t"))
            if word != "<" and not is_inherited:
                yield len(magnitude) - len(match[2]), word


def _compact_patterns(locale: babel.Locale) -> Iterable[tuple[str, str]]:
    for width in ("short", "long"):
        for patterns in locale.compact_decimal_formats[width].values():
            yield from ((magnitude, each.pattern) for magnitude, each in patterns.items())


def _plain(text: str) -> str:
    return " ".join(Visible.of(text).text.split())
