"""A table's cell, the same whichever format or library held it."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hub_audit.common.records.values import json_value

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.(0|[0-9]*[1-9]))?")  # without the zeros of 007 and 1.10
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[-+]\d\d:\d\d)?")
_FORMAT_PART = re.compile(r'[-0 ()]|"[^"]*"|\\.')  # a digit's place, or something that is shown as it is
_WORDS = {"": None, "true": True, "false": False}


@dataclass(frozen=True)
class FormattedCell:
    """A workbook's number or date, with the format that it is shown in."""

    value: Any
    number_format: str


class ErrorCell(str):
    """A workbook's #N/A or the like. It is copied as it is, and read as a missing cell."""


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def bare_cell(cell: Any) -> Any:
    """Without a workbook's format. An id that the format pads, as in 00007, is the text that it shows."""
    if not isinstance(cell, FormattedCell):
        return cell
    parts = _FORMAT_PART.findall(cell.number_format)
    places = parts.count("0")
    is_pattern = "".join(parts) == cell.number_format and places > 1
    if not is_pattern or type(cell.value) is not int or cell.value < 0:
        return cell.value
    digits = str(cell.value).zfill(places)
    surplus = len(digits) - places
    filling = iter([digits[: surplus + 1], *digits[surplus + 1 :]])
    return "".join(next(filling) if part == "0" else part.strip('"').removeprefix("\\") for part in parts)


def plain_cell(cell: Any) -> Any:
    """A typed cell as a JSON value. 7.0 is 7, since a workbook, or pandas beside a missing cell, has no integers.

    Bytes that are no UTF-8 stay bytes.
    """
    if type(cell) in (str, int):
        return cell
    value = json_value(bare_cell(cell))
    match value:
        case ErrorCell():
            return None
        case None | str() | int():
            return value
        case float() if not math.isfinite(value):
            return None
        case float():
            return int(value) if value.is_integer() else value
        case dict():
            return {key: plain_cell(member) for key, member in value.items()}
        case list():
            return list(map(plain_cell, value))
        case bytes():
            with suppress(UnicodeDecodeError):
                return value.decode()
            return value
    return str(value)


def typed_cell(cell: Any) -> Any:
    """`plain_cell`, with text read as the value that a program would have written so: CSV has only text."""
    if not isinstance(cell, str):
        return plain_cell(cell)
    if _NUMBER.fullmatch(cell) and cell in (repr(number := float(cell)), str(int(number))):
        return plain_cell(number)
    if _MOMENT.fullmatch(cell):
        with suppress(ValueError):
            return plain_cell(datetime.fromisoformat(cell))
    return _WORDS.get(cell.strip().lower(), cell)
