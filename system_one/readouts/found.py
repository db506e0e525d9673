"""From the quotations that a search scored to the values that they give. Those which give one value are added up."""

import math
import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass

from system_one.prompting.builder import PromptBuilder
from system_one.prompting.states import State
from system_one.prompting.view import View, is_wrapped
from system_one.questions.occurrences import are_rival_fields
from system_one.questions.spans import Quote, Text
from system_one.questions.values import amounts_at
from system_one.readouts.base import unit_note
from system_one.readouts.clauses import whole_clause
from system_one.readouts.quotations import Quotations
from system_one.readouts.search import Breadth, Replies, log_sum, search
from system_one.values.ranges import Span

# A name is often followed by its address, so a quotation of several lines speaks for its first line too.
LINE_PENALTY, FIRST_LINE_PENALTY = 0.5, 1.5

COMPANY_FORM = re.compile(r", (?:Inc|Ltd|LLC|LLP|Corp|INC|LTD)\b\.?")
_QUALIFIER = re.compile(
    r"(?:[<>≤≥]|\b(?:\w+ than|over|under|above|below|at least|at most|up to|before|after))\s?\Z", re.IGNORECASE
)
_TITLE = re.compile(r"(?:Mrs?|Ms|Miss|Mx|Dr|Prof|M/s|The)\.? (?=\S)", re.IGNORECASE)
_DIGITS = re.compile(r"\d(?:.*\d)?")
ASKS_RATE = re.compile(r"rate|per ?cent|%|share|proportion|fraction|discount|interest|margin", re.IGNORECASE)
_BEFORE_ITS_AMOUNT = re.compile(r"[\s:=)|]*\S{1,4}")


@dataclass(frozen=True)
class Found:
    """A value, by the likeliest of the quotations that give it."""

    span: Span
    figure: Span | None
    """The one number or date in it."""
    strength: float

    def as_quote(self, question: Text, view: View, bias: float) -> Quote:
        state = view.source
        spans = question.occurrences(self.span, state, view.of_source)
        held = [question.values_held(span, state) for span in spans] if self.figure else []
        places = [each[0] for each in held if len(each) == 1] or [_untitled(span, state) for span in spans]
        return Quote(spans[0], tuple(places), self.strength, bias, bool(self.figure), are_rival_fields(spans, state))


def _untitled(span: Span, state: State) -> Span:
    """Mrs Berg and Berg are one person, for whom two questions compete."""
    title = _TITLE.match(state.plain, *span)
    return (title.end(), span[1]) if title else span


def quotes_of(
    question: Text, builder: PromptBuilder, view: View, breadth: Breadth, request: str
) -> Generator[None, None, list[Found]]:
    """The values that the backbone may reply with. The builder has the view's text, and spans are in its source."""
    request = unit_note(getattr(question, "unit", None), builder) + request
    replies = Replies(builder.ask(question.instructions, request, builder.wording.quote_lead), builder)
    quotations = Quotations(view.state, builder.tokenizer.unknown_runs(view.text))
    searched = yield from search(replies, quotations, breadth, question, _typed_spans(question, view))
    state, by_value = view.source, dict[object, list[Found]]()
    read = _figure_in if question.has_parsed_value else _texts_in
    for words, score in searched.scores.items():
        spans = [span for span in map(view.in_source, sorted(searched.spans[words])) if span]
        for found in read(spans, score - searched.absent, question, state) if spans else []:
            by_value.setdefault(_identity(found, question, state), []).append(found)
    return [_merged(same, state) for same in by_value.values()]


def _typed_spans(question: Text, view: View) -> list[Span]:
    """Each number or date, and the other ways to quote it: without its currency, or with a word such as "over"."""
    spans = []
    for start, end in filter(None, map(view.of_source, question.candidates(view.source))):
        digits = None if question.has_free_form else _DIGITS.search(view.text, start, end)
        qualifier = _QUALIFIER.search(view.text, max(start - 16, 0), start)
        spans += [(start, end), digits and digits.span(), qualifier and (qualifier.start(), end)]
    return list(dict.fromkeys(filter(None, spans)))


def _texts_in(spans: Sequence[Span], strength: float, question: Text, state: State) -> list[Found]:
    start, end = whole_clause(spans[0], question.instructions, state)
    form = COMPANY_FORM.match(state.plain, end)  # left behind, it would be a value of its own
    lines = state.text[start:end].split("\n")
    whole = start, form.end() if form else end
    if len(lines) == 1 or any(map(is_wrapped, lines)):
        return [Found(whole, None, strength)]
    first_line = start, start + len(lines[0].rstrip(" \r\t,"))
    return [Found(whole, None, strength - LINE_PENALTY), Found(first_line, None, strength - FIRST_LINE_PENALTY)]


def _figure_in(spans: Sequence[Span], strength: float, question: Text, state: State) -> list[Found]:
    """That of a quotation which holds exactly one. A date may also be in words that we cannot read."""
    span = question.occurrences(spans[0], state, spans.__contains__)[0]
    held = question.values_held(span, state)
    if len(held) != 1:
        return [Found(span, None, strength)] if question.has_free_form and not held else []
    figure = held[0] if question.has_free_form else _amount_for_rate(held[0], question, state)
    strength -= question.misfit(figure, state)
    if strength == -math.inf:
        return []
    is_readable = question.read(span, state)[1][question.type] is not None
    is_qualified = _QUALIFIER.search(state.plain, span[0], max(figure[0], span[0]))
    return [Found(span if figure == held[0] and (is_readable or is_qualified) else figure, figure, strength)]


def _amount_for_rate(figure: Span, question: Text, state: State) -> Span:
    """The tax in "VAT 20% 193.30" is 193.30, unless its rate is asked for. A backbone stops at the first figure."""
    following = _BEFORE_ITS_AMOUNT.match(state.plain, figure[1])
    if not following or not amounts_at(figure, state)[0].is_percentage:
        return figure
    if ASKS_RATE.search(f"{question.instructions} {getattr(question, 'unit', '')}"):
        return figure
    amounts = amounts_at((figure[1], following.end() + 2), state)
    is_money = amounts and not amounts[0].is_percentage and (amounts[0].currency or isinstance(amounts[0].value, float))
    return amounts[0].span if is_money else figure


def _identity(found: Found, question: Text, state: State) -> object:
    value = question.value_at(found.span, state)
    return value.lstrip("#").rstrip(".,").removeprefix("the ") if isinstance(value, str) else value


def _merged(same: Sequence[Found], state: State) -> Found:
    """Of a text's spellings it keeps the likeliest, but with no article, and with an abbreviation's last point."""
    best = max(same, key=lambda each: each.strength)
    start, end = best.span
    spans = {each.span for each in same}
    if not best.figure and state.plain.startswith("the ", start) and (start + 4, end) in spans:
        start += 4
    if not best.figure and state.plain.startswith(".", end) and (start, end + 1) in spans:
        end += 1
    return Found((start, end), best.figure, log_sum(each.strength for each in same))
