"""The rows under a header, as records."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from hub_audit.common.records.cells import is_blank
from hub_audit.common.records.data_file import Record, column_name
from hub_audit.common.records.header import UNNAMED, GridRow


def check_names(names: Iterable[str]) -> None:
    seen = set()
    for name in filter(None, map(column_name, names)):
        if name in seen:
            raise ValueError(f"two columns are named {name!r}. Rename one")
        seen.add(name)


def under_header(header: GridRow, rows: Iterable[GridRow]) -> Iterator[Record]:
    """A repeat of the header counts as a blank row. The blank rows at the end are no part of the table."""
    names = [header.texts.get(position, "") for position in range(len(header.cells))]
    check_names(names)
    empty = dict.fromkeys(filter(None, names), "")
    blank_lines: list[int] = []
    for row in rows:
        if not row.problem and (all(map(is_blank, row.cells)) or _repeats(header, row)):
            blank_lines.append(row.line)
            continue
        yield from (Record(line, empty, is_blank=True) for line in blank_lines)
        blank_lines.clear()
        yield Record(row.line, _by_name(names, row.cells), row.problem)


def _repeats(header: GridRow, row: GridRow) -> bool:
    """In a table of one column, it may as well be a text."""
    return len(header.texts) > 1 and all(
        position < len(row.cells) and column_name(str(row.cells[position])) == column_name(name)
        for position, name in header.texts.items()
    )


def _by_name(names: Sequence[str], cells: Sequence[Any]) -> dict[str, Any]:
    if not cells:
        return {}
    named = {}
    for position, (name, cell) in enumerate(zip_longest(names, cells, fillvalue="")):
        if name:
            named[name] = cell
        elif not is_blank(cell):
            made_up = f"{UNNAMED}{position}"
            while made_up in names:
                made_up += ".1"
            named[made_up] = cell
    return named
