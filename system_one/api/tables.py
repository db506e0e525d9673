"""`system_one.read_table` and `system_one.write_table`: small tables, whole in memory."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from hub_audit.records.formats import read_records
from hub_audit.records.source import Source, column_name, require_tables
from hub_audit.records.table import is_blank
from hub_audit.records.values import json_value
from system_one.batch.outputs import SEPARATORS, TABLE_WRITERS
from system_one.batch.records import Record, Spreadsheet, flat
from system_one.files.requests import USUAL_STATE_KEYS

Rule = Callable[[list[str]], bool]


@dataclass(frozen=True)
class _Ruled(Source):
    rule: Rule = field(default=any)

    def is_header(self, names: Iterable[str]) -> bool:
        return self.rule(list(map(column_name, names)))


def read_table(
    path: str | os.PathLike[str], *, column: str | None = None, encoding: str | None = None, max_rows: int | None = None
) -> list[dict[str, Any]]:
    """Reads a file of rows whose columns are not known yet, in any format that `batch` reads.

    The header is the first line that has `column`. Without one, it is the first that has `text` or `state`, else the
    first with several filled cells if most rows have several too, else the first that is not blank.

    Args:
        path: The file.
        column: A column that the header is known to have.
        encoding: Of a text file. By default UTF-8.
        max_rows: A file with more rows is refused, without reading on.

    Returns:
        A dict for each row. A list or an object in a cell is JSON text.

    Raises:
        ValueError: If the file or one of its rows cannot be read, or it has no rows or too many.
    """
    name = Path(path).name

    def read(rule: Rule) -> list[tuple[int, dict[str, Any] | str]]:
        source = _Ruled(Path(path), encoding, wanted=column or "a column's name", name=name, rule=rule)
        return list(islice(read_records(source), max_rows and max_rows + 1))

    records = read(lambda cells: column_name(column) in cells) if column else _under_likeliest_header(read)
    if not records:
        raise ValueError(f"{name} has no rows.")
    if max_rows and len(records) > max_rows:
        raise ValueError(f"{name} has more than {max_rows:,} rows. `system-one batch` takes any number.")
    rows = []
    for line, record in records:
        if isinstance(record, str):
            raise ValueError(f"{name}, line {line}, cannot be read: {record}.")
        rows.append({key: flat(cell) for key, cell in record.items()})
    return rows


def _under_likeliest_header(read: Callable[[Rule], list[Any]]) -> list[Any]:
    with suppress(ValueError):
        return read(lambda cells: any(key in cells for key in USUAL_STATE_KEYS))
    with suppress(ValueError):
        records = read(lambda cells: sum(map(bool, cells)) > 1)
        wide = [isinstance(each, str) or sum(not is_blank(cell) for cell in each.values()) > 1 for _, each in records]
        if 2 * sum(wide) > len(wide):  # or it was a text with a semicolon, in a table of one column
            return records
    return read(any)


def write_table(rows: Sequence[Mapping[str, Any]], path: str | os.PathLike[str]) -> None:
    """Writes rows, such as `predict` gives, so that no cell can run as a formula.

    Args:
        rows: A mapping for each row.
        path: The file, ending in .csv, .tsv, .xlsx or .parquet. The last two need the `tables` extra.

    Raises:
        ValueError: If the name ends in anything else.
    """
    target = Path(path)
    if (suffix := target.suffix.lower()) not in {*SEPARATORS, *TABLE_WRITERS}:
        raise ValueError(f"{target.name} cannot be written. End its name in .csv, .tsv, .xlsx or .parquet.")
    form = _Columns(list(dict.fromkeys(name for row in rows for name in row)), SEPARATORS.get(suffix, ","))
    if suffix in TABLE_WRITERS:
        require_tables("xlsxwriter" if suffix == ".xlsx" else "pyarrow")
        TABLE_WRITERS[suffix](lambda: map(dict, rows), target, form, None)
    else:
        target.write_bytes(form.header + b"".join(form.encode(dict(row)) for row in rows))


class _Columns(Spreadsheet):
    def __init__(self, columns: list[str], separator: str) -> None:
        self.columns, self.separator = columns, separator

    def cells(self, record: Record) -> list[Any]:
        return [flat(json_value(record.get(name))) for name in self.columns]
