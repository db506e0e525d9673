"""Data frames and their columns, through narwhals. It is imported only once one is at hand."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any, get_args

from hub_audit.common.records.parquet import ROWS_AT_ONCE, python_values
from hub_audit.common.records.table import check_names
from hub_audit.common.records.values import json_value

LIBRARIES = {"pandas", "polars", "pyarrow", "modin", "cudf", "duckdb", "_duckdb", "ibis", "pyspark"}


@dataclass(frozen=True)
class Column:
    kind: Any
    """bool, int, float, str or date, or a list of one of them."""
    cells: list[Any]


def libraries_of(data: Any) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(data).__mro__}


def is_frame(data: Any) -> bool:
    return not LIBRARIES.isdisjoint(libraries_of(data))


class Frame:
    """A table, or a lone column, which is then taken for the text."""

    def __init__(self, data: Any) -> None:
        self.table = _as_table(data)
        self.names: Sequence[Any] = self.table.columns
        try:
            check_names(map(str, self.names))
        except ValueError as error:
            raise ValueError(f"The data cannot be read: {error}.") from None
        self.is_pandas = self.table.implementation.is_pandas_like()

    def row_name(self, position: int) -> Any:
        return json_value(self.table.to_native().index[position]) if self.is_pandas else position

    def rows(self) -> Iterator[Mapping[Any, Any]]:
        for start in range(0, len(self.table), ROWS_AT_ONCE):
            part = self.table[start : start + ROWS_AT_ONCE]
            for cells in zip(*(_cells(part.get_column(name)) for name in self.names), strict=True):
                yield dict(zip(self.names, cells, strict=True))

    def like(self, columns: Mapping[str, Column], kept: Mapping[Any, Any]) -> Any:
        """A table of this library, with this one's rows: the `kept` columns under their new names, then `columns`."""
        old = [self.table.get_column(name).alias(new) for name, new in kept.items()]
        new = [self._series(name, column) for name, column in columns.items()]
        return _narwhals().concat([series.to_frame() for series in old + new], how="horizontal").to_native()

    def _series(self, name: str, column: Column) -> Any:
        narwhals = _narwhals()
        if not self.is_pandas:
            return narwhals.new_series(name, column.cells, _dtype(column.kind), backend=self.table.implementation)
        # A cast to NumPy's booleans would turn a missing answer into False, so pandas picks most types itself.
        dtype = {float: "float64", date: "datetime64[s]"}.get(column.kind)
        pandas, index = narwhals.get_native_namespace(self.table), self.table.to_native().index
        return narwhals.from_native(pandas.Series(column.cells, index, dtype, name), series_only=True)


def _narwhals() -> Any:
    try:
        from narwhals.stable import v2
    except ImportError:
        raise ImportError("Data frames need the frames extra: pip install 'hf-sedd[frames]'") from None
    return v2


def _as_table(data: Any) -> Any:
    narwhals = _narwhals()
    table = narwhals.from_native(_whole(data), allow_series=True, pass_through=True)
    if isinstance(table, narwhals.Series):
        return table.alias("text").to_frame()
    if isinstance(table, narwhals.LazyFrame):
        return table.collect()
    if not isinstance(table, narwhals.DataFrame):
        raise TypeError(f"The rows must be a frame, a column or a list, not {type(data)}.")
    return table


def _whole(data: Any) -> Any:
    """The tables and columns that narwhals does not take, as those that it does."""
    libraries = libraries_of(data)
    if "pandas" in libraries and getattr(data, "ndim", None) == 1 and not hasattr(data, "index"):
        import pandas

        return pandas.Series(data)
    if "pyarrow" in libraries:
        import pyarrow

        if isinstance(data, pyarrow.Array):
            return pyarrow.chunked_array([data])
        if isinstance(data, pyarrow.RecordBatch | pyarrow.RecordBatchReader):
            return pyarrow.table(data)
    return data


def _cells(series: Any) -> list[Any]:
    """A value that Python cannot hold, such as a date past the year 9999, is its text."""
    with suppress(OverflowError, ValueError):
        return series.to_list()
    if series.dtype.is_nested() or series.implementation.is_pyarrow():
        return python_values(series.to_arrow())
    texts = series.cast(_narwhals().String).to_list()
    return [_cell(series[position : position + 1], text) for position, text in enumerate(texts)]


def _cell(one: Any, text: str) -> Any:
    with suppress(OverflowError, ValueError):
        return one.item()
    return text


def _dtype(kind: Any) -> Any:
    narwhals = _narwhals()
    members = get_args(kind)
    if members:
        return narwhals.List(_dtype(members[0]))
    return getattr(narwhals, {bool: "Boolean", int: "Int64", float: "Float64", str: "String", date: "Date"}[kind])()
