"""The format that an output's name asks for. One that cannot be appended to is written at the end."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from hub_audit.records.formats import FORMATS, JSON, OTHER_FORMATS
from hub_audit.records.source import COMPRESSIONS, format_suffix, require_tables
from system_one.batch.records import JsonLines, Record, Spreadsheet

SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
WORKBOOK_ROWS = 2**20 - 1
ROW_GROUP = 16_384
EXACT_INTEGERS = 10**15  # a spreadsheet keeps 15 digits


def is_table(out: Path) -> bool:
    return format_suffix(out) in {*SEPARATORS, *_TABLE_WRITERS}


def is_appendable(out: Path) -> bool:
    return out.suffix.lower() not in {*COMPRESSIONS, *_TABLE_WRITERS}


def check_output(out: Path, has_questions: bool, rows: int = 0) -> None:
    suffix = format_suffix(out)
    unknown = suffix in OTHER_FORMATS or (FORMATS.get(suffix, JSON) is not JSON and not is_table(out))
    if unknown or (suffix in _TABLE_WRITERS and suffix != out.suffix.lower()):
        raise ValueError(f"{out} cannot be written. End its name in .jsonl, .csv, .tsv, .parquet, .xlsx or .jsonl.gz.")
    if is_table(out) and not has_questions:
        raise ValueError("A spreadsheet has the same columns in every row, so it needs --questions.")
    if suffix in _TABLE_WRITERS:
        require_tables("xlsxwriter" if suffix == ".xlsx" else "pyarrow")
    if suffix == ".xlsx" and rows > WORKBOOK_ROWS:
        raise ValueError(f"A workbook holds {WORKBOOK_ROWS:,} rows, not {rows:,}. Write .parquet or .csv.")


def write_whole(spool: Path, target: Path, form: JsonLines | Spreadsheet) -> None:
    """`spool` holds the records as JSON Lines."""
    if isinstance(form, Spreadsheet) and (write := _TABLE_WRITERS.get(target.suffix.lower())):
        return write(spool, target, form)
    with COMPRESSIONS[target.suffix.lower()](target, "wb") as stream:
        stream.write(form.header)
        stream.writelines(map(form.encode, _records(spool)))
    return None


def _records(spool: Path) -> Iterator[Record]:
    with spool.open("rb") as stream:
        yield from map(json.loads, stream)


def _write_parquet(spool: Path, target: Path, form: Spreadsheet) -> None:
    import pyarrow
    from pyarrow import parquet

    seen: list[set[type]] = [set() for _ in form.columns]
    for record in _records(spool):
        for kinds, cell in zip(seen, form.cells(record), strict=True):
            kinds.add(type(_exact(cell, 2**63)))
    casts = [_common_type(kinds - {type(None)}) for kinds in seen]
    types = {int: pyarrow.int64(), float: pyarrow.float64(), str: pyarrow.string()}
    schema = pyarrow.schema([(name, types[cast]) for name, cast in zip(form.columns, casts, strict=True)])
    rows = map(form.cells, _records(spool))
    with parquet.ParquetWriter(target, schema) as writer:
        while group := list(islice(rows, ROW_GROUP)):
            columns = zip(casts, zip(*group, strict=True), strict=True)
            cells = [[None if cell is None else cast(cell) for cell in column] for cast, column in columns]
            writer.write_table(pyarrow.table(cells, schema=schema))


def _common_type(kinds: set[type]) -> type:
    return int if kinds == {int} else float if kinds and kinds <= {int, float} else str


def _write_workbook(spool: Path, target: Path, form: Spreadsheet) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(target, {"constant_memory": True, "tmpdir": str(spool.parent), "use_zip64": True})
    sheet = book.add_worksheet("Answers")
    sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # never a formula or a link
    sheet.freeze_panes(1, 0)
    sheet.write_row(0, 0, form.columns)
    for number, record in enumerate(_records(spool), 1):
        sheet.write_row(number, 0, [_exact(cell, EXACT_INTEGERS) for cell in form.cells(record)])
    try:
        book.close()
    except FileCreateError as error:
        raise OSError(f"The workbook cannot be written: {error}") from None


def _exact(cell: Any, limit: int) -> Any:
    """A long id keeps its digits as text."""
    return str(cell) if isinstance(cell, int) and abs(cell) >= limit else cell


_TABLE_WRITERS: dict[str, Callable[[Path, Path, Spreadsheet], None]] = {
    ".parquet": _write_parquet,
    ".pq": _write_parquet,
    ".xlsx": _write_workbook,
}
