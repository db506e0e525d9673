"""Records. The things are listed, the document is cut into a segment for each, and each segment is asked the fields.

A table's rows vouch for each other: one that the backbone passed over is still read if it stands among those it named.
"""

import math
import re
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, replace

from system_one.prompting.builder import PromptBuilder
from system_one.prompting.states import State
from system_one.prompting.view import View
from system_one.questions.base import Question, Reading
from system_one.questions.records import MAX_RECORDS, RecordField, RecordReading, Records, RecordsReading
from system_one.questions.rivals import chosen, settled, sigmoid
from system_one.questions.spans import SpanReading, Text
from system_one.questions.values import amounts_in, dates_in
from system_one.readouts.base import Readout, together
from system_one.readouts.extents import best_extents, wholeness
from system_one.readouts.found import Found, quotes_of
from system_one.readouts.lists import BLANK, CROWD, FOR_MANY
from system_one.readouts.quoted import FOR_ONE
from system_one.readouts.segments import Layout
from system_one.values.ranges import Span, overlaps
from system_one.values.words import find_whole

REQUIRED_BIAS = -12.0
# A record's log-odds are how far the backbone puts its name below the best, halved, plus one of these.
IN_TABLE, IN_NO_TABLE, BESIDE_TABLE = 5.5, 2.5, 0.0
UNNAMED_IN_TABLE, UNNAMED_AT_END = -8.0, -14.0

HOPELESS = 0.1
SAME_AS_ANCHOR = 2.0

_CODE = re.compile(r"0\d[\d ]*|\d{6,}")

ReadQuestion = Callable[[Question, PromptBuilder], Readout]


@dataclass(frozen=True)
class Anchor:
    """The words that name one record."""

    span: Span
    lead: float
    """Its log-probability, less that of the best."""
    is_name: bool = False
    support: float = IN_NO_TABLE

    @property
    def in_table(self) -> bool:
        return self.support == IN_TABLE

    @property
    def found(self) -> float:
        return sigmoid(self.lead / 2 + self.support)


def records_by_quoting(question: Records, builder: PromptBuilder, read: ReadQuestion) -> Readout:
    layout = Layout(builder.state, _figures(question, builder.state))
    anchors = yield from _all_anchors(question, layout, builder)
    segments = layout.segments([anchor.span for anchor in anchors])
    first = next((segment for segment, anchor in zip(segments, anchors, strict=True) if anchor.in_table), None)
    readers = [
        _record(question, anchor, segment, layout.view(segment, first if anchor.in_table else None), builder, read)
        for anchor, segment in zip(anchors[:MAX_RECORDS], segments, strict=False)
    ]
    records = yield from together(readers)
    return RecordsReading((), [record for record in records if record], more=float(len(anchors) > MAX_RECORDS))


def _all_anchors(question: Records, layout: Layout, builder: PromptBuilder) -> Generator[None, None, list[Anchor]]:
    """In order. After a reading that names many, it is asked again without them, since they crowd out the rest."""
    whole = View.whole(builder.state).punctuated(builder.wording.line_end)
    anchors, best = list[Anchor](), None
    while len(anchors) <= MAX_RECORDS:
        taken = [anchor.span for anchor in anchors]
        view = whole.blanked(taken, BLANK)
        asking = builder.showing(view.state)
        found = yield from quotes_of(_naming(question), asking, view, FOR_MANY, builder.wording.quote_one)
        if best is None:
            best = max((each.strength for each in found), default=0.0)
        new = _anchors(found, best, question, layout, taken)
        anchors = _one_in_a_row(sorted([*anchors, *new], key=lambda anchor: anchor.span), layout)
        anchors = anchors if taken else _with_table(anchors, question, layout)
        if sum(not anchor.in_table and anchor.span not in taken for anchor in anchors) < CROWD:
            break
    return [anchor for anchor in anchors if anchor.found > HOPELESS]


def _naming(question: Records) -> Text:
    """Records are listed by their names or, if they have no text, by their first number or date."""
    first = min(question.quoting.values(), key=lambda each: each.has_parsed_value)
    return replace(first, instructions=question.instructions) if not first.has_parsed_value else first


def _anchors(found: Sequence[Found], best: float, question: Records, layout: Layout, taken: list[Span]) -> list[Anchor]:
    """Each place that says one of the names, and has the figures that a record needs beside it."""
    state = layout.state
    found = [each for each in found if each.figure or _is_name(each.span, layout)]
    anchors: list[Anchor] = []
    for each in best_extents(found, state, FOR_MANY.margin):
        for place in find_whole(state.plain[slice(*each.span)], state.plain) or [each.span]:
            is_free = not overlaps(place, [*taken, *(anchor.span for anchor in anchors)])
            if is_free and _has_figures(layout.around(place), question, layout):
                anchors.append(Anchor(place, min(each.strength - best, 0), is_name=not each.figure))
    return anchors


def _figures(question: Records, state: State) -> list[Span]:
    """Whatever one of its numbers or dates could be. Rates, telephone numbers and codes are seldom that."""
    dates = [each.span for each in dates_in(state)]
    odd = [each.span for each in amounts_in(state) if each.is_percentage or _CODE.fullmatch(state.plain, *each.span)]
    figures: list[Span] = []
    for span in sorted({span for each in question.quoting.values() for span in each.candidates(state)}):
        is_part = span not in dates and overlaps(span, dates)
        if not (is_part or span in odd or overlaps(span, figures[-1:])):
            figures.append(span)
    return figures


