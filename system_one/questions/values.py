"""The number or date that a span quotes, read where it stands, so that leaving out a sign or scale loses neither."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

from system_one.prompting.states import JsonString, State
from system_one.values.amounts import TEXTS_KEPT, Amount, is_unit, read_amounts
from system_one.values.dates import FoundDate, parse_date, read_dates
from system_one.values.ranges import Span

T = TypeVar("T")
_SAYS_MORE = re.compile(r"[^\W_]|[<>≤≥]")


@dataclass(frozen=True)
class _Written:
    """What a state's amounts depend on. Python keeps the hash of a text, so this is looked up in constant time."""

    text: str
    locale: str | None
    literals: tuple[JsonString, ...] = field(hash=False)


def amounts_in(state: State) -> list[Amount]:
    """Every number, readable or not. JSON writes its own with a point, whatever the locale."""
    return list(_amounts(_Written(state.plain, state.locale, state.literals)))


@lru_cache(TEXTS_KEPT)
def _amounts(written: _Written) -> tuple[Amount, ...]:
    return read_amounts(written.text, written.locale, {each.end for each in written.literals})


def amounts_at(span: Span, state: State) -> Sequence[Amount]:
    """Those whose digits or words the span touches."""
    return _touched(_amounts(_Written(state.plain, state.locale, state.literals)), span, lambda each: each.numeral)


def dates_in(state: State) -> list[FoundDate]:
    """Every date, readable or not."""
    return list(read_dates(state.plain, state.locale))


def in_name(amount: Amount, text: str) -> bool:
    """As in A4 and INV-20, but not in "cable x2" or a scanner's TOTAL45.50."""
    before = text[max(amount.span[0] - 3, 0) : amount.span[0]]
    if re.search(r"(?<![A-Za-z])[xX]\Z", before) or re.search(r"[.,]\d\d\Z", text[slice(*amount.numeral)]):
        return False
    return bool(re.search(r"[A-Za-z_]-?\Z", before))


def number_at(span: Span, state: State) -> tuple[Span, int | float | None]:
    """The span, grown over the whole amount, and its value. Without a sure value the span stays as it is."""
    text, (start, end) = state.plain, span
    touched = amounts_at(span, state)
    if len(touched) != 1 or _cuts_digits(span, text):
        return span, None
    (amount,) = touched
    (low, high), (first, last) = amount.span, amount.numeral
    unit = text[high:end].rstrip(")]-.,;:!?\"'”’")
    if amount.value is None or _SAYS_MORE.search(text[start:low]) or not is_unit(unit):
        return span, None
    if re.search(r"\d \d", text[first:last]) and (start > first or end < last):  # 2 500 may be two numbers
        return span, None
    return (low, high + len(unit)), amount.value


def date_at(span: Span, state: State) -> tuple[Span, str | None]:
    """The span, fitted to the one date that it quotes with no other words, and that date."""
    text, (start, end) = state.plain, span
    touched = _touched(read_dates(text, state.locale), span, lambda each: each.span)
    if len(touched) != 1:
        return span, None
    (found,) = touched
    if not _SAYS_MORE.search(text[start : found.span[0]] + text[found.span[1] : end]):
        return found.span, found.value
    return span, None if _cuts_digits(span, text) else date_of(text[start:end], state)  # it may have a time of day


def date_of(text: str, state: State) -> str | None:
    return parse_date(text, state.plain, state.locale)


def _touched(ordered: Sequence[T], span: Span, place: Callable[[T], Span]) -> Sequence[T]:
    first = bisect_right(ordered, span[0], key=lambda each: place(each)[1])
    return ordered[first : bisect_left(ordered, span[1], key=lambda each: place(each)[0])]


def _cuts_digits(span: Span, text: str) -> bool:
    return any(0 < at < len(text) and text[at - 1 : at + 1].isdigit() for at in span)
