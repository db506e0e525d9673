"""YAML as a person types it. Names stay as they are spelt, and a text that YAML would cut short is refused."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import yaml

from hub_audit.common.records.json_rows import without_repeats

_FLOAT = "tag:yaml.org,2002:float"
_FIELDS_WITHOUT_TEXT = ("type", "multiple", "optional", "integer", "range", "step")
_LISTS_OF_NUMBERS = ("range", "enum")
_CURLY_QUOTES = ("“", "„", "‘")

_HASH_IN_TEXT = re.compile(r" #[^\s#]")
_THOUSANDS = re.compile(r"\d{3}\b")
_TWO_NUMBERS = re.compile(r"[-\d.]+,[1-9][\d.]+")
_COMMENT = re.compile(r" #[^\n\0]*[^\s\0]")
_FALSE_SPACES = ("\xa0", "\u3000")
_FALSE_SPACE_AFTER_KEY = re.compile(r"^[ \w-]+:[\xa0\u3000]", re.MULTILINE)
_RETYPE_SPACE = "line {} has a no-break or wide space, as pasted text may. Type plain spaces there."


def load_yaml(text: str) -> Any:
    """Raises a ValueError or a `yaml.YAMLError`."""
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError:
        false_space = _FALSE_SPACE_AFTER_KEY.search(text)
        if not false_space:
            raise
        raise ValueError(_RETYPE_SPACE.format(text.count("\n", 0, false_space.start()) + 1)) from None


class _Loader(yaml.SafeLoader):
    """To stock YAML, `no`, `on`, `1.10` and `12:30` are all something else."""

    yaml_implicit_resolvers = {}  # noqa: RUF012

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        without_repeats((key.value, None) for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        _refuse_cut_description(node)
        self.flatten_mapping(node)
        for key, value in node.value:
            field = str(key.value).strip().lower()
            items = value.value if isinstance(value, yaml.SequenceNode) else []
            if field not in _FIELDS_WITHOUT_TEXT:
                _refuse_cut_text([key, value, *items])
            _refuse_cut_numbers(items)
            _refuse_pasted_marks([key, *items])
            for name in (key, *_names_in(field, value)):
                if isinstance(name, yaml.ScalarNode):
                    name.tag = self.DEFAULT_SCALAR_TAG
        return super().construct_mapping(node, deep)


for _kind, _pattern in {
    "null": "~|null|",
    "bool": "true|false",
    "merge": "<<",
    "int": r"-?(0|[1-9]\d*)",
    "float": r"-?(\d*\.\d+(e[-+]?\d+)?|\d+e[-+]?\d+)",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(f"({_pattern})$", re.IGNORECASE), None)


def _names_in(field: str, value: yaml.Node) -> Sequence[yaml.Node]:
    """The parts of a field's value that are text, whatever they look like."""
    if isinstance(value, yaml.SequenceNode):
        would_change = field not in _LISTS_OF_NUMBERS and any(map(_loses_spelling, value.value))
        return value.value if field == "criteria" or would_change else []
    if isinstance(value, yaml.MappingNode):
        return [text for _, text in value.value if field == "criteria" and _loses_spelling(text)]
    return [value] if field == "label" and _loses_spelling(value) else []


def _loses_spelling(node: yaml.Node) -> bool:
    """As 1.10 would, which is another version than 1.1."""
    return node.tag == _FLOAT and repr(float(node.value)) != node.value


def _is_plain(node: yaml.Node) -> bool:
    """Whether it is a text without quotes."""
    return isinstance(node, yaml.ScalarNode) and node.style is None and bool(node.value)


def _line(node: yaml.Node) -> int:
    end: Any = node.end_mark
    return end.line + 1


def _refuse_cut_text(nodes: Sequence[yaml.Node]) -> None:
    """YAML would ask "Is order" for `Is order #4411 late?`."""
    for node in filter(_is_plain, nodes):
        end: Any = node.end_mark
        comment = _COMMENT.match(end.buffer, end.pointer)
        if comment and (_HASH_IN_TEXT.match(comment[0]) or (comment[0].endswith("?") and not node.value.endswith("?"))):
            raise ValueError(
                f"line {_line(node)} would end at {node.value!r}, since ' #' starts a comment. "
                "Put the text in quotes. If it is a comment, put it on a line of its own."
            )


def _refuse_cut_numbers(items: Sequence[Any]) -> None:
    """YAML would find four options in `[under $1,000, $1,000 or more]`."""
    for first, second in pairwise(items):
        if not (_is_plain(first) and _is_plain(second)) or second.start_mark.index != first.end_mark.index + 1:
            continue
        text = f"{first.value},{second.value}"
        if first.value[-1:].isdigit() and _THOUSANDS.match(second.value) and not _TWO_NUMBERS.fullmatch(text):
            raise ValueError(f"line {_line(first)} would part {text!r} at its comma. Put it in quotes.")


def _refuse_cut_description(mapping: yaml.MappingNode) -> None:
    """YAML would find an option "loans" in `{billing: cards, loans}`."""
    for (_, text), (key, value) in pairwise(mapping.value):
        has_no_colon = _is_plain(key) and ":" not in key.end_mark.buffer[key.end_mark.pointer : value.end_mark.pointer]
        if mapping.flow_style and _is_plain(text) and text.value != "null" and has_no_colon:
            raise ValueError(
                f"line {_line(key)} would part '{text.value}, {key.value}' at its comma. Put it in quotes. "
                f"If {key.value!r} is an option of its own, write a colon after it."
            )


def _refuse_pasted_marks(names: Sequence[yaml.Node]) -> None:
    """Word processors and web pages put them in, and to YAML they are part of the name."""
    for name in filter(_is_plain, names):
        if name.value.startswith(_FALSE_SPACES):
            raise ValueError(_RETYPE_SPACE.format(_line(name)))
        if name.value.startswith(_CURLY_QUOTES):
            raise ValueError(f'line {_line(name)} has a curly quote in {name.value}. Type a straight one, ", instead.')
