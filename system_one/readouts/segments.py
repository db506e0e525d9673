"""Which stretch of a document belongs to each of its records, given a place that names each one."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from system_one.prompting.states import State
from system_one.prompting.view import is_wrapped
from system_one.values.ranges import Span

ROW_WORDS = 12

_LINE = re.compile(r"[^\n]*\S[^\n]*")
_RULE = re.compile(r"[\s\-=_|+:*]+")
_BLANK_LINE = re.compile(r"\n\s*\n")
_LABELLED_LINE = re.compile(r"\W*[^\W\d][\w .#/]{0,24}:\s*\S")
_LETTER = re.compile(r"(?!\b[xX]\b)[^\W\d_]")
_SENTENCE_END = re.compile(r"(?:(?<=[a-z]{3})|(?<=[\d%)]))[.!?]\s+(?=[A-Z])|[。！？]")
_SEPARATORS = [re.compile(each) for each in (r";\s", r"\s/\s", r",?\s(?:and|plus)\s", r",\s|[，、；]")]
_ANY_SEPARATOR = re.compile("|".join(each.pattern for each in _SEPARATORS))
_LINE_BREAK = re.compile(r"\s*\n\s*")


class Layout:
    """A state's lines, less those that are blank or only rule a table."""

    def __init__(self, state: State, figures: Sequence[Span], needed: int) -> None:
        """`figures` are the numbers and dates that a record's fields could be, in order. Each record has `needed`."""
        self.state, self.figures, self.needed = state, figures, needed
        self.text = _with_line_breaks(state)
        self.lines = [line.span() for line in _LINE.finditer(self.text) if not _RULE.fullmatch(line[0])]
        self._figures_above = 0

    def figures_in(self, span: Span) -> Sequence[Span]:
        first = bisect_right(self.figures, span[0], key=lambda figure: figure[1])
        return self.figures[first : bisect_left(self.figures, span[1], key=lambda figure: figure[0])]

    def line_at(self, place: int) -> int:
        return max(bisect_right(self.lines, place, key=lambda line: line[0]) - 1, 0)

    def align(self, names: Sequence[Span]) -> None:
        """Learns whether lines of bare figures go with the name below them: then the last name has too few below it."""
        lines = sorted({self.line_at(start) for start, _ in names})
        pairs = [(a, b) for a, b in pairwise(lines) if b - a > 1 and self._bare_lines(a, 1) == b - a - 1]
        if pairs:
            (first, second), (_, last) = pairs[0], pairs[-1]
            missing = second - first - 1 - self._bare_lines(last, 1)
            self._figures_above = missing if 0 < missing <= self._bare_lines(first, -1) else 0

    def segments(self, anchors: Sequence[Span]) -> list[Span]:
        """One for each of the anchors, which are in order. They do not overlap."""
        own = [self.around(anchor) for anchor in anchors]
        for index in range(1, len(anchors)):
            (start, end), (following, last) = own[index - 1], own[index]
            if following < end:
                leading = len(self.figures_in((start, anchors[index - 1][0])))
                cut = self._cut((anchors[index - 1][1], anchors[index][0]), leading)
                own[index - 1], own[index] = (start, cut[0]), (cut[1], last)
        return own

    def are_apart(self, one: Span, following: Span) -> bool:
        """Two names in one stretch are parts of one, unless a record's figures or a separator stand between them."""
        if self.around(one)[1] <= following[0]:
            return True
        between = one[1], following[0]
        figures = len(self.figures_in(between))
        is_separated = any(mark.search(self.text, *between) for mark in (_LINE_BREAK, _ANY_SEPARATOR))
        return (is_separated and (figures > 0 or not self.needed)) or figures >= max(self.needed, 2)

    def around(self, anchor: Span) -> Span:
        """The least stretch that has the figures that a record needs or, if none has, the least of all."""
        stretches = self._stretches(anchor)
        least = next(stretches)
        if len(self.figures_in(least)) >= self.needed:
            return least
        return next((each for each in stretches if len(self.figures_in(each)) >= self.needed), least)

    def _stretches(self, anchor: Span) -> Iterator[Span]:
        """Its sentence, its row, and its paragraph of labelled lines. In JSON, each object around it."""
        value = self.state.value_at(*anchor)
        low, high = (value.start, value.end) if value else (0, len(self.text))
        is_member = value and value.pointer.count("/") > 1 and not self.figures_in((low, high))
        if not is_member:
            start, end = self._row(anchor)
            start, end = max(start, low), min(end, high)
            stops = list(_SENTENCE_END.finditer(self.text, start, end))
            sentence = (
                max([start, *(stop.end() for stop in stops if stop.end() <= anchor[0])]),
                min([end, *(stop.start() for stop in stops if stop.start() >= anchor[1])]),
            )
            yield sentence
            if len(self.text[start:end].split()) <= ROW_WORDS:  # the point may be an abbreviation's, as in "2 pcs."
                yield start, end
        if value:
            yield from self._objects_around(value.pointer)
        elif _LABELLED_LINE.match(self.text, *self.lines[self.line_at(anchor[0])]):
            yield self._labelled_paragraph(anchor)

    def _row(self, anchor: Span) -> Span:
        """Its line, with those that prose was wrapped into, and those of bare figures that a scanner put beside it."""
        first, last = self.line_at(anchor[0]), self.line_at(anchor[1] - 1)
        if self._has_words(self.lines[first]):
            below = self._bare_lines(last, 1)
            has_next = last + below + 1 < len(self.lines) and below >= self._figures_above
            gives_way = has_next and self._figures_above and self._bare_lines(first, -1) <= below
            last += below - (self._figures_above if gives_way else 0)
            first -= min(self._figures_above, self._bare_lines(first, -1))
        while first > 0 and self._runs_on(first - 1):
            first -= 1
        while last + 1 < len(self.lines) and self._runs_on(last):
            last += 1
        return self.lines[first][0], self.lines[last][1]

    def _runs_on(self, index: int) -> bool:
        line, following = self.text[slice(*self.lines[index])], self.lines[index + 1]
        ends_in_small_word = line.split()[-1].islower() and line.split()[-1] not in ("each", "ea", "apiece")
        return is_wrapped(line) and ends_in_small_word and following[0] - self.lines[index][1] == 1

    def _objects_around(self, pointer: str) -> Iterator[Span]:
        while True:
            pointer = pointer.rpartition("/")[0]
            members = [each for each in self.state.values if each.pointer.startswith(pointer + "/")]
            key = max(self.text.rfind(mark, 0, members[0].start) for mark in "\n{;[") + 1
            yield key, members[-1].end
            if pointer.count("/") <= 1:
                return

    def _labelled_paragraph(self, anchor: Span) -> Span:
        """Lines such as "Name: cable" and "Price: 5", from the anchor's own on."""
        first = last = self.line_at(anchor[0])
        while last + 1 < len(self.lines):
            following = self.lines[last + 1]
            is_parted = _BLANK_LINE.search(self.text, self.lines[last][1], following[0])
            if is_parted or not _LABELLED_LINE.match(self.text, *following):
                break
            last += 1
        return self.lines[first][0], self.lines[last][1]

    def table_of(self, anchor: Span) -> list[Span]:
        """The unbroken run of rows like the anchor's own or, in a sentence, those of its parts that have figures."""
        own = self.around(anchor)
        gaps = [gap.span() for gap in _ANY_SEPARATOR.finditer(self.text, *own)]
        parts = [part for part in between(own, gaps) if self.figures_in(part) and self._has_words(part)]
        first, last = self.line_at(own[0]), self.line_at(own[1] - 1)
        if len(parts) > 1 and all(len(self.figures_in(part)) > 1 for part in parts[:2]):
            return parts
        rows, height, name = [own], last - first + 1, self.line_at(anchor[0]) - first
        for step in (height, -height):
            at, neighbour = first + step, own
            while 0 <= at <= len(self.lines) - height:
                row = self.around(self.lines[at + name])
                is_parted = _BLANK_LINE.search(self.text, min(row[1], neighbour[1]), max(row[0], neighbour[0]))
                is_whole = row == (self.lines[at][0], self.lines[at + height - 1][1])
                if is_parted or not (is_whole and self.are_alike(row, own)):
                    break
                rows.append(row)
                at, neighbour = at + step, row
        return sorted(rows)

    def are_alike(self, row: Span, other: Span) -> bool:
        """A name may hold a figure, and a quantity of one may go unsaid. A lone figure may well be a total."""
        count, others = len(self.figures_in(row)), len(self.figures_in(other))
        is_close = count > 0 and abs(count - others) <= 1 and (count > 1 or others < 3)
        return is_close and self._has_words(row) == self._has_words(other)

    def _cut(self, gap: Span, leading: int) -> Span:
        """What parts two records: the last of the strongest kind of mark, else the place before `leading` figures."""
        breaks = [] if self._runs_on_in(gap) else [_LINE_BREAK]
        for mark in (*breaks, _SENTENCE_END, *_SEPARATORS):
            found = list(mark.finditer(self.text, *gap))
            if found:
                return found[-1].span()
        figures = self.figures_in(gap)
        place = figures[-leading][0] if 0 < leading <= len(figures) else gap[1]
        return place, place

    def _runs_on_in(self, gap: Span) -> bool:
        return any(map(self._runs_on, range(self.line_at(gap[0]), self.line_at(gap[1]))))

    def _bare_lines(self, index: int, step: int) -> int:
        """How many lines of figures alone follow that one, downward or upward."""
        count, index = 0, index + step
        while 0 <= index < len(self.lines) and self.figures_in(self.lines[index]):
            if self._has_words(self.lines[index]):
                break
            count, index = count + 1, index + step
        return count

    def _has_words(self, span: Span) -> bool:
        return any(_LETTER.search(self.text, *rest) for rest in between(span, self.figures_in(span)))


def between(whole: Span, gaps: Sequence[Span]) -> list[Span]:
    """What is left of a stretch without these parts of it."""
    starts, ends = [whole[0], *(end for _, end in gaps)], [*(start for start, _ in gaps), whole[1]]
    return [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]


def _with_line_breaks(state: State) -> str:
    """The text with a real line break for each of JSON's, so that spans hold."""
    if not state.is_json:
        return state.text
    return re.sub(r"\\.", lambda escape: " \n" if escape[0] == r"\n" else escape[0], state.text)
