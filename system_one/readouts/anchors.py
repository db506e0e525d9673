"""Where a document's records are: the places that the backbone names, and the other rows of their table.

A table's rows vouch for each other. One that the backbone passed over is still read if it stands among those it named.
"""

import math
import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

from system_one.prompting.builder import PromptBuilder
from system_one.prompting.states import State
from system_one.prompting.view import View
from system_one.questions.records import MAX_RECORDS, Records
from system_one.questions.rivals import sigmoid
from system_one.questions.spans import Text
from system_one.questions.values import amounts_in, dates_in
from system_one.readouts.extents import best_extents
from system_one.readouts.found import ASKS_RATE, Found, quotes_of
from system_one.readouts.lists import BLANK, CROWD, FOR_MANY
from system_one.readouts.segments import Layout
from system_one.values.ranges import Span, overlaps
from system_one.values.words import find_whole

# A record's log-odds are half of its `lead`, plus one of these.
IN_TABLE, LIKE_TABLE, IN_NO_TABLE, BESIDE_TABLE, BELOW_TOTAL, INCOMPLETE = 5.5, 3.5, 2.2, 1.0, -1.0, -0.1
# The leads of rows that were not named, and the least of one that clearly was.
UNNAMED, UNNAMED_AT_END, CLEARLY_NAMED = -8.0, -14.0, -3.0


@dataclass(frozen=True)
class Anchor:
    """The words that name one record."""

    span: Span
    lead: float
    """Its log-probability, less that of the best."""
    is_name: bool = False
    is_complete: bool = True
    """Whether the figures that a record needs stand beside it."""
    support: float = IN_NO_TABLE
    in_table: bool = False

    @property
    def found(self) -> float:
        return sigmoid(self.lead / 2 + (self.support if self.is_complete else INCOMPLETE))


def layout_for(question: Records, state: State) -> Layout:
    """Rates, telephone numbers and codes are seldom a record's figures."""
    asks_rate = any(ASKS_RATE.search(each.question.instructions) for each in question.members if each.is_figure)
    amounts, dates = amounts_in(state), [each.span for each in dates_in(state)]
    has_marks = any(re.search(r"\d[.,]\d", state.plain[slice(*each.numeral)]) for each in amounts)
    code = re.compile(r"0\d[\d ]*|\d{6,}" if has_marks else r"0\d[\d ]*")
    odd = {
        each.span
        for each in amounts
        if (each.is_percentage and not asks_rate) or code.fullmatch(state.plain, *each.span)
    }
    figures: list[Span] = []
    for span in sorted({span for each in question.quoting.values() for span in each.candidates(state)}):
        is_part = overlaps(span, dates) and span not in dates
        if not (is_part or span in odd or overlaps(span, figures[-1:])):
            figures.append(span)
    return Layout(state, figures, sum(each.is_required and each.is_figure for each in question.members))


def find_anchors(question: Records, layout: Layout, builder: PromptBuilder) -> Generator[None, None, list[Anchor]]:
    """In order. After a reading that names many, it is asked again without them, since they crowd out the rest."""
    whole = View.whole(builder.state).punctuated(builder.wording.line_end)
    anchors, incomplete, best = list[Anchor](), list[Anchor](), None
    while len(anchors) <= MAX_RECORDS:
        taken = [anchor.span for anchor in anchors]
        view = whole.blanked(taken, BLANK)
        asking = builder.showing(view.state)
        found = yield from quotes_of(_naming(question), asking, view, FOR_MANY, builder.wording.quote_one)
        if best is None:
            best = max((each.strength for each in found), default=0.0)
        new = _named(found, best, layout, taken)
        if not taken:
            layout.align([anchor.span for anchor in new if anchor.is_name])
        complete = [anchor for anchor in new if _is_complete(layout.around(anchor.span), layout)]
        incomplete += [replace(anchor, is_complete=False) for anchor in new if anchor not in complete]
        anchors = _one_for_each(sorted([*anchors, *complete], key=lambda anchor: anchor.span), layout)
        anchors = anchors if taken else _with_table(anchors, layout)
        if sum(not anchor.in_table and anchor.span not in taken for anchor in anchors) < CROWD:
            break
    return anchors + incomplete


