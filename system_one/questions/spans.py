"""Questions answered by a stretch of the state itself: text, a number or a date."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch

from system_one.prompting.states import State
from system_one.questions.base import Answer, Answering, Question, Reading, is_number, optional_text, required
from system_one.questions.parsing import find_dates, find_numbers, parse_date, parse_number

Span = tuple[int, int]


@dataclass(frozen=True)
class SpanReading(Reading):
    found: float
    span: Span | None
    """The best span, however unlikely it is that the state holds an answer."""


@dataclass(frozen=True)
class Text(Question):
    type = "text"
    max_tokens: ClassVar[int] = 512

    def answer(self, reading: SpanReading, answering: Answering) -> Answer:
        found = answering.calibration.through(f"found:{self.type}", reading.found) if reading.span else 0.0
        span = reading.span if found >= 0.5 else None
        text = answering.state.text[span[0] : span[1]] if span else None
        return {
            "type": self.type,
            **self.value(text, answering),
            "text": text,
            "span": list(span) if span else None,
            "found": found,
            "path": answering.state.pointer(*span) if span else None,
        }

    def value(self, text: str | None, answering: Answering) -> Answer:
        return {}

    def candidates(self, text: str) -> list[Span]:
        """The spans that have this type's form."""
        return []

    def label(self, given: Any, state: State) -> Span | None:
        """The first place where the state says it, or None for absent."""
        if given is None:
            return None
        if isinstance(given, str) and given.strip():
            # As a whole word if it can be, so that "Al" is not found in "Also"; then as a JSON state escapes it.
            exact, escaped = re.escape(given.strip()), re.escape(json.dumps(given.strip(), ensure_ascii=False)[1:-1])
            for pattern in (rf"(?<!\w){exact}(?!\w)", exact, escaped, f"(?i){exact}"):
                if match := re.search(pattern, state.text):
                    return match.span()
        spelled = (
            span for span in self.candidates(state.text) if self.means(state.text[span[0] : span[1]], given, state)
        )
        if span := next(spelled, None):
            return span
        raise ValueError(f"the label {given!r} is not in the state")

    def means(self, text: str, value: Any, state: State) -> bool:
        return False

    def loss(self, reading: Any, label: Span | None) -> torch.Tensor:
        return super().loss(reading, reading.candidates_of(label))


@dataclass(frozen=True)
class Number(Text):
    type = "number"
    fields = ("unit",)
    max_tokens = 32

    unit: str | None = None

    @classmethod
    def parse(cls, instructions: str, fields: Mapping[str, Any]) -> "Number":
        return cls(required(instructions), optional_text(fields.get("unit"), "'unit'"))

    def value(self, text: str | None, answering: Answering) -> Answer:
        return {"number": parse_number(text) if text else None, "unit": self.unit}

    def candidates(self, text: str) -> list[Span]:
        return find_numbers(text)

    def means(self, text: str, value: Any, state: State) -> bool:
        number = parse_number(value) if isinstance(value, str) else value
        return is_number(number) and parse_number(text) == number


@dataclass(frozen=True)
class Date(Text):
    type = "date"
    max_tokens = 32

    def value(self, text: str | None, answering: Answering) -> Answer:
        return {"date": parse_date(text, answering.state.text, answering.settings.locale) if text else None}

    def candidates(self, text: str) -> list[Span]:
        return find_dates(text)

    def means(self, text: str, value: Any, state: State) -> bool:
        return parse_date(text, state.text) == value
