"""Parquet files and workbooks, written at the end from the spooled records."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hub_audit.records.source import Source
from hub_audit.records.typed_tables import BUFFER_BYTES, ROWS_AT_ONCE
from system_one.batch.records import Record, Spreadsheet
from system_one.files.frames import arrow_type

ROW_GROUP = 16_384
EXACT_INTEGERS = 10**15  # a spreadsheet keeps 15 digits

Spool = Callable[[], Iterator[Record]]


def write_parquet(records: Spool, target: Path, form: Spreadsheet, stored: Path | None) -> None:
    """`stored` is the Parquet file that the rows came from. Its columns are kept in their own types."""
    import pyarrow
    from pyarrow import parquet

    seen: list[set[type]] = [set() for _ in form.columns]
    for record in records():
        for kinds, cell in zip(seen, form.cells(record), strict=True):
            kinds.add(type(_exact(cell, 2**63)))
    casts = dict(zip(form.columns, (_common_type(kinds - {type(None)}) for kinds in seen), strict=True))
    with ExitStack() as stack:
        source = _StoredRows(stack.enter_context(Source(stored).opened()), form.kept) if stored else None
        types = {name: arrow_type(cast) for name, cast in casts.items()} | (source.types if source else {})
        writer = stack.enter_context(parquet.ParquetWriter(target, pyarrow.schema(types)))
        rows = map(form.cells, records())
        while group := list(islice(rows, ROW_GROUP)):
            columns = {
                name: [None if cell is None else cast(cell) for cell in column]
                for (name, cast), column in zip(casts.items(), zip(*group, strict=True), strict=True)
            }
            writer.write_table(pyarrow.table(columns | (source.take(columns["line"]) if source else {}), writer.schema))


class _StoredRows:
    """Reads on through a Parquet file, as far as the rows that are asked for."""

    def __init__(self, stream: Any, kept: Mapping[str, str]) -> None:
        from pyarrow import parquet

        file = parquet.ParquetFile(stream, pre_buffer=False, buffer_size=BUFFER_BYTES)
        self.names = {kept[name.strip()]: name for name in file.schema_arrow.names if name.strip() in kept}
        self.types = {new: file.schema_arrow.field(name).type for new, name in self.names.items()}
        self.batches, self.ahead, self.passed = file.iter_batches(ROWS_AT_ONCE), file.schema_arrow.empty_table(), 0

    def take(self, lines: Sequence[Any]) -> dict[str, Any]:
        import pyarrow

        while self.passed + len(self.ahead) < lines[-1]:
            self.ahead = pyarrow.concat_tables([self.ahead, pyarrow.table(next(self.batches))])
        taken = self.ahead.take([line - 1 - self.passed for line in lines])
        self.ahead, self.passed = self.ahead.slice(lines[-1] - self.passed), lines[-1]
        return {new: taken[name] for new, name in self.names.items()}


def _common_type(kinds: set[type]) -> type:
    return kinds.pop() if kinds in ({int}, {bool}) else float if kinds and kinds <= {int, float} else str


def write_workbook(records: Spool, target: Path, form: Spreadsheet, stored: Path | None) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(target, {"constant_memory": True, "tmpdir": str(target.parent), "use_zip64": True})
    sheet = book.add_worksheet("Answers")
    sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # never a formula or a link
    sheet.freeze_panes(1, 0)
    rows = ([_exact(cell, EXACT_INTEGERS) for cell in form.cells(record)] for record in records())
    for number, cells in enumerate(chain([form.columns], rows)):
        if sheet.write_row(number, 0, cells):
            raise ValueError(
                f"Row {number + 1:,} has more cells or text than a workbook holds. Write .parquet or .csv."
            )
    try:
        book.close()
    except FileCreateError as error:
        raise OSError(f"The workbook cannot be written: {error}") from None


def _exact(cell: Any, limit: int) -> Any:
    """A long id keeps its digits as text."""
    too_long = abs(cell) >= limit if isinstance(cell, int) else isinstance(cell, float) and math.isinf(cell)
    return str(cell) if too_long else cell
