"""A question together with the way that its caller wrote it, for giving answers back in the caller's own terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, get_args

from hub_audit.common.records.values import json_value
from system_one.prompting.states import as_text
from system_one.questions.base import AnswerDict, Question
from system_one.questions.registry import parse_questions


@dataclass(frozen=True)
class WrittenQuestion:
    """Its `fields` remember that an option was the number 1, which the `question` knows as "1"."""

    question: Question
    fields: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def each(cls, questions: Mapping[str, Any]) -> dict[str, "WrittenQuestion"]:
        given = {name: fields if isinstance(fields, Mapping) else {} for name, fields in questions.items()}
        return {name: cls(question, given[name]) for name, question in parse_questions(questions).items()}

    @cached_property
    def options(self) -> dict[str, Any]:
        return self.question.given_options(self.fields)

    @cached_property
    def option_names(self) -> dict[str, str]:
        return self.question.option_names(self.options)

    @cached_property
    def cell_type(self) -> Any:
        return self.question.cell_type(self.options)

    def value(self, answer: AnswerDict) -> Any:
        if "cannot_read" in answer:
            return None
        return self.question.value(answer, self.options)

    def cell(self, value: Any) -> Any:
        """A value or an option, fit for a column of `cell_type`: mixed options and boxes are text."""
        return _as_type(value, self.cell_type)


def _as_type(value: Any, cell_type: Any) -> Any:
    if value is None:
        return None
    if members := get_args(cell_type):
        return [_as_type(each, members[0]) for each in value]
    if cell_type is str:
        return as_text(json_value(value))
    return float(value) if cell_type is float else value
