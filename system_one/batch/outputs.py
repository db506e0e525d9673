"""The format that an output's name asks for. One that cannot be appended to is written at the end."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from hub_audit.common.records.data_file import COMPRESSIONS, format_suffix
from hub_audit.common.records.formats import FORMATS, JSON, OTHER_FORMATS, PARQUET
from system_one.batch.forms import AnswerLines, Form, TableRows
from system_one.data.requests import Row
from system_one.data.rows import RowFile
from system_one.data.table import CopiedColumns, Table, as_text
from system_one.data.writers import (
    SEPARATORS,
    WHOLE_FORMATS,
    WORKBOOK_CHARACTERS,
    WORKBOOK_ROWS,
    require_writer,
    write_file,
)

WriteAs = Literal["array", "lines"]


@dataclass(frozen=True)
class OutputOptions:
    keep_columns: bool = False
    probabilities: bool = False
    """Whether a table has a column for each option. JSON always has them."""
    write_as: WriteAs | None = None
    """The forms that no name asks for, since .json and .txt mean JSON Lines."""


def is_table(out: Path) -> bool:
    return format_suffix(out) in {*SEPARATORS, *WHOLE_FORMATS}


def is_appendable(out: Path, contents: OutputOptions) -> bool:
    return out.suffix.lower() not in {*COMPRESSIONS, *WHOLE_FORMATS} and contents.write_as != "array"


def check_output(out: Path, has_questions: bool, contents: OutputOptions, rows: int) -> None:
    suffix = format_suffix(out)
    unknown = suffix in OTHER_FORMATS or (FORMATS.get(suffix, JSON) is not JSON and not is_table(out))
    if unknown or str(out) == "-" or (suffix in WHOLE_FORMATS and suffix != out.suffix.lower()):
        raise ValueError(f"{out} cannot be written. End its name in .jsonl, .csv, .tsv, .parquet, .xlsx or .jsonl.gz.")
    if contents.write_as and is_table(out):
        raise ValueError(f"{out} is named as a table. For --write-as {contents.write_as}, end it in .json or .txt.")
    if contents.write_as == "lines" and (contents.keep_columns or contents.probabilities):
        raise ValueError("--write-as lines holds only the answers. For more columns, write a .tsv.")
    if (is_table(out) or contents.write_as == "lines") and not has_questions:
        raise ValueError("A spreadsheet has the same columns in every row, so it needs --questions.")
    require_writer(out)
    if suffix == ".xlsx" and rows > WORKBOOK_ROWS:
        raise ValueError(f"A workbook holds {WORKBOOK_ROWS:,} rows, not {rows:,}. Write .parquet or .csv.")


def check_cells(out: Path, place: str, cells: Iterable[Any]) -> None:
    """Of those that are copied from a row."""
    if out.suffix.lower() == ".xlsx" and any(len(as_text(cell)) > WORKBOOK_CHARACTERS for cell in cells):
        raise ValueError(
            f"{place}: a workbook's cell holds {WORKBOOK_CHARACTERS:,} characters. Write .parquet or .csv."
        )


def write_whole(spool: Path, target: Path, form: Form, contents: OutputOptions, rows: RowFile) -> None:
    """`spool` holds the results as JSON Lines."""
    if isinstance(form, TableRows):
        write_file(_table(spool, form, rows), target)
        return
    with spool.open("rb") as results, COMPRESSIONS.get(target.suffix.lower(), open)(target, "wb") as stream:
        if isinstance(form, AnswerLines):
            stream.writelines(form.encode(Row(result["line"]), result) for result in map(json.loads, results))
        else:
            stream.writelines(_as_array(results) if contents.write_as == "array" else results)


def _table(spool: Path, form: TableRows, rows: RowFile) -> Table:
    """The rows' own cells are read again, since JSON would not keep their types."""

    def cells() -> Iterator[list[Any]]:
        with spool.open("rb") as results:
            for record, result in zip(rows.records(), map(json.loads, results), strict=True):
                yield form.cells(record.cells, result)

    kinds = {"line": int} | {name: kind for name, kind in form.table.kinds.items() if kind}
    own = {"id": form.id_column} | {new: name for name, new in form.kept.items()}
    copied = CopiedColumns(rows.path, own, "line") if rows.format is PARQUET else None
    return Table(form.columns, cells, kinds, copied)


def _as_array(lines: Iterable[bytes]) -> Iterator[bytes]:
    yield b"["
    for number, line in enumerate(lines):
        yield (b",\n" if number else b"\n") + line.rstrip()
    yield b"\n]\n"