def _is_name(span: Span, layout: Layout) -> bool:
    """It has a word, and neither starts nor ends with what may be one of the record's figures."""
    held = layout.figures_in(span)
    has_edge = any(start <= span[0] or end >= span[1] for start, end in held)
    return bool(re.search(r"[^\W\d_]", layout.state.plain[slice(*span)])) and not has_edge and len(held) < 2


def _has_figures(segment: Span, question: Records, layout: Layout) -> bool:
    """Whether it has a different value for each of the required numbers and dates."""
    needed = [question.quoting[each.name] for each in question.members if each.is_required and each.is_figure]
    figures, state = layout.figures_in(segment), layout.state
    has_each = all(set(figures) & set(each.candidates(state)) for each in needed)
    return has_each and len(figures) >= len(needed)


def _one_in_a_row(anchors: Sequence[Anchor], layout: Layout) -> list[Anchor]:
    """Two names in one line are parts of one, unless a figure and a separator stand between them."""
    kept: list[Anchor] = []
    for anchor in anchors:
        if kept and overlaps(anchor.span, [layout.around(kept[-1].span)]):
            between = kept[-1].span[1], anchor.span[0]
            if not (layout.parts(*between) and (layout.figures_in(between) or not layout.figures)):
                kept[-1] = max(kept[-1], anchor, key=lambda each: each.lead)
                continue
        kept.append(anchor)
    return kept


def _with_table(anchors: Sequence[Anchor], question: Records, layout: Layout) -> list[Anchor]:
    """Finds the table that the backbone names most, and adds an anchor for each of its rows that has none."""

    def weight(rows: list[Span]) -> float:
        return sum(anchor.lead + FOR_MANY.margin for anchor in anchors if overlaps(anchor.span, rows))

    rows = max((layout.table_of(anchor.span) for anchor in anchors), key=weight, default=[])
    rows = _above_total(rows, layout)
    named = [row for row in rows if overlaps(row, [anchor.span for anchor in anchors])]
    outside = BESIDE_TABLE if len(named) > 1 else IN_NO_TABLE
    placed = [replace(anchor, support=IN_TABLE if overlaps(anchor.span, rows) else outside) for anchor in anchors]
    for row in rows:
        if row not in named and _has_figures(row, question, layout):
            # A total stands below its table with a single figure, and so looks like a row of a till receipt.
            is_sure = (named and named[0] < row < named[-1]) or len(layout.figures_in(row)) > 1
            placed.append(Anchor(row, UNNAMED_IN_TABLE if is_sure else UNNAMED_AT_END, support=IN_TABLE))
    return sorted(placed, key=lambda anchor: anchor.span)


def _above_total(rows: list[Span], layout: Layout) -> list[Span]:
    """A row whose only figure is the sum of two or more above it ends the table. Round prices add up by chance."""
    values, total = {each.span: each.value for each in amounts_in(layout.state)}, 0.0
    for index, row in enumerate(rows):
        figures = layout.figures_in(row)
        last = values.get(figures[-1]) if figures else None
        if (
            last
            and len(figures) == 1
            and index > 1
            and math.isclose(last, total)
            and not math.isclose(last, round(last))
        ):
            return rows[:index]
        total += last or 0
    return rows


def _record(
    question: Records, anchor: Anchor, segment: Span, view: View, builder: PromptBuilder, read: ReadQuestion
) -> Generator[None, None, RecordReading | None]:
    """None if it lacks a required field."""
    view = view.punctuated(builder.wording.line_end)
    shown = builder.about(view.state)
    readouts = [
        _quoted_field(each, anchor, view, shown) if each.question.quotes_state else read(each.question, shown)
        for each in question.members
    ]
    fields = dict(zip((each.name for each in question.members), (yield from together(readouts)), strict=True))
    shown.tree.encoded.clear()
    fields |= settled(fields)
    fields |= _apart_from_figures(fields, question)
    quoted = {name: each for name, each in fields.items() if isinstance(each, SpanReading)}
    present = {name: each.span for name, each in quoted.items() if each.span and each.found >= 0.5}
    if not present or any(each.is_required and each.name in quoted.keys() - present for each in question.members):
        return None
    return RecordReading(segment, anchor.found, fields)


def _quoted_field(field: RecordField, anchor: Anchor, view: View, shown: PromptBuilder) -> Readout:
    question: Text = field.question  # type: ignore[assignment]
    breadth = FOR_MANY if question.has_parsed_value else FOR_ONE  # its best figure may go to another field
    found = yield from quotes_of(question, shown, view, breadth, shown.wording.quote)
    if anchor.is_name:  # the 5 of "motor 5 HP" is no quantity
        found = [each for each in found if not (each.figure and overlaps(each.figure, [anchor.span]))]
    bias = REQUIRED_BIAS if field.is_required else shown.settings.quoting_bias
    if question.has_parsed_value:
        return chosen([each.as_quote(question, view, bias) for each in found])

    def merit(span: Span) -> float:
        return wholeness(span, view.source.plain) + SAME_AS_ANCHOR * (anchor.is_name and span == anchor.span)

    return chosen([each.as_quote(question, view, bias - merit(each.span)) for each in found])


def _apart_from_figures(fields: Mapping[str, Reading], question: Records) -> dict[str, SpanReading]:
    """The texts again, without the quotations that run into the record's own numbers or dates."""
    spans = {name: each for name, each in fields.items() if isinstance(each, SpanReading)}
    is_figure = {name: question.quoting[name].has_parsed_value for name in spans}
    figures = [each.span for name, each in spans.items() if is_figure[name] and each.span and each.found >= 0.5]
    return {
        name: chosen([quote for quote in each.quotes if not overlaps(quote.span, figures)])
        for name, each in spans.items()
        if not is_figure[name]
    }
