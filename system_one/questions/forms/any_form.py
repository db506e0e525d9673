"""The one way in for questions."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hub_audit.common.records.values import json_value
from system_one.questions.forms.files import read_questions
from system_one.questions.forms.schemas import is_schema, schema_of, schema_questions

Questions = Mapping[str, Any] | Sequence[Any] | str | os.PathLike[str] | type
"""Whatever `as_questions` takes."""

LONE_NAME = "label"


def as_questions(questions: Questions) -> dict[str, Any]:
    """Questions in any form, as the plain mapping that every model and the server take.

    Args:
        questions: One of these:

            - a mapping from each name to a question: a mapping, a `typesafe_sdk` object, or just a list of options;
            - one such question alone, which is then named "label";
            - a Pydantic class, a dataclass, a `TypedDict` or a JSON Schema, with a question for each field;
            - the path of a JSON or YAML file that holds such a mapping or schema.

    Returns:
        Each question's fields, by its name. They are checked when they are asked.

    Raises:
        ValueError: If it is none of these, or a field has a type that cannot be asked for.
    """
    if isinstance(questions, str | os.PathLike):
        if not os.path.isfile(path := Path(questions).expanduser()):  # noqa: PTH113 (Path's fails on a long text)
            raise ValueError(f"The questions {str(questions)[:200]!r} are not a file. Give a mapping, class or path.")
        return read_questions(path)
    if isinstance(questions, type) or is_schema(questions):
        return schema_questions(schema_of(questions))
    if isinstance(questions, Mapping) and not isinstance(questions.get("type"), str):
        return {name: _fields(question) for name, question in questions.items()}
    if isinstance(lone := _fields(questions), Mapping):
        return {LONE_NAME: lone}
    raise ValueError(f"The questions must be a mapping, a list of options, a class or a path, not {questions!r}.")


def _fields(question: Any) -> Any:
    if hasattr(question, "model_dump"):
        return question.model_dump()
    if isinstance(question, Mapping):  # a spoken question's samples are no JSON
        return {key: value if key == "instructions" else json_value(value) for key, value in question.items()}
    if isinstance(options := json_value(question), list):
        return {"type": "choice", "criteria": options}
    return question
