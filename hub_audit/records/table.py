"""CSV as spreadsheets save it. The header is found by a column's name, so nothing about the layout is guessed."""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from hub_audit.records.source import Records, Source, column_name

SEPARATORS = "\t,;|"
NO_SEPARATOR = "\x1f"
HEADER_LINES = 50

Record = dict[str, Any]
NumberedCells = Iterator[tuple[int, Sequence[Any] | str]]


def table_records(source: Source) -> Records:
    return read_table(source.lines(), source.is_header, source.wanted, source.strip, str.strip)


def read_table(
    stream: Iterable[str],
    is_header: Callable[[list[str]], bool],
    wanted: str,
    strip: bool = True,
    spell: Callable[[str], str] = column_name,
) -> Records:
    lines = enumerate(stream, 1)
    for _, line in islice(lines, HEADER_LINES):
        splits = {mark: list(map(column_name, split_line(line, mark))) for mark in SEPARATORS}
        if fitting := [mark for mark in SEPARATORS if is_header(splits[mark])]:
            separator = max(fitting, key=lambda mark: len(splits[mark]))
            header = list(map(spell, split_line(line, separator)))
            separator = separator if len(header) > 1 else NO_SEPARATOR
            spaced = strip or f"{separator} " in line
            return under_header(header, _rows(lines, separator, len(header), spaced), strip)
    raise ValueError(f"none of its first {HEADER_LINES} lines is a header with {wanted}")


def split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:65536]], delimiter=separator, skipinitialspace=True), [])


def under_header(header: list[str], rows: NumberedCells, strip: bool) -> Records:
    """Without blank rows and repeats of the header."""
    names = list(map(column_name, header))
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise ValueError(f"two columns are named {repeated[0]!r}. Rename one")
    for number, cells in rows:
        if isinstance(cells, str):
            yield number, cells
        elif not all(map(is_blank, cells)) and [column_name(str(cell)) for cell in cells] != names:
            padded = (
                cell.strip() if strip and isinstance(cell, str) else cell for cell in (*cells, *[""] * len(header))
            )
            yield number, {name: cell for name, cell in zip(header, padded, strict=False) if name}


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _rows(lines: Iterator[tuple[int, str]], separator: str, width: int, spaced: bool) -> NumberedCells:
    """After a stray quote, reading goes on from the next line, so that no later row is lost."""
    taken: list[tuple[int, str]] = []
    returned: deque[tuple[int, str]] = deque()

    def source() -> Iterator[str]:
        while entry := returned.popleft() if returned else next(lines, None):
            taken.append(entry)
            yield entry[1]

    while True:
        taken.clear()
        try:
            cells = next(csv.reader(source(), delimiter=separator, skipinitialspace=spaced, strict=True), None)
            if cells is None:
                return
            if separator == "\t" and _swallows_rows(cells, [line for _, line in taken], width):
                raise csv.Error
        except csv.Error as error:
            returned.extendleft(reversed(taken[1:]))
            if separator != "\t":
                yield taken[0][0], f"its quotes do not pair up, or a cell is too long ({error})"
                continue
            cells = taken[0][1].removesuffix("\n").split("\t")
        if all(map(is_blank, cells[width:])):
            yield taken[0][0], cells
        else:
            yield (
                taken[0][0],
                f"it has {len(cells)} cells under {width} columns; put quotes around text with {separator!r}",
            )


def _swallows_rows(cells: list[str], lines: list[str], width: int) -> bool:
    """Excel and pandas quote cells between tabs, and most programs do not. Quotes around whole rows are only text."""
    return any("\t" in cell for cell in cells) and all(0 < line.count("\t") < width for line in lines if line.strip())
