"""Records. The things are listed, the document is cut into a segment for each, and each segment is asked the fields."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import replace

from system_one.prompting.builder import PromptBuilder
from system_one.prompting.view import View
from system_one.questions.base import Question, Reading
from system_one.questions.records import MAX_RECORDS, RecordField, RecordReading, Records, RecordsReading
from system_one.questions.rivals import chosen, settled
from system_one.questions.spans import SpanReading, Text
from system_one.readouts.anchors import Anchor, find_anchors, layout_for
from system_one.readouts.base import Readout, together
from system_one.readouts.extents import wholeness
from system_one.readouts.found import quotes_of
from system_one.readouts.headings import heading_above, record_view
from system_one.readouts.lists import FOR_MANY
from system_one.readouts.quoted import FOR_ONE
from system_one.readouts.segments import Layout
from system_one.values.ranges import Span, overlaps

HOPELESS = 0.1
REQUIRED_BIAS, SAME_AS_ANCHOR = -12.0, 2.0

ReadQuestion = Callable[[Question, PromptBuilder], Readout]


def records_by_quoting(question: Records, builder: PromptBuilder, read: ReadQuestion) -> Readout:
    layout = layout_for(question, builder.state)
    named = yield from find_anchors(question, layout, builder)
    anchors = [anchor for anchor in named if anchor.is_complete and anchor.found > HOPELESS]
    segments = layout.segments([anchor.span for anchor in anchors])
    placed = list(zip(anchors, segments, strict=True))[:MAX_RECORDS]
    heading = next((heading_above(segment, layout) for anchor, segment in placed if anchor.in_table), "")
    views = [record_view(segment, heading if anchor.in_table else "", layout) for anchor, segment in placed]
    readers = [_record(question, *each, view, layout, builder, read) for each, view in zip(placed, views, strict=True)]
    records = yield from together(readers)
    # What was named and cannot be given may still be a record that the answer lacks.
    unread = [anchor for anchor in named if not anchor.is_complete and not overlaps(anchor.span, segments)]
    unread += [
        replace(each, is_complete=False) for (each, _), record in zip(placed, records, strict=True) if not record
    ]
    more = max((anchor.found for anchor in unread), default=0.0)
    is_cut = len(anchors) > MAX_RECORDS
    return RecordsReading((), [record for record in records if record], 1.0 if is_cut else more, is_cut)


def _record(
    question: Records,
    anchor: Anchor,
    segment: Span,
    view: View,
    layout: Layout,
    builder: PromptBuilder,
    read: ReadQuestion,
) -> Generator[None, None, RecordReading | None]:
    """None if it lacks a required field."""
    view = view.punctuated(builder.wording.line_end)
    shown = builder.about(view.state)
    # The 5 of "motor 5 HP" is no quantity.
    figures = [span for span in layout.figures_in(segment) if not (anchor.is_name and overlaps(span, [anchor.span]))]
    readouts = [
        _quoted_field(each, anchor, figures, view, shown) if each.question.quotes_state else read(each.question, shown)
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


def _quoted_field(field: RecordField, anchor: Anchor, figures: list[Span], view: View, shown: PromptBuilder) -> Readout:
    question: Text = field.question  # type: ignore[assignment]
    breadth = FOR_MANY if question.has_parsed_value else FOR_ONE  # its best figure may go to another field
    found = yield from quotes_of(question, shown, view, breadth, shown.wording.quote)
    found = [each for each in found if not each.figure or overlaps(each.figure, figures)]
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
