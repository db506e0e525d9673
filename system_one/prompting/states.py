"""A request's state as the text that the model reads, remembering where each JSON value went."""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from hub_audit.common.records.values import MAX_NESTING, is_column, json_value

LOOK_BACK = 16_000  # characters: a table of some hundred rows

_ESCAPE = re.compile(r"\\(?:u[0-9a-f]{4}|.)")


class _Literal(str):
    """The text of a value that is no string."""


# A run of text, and the RFC 6901 pointer of the value that it spells, if it spells one.
_Part = tuple[str, str | None]


@dataclass(frozen=True)
class JsonString:
    start: int
    end: int
    pointer: str


@dataclass(frozen=True)
class State:
    text: str
    strings: tuple[JsonString, ...] = ()
    is_empty: bool = False
    """Whether a state was given that holds nothing, such as "" or {"text": null}."""
    literals: tuple[JsonString, ...] = ()
    """The values that are no strings, such as numbers."""
    is_json: bool = False
    """Whether `text` is written as JSON, with quotes and escapes."""
    locale: str | None = None
    """How its numbers and dates are written, and its labels."""
    given: Any = field(default=None, compare=False)
    """The JSON value that it was written from, unless that was a text."""
    is_part: bool = False
    """Whether it was cut from a longer one."""
    before: str = field(default="", compare=False, repr=False)
    """If so, the end of what stood before it, where a table's headings may be."""

    @cached_property
    def values(self) -> list[JsonString]:
        return sorted(self.strings + self.literals, key=lambda each: each.start)

    @cached_property
    def plain(self) -> str:
        """`text` with line breaks for JSON's quotes, and each escape filled with its character, so that spans hold."""

        def filled(match: re.Match[str]) -> str:
            return "\n" if match[0] == '"' else _unescaped(match) * len(match[0])

        return re.sub(f'{_ESCAPE.pattern}|"', filled, self.text) if self.is_json else self.text

    def part(self, start: int, end: int) -> "State":
        def inside(values: tuple[JsonString, ...]) -> tuple[JsonString, ...]:
            first = bisect_right(values, start, key=lambda each: each.end)
            held = values[first : bisect_right(values, end - 1, key=lambda each: each.start)]
            return tuple(JsonString(each.start - start, each.end - start, each.pointer) for each in held)

        text, strings, literals = self.text[start:end], inside(self.strings), inside(self.literals)
        before = self.text[max(start - LOOK_BACK, 0) : start]
        return replace(self, text=text, strings=strings, literals=literals, given=None, is_part=True, before=before)

    def value_at(self, start: int, end: int) -> JsonString | None:
        """The JSON value that holds the whole span."""
        index = bisect_right(self.values, start, key=lambda each: each.start) - 1
        return self.values[index] if index >= 0 and end <= self.values[index].end else None

    def with_whole_escapes(self, start: int, end: int) -> tuple[int, int]:
        for escape in _ESCAPE.finditer(self.text) if self.is_json else ():
            if escape.start() < end and start < escape.end():
                start, end = min(start, escape.start()), max(end, escape.end())
        return start, end

    def quote(self, start: int, end: int) -> str:
        """What the span says, without JSON's escapes."""
        return _ESCAPE.sub(_unescaped, self.text[start:end]) if self.is_json else self.text[start:end]

    def spelling(self, text: str) -> str:
        """`text` as it would stand in `plain`."""
        return _ESCAPE.sub(lambda m: _unescaped(m) * len(m[0]), _dump(text)[1:-1]) if self.is_json else text

    def pointer(self, start: int, end: int) -> str | None:
        """The RFC 6901 pointer of the JSON value that holds the whole span."""
        return value.pointer if (value := self.value_at(start, end)) else None


def _unescaped(escape: re.Match[str]) -> str:
    return json.loads(f'"{escape[0]}"')


def as_text(value: Any) -> str:
    """A string as it is, anything else as JSON on one line."""
    text = value if isinstance(value, str) else _dump(value)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"is not valid Unicode ({error.reason} at character {error.start})") from None
    return text


