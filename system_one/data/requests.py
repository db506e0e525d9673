"""Requests from records, one at a time. A bad row carries its problem and does not stop the others."""

import hashlib
import json
import mimetypes
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from hub_audit.common.records.cells import ErrorCell, is_blank, typed_cell
from hub_audit.common.records.data_file import Record, column_name
from hub_audit.common.records.header import is_unnamed
from system_one.questions.cells import choice_names
from system_one.questions.forms.files import beside

USUAL_STATE_KEYS = ["state", "text"]
PAIR_KEY = "text_pair"  # transformers' name for a second text
REQUEST_KEYS = {"id", "questions", "media", "labels"}
_LABEL_COLUMN = re.compile(r"(.*[\W_])?(label|gold|truth)([\W_].*)?|target|class|y")


@dataclass(frozen=True)
class Row:
    line: int
    id: Any = None
    state: Any = None
    questions: Mapping[str, Any] = field(default_factory=dict)
    media: Sequence[Any] = ()
    labels: Mapping[str, Any] = field(default_factory=dict)
    problem: str | None = None
    unused: Sequence[str] = ()
    """The names of its other columns."""
    record: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """All its cells as they are stored, under their columns' names as they are written."""
    locale: str | None = None


class Rows(ABC):
    """`questions` are asked of every row, besides its own. `state_columns` name the fields that make the state."""

    questions: Mapping[str, Any]
    state_columns: Sequence[str]
    media: bool
    """Whether a column named "media" may hold files."""
    id_column: str | None
    label_columns: Mapping[str, str]
    """By question, where the column is not named after it."""
    locale: str | None
    """For the rows that have none in a column of that name."""

    STATE_OPTION, NO_MEDIA_OPTION = "--state-column", "--no-media"  # as messages name them

    @property
    @abstractmethod
    def name(self) -> str:
        """For messages and cards, so without a folder."""

    @property
    @abstractmethod
    def sha256(self) -> str: ...

    @property
    @abstractmethod
    def is_table(self) -> bool: ...

    @property
    def folder(self) -> Path:
        """Where the paths of its media start."""
        return Path()

    @abstractmethod
    def records(self) -> Iterator[Record]: ...

    @abstractmethod
    def values(self, record: Record) -> dict[str, Any]:
        """Its cells as JSON values. Raises a ValueError if it has none such."""

    @property
    def needs_text_column(self) -> bool:
        """Whether several columns are refused as a state unless they are named. Any of them may hold the answers."""
        return self.is_table

    @abstractmethod
    def _names_files(self, cell: Any) -> bool:
        """A media column that holds only words, such as "twitter" and "email", is a column like any other."""

    def row_name(self, line: int) -> Any:
        """What its user knows a row by."""
        return line

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    @property
    def digest(self) -> str:
        """Of all that decides what is asked, besides the records."""
        asked = json.dumps([self.questions, self.state_columns, *self._unusual], default=repr)
        return hashlib.sha256(asked.encode()).hexdigest()

    @property
    def _unusual(self) -> list[Any]:
        """Left out of the digest when it is not set, so that an earlier release's unfinished run goes on."""
        columns = [self.id_column, self.label_columns] if self.id_column or self.label_columns else []
        return [*columns, {"locale": self.locale}] if self.locale else columns

    def __iter__(self) -> Iterator[Row]:
        for record in self.records():
            if record.is_blank:
                yield Row(record.line, problem="The row is empty.", record=record.cells)
                continue
            try:
                if record.problem:
                    raise ValueError(record.problem)
                values = self.values(record)
            except ValueError as error:
                yield Row(record.line, problem=f"The row cannot be read: {error}.", record=record.cells)
                continue
            yield self._row(record, values)

    def _row(self, record: Record, values: dict[str, Any]) -> Row:
        line, cells = record.line, record.cells
        fields = {column_name(key): value for key, value in values.items()}
        identity, others = fields.get(column_name(self.id_column or "id")), self._other_keys(fields)
        table_keys = self._table_keys(fields, others) if self.is_table else None
        try:
            own, labels = self._by_question(fields.get("questions")), self._by_question(fields.get("labels"))
            keys = table_keys or self._state_keys(fields, others)
            labels = self._labels_in_columns(cells, fields, keys) | labels
            media = self._media(fields["media"]) if self._has_media(fields) else []
            state = self._state(values, fields, keys, bool(media))
        except ValueError as error:
            return Row(line, identity, problem=f"The row cannot be used: {error}.", record=cells)
        unused = [key for key in others if key not in keys]
        asked = {**self.questions, **own} if own else self.questions
        return Row(line, identity, state, asked, media, labels, None, unused, cells, self._locale(fields))

    def _table_keys(self, fields: Mapping[str, Any], others: list[str]) -> list[str]:
        """The state's keys in a table, where an ambiguous header fails the whole and not each row."""
        try:
            keys = self._state_keys(fields, others)
            for column in filter(None, (self.id_column, *self.label_columns.values())):
                _require(column_name(column), fields)
        except ValueError as error:
            raise ValueError(f"{self.name} cannot be read: {error}.") from None
        return keys

    def _labels_in_columns(
        self, cells: Mapping[str, Any], fields: dict[str, Any], state_keys: list[str]
    ) -> dict[str, Any]:
        keys = {name: key for name, key in self._label_keys.items() if key in fields and key not in state_keys}
        if not keys:
            return {}
        # As a label, a workbook's #N/A must not pass for a blank cell, which may mean that a value is absent.
        shown = fields | {column_name(key): str(cell) for key, cell in cells.items() if type(cell) is ErrorCell}
        return {name: shown[key] for name, key in keys.items()}

    def _locale(self, fields: Mapping[str, Any]) -> str | None:
        """A column of that name may instead hold the ids, or a question's labels."""
        if "locale" not in fields or "locale" in self._known_columns or is_blank(fields["locale"]):
            return self.locale
        return str(fields["locale"])

    def _by_question(self, given: Any) -> dict[str, Any]:
        if given and not isinstance(given, dict) and not self.is_table:
            raise ValueError("'questions' and 'labels' must be objects, by question name")
        return given if isinstance(given, dict) else {}

    @cached_property
    def _label_keys(self) -> dict[str, str]:
        return {name: column_name(self.label_columns.get(name, name)) for name in self.questions}

    def _other_keys(self, fields: Mapping[str, Any]) -> list[str]:
        taken = self._known_columns
        if "media" in fields and not self._has_media(fields):
            taken = taken - {"media"}
        return [key for key in fields if key not in taken and not is_unnamed(key)]

    @cached_property
    def _known_columns(self) -> set[str]:
        named = (*self.questions, *self.label_columns.values(), self.id_column or "id")
        return {*REQUEST_KEYS, *map(column_name, named)}

    @cached_property
    def _option_names(self) -> set[str]:
        return set(map(column_name, choice_names(self.questions)))

    def _may_be_label(self, key: str, cell: Any) -> bool:
        return bool(_LABEL_COLUMN.fullmatch(key)) or (isinstance(cell, str) and column_name(cell) in self._option_names)

    def _state_keys(self, fields: Mapping[str, Any], others: list[str]) -> list[str]:
        if self.state_columns:
            return [_require(column_name(column), fields) for column in self.state_columns]
        usual = [key for key in USUAL_STATE_KEYS if key in fields][:1]
        is_address = "state" in fields and set(others) - {"state", "media", "locale"}
        if usual and not is_address:
            return [*usual, PAIR_KEY] if usual == ["text"] and PAIR_KEY in others else usual
        advice = f"Say which to read with {self.STATE_OPTION}"
        if is_address or (self.needs_text_column and len(others) > 1):
            raise ValueError(f"it has {', '.join(map(repr, others))}. {advice}")
        labels = [key for key in others if self._may_be_label(key, fields[key])]
        if labels and (len(others) > 1 or self._has_media(fields)):
            raise ValueError(f"it has {', '.join(map(repr, others))}, and {labels[0]!r} may hold the answer. {advice}")
        return others

    def _state(self, values: dict[str, Any], fields: dict[str, Any], keys: list[str], has_media: bool) -> Any:
        if not has_media and (all(is_blank(fields[key]) for key in keys) if self.is_table else not keys):
            raise ValueError(
                "its state is empty" if self.is_table else 'it has no state; for none, write "state": null'
            )
        if len(keys) == 1 and (self.state_columns or keys[0] in USUAL_STATE_KEYS):
            return fields[keys[0]]
        if self.state_columns:
            return {name: typed_cell(fields[key]) for name, key in zip(self.state_columns, keys, strict=True)}
        rest = {key: value for key, value in values.items() if column_name(key) in keys}
        return ({key: typed_cell(value) for key, value in rest.items()} if self.is_table else rest) or None

    def _has_media(self, fields: Mapping[str, Any]) -> bool:
        if not self.media or "media" not in fields or "media" in map(column_name, self.state_columns):
            return False
        alone = not self.state_columns and fields.keys().isdisjoint(USUAL_STATE_KEYS)
        return alone or self._names_files(fields["media"])

    def _media(self, given: Any) -> list[Any]:
        items = given if isinstance(given, list) else [given] if given else []
        try:
            return [beside(media_item(item) if isinstance(item, str) else item, self.folder) for item in items]
        except ValueError as error:
            raise ValueError(f"{error}. If the media column holds no files, pass {self.NO_MEDIA_OPTION}") from None


def is_file_like(cell: Any) -> bool:
    return bool(cell) and (not isinstance(cell, str) or bool(set(cell) & set("./\\")))


def media_item(path: str) -> dict[str, str]:
    kind = (mimetypes.guess_type(path.lower().replace(".webp", ".png"))[0] or "").partition("/")[0]
    if kind not in ("image", "audio", "video"):
        raise ValueError(f"{path!r} is not named like a picture, a sound or a video")
    return {"type": kind, "path": path}


def _require(key: str, fields: Mapping[str, Any]) -> str:
    if key not in fields:
        raise ValueError(f"it has no {key!r}, only {', '.join(map(repr, fields))}")
    return key
