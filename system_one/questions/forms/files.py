"""A questions file, in JSON or YAML. It may also be a JSON Schema."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from hub_audit.common.records.json_rows import without_repeats
from system_one.questions.cells import TRUTH
from system_one.questions.forms.schemas import is_schema, schema_questions
from system_one.questions.forms.typed_yaml import load_yaml

MAX_FILE_BYTES = 16 << 20
FLAGS = ("multiple", "optional", "integer")
_LIST_MARK = re.compile(r"[,;|]\s|[，；、]")


def read_questions(path: Path) -> dict[str, Any]:
    """The questions by name, as `system_one` takes them."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, too large for a questions file.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        is_json = path.suffix.lower() == ".json"
        questions = json.loads(text, object_pairs_hook=without_repeats) if is_json else load_yaml(text)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{path} cannot be read: {error}") from None
    match questions:
        case _ if is_schema(questions):
            return schema_questions(questions)
        case {"questions": dict(inner)} if len(questions) == 1 and "type" not in inner:
            questions = inner
    if not isinstance(questions, dict) or not questions:
        raise ValueError(f"{path} must map each question's name to its type and instructions.")
    return {name: _tidied(question, path.parent) for name, question in questions.items()}


def beside(item: Any, folder: Path) -> Any:
    """A media item's path is relative to the file that names it."""
    if isinstance(item, dict) and isinstance(item.get("path"), str) and item.get("type") in ("image", "audio", "video"):
        return item | {"path": str(folder / Path(item["path"]).expanduser())}
    return item


def _tidied(question: Any, folder: Path) -> Any:
    """Allows what a person would type: any letter case, a list of options, yes and no for true and false."""
    if isinstance(question, list):
        question = {"type": "choice", "criteria": question}
    if not isinstance(question, dict):
        return question
    fields = without_repeats((key.strip().lower(), beside(value, folder)) for key, value in question.items())
    if isinstance(fields.get("type"), str):
        fields["type"] = fields["type"].strip().lower()
    for flag in FLAGS:
        if isinstance(fields.get(flag), str):
            fields[flag] = TRUTH.get(fields[flag].lower(), fields[flag])
    if isinstance(fields.get("examples"), list):
        fields["examples"] = [_tidied_example(example, fields) for example in fields["examples"]]
    match fields:
        case {"type": "choice", "criteria": list(names)} if all(isinstance(name, str) for name in names):
            _refuse_unparted(names, fields)
            fields["criteria"] = without_repeats((name, None) for name in names)
        case {"type": "noul", "criteria": dict(sides)}:
            named = ((str(TRUTH.get(side.lower(), side)).lower(), meaning) for side, meaning in sides.items())
            fields["criteria"] = without_repeats(named)
        case {"type": "records", "fields": dict(members)}:
            fields["fields"] = {name: _tidied(member, folder) for name, member in members.items()}
            if isinstance(fields.get("required"), list):
                fields["required"] = list(map(str, fields["required"]))  # as the fields' names are
    return fields


def _refuse_unparted(options: list[str], question: dict[str, Any]) -> None:
    """The only option of `[billing; shipping]` would be every row's answer, and a sure one."""
    may_be_none = question.get("optional") is True or question.get("multiple") is True
    if len(options) == 1 and not may_be_none and _LIST_MARK.search(options[0]):
        raise ValueError(f"A choice has the one option {options[0]!r}. Give each an item of its own, as in [a, b].")


def _tidied_example(example: Any, question: dict[str, Any]) -> Any:
    if not isinstance(example, dict):
        return example
    fields = without_repeats((key.strip().lower(), value) for key, value in example.items())
    if question.get("type") == "noul" and isinstance(label := fields.get("label"), str):
        fields["label"] = TRUTH.get(label.strip().lower(), label)
    elif question.get("type") == "choice" and type(label := fields.get("label")) is int:
        fields["label"] = str(label)  # as the options' names are
    return fields
