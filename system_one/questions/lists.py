"""A text, number or date question with `multiple`: every distinct value that the state gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from system_one.prompting.states import State
from system_one.questions.base import Answer, Answering, Question, Reading
from system_one.questions.spans import SpanReading, Text
from system_one.questions.words import Span, overlaps

MAX_VALUES = 32  # each costs a reading of the state


@dataclass(frozen=True)
class ListReading(Reading):
    items: Sequence[SpanReading]
    """The values as they were found, and what was turned down after them."""
    more: float = 0.0
    """If the search stopped at its limit, the probability of a further value."""


@dataclass(frozen=True)
class ValueList(Question):
    item: Text

    @property
    def type(self) -> str:  # type: ignore[override]
        return self.item.type

    def answer(self, reading: ListReading, answering: Answering) -> Answer:
        table, through = f"listed:{self.type}", answering.calibration.through
        values: dict[Any, Answer] = {}
        more, taken = reading.more, list[Span]()
        # Of two that overlap, one was cut by the edge of a window.
        for item in sorted(reading.items, key=lambda each: (each.found < 0.5, -_length(each))):
            found = through(table, item.found) if item.span else 0.0
            if not item.span or found < 0.5:
                more = max(more, found)
            elif not overlaps(item.span, taken):
                taken.append(item.span)
                answer = self.item.quoted(item, found, answering) | item.source
                same = values.get(key := self.identity(answer), answer)
                values[key] = min(same, answer, key=_start) | {"found": max(found, same["found"])}
        found = max([more, *(each["found"] for each in values.values())])
        return {"type": self.type, "values": sorted(values.values(), key=_start), "found": found, "more": more}

    def identity(self, answer: Answer) -> Any:
        """What two mentions of one value share."""
        value = answer["text"] if answer[self.type] is None else answer[self.type]
        return " ".join(value.casefold().split()) if isinstance(value, str) else value

    def sureness(self, answer: Answer) -> float:
        return min([1 - answer["more"], *(each["found"] for each in answer["values"])])

    def label(self, given: Any, state: State) -> list[Span]:
        """Where the state says each value."""
        if not isinstance(given, list | None):
            raise ValueError(f"the label must be a list of values, not {given!r}")
        return sorted({span for value in given or [] if (span := self.item.label(value, state))})

    def means(self, span: Span, label: list[Span], state: State) -> bool:
        """Whether `span` gives one of the label's values."""
        return self.value_at(span, state) in {self.value_at(each, state) for each in label}

    def value_at(self, span: Span, state: State) -> Any:
        whole, fields = self.item.read(span, state)
        return self.identity({"text": state.quote(*whole or span), **fields})


def _length(item: SpanReading) -> int:
    return item.span[1] - item.span[0] if item.span else 0


def _start(answer: Answer) -> int:
    return answer["span"][0]
