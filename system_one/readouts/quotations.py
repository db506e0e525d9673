"""The stretches of a state that a reply may quote: runs of words, with or without the marks that cling to them."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from system_one.prompting.states import State
from system_one.values.ranges import Span
from system_one.values.words import GRADED, MARKS, UNSPACED

_LETTER = rf"(?:[^\W{UNSPACED}]|{MARKS})"
_WORD = re.compile(rf"{GRADED}|[{UNSPACED}]|[$€£¥₹#@+]?{_LETTER}{{1,40}}(?:[.,:/]\d{_LETTER}{{0,40}}){{0,8}}%?")

_MOST_MARKS = 3
_LEADING = re.compile(rf"(?<![^\W{UNSPACED}])[^\w\s,;，。、]{{1,{_MOST_MARKS}}}\Z")
_TRAILING = re.compile(rf"[^\w\s,;，。、]{{1,{_MOST_MARKS}}}(?![^\W{UNSPACED}])")
_ABBREVIATION = re.compile(r"(?:\.[^\W\d]|\b(?:Inc|Ltd|Co|Corp|Bros|Jr|Sr|St|Ave|Rd|etc))\.\Z")
_PAIRS = ("()", "[]", "{}", "“”", "«»", "（）", "「」")


class Quotations:
    def __init__(self, state: State, unbroken: Sequence[Span] = ()) -> None:
        """The words within each of the `unbroken` runs count as one."""
        self.state, self.text = state, state.plain
        inside = {at for start, end in unbroken for at in range(start + 1, end)}
        self.words: list[Span] = []
        for match in _WORD.finditer(self.text):
            goes_on = self.words and self.words[-1][1] == match.start() and match.start() in inside
            self.words.append((self.words.pop()[0] if goes_on else match.start(), match.end()))

    def openings(self) -> list[Span]:
        """Each word, and each with the marks before it, as in .NET, -18 and (555)."""
        openings = []
        for start, end in self.words:
            marks = _LEADING.search(self.text, max(start - _MOST_MARKS, 0), start)
            first = marks.start() if marks else start
            openings += [(at, end) for at in range(start, first - 1, -1) if at == start or self._parts(at)]
        return openings

    def words_from(self, start: int) -> int:
        return len(self.words) - bisect_right(self.words, start, key=lambda word: word[1])

    def starting_at(self, start: int, most_words: int) -> list[Span]:
        first = len(self.words) - self.words_from(start)
        spans = []
        for _, end in self.words[first : first + most_words]:
            marks = _TRAILING.match(self.text, end)
            ends = [at for at in range(end + 1, marks.end() + 1) if self._may_end(at)] if marks else []
            if start == self.words[first][0] and not self._ends_in_quotes(start, end):
                spans.append((start, end))
            else:
                ends.insert(0, end)
            spans += [(start, at) for at in ends if _is_closed(self.state.quote(start, at))]
        return spans

    def _may_end(self, at: int) -> bool:
        """After the marks of C++, AB- and Inc., but not after those that only end a clause."""
        if self.text[at - 1] == ".":
            return bool(_ABBREVIATION.search(self.text, max(at - 6, 0), at)) or self.text.startswith(",", at)
        return self.text[at - 1] != ":" and self._parts(at)

    def _ends_in_quotes(self, start: int, end: int) -> bool:
        """The state's own closing quote would pass for the reply's."""
        return self.text.startswith('"', end) and self.state.quote(start, end).count('"') % 2 == 1

    def _parts(self, at: int) -> bool:
        """Whether a span can begin or end here without cutting one of JSON's escapes."""
        before = self.state.text[max(at - 16, 0) : at]
        return not (self.state.is_json and re.search(r"(?<!\\)(?:\\\\)*\\(?:u[0-9a-f]{0,3})?\Z", before))


def _is_closed(quotation: str) -> bool:
    """Whether its brackets and quotes pair up. Quotes around all of it would pass for the reply's own."""
    paired = all(quotation.count(pair[0]) == quotation.count(pair[1]) for pair in _PAIRS)
    return paired and quotation.count('"') % 2 == 0 and not (quotation[0] in "\"'“‘" and quotation[-1] in "\"'”’")
