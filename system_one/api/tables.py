"""`system_one.read_table` and `system_one.write_table`: small tables, whole in memory."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hub_audit.common.records.cells import bare_cell
from hub_audit.common.records.data_file import DataFile, column_name, format_suffix
from hub_audit.common.records.delimited import separator_of
from hub_audit.common.records.formats import FORMATS, TABLE, WORKBOOK, format_of, naming, stored_records
from hub_audit.common.records.workbook import opened_sheets
from system_one.data.requests import USUAL_STATE_KEYS
from system_one.data.table import Table, flat
from system_one.data.writers import SEPARATORS, WHOLE_FORMATS, replace_file, require_writer, write_file


def read_table(
    path: str | os.PathLike[str],
    *,
    column: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    max_rows: int | None = None,
) -> list[dict[str, Any]]:
    """Reads a file of rows whose columns are not known yet, in any format that `batch` reads.

    The header is the line that has `column`, or else `text` or `state`. Without any of them, it is the first line that
    is as wide as the table. A file in which two lines could be the header is refused.

    Args:
        path: The file.
        column: A column that the header is known to have.
        encoding: Of a text file. By default UTF-8.
        sheet: Of a workbook. By default the one visible sheet that has such a header, or any rows.
        max_rows: A file with more rows is refused, without reading on.

    Returns:
        A dict for each row, blank ones included. A cell is as the file holds it, but a list or an object is JSON text.

    Raises:
        ValueError: If the file or one of its rows cannot be read, or it has no rows or too many.
    """
    name, source = Path(path).name, _source(path, column, encoding, sheet)
    rows: list[dict[str, Any]] = []
    for record in stored_records(source):
        if record.problem:
            raise ValueError(f"{name}, line {record.line}, cannot be read: {record.problem}.")
        if max_rows and len(rows) == max_rows:
            raise ValueError(f"{name} has more than {max_rows:,} rows. `system-one batch` takes any number.")
        rows.append({key: _single_value(cell) for key, cell in record.cells.items()})
    if not rows:
        raise ValueError(f"{name} has no rows.")
    columns = dict.fromkeys(key for row in rows for key in row)
    return [row or dict(columns) for row in rows]


def sheet_names(path: str | os.PathLike[str]) -> list[str]:
    """The visible sheets of the workbook at `path`. Any other file has none.

    Raises:
        ValueError: If the workbook cannot be read.
    """
    source = DataFile(Path(path), name=Path(path).name)
    if FORMATS.get(format_suffix(source.path)) is not WORKBOOK:
        return []
    with naming(source), opened_sheets(source) as sheets:
        return [sheet.name for sheet in sheets if sheet.is_visible]


def table_separator(
    path: str | os.PathLike[str], *, column: str | None = None, encoding: str | None = None
) -> str | None:
    """What parts the cells of a CSV file, such as ";", when `read_table` reads it. Any other file has nothing.

    Args:
        path: The file.
        column: A column that the header is known to have.
        encoding: By default UTF-8.

    Raises:
        ValueError: If the file cannot be read.
    """
    source = _source(path, column, encoding)
    if format_of(source) is not TABLE:
        return None
    with naming(source):
        return separator_of(source)


def write_table(
    rows: Sequence[Mapping[str, Any]], path: str | os.PathLike[str], *, separator: str | None = None
) -> None:
    """Writes rows, such as `predict` gives, as `batch` would. No cell can run as a formula.

    A file of that name is replaced only once the new one is whole.

    Args:
        rows: A mapping for each row.
        path: The file, ending in .csv, .tsv, .xlsx or .parquet. The last two need the `tables` extra.
        separator: What parts the cells of a .csv or .tsv file. By default a comma or a tab.

    Raises:
        ValueError: If the name ends in anything else.
    """
    target = Path(path)
    if target.suffix.lower() not in {*SEPARATORS, *WHOLE_FORMATS}:
        raise ValueError(f"{target.name} cannot be written. End its name in .csv, .tsv, .xlsx or .parquet.")
    require_writer(target)
    names = list(dict.fromkeys(name for row in rows for name in row))
    table = Table(list(map(str, names)), lambda: ([row.get(name) for name in names] for row in rows))
    with TemporaryDirectory(prefix=".draft-", dir=target.resolve().parent) as folder:
        draft = Path(folder, target.name)
        write_file(table, draft, separator)
        replace_file(draft, target.resolve())


def _source(
    path: str | os.PathLike[str], column: str | None, encoding: str | None, sheet: str | None = None
) -> DataFile:
    return DataFile(
        Path(path),
        encoding,
        [{column_name(column)}] if column else [{key} for key in USUAL_STATE_KEYS],
        wanted=repr(column),
        name=Path(path).name,
        any_header=not column,
        sheet=sheet,
        sheet_advice="Pick one with sheet=",
        keep_blank=True,
    )


def _single_value(cell: Any) -> Any:
    """As text, an object cannot name a file for the model to open."""
    return flat(cell) if isinstance(cell, dict | list) else bare_cell(cell)
