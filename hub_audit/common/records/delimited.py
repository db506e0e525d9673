"""CSV as spreadsheets save it, parted by commas, semicolons, tabs or bars."""

import csv
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from hub_audit.common.records.cells import is_blank
from hub_audit.common.records.data_file import DataFile, Record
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

SEPARATORS = "\t,;|"
NO_SEPARATOR = "\x1f"
MAX_CELL_CHARACTERS = 2**24
SAMPLE_LINES = 1000

# The limit belongs to the whole process, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: GridRow


def delimited_records(source: DataFile) -> Iterator[Record]:
    lines = source.lines()
    start = list(islice(lines, SAMPLE_LINES))
    layout = _layout(start, source)
    header = layout.header
    separator = layout.separator if len(header.cells) > 1 else NO_SEPARATOR
    body = islice(enumerate(chain(start, lines), 1), header.line + header.height - 1, None)
    is_spaced = f"{separator} " in start[header.line - 1]
    return under_header(header, _RowReader(body, separator, len(header.cells), is_spaced))


def separator_of(source: DataFile) -> str | None:
    """A table of one column has none."""
    layout = _layout(list(islice(source.lines(), SAMPLE_LINES)), source)
    return layout.separator if len(layout.header.cells) > 1 else None


def split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:65536]], delimiter=separator, skipinitialspace=True), [])


def _layout(lines: list[str], source: DataFile) -> _Layout:
    samples = {separator: _sample(lines, separator) for separator in SEPARATORS}
    named = []
    for separator, rows in samples.items():
        index = named_header(rows, source)
        if index is not None:
            named.append(_Layout(separator, rows[index]))
    if named:
        layout = min(named, key=lambda each: (each.header.line, -len(each.header.cells)))
        if not any(_could_be_data(layout, separator, rows, source) for separator, rows in samples.items()):
            return layout
    separator = _likeliest_separator(samples)
    rows = samples.get(separator) or _sample(lines, NO_SEPARATOR)
    if not source.any_header:
        raise NoHeaderError(missing_header(rows, source))
    header = rows[likeliest_header(rows)]
    if len(rows[0].cells) == 1 and f"{separator} " in lines[header.line - 1]:
        raise NoHeaderError(f"its header could be line {rows[0].line} or line {header.line}. Name the text column")
    return _Layout(separator, header)


def _sample(lines: list[str], separator: str) -> list[GridRow]:
    """The first rows that are not blank, if the table were parted by `separator`."""
    rows: list[GridRow] = []
    reader, read = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    with suppress(csv.Error):  # the rows' own reader says what is wrong
        for cells in reader:
            if not all(map(is_blank, cells)) and not lines[read].lower().startswith("sep="):  # a hint for Excel
                rows.append(GridRow(read + 1, cells, height=reader.line_num - read))
            read = reader.line_num
            if len(rows) == SAMPLE_ROWS:
                break
    return rows


def _could_be_data(layout: _Layout, separator: str, rows: list[GridRow], source: DataFile) -> bool:
    """Under another separator too: "call; text; write" in a cell of a table of commas is no header."""
    for index, row in enumerate(rows):
        if row.line <= layout.header.line < row.line + row.height:
            is_own = separator == layout.separator
            return (is_own or len(row.texts) > 1) and could_be_data(rows, index, source)
    return False


def _likeliest_separator(samples: dict[str, list[GridRow]]) -> str:
    """The one that parts the most rows alike, if it parts half of them."""
    alike = {}
    for separator, rows in samples.items():
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        if widths and 2 * widths.total() >= len(rows):
            width, count = widths.most_common(1)[0]
            alike[separator] = (count / len(rows), width)
    return max(alike, key=alike.__getitem__, default=NO_SEPARATOR)


class _RowReader:
    """A bad row carries its problem. Where it is not known where that row ends, the file is refused."""

    def __init__(self, lines: Iterable[tuple[int, str]], separator: str, width: int, is_spaced: bool) -> None:
        self.lines, self.separator, self.width, self.is_spaced = iter(lines), separator, width, is_spaced
        self.taken: list[tuple[int, str]] = []
        self.returned: deque[tuple[int, str]] = deque()

    def __iter__(self) -> Iterator[GridRow]:
        while True:
            self.taken.clear()
            first = next(self._take(), None)
            if first is None:
                return
            yield self._row(self.taken[0][0], first)

    def _take(self) -> Iterator[str]:
        while True:
            entry = self.returned.popleft() if self.returned else next(self.lines, None)
            if entry is None:
                return
            self.taken.append(entry)
            yield entry[1]

    def _give_back(self) -> None:
        """Reading goes on from the row's second line."""
        self.returned.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]

    def _row(self, number: int, first: str) -> GridRow:
        if self.width > 1 and first.strip() == "```":  # the end of a table that was pasted from a chat
            return GridRow(number, [])
        skip_spaces = self.is_spaced or self._has_space_before_quote(first)
        lines = chain([first], self._take())
        try:
            cells = next(csv.reader(lines, delimiter=self.separator, skipinitialspace=skip_spaces, strict=True))
            has_stray_quote = self.separator == "\t" and self._swallows_rows(cells)
        except csv.Error as error:
            if "field limit" in str(error):
                raise ValueError(
                    f"line {number} has a cell of over {MAX_CELL_CHARACTERS:,} characters, or an unclosed quote"
                ) from None
            has_stray_quote = True
        if has_stray_quote:
            is_one_line = len(self.taken) == 1 and first.count('"') % 2 == 0
            self._give_back()
            if not is_one_line and not self._rows_follow():
                raise ValueError(
                    f"the quotes from line {number} on do not pair up, so it is not known where that row ends. "
                    'Close the quote, and write "" for a quote inside a quoted cell'
                )
            if self.separator != "\t":
                return GridRow(number, [], "its quotes do not pair up")
            cells = first.removesuffix("\n").split("\t")
        if all(map(is_blank, cells[self.width :])):
            return GridRow(number, cells)
        advice = f"put quotes around text with {self.separator!r}"
        return GridRow(number, [], f"it has {len(cells)} cells under {self.width} columns; {advice}")

    def _has_space_before_quote(self, line: str) -> bool:
        """As in `1, "Late, again"`. Anywhere else, a cell's spaces are its own."""
        if ' "' not in line:
            return False
        cells = next(csv.reader([line[:65536]], delimiter=self.separator))
        return any(cell.startswith(" ") and cell.lstrip().startswith('"') for cell in cells)

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Excel and pandas quote cells between tabs, and most programs do not. Quotes around rows are only text."""
        lines = [line for _, line in self.taken if line.strip()]
        return any("\t" in cell for cell in cells) and all(0 < line.count("\t") < self.width for line in lines)

    def _rows_follow(self) -> bool:
        """Whether the lines after a quote that stays open are rows of their own, and not the rest of its cell."""
        size, follow = 0, True
        for line in filter(str.strip, self._take()):
            size += len(line)
            follow = self.width > 1 and line.count(self.separator) >= self.width - 1
            if self.separator == "\t" or not follow:  # prose seldom has a tab, so one line settles it
                break
            if line.count('"') % 2 or size > MAX_CELL_CHARACTERS:
                follow = False
                break
        self._give_back()
        return follow
