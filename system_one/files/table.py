"""CSV as spreadsheets save it. The header is found by a column's name, so nothing about the layout is guessed."""

import csv
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TextIO

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"
HEADER_LINES = 50

Record = dict[str, str]


def column_name(cell: str) -> str:
    return cell.strip().casefold()


def read_table(
    stream: TextIO, is_header: Callable[[list[str]], bool], wanted: str
) -> Iterator[tuple[int, Record | str]]:
    """Each row's first line, with its cells by column name or with what is wrong with it."""
    lines = enumerate(stream, 1)
    header, separator = _find_header(lines, is_header, wanted)
    for number, cells in _rows(lines, separator):
        if isinstance(cells, str):
            yield number, cells
        elif any(cell.strip() for cell in cells[len(header) :]):
            yield (
                number,
                f"it has {len(cells)} cells under {len(header)} columns; put quotes around text with {separator!r}",
            )
        elif any(cell.strip() for cell in cells) and list(map(column_name, cells)) != header:
            yield (
                number,
                {name: cell.strip() for name, cell in zip(header, cells + [""] * len(header), strict=False) if name},
            )


def _find_header(
    lines: Iterator[tuple[int, str]], is_header: Callable[[list[str]], bool], wanted: str
) -> tuple[list[str], str]:
    for _, line in islice(lines, HEADER_LINES):
        if any("\udc80" <= character <= "\udcff" for character in line):
            raise ValueError("it is not UTF-8 text. Save it as CSV UTF-8")
        splits = {
            mark: next(csv.reader([line[:65536]], delimiter=mark, skipinitialspace=True), []) for mark in SEPARATORS
        }
        separator = max(splits, key=lambda mark: len(splits[mark]))
        if is_header(header := list(map(column_name, splits[separator]))):
            if repeated := [name for name in header if name and header.count(name) > 1]:
                raise ValueError(f"two columns are named {repeated[0]!r}. Rename one")
            return header, separator if len(header) > 1 else NO_SEPARATOR
    raise ValueError(f"none of its first {HEADER_LINES} lines is a header with {wanted}")


def _rows(lines: Iterator[tuple[int, str]], separator: str) -> Iterator[tuple[int, list[str] | str]]:
    """After a quote that is never closed, reading goes on from the next line, so that no later row is lost."""
    taken: list[tuple[int, str]] = []
    returned: deque[tuple[int, str]] = deque()

    def source() -> Iterator[str]:
        while entry := returned.popleft() if returned else next(lines, None):
            taken.append(entry)
            yield entry[1]

    while True:
        taken.clear()
        try:
            cells = next(csv.reader(source(), delimiter=separator, skipinitialspace=True, strict=True), None)
        except csv.Error as error:
            returned.extendleft(reversed(taken[1:]))
            yield taken[0][0], f"its quotes do not pair up, or a cell is too long ({error})"
            continue
        if cells is None:
            return
        yield taken[0][0], cells
