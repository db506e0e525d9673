"""A questions file, in JSON or YAML. It may also be a JSON Schema."""

import json
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from hub_audit.common.records.json_rows import without_repeats
from system_one.questions.cells import TRUTH
from system_one.questions.forms.schemas import is_schema, schema_questions

MAX_FILE_BYTES = 16 << 20

_HASH_IN_TEXT = re.compile(r" #[^\s#]")
_THOUSANDS = re.compile(r"\d{3}\b")
_TWO_NUMBERS = re.compile(r"[-\d.]+,[1-9][\d.]+")
_COMMENT = re.compile(r" #[^\n\0]*[^\s\0]")


class _Loader(yaml.SafeLoader):
    """Names stay as they are typed. To stock YAML, `no`, `on`, `1.10` and `12:30` are all something else."""

    yaml_implicit_resolvers = {}  # noqa: RUF012

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        without_repeats((key.value, None) for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        self.flatten_mapping(node)
        for key, value in node.value:
            _refuse_cut_text(key, value)
            _refuse_cut_numbers(value)
            listed = value.value if key.value == "criteria" and isinstance(value, yaml.SequenceNode) else []
            for name in (key, *listed):
                if isinstance(name, yaml.ScalarNode):
                    name.tag = self.DEFAULT_SCALAR_TAG
        return super().construct_mapping(node, deep)


def _refuse_cut_text(key: yaml.Node, value: yaml.Node) -> None:
    """YAML would ask "Is order" for `Is order #4411 late?`."""
    if key.value in ("type", "multiple", "optional", "range", "step"):
        return
    for node in (key, *(value.value if isinstance(value, yaml.SequenceNode) else [value])):
        end: Any = node.end_mark
        if not isinstance(node, yaml.ScalarNode) or node.style is not None or not node.value:
            continue
        comment = _COMMENT.match(end.buffer, end.pointer)
        if comment and (_HASH_IN_TEXT.match(comment[0]) or (comment[0].endswith("?") and not node.value.endswith("?"))):
            raise ValueError(
                f"line {end.line + 1} would end at {node.value!r}, since ' #' starts a comment. "
                "Put the text in quotes. If it is a comment, put it on a line of its own."
            )


def _refuse_cut_numbers(value: yaml.Node) -> None:
    """YAML would find four options in `[under $1,000, $1,000 or more]`."""
    items = value.value if isinstance(value, yaml.SequenceNode) else []
    for first, second in pairwise(items):
        are_plain = all(isinstance(item, yaml.ScalarNode) and item.style is None for item in (first, second))
        if not are_plain or second.start_mark.index != first.end_mark.index + 1:
            continue
        text = f"{first.value},{second.value}"
        if first.value[-1:].isdigit() and _THOUSANDS.match(second.value) and not _TWO_NUMBERS.fullmatch(text):
            raise ValueError(f"line {first.end_mark.line + 1} would part {text!r} at its comma. Put it in quotes.")


for _kind, _pattern in {
    "null": "~|null|",
    "bool": "true|false",
    "merge": "<<",
    "int": r"-?(0|[1-9]\d*)",
    "float": r"-?(\d*\.\d+(e[-+]?\d+)?|\d+e[-+]?\d+)",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(f"({_pattern})$", re.IGNORECASE), None)


def read_questions(path: Path) -> dict[str, Any]:
    """The questions by name, as `system_one` takes them."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, too large for a questions file.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        is_json = path.suffix.lower() == ".json"
        questions = json.loads(text, object_pairs_hook=without_repeats) if is_json else yaml.load(text, _Loader)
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
    for flag in ("multiple", "optional"):
        if isinstance(fields.get(flag), str):
            fields[flag] = TRUTH.get(fields[flag].lower(), fields[flag])
    if isinstance(fields.get("examples"), list):
        fields["examples"] = [_tidied_example(example, fields) for example in fields["examples"]]
    match fields:
        case {"type": "choice", "criteria": list(names)} if all(isinstance(name, str) for name in names):
            fields["criteria"] = without_repeats((name, None) for name in names)
        case {"type": "noul", "criteria": dict(sides)}:
            named = ((str(TRUTH.get(side.lower(), side)).lower(), meaning) for side, meaning in sides.items())
            fields["criteria"] = without_repeats(named)
    return fields


def _tidied_example(example: Any, question: dict[str, Any]) -> Any:
    if not isinstance(example, dict):
        return example
    fields = without_repeats((key.strip().lower(), value) for key, value in example.items())
    if question.get("type") == "noul" and isinstance(label := fields.get("label"), str):
        fields["label"] = TRUTH.get(label.strip().lower(), label)
    elif question.get("type") == "choice" and type(label := fields.get("label")) is int:
        fields["label"] = str(label)  # as the options' names are
    return fields
