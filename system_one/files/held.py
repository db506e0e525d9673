"""Rows that a program holds: a frame, a column, or any iterable of texts or records."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hub_audit.records.source import Records, column_name
from hub_audit.records.values import json_value
from system_one.files.frames import Frame, frame_of
from system_one.files.requests import Rows, is_file_like


@dataclass(frozen=True)
class HeldRows(Rows):
    """A row's `line` is its position, from 0. An iterator is read only as far as its rows are asked for."""

    data: Iterable[Any]
    questions: Mapping[str, Any] = field(default_factory=dict)
    state_columns: Sequence[str] = ()
    media: bool = True
    id_column: str | None = None
    label_columns: Mapping[str, str] = field(default_factory=dict)

    STATE_OPTION, NO_MEDIA_OPTION = "text_column=", "media=False"
    name, is_table = "The data", True

    @cached_property
    def frame(self) -> Frame | None:
        return frame_of(self.data)

    @property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for _, record in self.records():
            digest.update(json.dumps(record, default=repr).encode())
        return digest.hexdigest()

    def row_name(self, line: int) -> Any:
        return self.frame.row_name(line) if self.frame else line

    def place(self, line: int) -> str:
        return f"Row {self.row_name(line)!r}"

    def records(self) -> Records:
        for position, item in enumerate(self.frame.records() if self.frame else self.data):
            try:
                yield position, _record(item)
            except ValueError as error:
                yield position, f"it {error}"

    def _names_files(self, cell: Any) -> bool:
        return is_file_like(cell)


def _record(item: Any) -> dict[str, Any]:
    if not isinstance(item := item if isinstance(item, Mapping) else json_value(item), Mapping):
        return {"text": item}
    return {str(key): cell if _holds_media(key, cell) else json_value(cell) for key, cell in item.items()}


def _holds_media(key: Any, cell: Any) -> bool:
    """A sound's samples must stay an array."""
    return isinstance(cell, dict | list) and column_name(str(key)) in ("media", "questions")
