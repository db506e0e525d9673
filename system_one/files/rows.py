"""Requests from JSON Lines or CSV, one at a time. A bad row carries its problem and does not stop the others."""

import hashlib
import json
import mimetypes
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from system_one.files.questions import beside, without_repeats
from system_one.files.table import column_name, read_table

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


@dataclass(frozen=True)
class RowFile:
    """`questions` are asked of every row, besides its own. `state_columns` name the fields that make the state."""

    path: Path
    questions: Mapping[str, Any] = field(default_factory=dict)
    state_columns: Sequence[str] = ()

    @property
    def is_table(self) -> bool:
        return self.path.suffix.lower() in TABLE_SUFFIXES

    @property
    def digest(self) -> str:
        """Of all that decides what is asked, besides the file."""
        return hashlib.sha256(json.dumps([self.questions, self.state_columns]).encode()).hexdigest()

    def __iter__(self) -> Iterator[Row]:
        if self.path.suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise ValueError(f"{self.path} is a workbook. Save it as CSV UTF-8.")
        # Bytes that are not UTF-8 get through, to fail their own row.
        with self.path.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
            try:
                for line, record in self._table(stream) if self.is_table else _json_lines(stream, self.path):
                    yield (
                        Row(line, problem=f"The row cannot be read: {record}.")
                        if isinstance(record, str)
                        else self._row(line, record)
                    )
            except ValueError as error:
                raise ValueError(f"{self.path} cannot be read: {error}.") from None

    def _table(self, stream: TextIO) -> Iterator[tuple[int, Any]]:
        names = set(map(column_name, self.state_columns))

        def is_header(cells: list[str]) -> bool:
            found = names <= set(cells) if names else bool({*USUAL_STATE_KEYS, "media"} & set(cells))
            if found:
                self._state_keys([cell for cell in cells if cell])  # an ambiguous header fails the file, not each row
            return found

        wanted = ", ".join(sorted(names)) or "a 'state' or 'text' column. Name the column with --state-column"
        return read_table(stream, is_header, wanted)

    def _row(self, line: int, record: dict[str, Any]) -> Row:
        fields = {column_name(key): value for key, value in record.items()}
        try:
            json.dumps(record, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            return Row(line, problem="The row is not UTF-8 text. Save the file as UTF-8.")
        try:
            own, labels = ({} if self.is_table else fields.get(key) or {} for key in ("questions", "labels"))
            if not isinstance(own, dict) or not isinstance(labels, dict):
                raise ValueError("'questions' and 'labels' must be objects, by question name")
            keys = self._state_keys(list(fields))
            named = {name: fields[key] for name in self.questions if (key := column_name(name)) in fields.keys() - keys}
            media = self._media(fields.get("media"))
            return Row(
                line,
                fields.get("id"),
                self._state(record, fields, keys, bool(media)),
                {**self.questions, **own},
                media,
                named | labels,
            )
        except ValueError as error:
            return Row(line, fields.get("id"), problem=f"The row cannot be used: {error}.")

    def _state_keys(self, keys: list[str]) -> list[str]:
        if self.state_columns:
            wanted = list(map(column_name, self.state_columns))
            if missing := [key for key in wanted if key not in keys]:
                raise ValueError(f"it has no {missing[0]!r}")
            return wanted
        others = [key for key in keys if key not in REQUEST_KEYS and key not in map(column_name, self.questions)]
        if "state" in keys and set(others) - {"state"}:  # it may well be part of an address
            raise ValueError(f"it has {', '.join(map(repr, others))}. Say which to read with --state-column")
        return [key for key in USUAL_STATE_KEYS if key in keys][:1] or others

    def _state(self, record: dict[str, Any], fields: dict[str, Any], keys: list[str], has_media: bool) -> Any:
        if not has_media and not (any(fields[key] for key in keys) if self.is_table else keys):
            raise ValueError(
                "its state is empty" if self.is_table else 'it has no state; for none, write "state": null'
            )
        if len(keys) == 1 and (self.state_columns or keys[0] in USUAL_STATE_KEYS):
            return fields[keys[0]]
        if self.state_columns:
            return {name: fields[key] for name, key in zip(self.state_columns, keys, strict=True)}
        return {key: value for key, value in record.items() if column_name(key) in keys} or None

    def _media(self, given: Any) -> list[Any]:
        items = given if isinstance(given, list) else [given] if given else []
        return [beside(media_item(item) if isinstance(item, str) else item, self.path.parent) for item in items]


def media_item(path: str) -> dict[str, str]:
    kind = (mimetypes.guess_type(path.lower().replace(".webp", ".png"))[0] or "").partition("/")[0]
    if kind not in ("image", "audio", "video"):
        raise ValueError(f"{path!r} is not named like a picture, a sound or a video")
    return {"type": kind, "path": path}


def _json_lines(stream: TextIO, path: Path) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(stream, 1):
        if not line.strip():
            continue
        if path.suffix.lower() == ".json" and line.startswith("["):  # or all its rows would be one state
            raise ValueError("it is a JSON array. Write one row a line, as JSON Lines")
        try:
            value = json.loads(line.lstrip("\ufeff"), object_pairs_hook=without_repeats)
        except (ValueError, RecursionError) as error:
            yield number, f"it is not one whole JSON value ({getattr(error, 'msg', error)})"
        else:
            yield number, value if isinstance(value, dict) else {"state": value}
