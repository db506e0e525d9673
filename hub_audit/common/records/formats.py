"""Which reader a file gets, by its name. To add a format, add it to `FORMATS`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from hub_audit.common.records.cells import plain_cell
from hub_audit.common.records.data_file import DataFile, Record, format_suffix
from hub_audit.common.records.delimited import SEPARATORS, delimited_records, split_line
from hub_audit.common.records.header import HEADER_LINES
from hub_audit.common.records.json_rows import json_records, parsed
from hub_audit.common.records.parquet import parquet_records
from hub_audit.common.records.workbook import workbook_records


@dataclass(frozen=True)
class Format:
    read: Callable[[DataFile], Iterator[Record]]
    is_table: bool
    """Whether all its records have the same columns."""
    is_typed_in: bool = False
    """Whether people type its cells, so that spaces around a text mean nothing."""


def _line_records(source: DataFile) -> Iterator[Record]:
    for number, line in enumerate(source.lines(), 1):
        yield Record(number, {"text": line.removesuffix("\n")}, is_blank=not line.strip())


JSON = Format(json_records, is_table=False)
TABLE = Format(delimited_records, is_table=True, is_typed_in=True)
LINES = Format(_line_records, is_table=True, is_typed_in=True)
PARQUET = Format(parquet_records, is_table=True)
WORKBOOK = Format(workbook_records, is_table=True, is_typed_in=True)
FORMATS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), JSON),
    **dict.fromkeys((".csv", ".tsv", ".tab"), TABLE),
    **dict.fromkeys((".parquet", ".pq"), PARQUET),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), WORKBOOK),
}
OTHER_FORMATS = frozenset(
    ".zip .zst .7z .tar .tgz .feather .arrow .orc .avro .pkl .pickle .h5 .db .sqlite .numbers .doc .docx .pdf .html "  # noqa: SIM905
    ".xml .yaml .yml".split()
)
"""Names that promise a format which is neither read nor written."""


def format_of(source: DataFile) -> Format:
    suffix = format_suffix(source.path)
    with naming(source):
        if suffix in OTHER_FORMATS:
            raise ValueError(f"{suffix} is not a format of rows. Use JSON Lines, CSV, Parquet or xlsx")
        return _text_format(source) if suffix == ".txt" else FORMATS.get(suffix, JSON)


def stored_records(source: DataFile) -> Iterator[Record]:
    """The one reader of rows. Their cells are as the file holds them."""
    file_format = format_of(source)
    with naming(source):
        if source.sheet is not None and file_format is not WORKBOOK:
            raise ValueError(f"it is no workbook, so it has no sheet {source.sheet!r}")
        yield from (record for record in file_format.read(source) if source.keep_blank or not record.is_blank)


def values_of(record: Record, file_format: Format, strip: bool = True) -> dict[str, Any]:
    """What a record says, as JSON values."""
    if not file_format.is_table:
        return dict(record.cells)
    values = {name: plain_cell(cell) for name, cell in record.cells.items()}
    if strip and file_format.is_typed_in:
        return {name: value.strip() if isinstance(value, str) else value for name, value in values.items()}
    return values


def read_records(source: DataFile) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """Each record's line or number, with its values or with what is wrong with it."""
    file_format = format_of(source)
    for record in stored_records(source):
        yield record.line, record.problem or values_of(record, file_format, source.strip)


@contextmanager
def naming(source: DataFile) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source.name or source.path} cannot be read: {error}.") from None


def _text_format(source: DataFile) -> Format:
    """.txt names three things: JSON Lines, Excel's tab-delimited text, and one text a line."""
    start = list(islice(filter(str.strip, source.lines()), HEADER_LINES))
    values = [parsed(line) for line in start]
    if not start or isinstance(values[0], dict) or not any(isinstance(value, Exception) for value in values):
        return JSON
    if "\t" in start[0].rstrip() or any(_heads_table(start, mark, source) for mark in SEPARATORS):
        return TABLE
    return (
        TABLE if any(_heads_table(start[n:], "\t", source) for n, line in enumerate(start) if "\t" in line) else LINES
    )


def _heads_table(lines: list[str], separator: str, source: DataFile) -> bool:
    """A sentence such as "Call, text, or write" names the column too, but the lines after it are not parted alike."""
    header, *rest = (split_line(line, separator) for line in lines)
    if not (source.is_header(header) or (source.any_header and separator == "\t" and len(header) > 1)):
        return False
    is_prose = f"{separator} " in lines[0] or (separator == "\t" and len(header) > 1)
    return not is_prose or 2 * sum(len(cells) >= len(header) for cells in rest) > len(rest)
