"""Workbooks. openpyxl streams an xlsx sheet with its number formats, and calamine reads the other kinds."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, time
from functools import partial
from itertools import chain, dropwhile, islice
from typing import Any
from zipfile import is_zipfile

from hub_audit.common.records.cells import ErrorCell, FormattedCell, is_blank
from hub_audit.common.records.data_file import DataFile, Record, column_name, format_suffix, require_tables
from hub_audit.common.records.header import (
    SAMPLE_ROWS,
    GridRow,
    NoHeaderError,
    could_be_data,
    likeliest_header,
    missing_header,
    named_header,
)
from hub_audit.common.records.table import under_header

XLSX = (".xlsx", ".xlsm")
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-F])_")  # how a workbook holds a carriage return


@dataclass(frozen=True)
class Sheet:
    name: str
    is_visible: bool
    rows: Callable[[], Iterator[GridRow]]
    """Those that are not blank."""


def workbook_records(source: DataFile) -> Iterator[Record]:
    with opened_sheets(source) as sheets:
        sheet, header = _table(_candidates(sheets, source), source)
        rows = _within_table(dropwhile(lambda row: row.line <= header.line, sheet.rows()), header)
        yield from under_header(header, _with_blank_rows(rows, header.line) if source.keep_blank else rows)


@contextmanager
def opened_sheets(source: DataFile) -> Iterator[list[Sheet]]:
    with source.opened() as stream:
        is_xlsx = format_suffix(source.path) in XLSX and is_zipfile(stream)
        stream.seek(0)
        require_tables("openpyxl" if is_xlsx else "python_calamine")
        with _as_damage():
            sheets = _xlsx_sheets(stream) if is_xlsx else _other_sheets(stream)
        yield sheets


def _candidates(sheets: list[Sheet], source: DataFile) -> list[Sheet]:
    if source.sheet is None:
        return [sheet for sheet in sheets if sheet.is_visible]
    named = [sheet for sheet in sheets if column_name(sheet.name) == column_name(source.sheet)]
    if not named:
        raise ValueError(f"it has no sheet {source.sheet!r}, only {', '.join(repr(sheet.name) for sheet in sheets)}")
    return named


def _table(sheets: list[Sheet], source: DataFile) -> tuple[Sheet, GridRow]:
    """The one sheet that holds the rows, and its header."""
    samples = {sheet: list(islice(sheet.rows(), SAMPLE_ROWS)) for sheet in sheets}
    samples = {sheet: rows for sheet, rows in samples.items() if rows}
    if not samples:
        raise NoHeaderError(
            "it shows no sheet with rows. If it is a Strict Open XML file, save it as an Excel Workbook"
        )
    headers = {}
    for sheet, rows in samples.items():
        index = named_header(rows, source)
        if index is not None and not could_be_data(rows, index, source):
            headers[sheet] = rows[index]
    if not (headers or source.any_header):
        faults = (f"on the sheet {sheet.name!r}, {missing_header(rows, source)}" for sheet, rows in samples.items())
        raise NoHeaderError("; ".join(faults))
    sheet, *others = headers or samples
    if others:
        names = " and ".join(repr(each.name) for each in (sheet, *others))
        raise ValueError(f"the sheets {names} all hold rows. {source.sheet_advice}")
    return sheet, headers.get(sheet) or samples[sheet][likeliest_header(samples[sheet])]


def _within_table(rows: Iterable[GridRow], header: GridRow) -> Iterator[GridRow]:
    """Stray cells, both to the right of the table and below it, make no rows."""
    width = max(header.texts) + 1
    beside: list[GridRow] = []
    for row in rows:
        beside.append(row)
        if not all(map(is_blank, row.cells[:width])):
            yield from beside
            beside.clear()


def _with_blank_rows(rows: Iterable[GridRow], previous: int) -> Iterator[GridRow]:
    for row in rows:
        yield from chain((GridRow(line, []) for line in range(previous + 1, row.line)), [row])
        previous = row.line


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # the libraries pass on whatever zip, XML or their own checks raise
        raise ValueError(f"it is not a whole workbook ({error})") from None


def _xlsx_sheets(stream: Any) -> list[Sheet]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # about what it would lose in saving
        book = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    return [Sheet(each.title, each.sheet_state == "visible", partial(_xlsx_rows, each)) for each in book.worksheets]


def _xlsx_rows(sheet: Any) -> Iterator[GridRow]:
    sheet.reset_dimensions()  # programs state them wrongly, and rows past them would be lost
    with _as_damage():
        for number, row in enumerate(sheet.iter_rows(), 1):
            if row and not all(is_blank(cell.value) for cell in row):
                yield GridRow(number, list(map(_xlsx_cell, row)))


def _xlsx_cell(cell: Any) -> Any:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return ErrorCell(value)
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        value = value.date()
    return value if cell.number_format == "General" else FormattedCell(value, cell.number_format)


def _other_sheets(stream: Any) -> list[Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(stream)
    return [
        Sheet(each.name, each.visible == SheetVisibleEnum.Visible, partial(_other_rows, book, each.name))
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet
    ]


def _other_rows(book: Any, name: str) -> Iterator[GridRow]:
    with _as_damage():
        sheet = book.get_sheet_by_name(name)
        for number, cells in enumerate(sheet.iter_rows() if sheet.start else (), 1):
            if cells.count("") < len(cells) and not all(map(is_blank, cells)):
                yield GridRow(number, [int(cell) if _is_whole(cell) else cell for cell in cells])


def _is_whole(cell: Any) -> bool:
    """These formats have no integers."""
    return isinstance(cell, float) and cell.is_integer()
