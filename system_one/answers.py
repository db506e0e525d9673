"""Answers as plain values, each written as its label would be."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, get_args

from system_one.prompting.states import as_text
from system_one.questions.base import Answer, Question
from system_one.questions.estimate import Estimate
from system_one.questions.kinds import parse_questions
from system_one.questions.options import Choice, Noul, Score

_QUOTED_KINDS = {"text": str, "number": float, "date": date}


@dataclass(frozen=True)
class Asked:
    """A question, with the `fields` that it was made from: they remember that an option was the number 1."""

    question: Question
    fields: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def each(cls, questions: Mapping[str, Any]) -> dict[str, "Asked"]:
        given = {name: fields if isinstance(fields, Mapping) else {} for name, fields in questions.items()}
        return {name: cls(question, given[name]) for name, question in parse_questions(questions).items()}

    @cached_property
    def options(self) -> dict[str, Any]:
        """Each option as the caller gave it, by its key in `probabilities`."""
        match self.question:
            case Noul():
                return {"yes": True, "no": False}
            case Choice(given_order=names):
                return dict(zip(names, self.fields.get("criteria", names), strict=True))
            case Score(legend=levels):
                return {str(index): level for index, level in enumerate(levels)}
        return {}

    @cached_property
    def option_names(self) -> dict[str, str]:
        """The same as distinct words, for the heads of columns."""
        if isinstance(self.question, Score):
            levels = {key: as_text(level) for key, level in self.options.items()}
            if len(set(levels.values())) == len(levels):
                return levels
        return {key: key for key in self.options}

    @cached_property
    def kind(self) -> Any:
        """The type of `cell`."""
        kinds = set(map(type, self.options.values())) or {_QUOTED_KINDS.get(self.question.type, str)}
        single = kinds.pop() if len(kinds) == 1 and kinds <= {bool, int, float, date} else str
        return list[single] if self.fields.get("multiple") else single  # type: ignore[valid-type]

    def value(self, answer: Answer) -> Any:
        match answer:
            case {"noul": yes}:
                return yes >= 0.5
            case {"choices": chosen}:
                return [self.options[name] for name in chosen]
            case {"choice": name}:
                return self.options[name]
            case {"score": level}:
                return self.options[str(round(level))]
            case {"values": found}:
                return [_quoted(answer["type"], each) for each in found]
        return _quoted(answer["type"], answer)

    def cell(self, answer: Answer) -> Any:
        """`value`, fit for a column of one type: mixed options and boxes are text."""
        return _as_kind(self.value(answer), self.kind)

    def probability(self, answer: Answer) -> float | None:
        """An estimate has an interval instead."""
        return None if isinstance(self.question, Estimate) else self.question.sureness(answer)


def _as_kind(value: Any, kind: Any) -> Any:
    if members := get_args(kind):
        return [_as_kind(each, members[0]) for each in value]
    return None if value is None else as_text(value) if kind is str else float(value) if kind is float else value


def _quoted(kind: str, answer: Answer) -> Any:
    return date.fromisoformat(answer[kind]) if kind == "date" and answer[kind] else answer[kind]
