"""Results that show themselves: as tables in a terminal, and as tables and a plot in a notebook."""

from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.util import find_spec
from io import BytesIO, StringIO
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from hub_audit.common.terminal import printable

TEXT_WIDTH = 120


class TextTable(Table):
    def add_texts(self, *cells: object) -> None:
        """Cells that hold users' text, which must not be read as markup or steer a terminal."""
        self.add_row(*(Text(printable(cell)) for cell in cells))


def plain_table(title: str, *columns: str) -> TextTable:
    table = TextTable(title=title, title_justify="left", box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    return table


class Displayed(ABC):
    @abstractmethod
    def parts(self) -> Sequence[Table | str]:
        """The tables and lines that it shows as."""

    def plot(self) -> Any:
        """A matplotlib figure, or None if there is nothing to draw. It needs the `plot` extra."""
        return None

    def __repr__(self) -> str:
        text = StringIO()
        show(
            Console(file=text, width=TEXT_WIDTH, markup=False, emoji=False, color_system=None, force_jupyter=False),
            self.parts(),
        )
        return "\n".join(map(str.rstrip, text.getvalue().rstrip().splitlines()))

    def _repr_html_(self) -> str:
        html = [f"<p>{escape(part)}</p>" if isinstance(part, str) else _html_table(part) for part in self.parts()]
        if find_spec("matplotlib") and (figure := self.plot()):
            figure.savefig(picture := BytesIO(), format="png")
            html.append(f'<img alt="Reliability" src="data:image/png;base64,{b64encode(picture.getvalue()).decode()}">')
        # Jupyter would typeset what stands between two dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(html)}</div>'


def show(console: Console, parts: Iterable[Table | str]) -> None:
    for part in parts:
        if isinstance(part, str):
            console.print(part, soft_wrap=True)
        else:
            console.print(part, "")


def _html_table(table: Table) -> str:
    def tagged(tag: str, cells: Iterable[object]) -> Iterator[str]:
        return (f"<{tag}>{escape(str(cell))}</{tag}>".replace("\n", "<br>") for cell in cells)

    head = "".join(tagged("th", (column.header for column in table.columns)))
    rows = ("".join(tagged("td", row)) for row in zip(*(column.cells for column in table.columns), strict=True))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    caption = "".join(tagged("caption", filter(None, [table.title])))
    return f"<table>{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
