"""One reading from those of a document's windows. docs/long-documents.md gives the rule for each type."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from system_one.questions.base import Question, Reading
from system_one.questions.lists import ListReading, ValueList
from system_one.questions.options import MultipleChoice, Noul, VectorReading
from system_one.questions.spans import SpanReading, Text
from system_one.questions.words import Span


@dataclass(frozen=True)
class WindowedReading(Reading):
    by_window: dict[Span, Reading]


def combined(question: Question, readings: Mapping[Span, Any]) -> Reading:
    """`readings` are corrected by their priors. Of equals, the earlier window decides."""
    if isinstance(question, ValueList):
        items = [_placed(item, window) for window, reading in readings.items() for item in reading.items]
        return ListReading((), items, max(reading.more for reading in readings.values()))
    if isinstance(question, MultipleChoice):
        options = range(len(question.options))
        best = [max(readings, key=lambda window: _odds_of_yes(readings[window], slot)) for slot in options]
        return Reading(
            tuple(readings[window].log_probs[slot] for slot, window in enumerate(best)),
            temperature=readings[best[0]].temperature,
            window={option.name: list(window) for option, window in zip(question.options, best, strict=True)},
        )
    window = max(readings, key=lambda window: _evidence(question, readings[window]))
    return _placed(readings[window], window)


def _evidence(question: Question, reading: Any) -> float:
    if isinstance(question, Text):
        return reading.found if reading.span else -1
    if isinstance(question, Noul):
        return _odds_of_yes(reading, 0)
    if isinstance(reading, VectorReading):
        return float((reading.options @ reading.vector).max())
    return float(reading.log_probs[0].double().log_softmax(0).max())


def _odds_of_yes(reading: Reading, slot: int) -> float:
    return float(reading.log_probs[slot].diff())


def _placed(reading: Any, window: Span) -> Any:
    if isinstance(reading, SpanReading) and reading.span:
        reading = replace(reading, span=(window[0] + reading.span[0], window[0] + reading.span[1]))
    return replace(reading, window=list(window))
