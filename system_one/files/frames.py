"""The frames of pandas, polars and Arrow. Each library is imported only once one of its frames is at hand."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, get_args

from hub_audit.records.source import column_name
from hub_audit.records.typed_tables import PANDAS_INDEX, ROWS_AT_ONCE
from hub_audit.records.values import json_value


@dataclass(frozen=True)
class Column:
    kind: Any
    """bool, int, float, str or date, or a list of one of them."""
    cells: list[Any]


class Frame(ABC):
    """A table, or a lone column, which is then taken for the text."""

    def __init__(self, data: Any) -> None:
        self.table = self.as_table(data)
        counts = Counter(column_name(str(name)) for name in self.names)
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise ValueError(f"Two columns are named {repeated[0]!r}. Rename one.")

    @staticmethod
    @abstractmethod
    def as_table(data: Any) -> Any: ...

    @property
    def names(self) -> Sequence[Any]:
        return list(self.table.columns)

    def row_name(self, position: int) -> Any:
        return position

    @abstractmethod
    def records(self) -> Iterator[Mapping[Any, Any]]: ...

    @abstractmethod
    def like(self, columns: Mapping[str, Column], kept: Mapping[Any, Any]) -> Any:
        """A table of this library, with this one's rows: the `kept` columns under their new names, then `columns`."""


class Pandas(Frame):
    @staticmethod
    def as_table(data: Any) -> Any:
        import pandas

        return data if isinstance(data, pandas.DataFrame) else pandas.DataFrame({"text": data})

    def row_name(self, position: int) -> Any:
        return json_value(self.table.index[position])

    def records(self) -> Iterator[Mapping[Any, Any]]:
        names = self.names
        return (dict(zip(names, row[1:], strict=True)) for row in self.table.itertuples(name=None))

    def like(self, columns: Mapping[str, Column], kept: Mapping[Any, Any]) -> Any:
        import pandas

        dtypes = {float: "float64", date: "datetime64[s]"}
        old = {new: self.table[name].reset_index(drop=True) for name, new in kept.items()}
        new = {name: pandas.Series(each.cells, dtype=dtypes.get(each.kind)) for name, each in columns.items()}
        return pandas.DataFrame(old | new).set_axis(self.table.index)


class Polars(Frame):
    @staticmethod
    def as_table(data: Any) -> Any:
        import polars

        return data.to_frame("text") if isinstance(data, polars.Series) else data.lazy().collect()

    def records(self) -> Iterator[Mapping[Any, Any]]:
        return self.table.iter_rows(named=True)

    def like(self, columns: Mapping[str, Column], kept: Mapping[Any, Any]) -> Any:
        import polars

        old = [self.table[name].alias(new) for name, new in kept.items()]
        return polars.DataFrame(old + [polars.Series(name, each.cells, each.kind) for name, each in columns.items()])


class Arrow(Frame):
    @staticmethod
    def as_table(data: Any) -> Any:
        import pyarrow

        return pyarrow.table({"text": data} if isinstance(data, pyarrow.Array | pyarrow.ChunkedArray) else data)

    @property
    def names(self) -> Sequence[Any]:
        return self.table.column_names

    def records(self) -> Iterator[Mapping[Any, Any]]:
        read = [name for name in self.names if not name.startswith(PANDAS_INDEX)]
        return (row for batch in self.table.select(read).to_batches(ROWS_AT_ONCE) for row in batch.to_pylist())

    def like(self, columns: Mapping[str, Column], kept: Mapping[Any, Any]) -> Any:
        import pyarrow

        old = {new: self.table[name] for name, new in kept.items()}
        return pyarrow.table(old | {name: pyarrow.array(c.cells, arrow_type(c.kind)) for name, c in columns.items()})


LIBRARIES: dict[str, type[Frame]] = {"pandas": Pandas, "polars": Polars, "pyarrow": Arrow}


def frame_of(data: Any) -> Frame | None:
    libraries = (kind.__module__.partition(".")[0] for kind in type(data).__mro__)
    return next((LIBRARIES[name](data) for name in libraries if name in LIBRARIES), None)


def arrow_type(kind: Any) -> Any:
    import pyarrow

    if members := get_args(kind):
        return pyarrow.list_(arrow_type(members[0]))
    return pyarrow.type_for_alias({bool: "bool", int: "int64", float: "double", str: "string", date: "date32"}[kind])
