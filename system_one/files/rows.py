"""Rows in a file."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from hub_audit.artifact.hashing import sha256_file
from hub_audit.records.formats import format_of, read_records
from hub_audit.records.source import Records, Source, column_name
from system_one.files.requests import REQUEST_KEYS, USUAL_STATE_KEYS, Row, Rows, is_file_like, media_item

__all__ = ["REQUEST_KEYS", "TABLE_SUFFIXES", "USUAL_STATE_KEYS", "Row", "RowFile", "media_item"]

TABLE_SUFFIXES = (".csv", ".tsv")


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
    is_stdin: bool = False
    """Whether `path` is only a copy of the standard input."""

    @property
    def name(self) -> str:
        return "stdin" if self.is_stdin else self.path.name

    @property
    def sha256(self) -> str:
        return sha256_file(self.path)

    @cached_property
    def is_table(self) -> bool:
        return format_of(self._source).is_table

    @property
    def folder(self) -> Path:
        return Path() if self.is_stdin else self.path.parent

    def records(self) -> Records:
        return read_records(self._source)

    @property
    def _unusual(self) -> list[Any]:
        return ([] if self.media and not self.encoding else [self.encoding, self.media]) + super()._unusual

    @cached_property
    def _source(self) -> Source:
        if names := set(map(column_name, self.state_columns)):
            headers, wanted = [names], ", ".join(sorted(names))
        else:
            headers = [{key} for key in USUAL_STATE_KEYS + ["media"] * self.media]
            wanted = f"a 'state' or 'text' column. Name the column with {self.STATE_OPTION}"
        return Source(self.path, self.encoding, headers, wanted, name=self.name if self.is_stdin else None)

    def _names_files(self, cell: Any) -> bool:
        return self._any_row_names_files

    @cached_property
    def _any_row_names_files(self) -> bool:
        records = (record for _, record in self.records() if isinstance(record, dict))
        return any(is_file_like(cell) for each in records for key, cell in each.items() if column_name(key) == "media")
