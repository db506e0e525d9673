"""Requests from a file of rows, one at a time. A bad row carries its problem and does not stop the others."""

import hashlib
import json
import mimetypes
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from hub_audit.records.formats import format_of, naming, read_records
from hub_audit.records.source import Source, column_name
from hub_audit.records.table import is_blank
from system_one.intake.files import beside

TABLE_SUFFIXES = (".csv", ".tsv")
USUAL_STATE_KEYS = ["state", "text"]
REQUEST_KEYS = {"id", "questions", "media", "labels"}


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


@dataclass(frozen=True)
class RowFile:
    """`questions` are asked of every row, besides its own. `state_columns` name the fields that make the state."""

    path: Path
    questions: Mapping[str, Any] = field(default_factory=dict)
    state_columns: Sequence[str] = ()
    encoding: str | None = None
    media: bool = True
    """Whether a column named "media" may hold files."""

    @cached_property
    def is_table(self) -> bool:
        return format_of(self._source).is_table

    @property
    def digest(self) -> str:
        """Of all that decides what is asked, besides the file."""
        unusual = [] if self.media and not self.encoding else [self.encoding, self.media]
        return hashlib.sha256(json.dumps([self.questions, self.state_columns, *unusual]).encode()).hexdigest()

    def __iter__(self) -> Iterator[Row]:
        for line, record in read_records(self._source):
            if isinstance(record, str):
                yield Row(line, problem=f"The row cannot be read: {record}.")
                continue
            if self.is_table:
                with naming(self._source):
                    self._state_keys(record)  # an ambiguous header fails the file, not each row
            yield self._row(line, record)

    @cached_property
    def _source(self) -> Source:
        if names := set(map(column_name, self.state_columns)):
            return Source(self.path, self.encoding, [names], ", ".join(sorted(names)))
        headers = [{key} for key in USUAL_STATE_KEYS + ["media"] * self.media]
        wanted = "a 'state' or 'text' column. Name the column with --state-column"
        return Source(self.path, self.encoding, headers, wanted)

    def _row(self, line: int, record: dict[str, Any]) -> Row:
        fields = {column_name(key): value for key, value in record.items()}
        try:
            own, labels = (self._by_question(fields.get(key)) for key in ("questions", "labels"))
            keys = self._state_keys(fields)
            named = {name: fields[key] for name in self.questions if (key := column_name(name)) in fields.keys() - keys}
            media = self._media(fields["media"]) if self._has_media(fields) else []
            state = self._state(record, fields, keys, bool(media))
            json.dumps([state, own, fields.get("id")], ensure_ascii=False).encode()
        except UnicodeEncodeError:
            return Row(line, problem="The row is not UTF-8 text.")
        except ValueError as error:
            return Row(line, fields.get("id"), problem=f"The row cannot be used: {error}.")
        unused = [key for key in self._other_keys(fields) if key not in keys]
        return Row(line, fields.get("id"), state, {**self.questions, **own}, media, named | labels, unused=unused)

    def _by_question(self, given: Any) -> dict[str, Any]:
        if given and not isinstance(given, dict) and not self.is_table:
            raise ValueError("'questions' and 'labels' must be objects, by question name")
        return given if isinstance(given, dict) else {}

    def _other_keys(self, fields: Mapping[str, Any]) -> list[str]:
        taken = {*REQUEST_KEYS, *map(column_name, self.questions)} - (set() if self._has_media(fields) else {"media"})
        return [key for key in fields if key not in taken]

    def _state_keys(self, fields: Mapping[str, Any]) -> list[str]:
        if self.state_columns:
            wanted = list(map(column_name, self.state_columns))
            if missing := [key for key in wanted if key not in fields]:
                raise ValueError(f"it has no {missing[0]!r}")
            return wanted
        others = self._other_keys(fields)
        if "state" in fields and set(others) - {"state", "media"}:  # it may well be part of an address
            raise ValueError(f"it has {', '.join(map(repr, others))}. Say which to read with --state-column")
        return [key for key in USUAL_STATE_KEYS if key in fields][:1] or others

    def _state(self, record: dict[str, Any], fields: dict[str, Any], keys: list[str], has_media: bool) -> Any:
        if not has_media and (all(is_blank(fields[key]) for key in keys) if self.is_table else not keys):
            raise ValueError(
                "its state is empty" if self.is_table else 'it has no state; for none, write "state": null'
            )
        if len(keys) == 1 and (self.state_columns or keys[0] in USUAL_STATE_KEYS):
            return fields[keys[0]]
        if self.state_columns:
            return {name: fields[key] for name, key in zip(self.state_columns, keys, strict=True)}
        return {key: value for key, value in record.items() if column_name(key) in keys} or None

    def _has_media(self, fields: Mapping[str, Any]) -> bool:
        if not self.media or "media" not in fields or "media" in map(column_name, self.state_columns):
            return False
        alone = not self.state_columns and fields.keys().isdisjoint(USUAL_STATE_KEYS)
        return alone or self._names_files

    @cached_property
    def _names_files(self) -> bool:
        """A media column that holds only words, such as "twitter" and "email", is a column like any other."""
        records = (record for _, record in read_records(self._source) if isinstance(record, dict))
        cells = (cell for record in records for key, cell in record.items() if column_name(key) == "media" and cell)
        return any(not isinstance(cell, str) or set(cell) & set("./\\") for cell in cells)

    def _media(self, given: Any) -> list[Any]:
        items = given if isinstance(given, list) else [given] if given else []
        try:
            return [beside(media_item(item) if isinstance(item, str) else item, self.path.parent) for item in items]
        except ValueError as error:
            raise ValueError(f"{error}. If the media column holds no files, pass --no-media") from None


def media_item(path: str) -> dict[str, str]:
    kind = (mimetypes.guess_type(path.lower().replace(".webp", ".png"))[0] or "").partition("/")[0]
    if kind not in ("image", "audio", "video"):
        raise ValueError(f"{path!r} is not named like a picture, a sound or a video")
    return {"type": kind, "path": path}
