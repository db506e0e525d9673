"""A table's cell, the same whichever format or library held it."""

import math
import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from hub_audit.records.values import json_value

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.(0|[0-9]*[1-9]))?")  # without the zeros of 007 and 1.10
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[-+]\d\d:\d\d)?")
_WORDS = {"": None, "true": True, "false": False}


def plain_cell(cell: Any) -> Any:
    """A typed cell as a JSON value. 7.0 is 7, since a workbook, or pandas beside a missing cell, has no integers."""
    match cell := cell if type(cell) in (str, int) else json_value(cell):
        case None | str() | int():
            return cell
        case float() if not math.isfinite(cell):
            return None
        case float():
            return int(cell) if cell.is_integer() else cell
        case dict():
            return {key: plain_cell(value) for key, value in cell.items()}
        case list():
            return list(map(plain_cell, cell))
        case bytes():
            return cell.decode(errors="surrogateescape")  # so that only a row which uses it fails
    return str(cell)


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
