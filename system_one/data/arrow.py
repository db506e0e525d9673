"""Rows in Arrow batches, and columns of a declared type. Importing it needs pyarrow."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, get_args

import pyarrow

from hub_audit.common.records.data_file import Record, column_name
from hub_audit.common.records.parquet import column_names, python_values
from system_one.data.held import HeldRows
from system_one.data.requests import PAIR_KEY, REQUEST_KEYS
from system_one.data.table import as_text

TEXT = pyarrow.string()
_TYPES = {bool: pyarrow.bool_(), int: pyarrow.int64(), float: pyarrow.float64(), str: TEXT, date: pyarrow.date32()}


@dataclass(frozen=True)
class ArrowRows(HeldRows):
    """Its `data` is one batch."""

    data: Any
    media_folder: Path = field(default_factory=Path)

    frame, needs_text_column = None, True

    @property
    def folder(self) -> Path:
        return self.media_folder

    def records(self) -> Iterator[Record]:
        names = column_names(self.data.schema)
        places = read_columns(names, self.state_columns, self.id_column)
        read = [names[place] for place in places]
        for position, cells in enumerate(zip(*(python_values(self.data[place]) for place in places), strict=True)):
            yield Record(position, dict(zip(read, cells, strict=True)))


def read_columns(names: Sequence[str], state_columns: Iterable[str], id_column: str | None) -> list[int]:
    """The places of those that a request is made from. If the state's are not certain, all: a message names them."""
    keys = list(map(column_name, names))
    state = set(map(column_name, state_columns)) or {"text"}
    if not state <= set(keys) or (not state_columns and "state" in keys):
        return list(range(len(names)))
    wanted = {*state, *REQUEST_KEYS, PAIR_KEY, "locale", column_name(id_column or "id")}
    return [place for place, key in enumerate(keys) if key in wanted]


def arrow_type(kind: Any) -> Any:
    """Of bool, int, float, str or date, or of a list of one of them."""
    members = get_args(kind)
    return pyarrow.list_(arrow_type(members[0])) if members else _TYPES[kind]


def text_array(cells: Iterable[Any]) -> Any:
    return pyarrow.array([cell if cell is None else as_text(cell) for cell in cells], TEXT)


def common_type(types: Iterable[Any]) -> Any:
    """One that holds them all: a wider number where there is one, and otherwise text."""
    plain = [each.value_type if pyarrow.types.is_dictionary(each) else each for each in types]
    try:
        schemas = [pyarrow.schema({"cell": each}) for each in plain]
        common = pyarrow.unify_schemas(schemas, promote_options="permissive").field("cell").type
    except pyarrow.ArrowException:
        return TEXT
    is_rounded = pyarrow.types.is_floating(common) and any(map(pyarrow.types.is_decimal, plain))
    return TEXT if is_rounded or pyarrow.types.is_null(common) else common


def conformed(columns: Mapping[str, Any], rows: int, schema: Any) -> Any:
    """A batch with just the `schema`'s columns, in its types. One that `columns` lacks is null."""
    arrays = []
    for wanted in schema:
        column = columns.get(wanted.name)
        if column is None or column.null_count == rows:
            arrays.append(pyarrow.nulls(rows, wanted.type))
        elif wanted.type == TEXT and pyarrow.types.is_nested(column.type):
            arrays.append(text_array(python_values(column)))
        else:
            arrays.append(column.cast(wanted.type))
    return pyarrow.record_batch(arrays, schema=schema)
