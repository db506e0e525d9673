"""A number within a range, read as a distribution over an even grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import torch

from system_one.prompting.states import State
from system_one.questions.base import (
    AnswerDict,
    Answering,
    Question,
    Reading,
    is_number,
    optional_text,
    quantile,
    required,
)
from system_one.questions.outcome import Outcome
from system_one.questions.registry import register_question
from system_one.values.amounts import parse_number

MAX_GRID = 128
INTERVAL_COVERAGE = 0.8


@register_question
@dataclass(frozen=True)
class Estimate(Question):
    type, kind = "number", "estimate"
    has_prior = False
    has_interval = True
    fields = ("range", "step", "unit")

    grid: tuple[int | float, ...]
    unit: str | None

    @classmethod
    def parse(cls, instructions: str, fields: Mapping[str, Any]) -> "Estimate":
        ends, step = fields["range"], fields.get("step")
        if not (isinstance(ends, list | tuple) and len(ends) == 2 and all(map(is_number, ends)) and ends[0] < ends[1]):
            raise ValueError(f"'range' must be [low, high] with low below high, not {ends!r}")
        if step is not None and not (is_number(step) and step > 0):
            raise ValueError(f"'step' must be a positive number, not {step!r}")
        low, high = (Decimal(str(end)) for end in ends)
        values = (low + (high - low) * share for share in _shares(high - low, step))
        grid = tuple(int(value) if value == int(value) else float(f"{value:.15g}") for value in values)
        return cls(required(instructions), grid, optional_text(fields.get("unit"), "'unit'"))

    def answer(self, reading: Reading, answering: Answering) -> AnswerDict:
        probabilities = reading.log_probs[0].double().softmax(0)
        tail = (1 - answering.calibration.level_for(INTERVAL_COVERAGE)) / 2
        low, median, high = (self.grid[quantile(probabilities, level)] for level in (tail, 0.5, 1 - tail))
        return {"type": self.type, "number": median, "interval": [low, high], "unit": self.unit}

    def sureness(self, answer: AnswerDict) -> float:
        """The share of the range that the interval rules out."""
        low, high = answer["interval"]
        return 1 - (high - low) / (self.grid[-1] - self.grid[0])

    def label(self, given: Any, state: State) -> int:
        """The nearest grid point."""
        if not is_number(given) or not self.grid[0] <= given <= self.grid[-1]:
            raise ValueError(f"the label must be a number from {self.grid[0]} to {self.grid[-1]}, not {given!r}")
        return min(range(len(self.grid)), key=lambda index: abs(self.grid[index] - given))

    def label_in_cell(self, cell: Any, locale: str | None) -> Any:
        number = parse_number(cell, locale) if isinstance(cell, str) else None
        return cell if number is None else number

    def judge(self, answer: AnswerDict, given: Any, state: State) -> list[Outcome]:
        low, high = answer["interval"]
        inside = low <= self.grid[self.label(given, state)] <= high
        return [Outcome(inside, INTERVAL_COVERAGE, inside)]

    def without_evidence(self, reading: Reading, shares: Sequence[float] | None) -> Reading:
        return reading if self.spoken else Reading((torch.zeros(len(self.grid)).log_softmax(0),))

    def cell_type(self, options: Mapping[str, Any]) -> Any:
        return float

    def cell_probability(self, answer: AnswerDict) -> None:
        """It has an interval instead."""


def _shares(width: Decimal, step: float | None) -> list[Decimal]:
    """Where the grid's points lie between 0 and 1: on every step if they fit, else on as many as do."""
    if step is None:
        steps = int(width) if width == int(width) and width >= 5 else 100
    else:
        steps = round(width / Decimal(str(step)))
        if not steps or abs(steps * Decimal(str(step)) - width) > width / 10**9:
            raise ValueError(f"'step' {step} does not divide the range")
    # Prefer a count that divides the steps, and 100 among those, since it gives round numbers.
    dividing = [count for count in (100, *range(MAX_GRID - 1, 40, -1)) if steps % count == 0]
    intervals = steps if steps < MAX_GRID else next(iter(dividing), MAX_GRID - 1)
    return [Decimal(round(Decimal(index * steps) / intervals)) / steps for index in range(intervals + 1)]
