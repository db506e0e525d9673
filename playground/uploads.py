"""Uploaded files: a table's rows, or a picture."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

import system_one
from playground.problems import Problem, beside
from playground.shelf import Kept, Shelf
from playground.state import PageState, Upload

MAX_MEGABYTES = 20
MAX_ROWS = 10_000
ENCODINGS = {"utf-8": "UTF-8", "cp1252": "Excel's CSV (cp1252)", "utf-16": "Unicode Text (UTF-16)"}
THUMBNAIL = (480, 240)


@dataclass(frozen=True)
class StoredFile(Kept):
    path: Path

    def discard(self) -> None:
        _read.cache_clear()  # or its rows would outlive it


@dataclass(frozen=True)
class Sheet:
    """The uploaded file, as the page's controls say to read it."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    """To pick from. There are none if the header is known only by the name that the visitor typed."""
    column: str = ""
    name: str = ""
    names: list[str] = field(default_factory=list)
    """Of all the workbook's sheets."""
    separator: str | None = None
    problem: str = ""


def path_of(uploads: Shelf[StoredFile], upload: Upload, place: str) -> Path:
    stored = uploads.get(upload.id)
    if not stored:
        raise Problem(place, f"The server no longer has {upload.name}. Choose it again.")
    return stored.path


def sheet_of(uploads: Shelf[StoredFile], state: PageState) -> Sheet:
    if not state.file:
        return Sheet()
    try:
        path = path_of(uploads, state.file, "file")
    except Problem as problem:
        return Sheet(problem=problem.message)
    sheet = _read(path, state.encoding, state.sheet or None, None)
    if sheet.problem and state.column.strip():  # its heading may show which line is the header
        return _read(path, state.encoding, state.sheet or None, state.column.strip())
    return replace(sheet, column=state.column) if state.column in sheet.columns else sheet


def require_rows(uploads: Shelf[StoredFile], state: PageState) -> Sheet:
    sheet = sheet_of(uploads, state)
    if not sheet.rows:
        raise Problem("file", sheet.problem or "Choose a file first.")
    return sheet


def is_blank(cell: Any) -> bool:
    return cell is None or not str(cell).strip()


def thumbnail(path: Path) -> bytes:
    """As a PNG, whatever the file was."""
    try:
        with Image.open(path) as picture:
            picture.thumbnail(THUMBNAIL)
            ImageOps.exif_transpose(picture).convert("RGBA").save(png := BytesIO(), "PNG")
    except (OSError, ValueError, Image.DecompressionBombError):
        raise Problem("picture", f"{path.name} cannot be read as a picture. Choose a PNG or a JPEG.") from None
    return png.getvalue()


@lru_cache(maxsize=8)
def _read(path: Path, encoding: str, name: str | None, column: str | None) -> Sheet:
    def rows_of(sheet: str | None) -> list[dict[str, Any]]:
        return system_one.read_table(path, column=column, encoding=encoding, sheet=sheet, max_rows=MAX_ROWS)

    def holds(sheet: str, rows: list[dict[str, Any]]) -> bool:
        try:
            return rows_of(sheet) == rows
        except ValueError:
            return False

    names: list[str] = []
    try:
        with beside("file"):
            names = system_one.sheet_names(path)
            rows = rows_of(name)
            separator = system_one.table_separator(path, column=column, encoding=encoding)
    except Problem as problem:
        return Sheet(name=name or "", names=names, problem=problem.message)
    if not name and len(names) > 1:
        name = next((each for each in names if holds(each, rows)), None)
    columns = list(dict.fromkeys(each for row in rows for each in row))
    wordiest = max(columns, key=lambda each: _words(rows, each), default="")
    if column:
        named = next((each for each in columns if each.strip().casefold() == column.casefold()), wordiest)
        return Sheet(rows, [], named, name or "", names, separator)
    return Sheet(rows, columns, wordiest, name or "", names, separator)


def _words(rows: list[dict[str, Any]], column: str) -> tuple[int, int]:
    """And then characters, for writing without spaces."""
    texts = [row[column] for row in rows if isinstance(row.get(column), str)]
    return sum(text.count(" ") for text in texts), sum(map(len, texts))
