"""Rows in a file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from hub_audit.artifact.hashing import sha256_file
from hub_audit.common.records.data_file import DataFile, Record, column_name
from hub_audit.common.records.formats import Format, format_of, stored_records, values_of
from system_one.data.requests import USUAL_STATE_KEYS, Rows, is_file_like


@dataclass(frozen=True)
class RowFile(Rows):
    path: Path
    questions: Mapping[str, Any] = field(default_factory=dict)
    state_columns: Sequence[str] = ()
    encoding: str | None = None
    media: bool = True
    _: KW_ONLY
    id_column: str | None = None
    label_columns: Mapping[str, str] = field(default_factory=dict)
    locale: str | None = None
    is_stdin: bool = False
    """Whether `path` is only a copy of the standard input."""
    sheet: str | None = None
    keep_blank: bool = False
    """Whether a blank row is a row, with a problem. It must be where a result is matched to its row by position."""

    SHEET_OPTION = "--sheet"

    @property
    def name(self) -> str:
        return "stdin" if self.is_stdin else self.path.name

    @property
    def sha256(self) -> str:
        return sha256_file(self.path)

    @cached_property
    def format(self) -> Format:
        return format_of(self.data_file)

    @property
    def is_table(self) -> bool:
        return self.format.is_table

    @property
    def folder(self) -> Path:
        return Path() if self.is_stdin else self.path.parent

    def records(self) -> Iterator[Record]:
        return stored_records(self.data_file)

    def values(self, record: Record) -> dict[str, Any]:
        return values_of(record, self.format)

    @property
    def _unusual(self) -> list[Any]:
        reading = [] if self.media and not self.encoding else [self.encoding, self.media]
        return reading + super()._unusual + ([] if self.sheet is None else [{"sheet": self.sheet}])

    @cached_property
    def data_file(self) -> DataFile:
        if names := set(map(column_name, self.state_columns)):
            headers, wanted = [names], ", ".join(sorted(names))
        else:
            headers = [{key} for key in USUAL_STATE_KEYS + ["media"] * self.media]
            wanted = f"a 'state' or 'text' column. Name the column with {self.STATE_OPTION}"
        return DataFile(
            self.path,
            self.encoding,
            headers,
            wanted,
            name=self.name if self.is_stdin else None,
            other_columns=[self.id_column or "id", *self.questions, *self.label_columns.values()],
            sheet=self.sheet,
            sheet_advice=f"Pick one with {self.SHEET_OPTION}",
            keep_blank=self.keep_blank,
        )

    def _names_files(self, cell: Any) -> bool:
        return self._any_row_names_files

    @cached_property
    def _any_row_names_files(self) -> bool:
        values = map(self.values, self.records())
        return any(is_file_like(cell) for each in values for key, cell in each.items() if column_name(key) == "media")