def render_state(state: Any, style: str, locale: str | None = None) -> State:
    if state is None:
        return State("", locale=locale)
    if isinstance(state, State):
        return replace(state, locale=locale) if locale and not state.locale else state
    try:
        if (state := json_value(state)) is None:  # a missing cell
            return State("", is_empty=True, locale=locale)
        if is_column(state) or hasattr(state, "columns"):
            raise ValueError("is a whole column or table. `system_one.predict` answers each of its rows")
        text = as_text(state)
        if isinstance(state, str):
            return State(text, is_empty=_holds_nothing(text), locale=locale)
        parts = list(_STYLES[style](value := json.loads(text)))
    except ValueError as error:
        raise ValueError(f"The state {error}.") from None
    strings, literals, position = list[JsonString](), list[JsonString](), 0
    for part, pointer in parts:
        if pointer is not None:
            kind = literals if isinstance(part, _Literal) else strings
            kind.append(JsonString(position, position + len(part), pointer))
        position += len(part)
    text = "".join(part for part, _ in parts)
    is_json = text == json.dumps(value, ensure_ascii=False, indent=2)
    return State(text, tuple(strings), _holds_nothing(value), tuple(literals), is_json, locale, value)


def _holds_nothing(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_holds_nothing, value.values() if isinstance(value, dict) else value))
    if isinstance(value, str):
        return all(each.isspace() or unicodedata.category(each) in ("Cc", "Cf") for each in value)
    return value is None


def _dump(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"is not a JSON value ({error})") from None


def _members(value: dict[str, Any] | list[Any], pointer: str) -> Iterator[tuple[str, Any, str]]:
    if pointer.count("/") >= MAX_NESTING:
        raise ValueError(f"is nested more than {MAX_NESTING} levels deep")
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield str(key), member, f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"


def _indented(value: Any, pointer: str = "") -> Iterator[_Part]:
    """The text of `json.dumps(value, indent=2)`."""
    if isinstance(value, str):
        yield from [('"', None), (_dump(value)[1:-1], pointer), ('"', None)]
    elif isinstance(value, dict | list) and value:
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        margin = "\n" + "  " * pointer.count("/")
        for index, (key, member, path) in enumerate(_members(value, pointer)):
            label = f"{_dump(key)}: " if isinstance(value, dict) else ""
            yield f"{',' if index else opening}{margin}  {label}", None
            yield from _indented(member, path)
        yield margin + closing, None
    else:
        yield _Literal(_dump(value)), pointer


def _short_forms(value: Any) -> Iterator[_Part]:
    keys = set(value) if isinstance(value, dict) and all(isinstance(each, str) for each in value.values()) else None
    if keys == {"text"}:
        yield value["text"], "/text"
    elif keys == {"passage", "question"}:
        yield from [(value["passage"], "/passage"), ("\n\n", None), (value["question"], "/question")]
    else:
        yield from _indented(value)


def _sections(value: Any) -> Iterator[_Part]:
    if not (isinstance(value, dict) and value):
        yield from _indented(value)
        return
    for index, (key, member, path) in enumerate(_members(value, "")):
        yield ("\n\n" if index else "") + f"# {key}", None
        yield from _lines(member, path, "")


def _lines(value: Any, pointer: str, label: str) -> Iterator[_Part]:
    if isinstance(value, dict | list) and value:
        for key, member, path in _members(value, pointer):
            yield from _lines(member, path, f"{label}.{key}" if label else key)
    else:
        yield f"\n{label}: " if label else "\n", None
        yield value if isinstance(value, str) else _Literal(_dump(value)), pointer


def _fields(value: Any) -> Iterator[_Part]:
    """For a vocabulary that has neither braces nor line breaks."""
    parts = _lines(value, "", "")
    for index, (label, _) in enumerate(parts):
        yield ("; " if index else "") + label[1:], None
        yield next(parts)


_STYLES = {"json_only": _indented, "json": _short_forms, "sections": _sections, "fields": _fields}
