"""Rows that a program holds: a frame, a column, or any iterable of texts or records."""

import hashlib
import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from hub_audit.common.records.data_file import Record, column_name, format_suffix
from hub_audit.common.records.formats import FORMATS
from hub_audit.common.records.header import PANDAS_INDEX
from hub_audit.common.records.values import is_table, json_value
from system_one.data.frames import Frame, is_frame, libraries_of
from system_one.data.requests import Rows, is_file_like

LONGEST_PATH = 4096


@dataclass(frozen=True)
class HeldRows(Rows):
    """A row's `line` is its position, from 0. An iterator is read only as far as its rows are asked for."""

    data: Iterable[Any]
    questions: Mapping[str, Any] = field(default_factory=dict)
    state_columns: Sequence[str] = ()
    media: bool = True
    id_column: str | None = None
    label_columns: Mapping[str, str] = field(default_factory=dict)
    locale: str | None = None
    all_are_features: bool = False
    """Whether the labels are known to be elsewhere, as they are for scikit-learn's X."""

    STATE_OPTION, NO_MEDIA_OPTION = "text_column=", "media=False"
    name, is_table = "The data", True

    @cached_property
    def frame(self) -> Frame | None:
        return Frame(self.data) if is_frame(self.data) else None

    @property
    def needs_text_column(self) -> bool:
        return not self.all_are_features and (self.frame is not None or is_table(self.data))

    @property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for record in self.records():
            digest.update(json.dumps(self.values(record), default=repr).encode())
        return digest.hexdigest()

    def row_name(self, line: int) -> Any:
        return self.frame.row_name(line) if self.frame else line

    def place(self, line: int) -> str:
        return f"Row {self.row_name(line)!r}"

    def records(self) -> Iterator[Record]:
        for position, item in enumerate(self.frame.rows() if self.frame else self.data):
            _check_item(item, position)
            try:
                value = item if isinstance(item, Mapping) else json_value(item)
            except ValueError as error:
                yield Record(position, problem=f"it {error}")
                continue
            yield Record(position, value if isinstance(value, Mapping) else {"text": value})

    def values(self, record: Record) -> dict[str, Any]:
        cells = ((str(key), cell) for key, cell in record.cells.items() if not str(key).startswith(PANDAS_INDEX))
        try:
            return {key: cell if _holds_media(key, cell) else json_value(cell) for key, cell in cells}
        except ValueError as error:
            raise ValueError(f"it {error}") from None

    def _names_files(self, cell: Any) -> bool:
        return is_file_like(cell)


def in_memory(data: Any) -> Iterable[Any]:
    """`data`, if going through it gives rows. Many things give something else, such as their columns' names."""
    if "dask" in libraries_of(data):
        data = data.compute()
    if is_frame(data):
        return data
    if isinstance(data, io.IOBase) and not _holds_lines_of_text(data):
        raise TypeError("The rows are an open file, whose lines need not be rows. Give its path.")
    if isinstance(data, Set) and not hasattr(data, "mapping"):
        raise TypeError("The rows are a set, which has no order to match the answers by. Give a list.")
    is_one_row = isinstance(data, Mapping | bytes | bytearray) or hasattr(data, "model_dump")
    is_other_table = hasattr(data, "columns") or "_csv" in libraries_of(data)
    if is_one_row or is_other_table or not isinstance(data, Iterable):
        raise TypeError(f"The rows must be a frame, a path, or an iterable of texts or records, not {type(data)}.")
    return data


def _holds_lines_of_text(file: io.IOBase) -> bool:
    return isinstance(file, io.TextIOBase) and str(getattr(file, "name", "")).lower().endswith((".txt", "<stdin>"))


def _check_item(item: Any, position: int) -> None:
    if isinstance(item, os.PathLike) or _names_file_of_rows(item):
        raise TypeError(f"Row {position} is the path {os.fspath(item)!r}. Give one file at a time, or their rows.")
    if any(map(is_table, item if isinstance(item, tuple) else [item])):
        raise TypeError(f"Row {position} is a whole table. Give one table at a time, or join them.")


def _names_file_of_rows(item: Any) -> bool:
    if not isinstance(item, str) or len(item) > LONGEST_PATH or "." not in item[-8:]:
        return False
    return os.path.isfile(item) and format_suffix(Path(item)) in {*FORMATS, ".txt"}  # noqa: PTH113 (Path's may raise)


def _holds_media(key: str, cell: Any) -> bool:
    """A sound's samples must stay an array."""
    return isinstance(cell, dict | list) and column_name(key) in ("media", "questions")
