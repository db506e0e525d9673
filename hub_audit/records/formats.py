"""Which reader a file gets, by its name. To add a format, add it to `FORMATS`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

from hub_audit.records.json_rows import json_records, parsed
from hub_audit.records.source import Records, Source, format_suffix
from hub_audit.records.table import HEADER_LINES, SEPARATORS, split_line, table_records
from hub_audit.records.typed_tables import parquet_records, workbook_records


@dataclass(frozen=True)
class Format:
    read: Callable[[Source], Records]
    is_table: bool
    """Whether all its records have the same columns."""


def _line_records(source: Source) -> Records:
    return ((number, {"text": line.strip()}) for number, line in enumerate(source.lines(), 1) if line.strip())


JSON = Format(json_records, is_table=False)
TABLE = Format(table_records, is_table=True)
LINES = Format(_line_records, is_table=True)
FORMATS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), JSON),
    **dict.fromkeys((".csv", ".tsv", ".tab"), TABLE),
    **dict.fromkeys((".parquet", ".pq"), Format(parquet_records, is_table=True)),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), Format(workbook_records, is_table=True)),
}
OTHER_FORMATS = frozenset(
    ".zip .zst .7z .tar .tgz .feather .arrow .orc .avro .pkl .pickle .h5 .db .sqlite .numbers .doc .docx .pdf .html "  # noqa: SIM905
    ".xml .yaml .yml".split()
)
"""Names that promise a format which is neither read nor written."""


def format_of(source: Source) -> Format:
    suffix = format_suffix(source.path)
    with naming(source):
        if suffix in OTHER_FORMATS:
            raise ValueError(f"{suffix} is not a format of rows. Use JSON Lines, CSV, Parquet or xlsx")
        return _text_format(source) if suffix == ".txt" else FORMATS.get(suffix, JSON)


def read_records(source: Source) -> Records:
    read = format_of(source).read
    with naming(source):
        yield from read(source)


@contextmanager
def naming(source: Source) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source.name or source.path} cannot be read: {error}.") from None


def _text_format(source: Source) -> Format:
    """.txt names three things: JSON Lines, Excel's tab-delimited text, and one text a line."""
    start = list(islice(filter(str.strip, source.lines()), HEADER_LINES))
    values = [parsed(line) for line in start]
    if not start or isinstance(values[0], dict) or not any(isinstance(value, Exception) for value in values):
        return JSON
    headers = [split_line(start[0], mark) for mark in SEPARATORS] + [line.split("\t") for line in start if "\t" in line]
    return TABLE if "\t" in start[0].rstrip() or any(map(source.is_header, headers)) else LINES
