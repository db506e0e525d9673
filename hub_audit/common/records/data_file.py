"""A file of records, and what its reader looks for in it."""

import bz2
import gzip
import lzma
import unicodedata
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True)
class Record:
    """One row of a file, with its cells as they are stored."""

    line: int
    cells: Mapping[str, Any] = field(default_factory=dict)
    problem: str | None = None
    """Why it cannot be read."""
    is_blank: bool = False


def column_name(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().casefold()


def format_suffix(path: Path) -> str:
    """.csv for rows.CSV, and for rows.csv.gz too."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def require_tables(module: str) -> None:
    if not find_spec(module):
        raise ImportError("Parquet files and workbooks need the tables extra: pip install 'hf-sedd[tables]'")


@dataclass(frozen=True)
class DataFile:
    path: Path
    encoding: str | None = None
    """UTF-8, unless given."""
    headers: Sequence[set[str]] = ()
    """A header has all the columns of one of these."""
    wanted: str = ""
    """The same in words, for a file that has none."""
    strip: bool = True
    """Whether spaces around a cell's text are dropped."""
    name: str | None = None
    """For messages, if it is not the path."""
    other_columns: Collection[str] = ("id",)
    """Further names that a header may well have, and that tell it from a row of data."""
    any_header: bool = False
    """Whether a table without those columns is read too, with its header found by the table's shape."""
    sheet: str | None = None
    """Of a workbook. By default, the one visible sheet that has the header."""
    sheet_advice: str = "Save one as a file of its own"
    """For a workbook in which several sheets hold rows."""
    keep_blank: bool = False
    """Whether blank rows are records too, as they must be where only its position identifies a row."""

    def is_header(self, names: Iterable[str]) -> bool:
        present = set(map(column_name, names))
        return any(header <= present for header in self.headers)

    @contextmanager
    def opened(self, mode: str = "rb", **options: Any) -> Iterator[Any]:
        with COMPRESSIONS.get(self.path.suffix.lower(), open)(self.path, mode, **options) as stream:
            try:
                yield stream
            except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
                raise ValueError(f"it is damaged, or is not what its name says ({error})") from None

    def lines(self) -> Iterator[str]:
        encoding = self.encoding or "UTF-8"
        try:
            with self.opened("rt", encoding=encoding) as stream:
                for line in stream:
                    yield line.removeprefix("\ufeff")  # files that were joined have one in the middle
        except LookupError:
            raise ValueError(f"there is no encoding named {encoding!r}") from None
        except UnicodeError:
            raise ValueError(
                f"it is not {encoding} text. Save it as UTF-8, or name its encoding with --encoding: Excel writes CSV "
                "in cp1252 and Unicode Text in utf-16. If it is compressed, Parquet or a workbook, its name must say so"
            ) from None
