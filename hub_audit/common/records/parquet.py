"""Parquet files."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hub_audit.common.records.cells import is_blank
from hub_audit.common.records.data_file import DataFile, Record, require_tables
from hub_audit.common.records.header import UNNAMED
from hub_audit.common.records.table import check_names

ROWS_AT_ONCE = 1024
BUFFER_BYTES = 1 << 20  # without one, a row group's columns are read whole


def parquet_records(source: DataFile) -> Iterator[Record]:
    require_tables("pyarrow")
    from pyarrow import ArrowException

    with source.opened() as stream:
        try:
            file = open_parquet(stream)
            names = column_names(file.schema_arrow)
            check_columns(names, source)
            batches = (map(python_values, batch.columns) for batch in file.iter_batches(ROWS_AT_ONCE))
            rows = (row for columns in batches for row in zip(*columns, strict=True))
            for number, cells in enumerate(rows, 1):
                yield Record(number, dict(zip(names, cells, strict=True)), is_blank=all(map(_is_missing, cells)))
        except ArrowException as error:
            raise ValueError(f"it is not a whole Parquet file ({error})") from None


def check_columns(names: list[str], source: DataFile) -> None:
    check_names(names)
    if not (source.any_header or source.is_header(names)):
        raise ValueError(f"its columns are {', '.join(map(repr, names))}, and it needs {source.wanted}")


def open_parquet(stream: Any) -> Any:
    from pyarrow import parquet

    return parquet.ParquetFile(stream, pre_buffer=False, buffer_size=BUFFER_BYTES)


def column_names(schema: Any) -> list[str]:
    return [name.strip() or f"{UNNAMED}{position}" for position, name in enumerate(schema.names)]


def python_values(column: Any) -> list[Any]:
    """An Arrow array's cells. One that Python cannot hold, such as a date past the year 9999, is Arrow's text."""
    with suppress(OverflowError, ValueError):
        return column.to_pylist()
    return [_python_value(column.slice(position, 1)) for position in range(len(column))]


def _python_value(one: Any) -> Any:
    import pyarrow

    with suppress(OverflowError, ValueError):
        return one[0].as_py()
    with suppress(pyarrow.ArrowException, ValueError):
        return one.cast(pyarrow.string())[0].as_py()
    with suppress(pyarrow.ArrowException):
        return one.cast(pyarrow.binary())[0].as_py()
    return one.to_string(skip_new_lines=True, container_window=2**20)[1:-1]


def _is_missing(cell: Any) -> bool:
    return is_blank(cell) or cell != cell
