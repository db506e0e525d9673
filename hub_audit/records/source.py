"""A file of records, and what its reader looks for in it."""

import bz2
import gzip
import lzma
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

Records = Iterator[tuple[int, dict[str, Any] | str]]
"""Each record's line or number, with its fields or with what is wrong with it."""


def column_name(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().casefold()


def format_suffix(path: Path) -> str:
    """.csv for rows.CSV, and for rows.csv.gz too."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def require_tables(module: str) -> None:
    if not find_spec(module):
        raise ImportError("Parquet files and workbooks need the tables extra: pip install 'hf-sedd[tables]'")


@dataclass(frozen=True)
class Source:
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
                for number, line in enumerate(stream):
                    if not number and line.count("\0") > len(line) / 4:  # UTF-16 without its mark is valid UTF-8
                        raise UnicodeError
                    yield line.removeprefix("\ufeff")  # files that were joined have one in the middle
        except LookupError:
            raise ValueError(f"there is no encoding named {encoding!r}") from None
        except UnicodeError:
            raise ValueError(
                f"it is not {encoding} text. Save it as UTF-8, or name its encoding with --encoding: Excel writes CSV "
                "in cp1252 and Unicode Text in utf-16. If it is compressed, Parquet or a workbook, its name must say so"
            ) from None
