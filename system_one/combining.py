"""One reading from those of a document's windows. docs/long-documents.md gives the rule for each type."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch

from system_one.questions.base import Question, Reading
from system_one.questions.lists import ListReading, ValueList
from system_one.questions.options import MultipleChoice, Noul, VectorReading
from system_one.questions.spans import SpanReading, Text
from system_one.questions.words import Span


@dataclass(frozen=True)
class WindowedReading(Reading):
    by_window: dict[Span, Reading]
    together: Reading | None = None
    """For a choice or a score, that of its `finalists` read as one text."""


def finalists(readings: Mapping[Span, Reading], most: int) -> list[Span]:
    """The best window of each of the options that stand out most from their own mean, in the document's order."""
    scores = torch.stack([reading.log_probs[0] for reading in readings.values()])
    odds = scores - (1 - scores.exp()).clamp(min=1e-7).log()
    best, places = odds.max(0)
    ranked = dict.fromkeys(places[(best - odds.mean(0)).argsort(descending=True, stable=True)].tolist())
    return [list(readings)[place] for place in sorted(list(ranked)[:most])]


def settled(together: Reading, readings: Mapping[Span, Reading]) -> Reading:
    """The finalists' corrected reading, with the window that speaks most for its answer."""
    option = int(together.log_probs[0].argmax())
    return _placed(together, max(readings, key=lambda window: float(readings[window].log_probs[0][option])))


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
