"""Which row of a table is its header. Titles above it are passed over, and a row of data is never taken for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hub_audit.common.records.cells import is_blank, plain_cell
from hub_audit.common.records.data_file import DataFile, column_name

HEADER_LINES = 50
SAMPLE_ROWS = 100
TITLE_ROWS = 5
MOST_WORDS_IN_A_NAME = 3
PANDAS_INDEX = "__index_level_"  # it stores an index that has no name as a column
UNNAMED = "Unnamed: "  # as pandas calls a column without a heading
_FIGURE = re.compile(r"[-+($€£]*\d[-\d.,:/ T]*[%)]?")  # a number, a date or a time


class NoHeaderError(ValueError):
    """No row is surely the header."""


@dataclass(frozen=True)
class GridRow:
    """A row's cells, before it is known which row names the columns."""

    line: int
    cells: Sequence[Any]
    problem: str | None = None
    height: int = 1
    """How many lines of a text file it takes."""

    @cached_property
    def texts(self) -> dict[int, str]:
        """The cells that are filled, by position."""
        values = enumerate(map(plain_cell, self.cells))
        return {position: str(value).strip() for position, value in values if not is_blank(value)}

    @property
    def listing(self) -> str:
        return ", ".join(repr(text[:40]) for text in list(self.texts.values())[:30])

    @property
    def figures(self) -> set[int]:
        return {position for position, text in self.texts.items() if _FIGURE.fullmatch(text)}

    @property
    def looks_like_names(self) -> bool:
        is_prose = any(len(text.split()) > MOST_WORDS_IN_A_NAME or text[-1] in ".?!" for text in self.texts.values())
        return not is_prose and not self.figures

    def could_head(self, row: "GridRow") -> bool:
        """Whether it is wide enough to be the header of `row`. The first column, an index, needs no heading."""
        return len(self.texts) >= len(row.texts) or row.texts.keys() - {0} <= self.texts.keys()

    def follows_gap_after(self, row: "GridRow") -> bool:
        return self.line > row.line + row.height


def is_unnamed(column: str) -> bool:
    return column.casefold().startswith((UNNAMED.casefold(), PANDAS_INDEX))


def named_header(rows: Sequence[GridRow], source: DataFile) -> int | None:
    """The index of the first of `rows`, which are not blank, that names the wanted columns."""
    for index, row in enumerate(rows[:HEADER_LINES]):
        if source.is_header(row.texts.values()) and not _stands_above_wider_table(rows, index):
            return index
    return None


def could_be_data(rows: Sequence[GridRow], index: int, source: DataFile) -> bool:
    """Whether a row that names the wanted columns may only hold such words, under a header further up."""
    row, above = rows[index], rows[:index]
    rivals = [each for each in above if each.could_head(row) or (row.figures and len(each.texts) > 1)]
    known = set(map(column_name, source.other_columns)).union(*source.headers)
    if not rivals or len(known.intersection(map(column_name, row.texts.values()))) > 1:
        return False
    if not row.looks_like_names:
        return True
    are_titles = all(len(each.texts) == 1 or not each.looks_like_names for each in rivals)
    return not (_heads_figures(rows, index) or (are_titles and _is_set_apart(rows, index)))


def likeliest_header(rows: Sequence[GridRow]) -> int:
    """By the table's shape alone. Raises a NoHeaderError if that leaves a doubt."""
    index = 0
    while index < min(HEADER_LINES, len(rows) - 1) and _is_title(rows, index):
        index += 1
    if not rows:
        raise NoHeaderError("it is empty, without even a header")
    if any(_holds_figures(rows[index + 1 :], position) for position in rows[index].figures):
        raise NoHeaderError(f"line {rows[index].line} looks like data. Put a header above it, or name the text column")
    return index


def missing_header(rows: Sequence[GridRow], source: DataFile) -> str:
    """Why none of `rows` is the header that is wanted, with the columns that they have."""
    if not rows:
        return "it is empty, without even a header"
    try:
        header = rows[likeliest_header(rows)]
    except NoHeaderError:
        header = rows[0]
    message = f"its header, on line {header.line}, has the columns {header.listing}, and it needs {source.wanted}"
    index = named_header(rows, source)
    if index is not None:
        message += f". If line {rows[index].line} is the header, delete the lines above it"
    return message


def _stands_above_wider_table(rows: Sequence[GridRow], index: int) -> bool:
    """As the title "Channel:, Text" does."""
    wider = _wider_rows(rows, index)
    return 2 * len(wider) > len(rows) - index - 1 and rows[wider[0]].looks_like_names and _heads_figures(rows, wider[0])


def _wider_rows(rows: Sequence[GridRow], index: int) -> list[int]:
    return [number for number in range(index + 1, len(rows)) if not rows[index].could_head(rows[number])]


def _is_title(rows: Sequence[GridRow], index: int) -> bool:
    row, below = rows[index], rows[index + 1 :]
    wider = _wider_rows(rows, index)
    if 2 * len(wider) > len(below):
        if len(row.texts) == 1 or rows[wider[0]].looks_like_names or _heads_figures(rows, wider[0]):
            return True
        if rows[wider[0]].figures:
            return False
        raise _doubt(row, rows[wider[0]])
    for number in range(index + 1, min(index + 1 + TITLE_ROWS, len(rows))):
        signs = [_heads_figures(rows, number)]
        if number == index + 1 or signs[0]:
            signs += [_is_set_apart(rows, number), number in wider]
        if rows[number].looks_like_names and sum(signs) > 1:
            return True
        if rows[number].looks_like_names and any(signs):
            raise _doubt(row, rows[number])
    return False


def _doubt(upper: GridRow, lower: GridRow) -> NoHeaderError:
    return NoHeaderError(
        f"its header could be line {upper.line} ({upper.listing}) or line {lower.line} ({lower.listing}). "
        "Name the text column, or delete the lines above the header"
    )


def _heads_figures(rows: Sequence[GridRow], index: int) -> bool:
    """Whether it has a word in a column whose figures start just below it."""
    words = rows[index].texts.keys() - set().union(*(row.figures for row in rows[: index + 1]))
    return any(_holds_figures(rows[index + 1 :], position) for position in words)


def _holds_figures(rows: Sequence[GridRow], position: int) -> bool:
    filled = [row for row in rows if position in row.texts]
    return bool(filled) and all(position in row.figures for row in filled)


def _is_set_apart(rows: Sequence[GridRow], index: int) -> bool:
    """With a blank row above it, and none below."""
    row = rows[index]
    return (
        row.follows_gap_after(rows[index - 1]) and index + 1 < len(rows) and not rows[index + 1].follows_gap_after(row)
    )
