"""The number or date that a span quotes, read where it stands, so that leaving out a sign or scale loses neither."""

import re

from system_one.prompting.states import State
from system_one.values.amounts import Amount, find_amounts, is_unit
from system_one.values.dates import find_dates, parse_date
from system_one.values.ranges import Span, overlaps
from system_one.values.signs import Sign


def amounts_in(state: State) -> list[Amount]:
    """JSON writes its own numbers with a point, whatever the locale."""
    literals = {each.end for each in state.literals}
    amounts = find_amounts(state.plain, state.locale)
    if state.locale and literals:
        universal = {each.numeral: each for each in find_amounts(state.plain) if each.numeral[1] in literals}
        return [universal.get(each.numeral, each) for each in amounts]
    return amounts


def in_name(amount: Amount, text: str) -> bool:
    """As in A4 and INV-20."""
    return bool(re.search(r"[A-Za-z_]-?\Z", text[max(amount.span[0] - 2, 0) : amount.span[0]]))


def number_at(span: Span, state: State) -> tuple[Span, int | float | None]:
    """The span, grown over the whole amount, and its value. Without a sure value the span stays as it is."""
    text, (start, end) = state.plain, span
    touched = [each for each in amounts_in(state) if overlaps(each.numeral, [span])]
    if len(touched) != 1 or _cuts_digits(span, text):
        return span, None
    (amount,) = touched
    (low, high), (first, last) = amount.span, amount.numeral
    unit = text[high:end].rstrip(")]-.,;:!?\"'”’")
    if re.search(r"[^\W_]|[<>≤≥]", text[start:low]) or not is_unit(unit):
        return span, None
    if re.search(r"\d \d", text[first:last]) and (start > first or end < last):  # 2 500 may be two numbers
        return span, None
    if amount.sign is Sign.DOUBTFUL and (start > low or end < high):
        return span, None
    return (low, high + len(unit)), amount.value


def date_at(span: Span, state: State) -> tuple[Span, str | None]:
    """The span, fitted to the one date that it quotes with no other words, and that date."""
    text, (start, end) = state.plain, span
    touched = [each for each in find_dates(text) if overlaps(each, [span])]
    if len(touched) == 1 and not re.search(r"[^\W_]|[<>≤≥]", text[start : touched[0][0]] + text[touched[0][1] : end]):
        span = touched[0]
    return span, None if _cuts_digits(span, text) else date_of(text[slice(*span)], state)


def date_of(text: str, state: State) -> str | None:
    return parse_date(text, state.plain, state.locale)


def _cuts_digits(span: Span, text: str) -> bool:
    return any(0 < at < len(text) and text[at - 1 : at + 1].isdigit() for at in span)
