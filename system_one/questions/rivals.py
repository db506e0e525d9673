"""A question's choice among the state's values, and what becomes of it when another question wants the same one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from system_one.questions.base import Reading
from system_one.questions.spans import Quote, SpanReading

YIELDING = 2.0
"""A question gives up this much of a value's log-odds, for each unit by which another question wants it more."""


def chosen(quotes: Sequence[Quote]) -> SpanReading:
    if not quotes:
        return SpanReading((), 0.0, None)
    best = max(quotes, key=lambda quote: quote.log_odds)
    weight = sum(math.exp(quote.log_odds - best.log_odds) for quote in quotes)
    found = sigmoid(best.log_odds + math.log(weight))
    return SpanReading((), found, best.span, has_rivals=best.has_rivals, share=1 / weight, quotes=tuple(quotes))


def sigmoid(log_odds: float) -> float:
    return 0.5 + math.tanh(log_odds / 2) / 2


@dataclass(frozen=True)
class _Claim:
    name: str
    quote: Quote


def settled(readings: Mapping[str, Reading]) -> dict[str, SpanReading]:
    """The span readings again, each with less belief in whatever is another's first choice and fits that one better."""
    quoting = {name: each for name, each in readings.items() if isinstance(each, SpanReading) and each.quotes}
    if len(quoting) < 2:
        return {}
    firsts = [_Claim(name, max(each.quotes, key=lambda quote: quote.log_odds)) for name, each in quoting.items()]
    return {
        name: chosen(
            [_yielded(quote, [each.quote for each in firsts if each.name != name]) for quote in reading.quotes]
        )
        for name, reading in quoting.items()
    }


def _yielded(quote: Quote, others: Sequence[Quote]) -> Quote:
    """A figure that is written twice can serve two questions. A name that is may well be one party."""
    leads = [other.strength - quote.strength for other in others if set(other.places) & set(quote.places)]
    leads = sorted((lead for lead in leads if lead > 0), reverse=True)
    if not leads:
        return quote
    if quote.is_figure and len(leads) < len(quote.places):
        return replace(quote, span=quote.places[len(leads)], bias=quote.bias + min(leads[0], 1))
    repeats = 1 if quote.is_figure else min(len(quote.places), 2)
    return replace(quote, bias=quote.bias + YIELDING * leads[0] / repeats)
