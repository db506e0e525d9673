"""From the questions that a caller writes to checked ones. Python, files and HTTP all come through here."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import entry_points
from typing import Any

from hub_audit.artifact.running import IS_BUNDLED
from hub_audit.records.values import json_value
from system_one.questions.base import Question, is_multiple, optional_text, question_errors
from system_one.questions.boxes import Box, Boxes
from system_one.questions.estimate import Estimate
from system_one.questions.lists import ValueList
from system_one.questions.options import Choice, Noul, OptionQuestion, Score
from system_one.questions.spans import Date, Number, Text

KINDS: dict[str, type[Question]] = {kind.type: kind for kind in (Noul, Choice, Score, Text, Number, Date, Box, Boxes)}
SPOKEN = "(spoken)"
INTAKE = "system_one.intake.forms"
WANTED = "The questions must be a mapping from a name to a question, with at least one entry."


def register_question(kind: type[Question]) -> type[Question]:
    """Makes a type of question known to every function, command and route. It serves as a class decorator.

    The commands find one through an entry point in the group `system_one.questions`. An artifact's own code never does.

    Args:
        kind: A subclass of `Question`.

    Returns:
        The same class.

    Raises:
        ValueError: If another class has its `type`.
    """
    if KINDS.setdefault(kind.type, kind) is not kind:
        raise ValueError(f"There is a question type named {kind.type!r} already.")
    return kind


def parse_questions(questions: Any) -> dict[str, Question]:
    if not isinstance(questions, Mapping) or not all(map(_is_question, questions.values())):
        questions = _spelt_out(questions)
    if not isinstance(questions, Mapping) or not questions:
        raise ValueError(WANTED)
    parsed = {}
    for name, fields in questions.items():
        with question_errors(name):
            if not isinstance(name, str) or not name:
                raise ValueError("its name must be non-empty text")
            parsed[name] = parse_question(fields)
    return parsed


def _is_question(fields: Any) -> bool:
    return isinstance(fields, Mapping | Question) or hasattr(fields, "model_dump")


def _spelt_out(questions: Any) -> Any:
    try:
        from system_one.intake.forms import as_questions
    except ImportError:  # an artifact does not carry it
        raise ValueError(f"{WANTED} `system_one.as_questions` makes one from a file, a class or a schema.") from None
    return as_questions(questions)


def parse_question(fields: Any) -> Question:
    if isinstance(fields, Question):
        return fields
    if not isinstance(fields := fields.model_dump() if hasattr(fields, "model_dump") else fields, Mapping):
        raise ValueError("it must be a mapping with 'type' and 'instructions'")
    fields = {key: value if key == "instructions" else json_value(value) for key, value in fields.items()}
    name = fields.get("type")
    if isinstance(name, str) and name not in KINDS and not IS_BUNDLED:
        for plugin in entry_points(group="system_one.questions", name=name):
            register_question(plugin.load())
    if not isinstance(name, str) or name not in KINDS:
        raise ValueError(f"'type' must be one of {', '.join(KINDS)}, not {name!r}")
    kind = Estimate if name == "number" and "range" in fields else KINDS[name]
    known = ("type", "instructions", *kind.fields)
    if unknown := [field for field in fields if field not in known]:
        raise ValueError(f"unknown field {unknown[0]!r}; this {name} question takes {', '.join(known)}")
    instructions = fields.get("instructions")
    if isinstance(instructions, Mapping) and instructions.get("type") == "audio":
        question = replace(kind.parse(SPOKEN, fields), spoken=instructions)
    else:
        question = kind.parse(optional_text(instructions, "'instructions'") or "", fields)
    if isinstance(question, OptionQuestion) and fields.get("examples") is not None:
        return question.with_examples(fields["examples"])
    if isinstance(question, Text) and is_multiple(fields):
        return ValueList(question.instructions, replace(question, spoken=None), spoken=question.spoken)
    return question
