"""One record as a backbone is shown it: each cell behind its column's heading, if its table has any."""

import re

from system_one.prompting.view import View
from system_one.readouts.segments import Layout, between
from system_one.values.ranges import Span

MOST_LINES = 8

_BETWEEN_CELLS = re.compile(r"\s*(?:[\n\t|]| {2,})\s*")
_COLUMN_NAME = re.compile(r"(?:(?:unit|line|item|net|ext\.?) (?=price|cost|total|amount|desc|name|no\b))?\S+", re.I)
_NO_HEADING = re.compile(r"\d|[:,?!]\Z|: \S")


def heading_above(first: Span, layout: Layout) -> str:
    """The lines just above a table's first row that have no digit: as many as the row has itself."""
    top, state = layout.line_at(first[0]), layout.state
    if first[0] != layout.lines[top][0] or state.values or len(layout.figures_in(first)) < 2:
        return ""
    before = layout.text[: first[0]]
    above = [] if re.search(r"\n\s*\n\Z", before) and "|" not in layout.text[slice(*first)] else _lines_of(before)
    if state.before and top <= 1:  # the table began in an earlier window
        above = _lines_of(state.before + before)
        while above and len(re.findall(r"\d+(?:[.,]\d+)*", above[-1])) > 1:
            above.pop()
    above = above[-min(layout.line_at(first[1] - 1) - top + 1, MOST_LINES) :]
    if not above or _NO_HEADING.search(above[-1]):
        return ""
    return "\n".join(line for line in above if not re.search(r"\d", line))


def _lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if re.search(r"[^\W_]", line)]


def record_view(segment: Span, heading: str, layout: Layout) -> View:
    names = [name for name in _BETWEEN_CELLS.split(heading) if name]
    cells = between(segment, [gap.span() for gap in _BETWEEN_CELLS.finditer(layout.text, *segment)])
    if len(names) == 1:
        names, cells = _COLUMN_NAME.findall(heading), _words_and_figures(segment, layout)
    if len(names) < 2:
        return View.joined(layout.state, [segment])
    if len(names) != len(cells):
        return View.joined(layout.state, [f"{heading}\n", segment])
    parts: list[Span | str] = []
    for name, cell in zip(names, cells, strict=True):
        parts += [f"{name}: ", cell, "\n"]
    return View.joined(layout.state, parts)


def _words_and_figures(segment: Span, layout: Layout) -> list[Span]:
    """The cells of a row that has only single spaces: each figure, and each run of words."""
    figures = layout.figures_in(segment)
    runs = (re.compile(r"\S(?:.*\S)?", re.DOTALL).search(layout.text, *rest) for rest in between(segment, figures))
    return sorted([*figures, *(run.span() for run in runs if run)])
