"""The format that an output's name asks for. One that cannot be appended to is written at the end."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from hub_audit.records.formats import FORMATS, JSON, OTHER_FORMATS
from hub_audit.records.source import COMPRESSIONS, format_suffix, require_tables
from system_one.batch.records import JsonLines, Record, Spreadsheet, flat
from system_one.batch.tables import write_parquet, write_workbook

SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
PARQUET = (".parquet", ".pq")
TABLE_WRITERS = {**dict.fromkeys(PARQUET, write_parquet), ".xlsx": write_workbook}
WORKBOOK_ROWS = 2**20 - 1
WORKBOOK_CHARACTERS = 2**15 - 1

WriteAs = Literal["array", "lines"]


@dataclass(frozen=True)
class Contents:
    keep_columns: bool = False
    probabilities: bool = False
    """Whether a table has a column for each option. JSON always has them."""
    write_as: WriteAs | None = None
    """The forms that no name asks for, since .json and .txt mean JSON Lines."""


def is_table(out: Path) -> bool:
    return format_suffix(out) in {*SEPARATORS, *TABLE_WRITERS}


def is_appendable(out: Path, contents: Contents) -> bool:
    return out.suffix.lower() not in {*COMPRESSIONS, *TABLE_WRITERS} and contents.write_as != "array"


def check_output(out: Path, has_questions: bool, contents: Contents, rows: int = 0) -> None:
    suffix = format_suffix(out)
    unknown = suffix in OTHER_FORMATS or (FORMATS.get(suffix, JSON) is not JSON and not is_table(out))
    if unknown or str(out) == "-" or (suffix in TABLE_WRITERS and suffix != out.suffix.lower()):
        raise ValueError(f"{out} cannot be written. End its name in .jsonl, .csv, .tsv, .parquet, .xlsx or .jsonl.gz.")
    if contents.write_as and is_table(out):
        raise ValueError(f"{out} is named as a table. For --write-as {contents.write_as}, end it in .json or .txt.")
    if contents.write_as == "lines" and (contents.keep_columns or contents.probabilities):
        raise ValueError("--write-as lines holds only the answers. For more columns, write a .tsv.")
    if (is_table(out) or contents.write_as == "lines") and not has_questions:
        raise ValueError("A spreadsheet has the same columns in every row, so it needs --questions.")
    if suffix in TABLE_WRITERS:
        require_tables("xlsxwriter" if suffix == ".xlsx" else "pyarrow")
    if suffix == ".xlsx" and rows > WORKBOOK_ROWS:
        raise ValueError(f"A workbook holds {WORKBOOK_ROWS:,} rows, not {rows:,}. Write .parquet or .csv.")


def check_cells(out: Path, place: str, cells: Iterable[Any]) -> None:
    """Of those that are copied from a row."""
    if out.suffix.lower() == ".xlsx" and any(len(str(flat(cell))) > WORKBOOK_CHARACTERS for cell in cells):
        raise ValueError(
            f"{place}: a workbook's cell holds {WORKBOOK_CHARACTERS:,} characters. Write .parquet or .csv."
        )


def write_whole(spool: Path, target: Path, form: JsonLines | Spreadsheet, contents: Contents, rows: Path) -> None:
    """`spool` holds the records as JSON Lines."""
    if isinstance(form, Spreadsheet) and (write := TABLE_WRITERS.get(target.suffix.lower())):
        stored = rows if contents.keep_columns and format_suffix(rows) in PARQUET else None
        return write(partial(_records, spool), target, form, stored)
    lines = map(form.encode, _records(spool))
    with COMPRESSIONS.get(target.suffix.lower(), open)(target, "wb") as stream:
        stream.write(form.header)
        stream.writelines(_as_array(lines) if contents.write_as == "array" else lines)
    return None


def _records(spool: Path) -> Iterator[Record]:
    with spool.open("rb") as stream:
        yield from map(json.loads, stream)


def _as_array(lines: Iterable[bytes]) -> Iterator[bytes]:
    yield b"["
    for number, line in enumerate(lines):
        yield (b",\n" if number else b"\n") + line.rstrip()
    yield b"\n]\n"
