"""Which stretch of a document belongs to each of its records, given a place that names each one."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from system_one.prompting.states import State
from system_one.prompting.view import View
from system_one.values.ranges import Span

HEADING_LINES = 8

_LINE = re.compile(r"[^\n]*\S[^\n]*")
_SENTENCE_END = re.compile(r"(?:(?<=[a-z]{3})|(?<=[\d%)]))[.!?] +(?=[A-Z])|[。！？]")
_BETWEEN_RECORDS = [re.compile(each) for each in (r";\s", r",?\s(?:and|plus)\s", r",\s|[，、；]")]
_ANY_BETWEEN_RECORDS = re.compile("|".join(each.pattern for each in _BETWEEN_RECORDS))
_BETWEEN_CELLS = re.compile(r"\s*(?:[\n\t|]| {2,})\s*")
_COLUMN_NAME = re.compile(
    r"(?:(?:unit|line|item|net|ext\.?) (?=price|cost|total|amount|desc|name|no\b))?\S+", re.IGNORECASE
)
_RULE = re.compile(r"[\s\-=_|+:*]+")
_WORD = re.compile(r"[^\W\d_]{2,}")


class Layout:
    """A state's lines, less those that are blank or only rule a table."""

    def __init__(self, state: State, figures: Sequence[Span]) -> None:
        """`figures` are the numbers and dates that a record's fields could be, in order."""
        self.state, self.text, self.figures = state, state.text, figures
        self.lines = [line.span() for line in _LINE.finditer(self.text) if not _RULE.fullmatch(line[0])]

    def figures_in(self, span: Span) -> Sequence[Span]:
        first = bisect_right(self.figures, span[0], key=lambda figure: figure[1])
        return self.figures[first : bisect_left(self.figures, span[1], key=lambda figure: figure[0])]

    def segments(self, anchors: Sequence[Span]) -> list[Span]:
        """One for each of the anchors, which are in order. They do not overlap."""
        own = [self.around(anchor) for anchor in anchors]
        for index in range(1, len(anchors)):
            (start, end), (following, last) = own[index - 1], own[index]
            if following < end:
                cut = self._cut(anchors[index - 1][1], anchors[index][0])
                own[index - 1], own[index] = (start, cut[0]), (cut[1], last)
        return own

    def around(self, anchor: Span) -> Span:
        """Its JSON object, or else its line or sentence, with the lines of bare figures that a scanner put below."""
        value = self.state.value_at(*anchor)
        if value and re.search(r"/\d+/[^/]+\Z", value.pointer):
            parent = value.pointer.rpartition("/")[0] + "/"
            members = [each for each in self.state.values if each.pointer.startswith(parent)]
            key = max(self.text.rfind(mark, 0, members[0].start) for mark in "\n{;[") + 1
            return key, members[-1].end
        first, last = self._line_at(anchor[0]), self._line_at(anchor[1] - 1)
        while last + 1 < len(self.lines) and self._has_only_figures(last + 1):
            last += 1
        start, end = (value.start, value.end) if value else (0, len(self.text))
        start, end = max(start, self.lines[first][0]), min(end, self.lines[last][1])
        stops = list(_SENTENCE_END.finditer(self.text, start, end))
        start = max([start, *(stop.end() for stop in stops if stop.end() <= anchor[0])])
        return start, min([end, *(stop.start() for stop in stops if stop.start() >= anchor[1])])

    def table_of(self, anchor: Span) -> list[Span]:
        """The unbroken run of rows like the anchor's own or, in a sentence, those of its parts that have figures."""
        own = self.around(anchor)
        parts = [part for part in self._parts_of(own) if self.figures_in(part) and self._has_words(part)]
        first, last = self._line_at(own[0]), self._line_at(own[1] - 1)
        if len(parts) > 1 and first == last and all(len(self.figures_in(part)) > 1 for part in parts[:2]):
            return parts
        rows, height = [own], last - first + 1
        for step in (height, -height):
            at, neighbour = first + step, own
            while 0 <= at <= len(self.lines) - height:
                row = self.around(self.lines[at])
                between = self.text[min(row[1], neighbour[1]) : max(row[0], neighbour[0])]
                is_whole = row == (self.lines[at][0], self.lines[at + height - 1][1])
                if not (is_whole and self._are_alike(row, own)) or re.search(r"\n\s*\n", between):
                    break
                rows.append(neighbour := row)
                at += step
        return sorted(rows)

    def _are_alike(self, row: Span, other: Span) -> bool:
        """A name may hold a figure, and a quantity of one may go unsaid. A lone figure may well be a total."""
        count, others = len(self.figures_in(row)), len(self.figures_in(other))
        is_close = count > 0 and abs(count - others) <= 1 and (count > 1 or others < 3)
        return is_close and self._has_words((row[0], min(row[1], self.lines[self._line_at(row[0])][1])))

    def _parts_of(self, sentence: Span) -> list[Span]:
        gaps = [gap.span() for gap in _ANY_BETWEEN_RECORDS.finditer(self.text, *sentence)]
        return _between(sentence, gaps)

    def _has_words(self, span: Span) -> bool:
        return any(_WORD.search(self.text, *rest) for rest in _between(span, self.figures_in(span)))

    def view(self, segment: Span, first: Span | None) -> View:
        """A record on its own, each cell behind its column's heading if the table, which starts at `first`, has any."""
        heading = self._heading(first) if first else ""
        if not heading:
            return View.joined(self.state, [segment])
        names = [name for name in _BETWEEN_CELLS.split(heading) if name]
        cells = self._cells(segment)
        if len(names) == 1:
            names, cells = _COLUMN_NAME.findall(heading), self._words_and_figures(segment)
        if len(names) != len(cells) or len(cells) == 1:
            return View.joined(self.state, [f"{heading}\n", segment] if len(names) > 1 else [segment])
        parts: list[Span | str] = []
        for name, cell in zip(names, cells, strict=True):
            parts += [f"{name}: ", cell, "\n"]
        return View.joined(self.state, parts)

    def _heading(self, first: Span) -> str:
        """The lines just above the first record that have no digit: as many as it has itself."""
        top = self._line_at(first[0])
        if first[0] != self.lines[top][0] or self.state.values:
            return ""
        height = min(self._line_at(first[1] - 1) - top + 1, HEADING_LINES)
        above = [self.text[slice(*line)].strip() for line in self.lines[max(top - height, 0) : top]]
        if not above or len(self.figures_in(first)) < 2 or any(re.search(r"\d|:\Z|: \S", line) for line in above[-1:]):
            return ""
        return "\n".join(line for line in above if not re.search(r"\d", line))

    def _cells(self, segment: Span) -> list[Span]:
        gaps = [gap.span() for gap in _BETWEEN_CELLS.finditer(self.text, *segment)]
        return _between(segment, gaps)

    def _words_and_figures(self, segment: Span) -> list[Span]:
        """The cells of a row that has only single spaces: each figure, and each run of words."""
        figures = self.figures_in(segment)
        words = [(start, end) for start, end in _between(segment, figures) if self.text[start:end].strip()]
        return sorted([*figures, *(self._stripped(run) for run in words)])

    def _stripped(self, span: Span) -> Span:
        text = self.text[slice(*span)]
        return span[1] - len(text.lstrip()), span[0] + len(text.rstrip())

    def parts(self, start: int, end: int) -> bool:
        """Whether this stretch has a mark that can stand between two records."""
        return self._cut(start, end) != (end, end)

    def _cut(self, start: int, end: int) -> Span:
        """What parts two records of one line: the last of the strongest kind of mark between their anchors."""
        for mark in (_SENTENCE_END, *_BETWEEN_RECORDS):
            found = list(mark.finditer(self.text, start, end))
            if found:
                return found[-1].span()
        return end, end

    def _line_at(self, place: int) -> int:
        return max(bisect_right(self.lines, place, key=lambda line: line[0]) - 1, 0)

    def _has_only_figures(self, index: int) -> bool:
        return bool(self.figures_in(self.lines[index])) and not self._has_words(self.lines[index])


def _between(whole: Span, gaps: Sequence[Span]) -> list[Span]:
    starts, ends = [whole[0], *(end for _, end in gaps)], [*(start for start, _ in gaps), whole[1]]
    return [(start, end) for start, end in zip(starts, ends, strict=True) if start < end]
