"""The one way that tables are written: as CSV, a workbook or Parquet."""

import csv
import math
import re
import shutil
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from io import StringIO
from itertools import chain
from pathlib import Path
from typing import Any

from hub_audit.common.records.cells import FormattedCell
from hub_audit.common.records.data_file import COMPRESSIONS, format_suffix, require_tables
from system_one.data.table import Table, flat

SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
PARQUET = (".parquet", ".pq")
WHOLE_FORMATS = (*PARQUET, ".xlsx")
"""They cannot be appended to."""
WORKBOOK_ROWS = 2**20 - 1
WORKBOOK_CHARACTERS = 2**15 - 1
WORKBOOK_DIGITS = 15
FORMULA_STARTS = tuple("=+-@＝＋－＠")
_SIGNED_NUMBER = re.compile(r"\s*[-+][\d\s.,'%$€£¥]*(\d[eE][-+]?\d+\s*)?")
_TIME_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


def require_writer(path: Path) -> None:
    suffix = format_suffix(path)
    if suffix in WHOLE_FORMATS:
        require_tables("xlsxwriter" if suffix == ".xlsx" else "pyarrow")


def write_file(table: Table, target: Path, separator: str | None = None) -> None:
    """In the format that the name says."""
    suffix = format_suffix(target)
    if suffix in PARQUET:
        from system_one.data.parquet import write_parquet

        write_parquet(table, target)
    elif suffix == ".xlsx":
        _write_workbook(table, target)
    else:
        separator = separator or SEPARATORS[suffix]
        with COMPRESSIONS.get(target.suffix.lower(), open)(target, "wb") as stream:
            stream.write(csv_header(table.columns, separator))
            stream.writelines(csv_line(cells, separator) for cells in table.rows())


def replace_file(draft: Path, target: Path) -> None:
    """In one step, so that `target` is always whole. It is left as private as it was."""
    if target.exists():
        shutil.copymode(target, draft)
    draft.replace(target)


def csv_header(columns: Iterable[str], separator: str) -> bytes:
    return "\ufeff".encode() + csv_line(columns, separator)  # Excel needs the mark


def csv_line(cells: Iterable[Any], separator: str) -> bytes:
    text = StringIO()
    # Text is always quoted, or a program that expects another separator would start a new cell inside it.
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC).writerow(inert(flat(cell)) for cell in cells)
    return text.getvalue().encode()


def inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula. A number with a sign is none."""
    if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) and not _SIGNED_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def _write_workbook(table: Table, target: Path) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(target, {"constant_memory": True, "tmpdir": str(target.parent), "use_zip64": True})
    sheet = book.add_worksheet("Answers")
    sheet.add_write_handler(str, _write_text)
    sheet.freeze_panes(1, 0)
    style = cache(lambda number_format: book.add_format({"num_format": number_format}) if number_format else None)
    for number, cells in enumerate(chain([table.columns], table.rows())):
        for position, cell in enumerate(map(_workbook_cell, cells)):
            if cell.value not in (None, "") and sheet.write(number, position, cell.value, style(cell.number_format)):
                raise ValueError(
                    f"Row {number + 1:,} has more cells or text than a workbook holds. Write .parquet or .csv."
                )
    try:
        book.close()
    except FileCreateError as error:
        raise OSError(f"The workbook cannot be written: {error}") from None


def _write_text(sheet: Any, row: int, column: int, text: str, *_: Any) -> int:
    """Never as a formula, a link or markup."""
    if text.startswith("<r>") and text.endswith("</r>"):  # xlsxwriter would take it for its own XML
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    return sheet.write_string(row, column, text)


def _workbook_cell(cell: Any) -> FormattedCell:
    """What a workbook would alter, such as a long id or a time zone, is text."""
    if isinstance(cell, FormattedCell):
        return cell
    for kind, number_format in _TIME_FORMATS.items():
        is_held = isinstance(cell, kind) and cell == cell and not getattr(cell, "tzinfo", None)
        if is_held and getattr(cell, "year", 1900) >= 1900:
            return FormattedCell(cell, number_format)
    value = flat(cell)
    if isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) > WORKBOOK_DIGITS:
        value = str(value)
    if isinstance(value, float) and math.isinf(value):
        value = str(value)
    return FormattedCell(value, "")
