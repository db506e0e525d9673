"""The names of the months, in the languages that a document may be in."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from system_one.values.cldr_dates import MONTHS
from system_one.values.tables import Lexicon, rows_by_language, words_in

_ROWS = rows_by_language(MONTHS)
# Without a locale, only these languages' abbreviations are read. Those of all 300 would match most short words.
_WIDESPREAD = """
    af ar az be bg bn bs ca cs da de el es et fa fi fil fr he hi hr hu hy id is it ja ka kk ko lt lv mk ms nb nl pl pt
    ro ru sk sl sq sr sv sw ta th tr uk ur uz vi zh
"""
_LARGEST = "de es fr it nl pt"
_DISTINCT = 5  # letters, from which a name is seldom another word


@dataclass(frozen=True)
class Month:
    number: int | None
    """None if languages differ, as on listopad: November in Polish, and October in Croatian."""
    is_distinct: bool
    """Whether it is taken for a month even beside a single number."""


def months_in(text: str, language: str | None) -> Iterator[tuple[int, int, Month]]:
    """Each place where a folded text has a month's name, as a word or inside one."""
    own, common = _own_names(language), _common_names()
    for start in range(len(text)):
        for name in own.starting_at(text, start):
            yield start, start + len(name), own.meanings[name]
        for name in common.starting_at(text, start):
            if name not in own.meanings:
                yield start, start + len(name), common.meanings[name]


@cache
def _own_names(language: str | None) -> Lexicon[Month]:
    numbers = _numbers([language] if language in _ROWS else [])
    return Lexicon({name: Month(number, is_distinct=True) for name, number in numbers.items()})


@cache
def _common_names() -> Lexicon[Month]:
    """A name on which languages differ has no number, unless the largest of them agree."""
    everywhere, largest = _numbers(_ROWS), _numbers(_LARGEST.split())
    names = {}
    for name, number in everywhere.items():
        if len(name) >= _DISTINCT:
            names[name] = Month(number, is_distinct=False)
    for name in _numbers(_WIDESPREAD.split()):
        names[name] = Month(largest.get(name, everywhere[name]), is_distinct=len(name) >= _DISTINCT)
    return Lexicon(names | {name: Month(number, is_distinct=True) for name, number in _numbers(["en"]).items()})


def _numbers(languages: Iterable[str]) -> dict[str, int | None]:
    numbers = defaultdict(set)
    for language in languages:
        for number, cell in enumerate(_ROWS[language], 1):
            for name in words_in(cell):
                numbers[name].add(number)
    return {name: min(each) if len(each) == 1 else None for name, each in numbers.items()}
