"""The values that programs hold, as JSON's: a date is its ISO 8601 text, and whatever is missing is None."""

from collections.abc import Mapping, Set
from dataclasses import is_dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

import numpy as np

MAX_NESTING = 64


def json_value(value: Any, depth: int = 0) -> Any:
    """What has no such form, as bytes have none, comes back as it is."""
    if depth > MAX_NESTING:
        raise ValueError(f"is nested more than {MAX_NESTING} levels deep")
    if value is None or type(value) in (str, int, bool):  # most cells, which need not be tried against every case
        return value
    match value := _unwrapped(value):
        case Mapping():
            return {json_value(key): json_value(member, depth + 1) for key, member in value.items()}
        case list() | tuple() | range():
            return [json_value(member, depth + 1) for member in value]
        case float() | Decimal() | date() if value != value:  # NaN, and pandas' NaT
            return None
        case Decimal() if value.is_finite() and value == int(value):
            return int(value)
        case Decimal():
            return float(value) if Decimal(repr(float(value))) == value else str(value)
        case datetime() if value.time() == time() and not value.tzinfo:  # how pandas and workbooks hold a date
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
        case timedelta():
            return str(timedelta(seconds=value.total_seconds()))
    return str(value) if isinstance(value, UUID) else value


def is_column(value: Any) -> bool:
    """An array or a Series of many values. A Series whose index is all text is taken for a frame's row instead."""
    is_row = hasattr(value, "keys") and all(isinstance(key, str) for key in value.keys())  # noqa: SIM118
    return hasattr(value, "dtype") and hasattr(value, "__len__") and not (is_row or isinstance(value, str | bytes))


def is_table(value: Any) -> bool:
    """A frame of any library, or a Hugging Face dataset."""
    kind = type(value)
    return hasattr(kind, "__getitem__") and (hasattr(kind, "columns") or hasattr(kind, "column_names"))


def _unwrapped(value: Any) -> Any:
    match value:
        case Enum():
            return value.value
        case np.datetime64() | np.timedelta64():
            return value.astype(f"{type(value).__name__}[us]").item()
        case np.floating():
            return float(str(value))  # float32's 0.1 stays 0.1
        case np.generic():
            return value.item()
        case None | str() | int() | float() | dict() | list() | type():
            return value
        case Set():
            return sorted(value, key=str)
    if is_dataclass(value):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if hasattr(value, "dtype") and hasattr(value, "keys"):
        return value if is_column(value) else dict(value)
    if getattr(value, "ndim", None) == 0:
        return value.item()
    return list(value) if is_column(value) else None if type(value).__name__ == "NAType" else value
