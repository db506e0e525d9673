"""Reading the rows that `scripts.generate_locales` writes, and finding their words in a text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Generic, TypeVar

T = TypeVar("T")


def rows_by_language(table: str) -> dict[str, list[str]]:
    """`de nl=a;b` gives both languages the cells a and b."""
    rows = (line.split("=") for line in table.strip("\n").split("\n"))
    return {language: cells.split(";") for languages, cells in rows for language in languages.split()}


def words_in(cell: str) -> list[str]:
    """`okt|ober,x` is okt, oktober and x."""
    return [word for chain in cell.split(",") for word in accumulate(chain.split("|")) if word]


class Lexicon(Generic[T]):
    """Words with their meanings. Among thousands, this finds one faster than a pattern would even compile."""

    def __init__(self, meanings: Mapping[str, T]) -> None:
        self.meanings = meanings
        lengths = defaultdict(set)
        for word in meanings:
            lengths[word[0]].add(len(word))
        self._by_first = {letter: sorted(each, reverse=True) for letter, each in lengths.items()}
        self.longest = max(map(len, meanings), default=0)

    def starting_at(self, text: str, start: int) -> Iterator[str]:
        """The longest first, whether or not it is a whole word."""
        for length in self._by_first.get(text[start : start + 1], ()):
            word = text[start : start + length]
            if len(word) == length and word in self.meanings:
                yield word

    def ending_at(self, text: str, end: int) -> Iterator[str]:
        """The longest first, whether or not it is a whole word."""
        for start in range(max(end - self.longest, 0), end):
            if text[start:end] in self.meanings:
                yield text[start:end]
