"""Writing Parquet, whose columns each have one type. Importing it needs pyarrow."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import parquet

from hub_audit.common.records.cells import ErrorCell, bare_cell
from hub_audit.common.records.data_file import DataFile, column_name
from hub_audit.common.records.parquet import ROWS_AT_ONCE, column_names, open_parquet
from hub_audit.common.records.values import json_value
from system_one.data.arrow import TEXT, arrow_type, common_type, text_array
from system_one.data.table import Table

ROW_GROUP = 16_384
_LONG_INTEGERS = object()  # a float would round them
_MISMATCHES = (pyarrow.ArrowException, OverflowError, TypeError, ValueError)


def write_parquet(table: Table, target: Path) -> None:
    """A column whose cells have no one type is text."""
    copied = table.copied_from
    stored = _StoredColumns(copied.path, copied.names) if copied else None
    types = {name: arrow_type(kind) for name, kind in table.kinds.items()} | (stored.types if stored else {})
    types |= _found_types(table, [name for name in table.columns if name not in types])
    with parquet.ParquetWriter(target, pyarrow.schema({name: types[name] for name in table.columns})) as writer:
        for group in _groups(table):
            columns = stored.take(group[copied.row_numbers]) if stored and copied else {}
            columns |= {name: _array(cells, types[name]) for name, cells in group.items() if name not in columns}
            writer.write_table(pyarrow.table(columns, writer.schema))


def _groups(table: Table) -> Iterator[dict[str, Sequence[Any]]]:
    rows = table.rows()
    while group := list(islice(rows, ROW_GROUP)):
        yield dict(zip(table.columns, zip(*group, strict=True), strict=True))


def _found_types(table: Table, names: list[str]) -> dict[str, Any]:
    found: dict[str, set[Any]] = {name: set() for name in names}
    for group in _groups(table) if names else ():
        for name, types in found.items():
            by_kind: dict[type, list[Any]] = {}
            for value in map(_typed, group[name]):
                if value is not None:
                    by_kind.setdefault(type(value), []).append(value)
            types.update(map(_type_of, by_kind.values()))
    return {name: _common_type(types) for name, types in found.items()}


def _typed(cell: Any) -> Any:
    """For a column that is not text, where an empty cell is a missing one."""
    cell = bare_cell(cell)
    if isinstance(cell, list):
        return list(map(_typed, cell)) if not any(isinstance(each, str) for each in cell) else cell
    if isinstance(cell, date | time | timedelta | Decimal) and cell == cell:
        return cell
    return None if isinstance(cell, ErrorCell) or (isinstance(cell, str) and not cell) else json_value(cell)


def _type_of(values: list[Any]) -> Any:
    """Of values that have one type in Python."""
    if isinstance(values[0], datetime) and len({bool(value.tzinfo) for value in values}) > 1:
        return TEXT
    try:
        found = pyarrow.array(values).type
    except _MISMATCHES:
        return TEXT
    if found == pyarrow.int64() and any(abs(value) > 2**53 for value in values):
        return _LONG_INTEGERS
    member = found.value_type if pyarrow.types.is_list(found) else found
    return TEXT if pyarrow.types.is_nested(member) else found


def _common_type(types: set[Any]) -> Any:
    if _LONG_INTEGERS in types:
        return pyarrow.int64() if types <= {_LONG_INTEGERS, pyarrow.int64()} else TEXT
    if types == {pyarrow.date32(), pyarrow.timestamp("us")}:
        return pyarrow.timestamp("us")
    if not types or TEXT in types:
        return TEXT
    common = common_type(types)
    return pyarrow.list_(TEXT) if common == pyarrow.list_(pyarrow.null()) else common


def _array(cells: Sequence[Any], kind: Any) -> Any:
    if kind == TEXT:
        return text_array(cells)
    values = list(map(_typed, cells))
    if pyarrow.types.is_timestamp(kind):
        values = [datetime.combine(value, time()) if type(value) is date else value for value in values]
    return pyarrow.array(values, kind)


class _StoredColumns:
    """Reads on through a Parquet file, as far as the rows that are asked for."""

    def __init__(self, path: Path, copied: Mapping[str, str]) -> None:
        with DataFile(path).opened() as stream:
            schema = open_parquet(stream).schema_arrow
        stored = dict(zip(map(column_name, column_names(schema)), schema.names, strict=True))
        self.names = {new: stored[column_name(name)] for new, name in copied.items() if column_name(name) in stored}
        self.types = {new: schema.field(name).type for new, name in self.names.items()}
        self.batches, self.ahead, self.passed = _batches(path), schema.empty_table(), 0

    def take(self, numbers: Sequence[Any]) -> dict[str, Any]:
        while self.passed + len(self.ahead) < numbers[-1]:
            self.ahead = pyarrow.concat_tables([self.ahead, pyarrow.table(next(self.batches))])
        taken = self.ahead.take([number - 1 - self.passed for number in numbers])
        self.ahead, self.passed = self.ahead.slice(numbers[-1] - self.passed), numbers[-1]
        return {new: taken[name] for new, name in self.names.items()}


def _batches(path: Path) -> Iterator[Any]:
    with DataFile(path).opened() as stream:
        yield from open_parquet(stream).iter_batches(ROWS_AT_ONCE)
