"""From the questions that a caller writes to checked ones. Python, files and HTTP all come through here."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import entry_points
from typing import Any, TypeVar

from hub_audit.artifact.running import IS_BUNDLED, import_if_installed
from hub_audit.common.records.values import json_value
from system_one.questions.base import Question, is_multiple, optional_text, question_errors
from system_one.questions.options import OptionQuestion, Spelling

NewType = TypeVar("NewType", bound=type[Question])

TYPES = ("noul", "choice", "score", "text", "number", "date", "records", "box", "boxes")
# Each kind's module is imported when it is asked for, so that an artifact carries only those that it can answer.
BUILT_IN = {
    "noul": "noul",
    **dict.fromkeys(("choice", "multiple choice"), "choice"),
    "score": "score",
    **dict.fromkeys(("text", "number", "date"), "spans"),
    "list": "lists",
    "records": "records",
    "estimate": "estimate",
    **dict.fromkeys(("box", "boxes"), "boxes"),
}
KINDS: dict[str, type[Question]] = {}
"""Those that have been registered."""
REMEMBERED_TEXTS = 64
SPOKEN = "(spoken)"
WANTED = "The questions must be a mapping from a name to a question, with at least one entry."


def register_question(kind: NewType) -> NewType:
    """Makes a type of question known to every function, command and route. It serves as a class decorator.

    The commands find one through an entry point in the group `system_one.questions`. An artifact's own code never does.

    Args:
        kind: A subclass of `Question`.

    Returns:
        The same class.

    Raises:
        ValueError: If another class has its `type`.
    """
    is_ours = kind.__module__.rpartition(".")[0] == __name__.rpartition(".")[0]
    if (kind.kind in BUILT_IN and not is_ours) or KINDS.setdefault(kind.kind, kind) is not kind:
        raise ValueError(f"There is a question type named {kind.kind!r} already.")
    return kind


def known_types() -> list[str]:
    return [*TYPES, *(kind for kind in KINDS if kind not in BUILT_IN)]


def in_words(kinds: Iterable[str | type[Question]]) -> str:
    """Such as "yes/no, choice and score"."""
    names = (each if isinstance(each, str) else each.kind for each in kinds)
    *others, last = ("yes/no" if name == "noul" else name for name in names)
    return f"{', '.join(others)} and {last}" if others else last


def kind_of(fields: Mapping[str, Any]) -> str:
    """The `kind` of the question that `fields` describe."""
    name = fields.get("type")
    if isinstance(name, str) and name not in known_types() and not IS_BUNDLED:
        for plugin in entry_points(group="system_one.questions", name=name):
            register_question(plugin.load())
    if not isinstance(name, str) or name not in known_types():
        raise ValueError(f"'type' must be one of {', '.join(known_types())}, not {name!r}")
    if name == "number" and "range" in fields:
        return "estimate"
    if name in ("choice", "text", "number", "date") and is_multiple(fields):
        return "multiple choice" if name == "choice" else "list"
    return name


def parse_questions(questions: Any, require_kind: Callable[[str], None] | None = None) -> dict[str, Question]:
    """`require_kind` is a backend's. It refuses what the backend cannot answer, whose code an artifact may lack."""
    if not isinstance(questions, Mapping) or not all(map(is_question, questions.values())):
        questions = _spelt_out(questions)
    if not isinstance(questions, Mapping) or not questions:
        raise ValueError(WANTED)
    parsed = {}
    for name, fields in questions.items():
        with question_errors(name):
            if not isinstance(name, str) or not name:
                raise ValueError("its name must be non-empty text")
            parsed[name] = parse_question(fields, require_kind)
    return parsed


def _spelt_out(questions: Any) -> Any:
    try:
        from system_one.questions.forms.any_form import as_questions
    except ImportError:  # an artifact does not carry it
        raise ValueError(f"{WANTED} `system_one.as_questions` makes one from a file, a class or a schema.") from None
    return as_questions(questions)


def is_question(fields: Any) -> bool:
    return isinstance(fields, Mapping | Question) or hasattr(fields, "model_dump")


def parse_question(fields: Any, require_kind: Callable[[str], None] | None = None) -> Question:
    if isinstance(fields, Question):
        return fields
    if not is_question(fields):
        raise ValueError("it must be a mapping with 'type' and 'instructions'")
    given = fields if isinstance(fields, Mapping) else fields.model_dump()
    text = _exact_json(given)
    if text is None:
        fields = _as_json_values(given)
        return _parse_as(_class_of(fields, require_kind), fields)
    return _parse_json(_class_of(json.loads(text), require_kind), text)


def _exact_json(fields: Mapping[str, Any]) -> str | None:
    """None if JSON cannot hold them, or would blur a difference such as that between the keys 1 and "1"."""
    try:
        text = json.dumps(fields)
        return text if json.loads(text) == fields else None
    except (TypeError, ValueError, RecursionError):
        return None


@lru_cache(maxsize=REMEMBERED_TEXTS)
def _parse_json(kind: type[Question], text: str) -> Question:
    """Callers send the same question with every state, and parsing many options takes as long as a small network."""
    return _parse_as(kind, _as_json_values(json.loads(text)))


def _as_json_values(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value if key == "instructions" else json_value(value) for key, value in fields.items()}


def _class_of(fields: Mapping[str, Any], require_kind: Callable[[str], None] | None) -> type[Question]:
    name = kind_of(fields)
    if require_kind:
        require_kind(name)
    if name not in KINDS:
        import_if_installed(f"system_one.questions.{BUILT_IN[name]}")
    if name not in KINDS:
        raise ValueError(f"this artifact cannot answer {in_words([name])} questions")
    return KINDS[name]


def _parse_as(kind: type[Question], fields: Mapping[str, Any]) -> Question:
    known = ("type", "instructions", *kind.accepted_fields(fields))
    for field in fields:
        if field not in known:
            raise ValueError(f"unknown field {field!r}; this {fields['type']} question takes {', '.join(known)}")
    instructions = fields.get("instructions")
    if isinstance(instructions, Mapping) and instructions.get("type") == "audio":
        question = replace(kind.parse(SPOKEN, fields), spoken=instructions)
    else:
        question = kind.parse(optional_text(instructions, "'instructions'") or "", fields)
    if not isinstance(question, OptionQuestion):
        return question
    if not question.spoken:
        written = {key: fields[key] for key in ("instructions", "criteria") if key in fields}
        question = replace(question, spelling=Spelling(json.dumps(written)))
    if fields.get("examples") is not None:
        return question.with_examples(fields["examples"])
    return question
