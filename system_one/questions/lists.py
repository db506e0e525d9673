"""A text, number or date question with `multiple`: every distinct value that the state gives."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from system_one.prompting.states import State
from system_one.questions.base import AnswerDict, Answering, Question, Reading
from system_one.questions.cells import literal
from system_one.questions.outcome import Claim, Outcome, surprisal
from system_one.questions.registry import register_question
from system_one.questions.spans import Date, Number, SpanReading, Text
from system_one.values.dates import possible_dates
from system_one.values.ranges import Span, overlaps

MAX_VALUES = 256  # each costs a reading of the state
_ITEMS = {kind.type: kind for kind in (Text, Number, Date)}


@dataclass(frozen=True)
class ListReading(Reading):
    items: Sequence[SpanReading]
    """The values as they were found, and what was turned down after them."""
    more: float = 0.0
    """If the search stopped at its limit, the probability of a further value."""

    def warnings(self, name: str) -> list[str]:
        return [f"The list {name!r} stopped after {MAX_VALUES} values, and there are more."] if self.more else []


@register_question
@dataclass(frozen=True)
class ValueList(Question):
    kind = "list"
    has_prior = False
    quotes_state = blank_means_absent = True

    item: Text

    @classmethod
    def accepted_fields(cls, fields: Mapping[str, Any]) -> tuple[str, ...]:
        return _ITEMS[fields["type"]].fields

    @classmethod
    def parse(cls, instructions: str, fields: Mapping[str, Any]) -> "ValueList":
        item: Any = _ITEMS[fields["type"]].parse(instructions, fields)
        return cls(item.instructions, item)

    @property
    def type(self) -> str:  # type: ignore[override]
        return self.item.type

    @property
    def has_parsed_value(self) -> bool:  # type: ignore[override]
        return self.item.has_parsed_value

    def answer(self, reading: ListReading, answering: Answering) -> AnswerDict:
        table, through = f"listed:{self.type}", answering.calibration.through
        values: dict[Any, AnswerDict] = {}
        more, taken = reading.more, list[Span]()
        # Of two that overlap, one was cut by the edge of a window.
        for item in sorted(reading.items, key=lambda each: (each.found < 0.5, -_length(each))):
            found = through(table, item.found) if item.span else 0.0
            if not item.span or found < 0.5:
                more = max(more, found)
            elif not overlaps(item.span, taken):
                taken.append(item.span)
                answer = self.item.quoted(item, found, answering) | self.source(item)
                same = values.get(key := self.item.identity(answer), answer)
                values[key] = min(same, answer, key=_start) | {"found": max(found, same["found"])}
        found = max([more, *(each["found"] for each in values.values())])
        return {"type": self.type, "values": sorted(values.values(), key=_start), "found": found, "more": more}

    def sureness(self, answer: AnswerDict) -> float:
        return min([1 - answer["more"], *(each["found"] for each in answer["values"])])

    def label(self, given: Any, state: State) -> list[Span]:
        """Where the state says each value."""
        if not isinstance(given, list | None):
            raise ValueError(f"the label must be a list of values, not {given!r}")
        return sorted({span for value in given or [] if (span := self.item.label(value, state))})

    def means(self, span: Span, label: list[Span], state: State) -> bool:
        """Whether `span` gives one of the label's values."""
        return self.item.value_at(span, state) in {self.item.value_at(each, state) for each in label}

    def label_in_cell(self, cell: Any, locale: str | None) -> list[Any]:
        values = (each.strip() if isinstance(each, str) else each for each in self._values_in_cell(cell, locale))
        return [self.item.label_in_cell(value, locale) for value in values if value not in (None, "")]

    def _values_in_cell(self, cell: Any, locale: str | None) -> list[Any]:
        """A comma parts values only before a space, as it does not in 1,250, and never inside a date."""
        listed = literal(cell) if isinstance(cell, str) and cell.startswith("[") else cell
        if isinstance(listed, list | tuple):
            return list(listed)
        if not isinstance(cell, str):
            return [cell]
        between = r",\s(?!\d{4}(?:,|$))" if self.type == Date.type else r",\s"
        values = []
        for part in re.split(r"[;|\n]", cell):
            values += [part] if possible_dates(part, locale) else re.split(between, part)
        return values

    def judge(self, answer: AnswerDict, given: Any, state: State) -> list[Outcome]:
        """Its claim is that the whole list is right. Two empty lists have no F1."""
        said = set(map(self.item.identity, answer["values"]))
        true = {self.item.value_at(span, state) for span in self.label(given, state)}
        shared = 2 * len(said & true) / (len(said) + len(true)) if said or true else None
        chance = (1 - answer["more"]) * math.prod(each["found"] for each in answer["values"])
        right, found = said == true, (answer["found"], bool(true))
        return [Outcome(right, chance, right, surprisal(chance if right else 1 - chance), None, shared, found)]

    def claims(self, reading: ListReading, label: list[Span], answering: Answering) -> list[Claim]:
        return [
            Claim(f"listed:{self.type}", item.found, bool(item.span and self.means(item.span, label, answering.state)))
            for item in reading.items
        ]

    def without_evidence(self, reading: ListReading, shares: Sequence[float] | None) -> ListReading:
        return ListReading((), [])

    def combine(self, readings: Mapping[Span, ListReading]) -> ListReading:
        """The values of all the windows."""
        items = [item.placed(window) for window, reading in readings.items() for item in reading.items]
        return ListReading((), items, max(reading.more for reading in readings.values()))

    def value(self, answer: AnswerDict, options: Mapping[str, Any]) -> list[Any]:
        return [self.item.value(each, options) for each in answer["values"]]

    def cell_type(self, options: Mapping[str, Any]) -> Any:
        return list[self.item.cell_type(options)]  # type: ignore[misc]

    def quotation(self, answer: AnswerDict) -> list[str]:
        return [each["text"] for each in answer["values"]]


def _length(item: SpanReading) -> int:
    return item.span[1] - item.span[0] if item.span else 0


def _start(answer: AnswerDict) -> int:
    return answer["span"][0]
