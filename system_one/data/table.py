"""A table that is about to be written, and its cells as text."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from hub_audit.common.records.cells import bare_cell
from hub_audit.common.records.values import json_value


@dataclass(frozen=True)
class CopiedColumns:
    """Columns that come from a Parquet file. In another one they keep their types exactly."""

    path: Path
    names: Mapping[str, str]
    """From each one's name here to its name there."""
    row_numbers: str
    """The column that has each row's number there, from 1."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Callable[[], Iterator[Sequence[Any]]]
    """It may be called twice."""
    kinds: Mapping[str, Any] = field(default_factory=dict)
    """The columns' types, where they are known without looking at the cells."""
    copied_from: CopiedColumns | None = None


def flat(cell: Any) -> Any:
    """A cell as text, a number, a boolean or None. A list or an object is JSON, and bytes that are no text Base64."""
    cell = bare_cell(cell)
    if not (isinstance(cell, Decimal) and cell.is_finite()):  # it keeps its zeros
        cell = json_value(cell)
    match cell:
        case None | int() | float() | Decimal():
            return cell
        case dict() | list():
            cell = json.dumps(cell, ensure_ascii=False, default=as_text)
        case bytes():
            cell = _bytes_as_text(cell)
    return str(cell).encode(errors="backslashreplace").decode()  # JSON can hold half of a character


def as_text(cell: Any) -> str:
    cell = flat(cell)
    return "" if cell is None else str(cell)


def _bytes_as_text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return b64encode(data).decode()