def _naming(question: Records) -> Text:
    """Records are listed by their names or, if they have no text, by their first number or date."""
    first = min(question.quoting.values(), key=lambda each: each.has_parsed_value)
    return first if first.has_parsed_value else replace(first, instructions=question.instructions)


def _named(found: Sequence[Found], best: float, layout: Layout, taken: list[Span]) -> list[Anchor]:
    """Each place that says one of the names."""
    state, anchors = layout.state, list[Anchor]()
    found = [each for each in found if each.figure or _is_name(each.span, layout)]
    for each in best_extents(found, state, FOR_MANY.margin):
        for place in find_whole(state.plain[slice(*each.span)], state.plain) or [each.span]:
            if not overlaps(place, [*taken, *(anchor.span for anchor in anchors)]):
                anchors.append(Anchor(place, min(each.strength - best, 0), is_name=not each.figure))
    return anchors


def _is_name(span: Span, layout: Layout) -> bool:
    """It has a word, and neither starts nor ends with what may be one of the record's figures."""
    held = layout.figures_in(span)
    has_edge = any(start <= span[0] or end >= span[1] for start, end in held)
    return bool(re.search(r"[^\W\d_]", layout.state.plain[slice(*span)])) and not has_edge and len(held) < 2


def _is_complete(segment: Span, layout: Layout) -> bool:
    return len(layout.figures_in(segment)) >= layout.needed


def _one_for_each(anchors: Sequence[Anchor], layout: Layout) -> list[Anchor]:
    kept: list[Anchor] = []
    for anchor in anchors:
        if not kept or layout.are_apart(kept[-1].span, anchor.span):
            kept.append(anchor)
        elif anchor.lead > kept[-1].lead:
            kept[-1] = anchor
    return kept


def _with_table(anchors: Sequence[Anchor], layout: Layout) -> list[Anchor]:
    """Finds the table that the backbone names most, and adds an anchor for each of its rows that has none."""
    tables: list[list[Span]] = []
    for anchor in sorted(anchors, key=lambda anchor: -anchor.lead):
        if not any(overlaps(anchor.span, rows) for rows in tables):
            tables.append(layout.table_of(anchor.span))

    def weight(rows: list[Span]) -> float:
        return sum(anchor.lead + FOR_MANY.margin for anchor in anchors if overlaps(anchor.span, rows))

    whole = max(tables, key=weight, default=[])
    rows = _above_total(whole, [anchor.span for anchor in anchors if anchor.lead > CLEARLY_NAMED], layout)
    spans = [anchor.span for anchor in anchors]
    named = [row for row in rows if overlaps(row, spans)]

    def placed(anchor: Anchor) -> Anchor:
        if overlaps(anchor.span, rows):
            return replace(anchor, support=IN_TABLE, in_table=True)
        if overlaps(anchor.span, whole):
            return replace(anchor, support=BELOW_TOTAL)
        if len(named) < 2:
            return anchor
        own = layout.around(anchor.span)
        is_like = len(layout.figures_in(own)) > 1 and layout.are_alike(own, named[0])
        return replace(anchor, support=LIKE_TABLE, in_table=True) if is_like else replace(anchor, support=BESIDE_TABLE)

    added = []
    for row in rows:
        if named and row not in named and _is_complete(row, layout):
            # A total stands below its table with a single figure, and so looks like a row of a till receipt.
            is_sure = named[0] < row < named[-1] or len(layout.figures_in(row)) > 1
            added.append(Anchor(row, UNNAMED if is_sure else UNNAMED_AT_END, support=IN_TABLE, in_table=True))
    return sorted([*map(placed, anchors), *added], key=lambda anchor: anchor.span)


def _above_total(rows: list[Span], clearly_named: list[Span], layout: Layout) -> list[Span]:
    """A row whose only figure is the sum of two or more above it ends the table, unless the backbone names it."""
    values, total = {each.span: each.value for each in amounts_in(layout.state)}, 0.0
    for index, row in enumerate(rows):
        figures = layout.figures_in(row)
        last = (values.get(figures[-1]) if figures else None) or 0
        if index > 1 and len(figures) == 1 and math.isclose(last, total) and not overlaps(row, clearly_named):
            return rows[:index]
        total += last
    return rows
