"""The files of rows that a folder, a glob or a URL stands for, and what each holds."""

import glob
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from hub_audit.common.records.data_file import format_suffix
from hub_audit.common.records.formats import FORMATS, LINES, PARQUET, Format

HIDDEN = (".", "_", "~$")  # as the own files of Spark and Arrow begin, and that of a workbook that is open
DOCUMENTS = ("readme", "license", "licence")
TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}
_OTHER_SUFFIXES = {".txt": LINES, "": PARQUET}  # Hive and Athena give their Parquet files none
_DOUBTFUL_SUFFIXES = ("", ".json", ".txt")  # such a file is as likely to describe the rows as to hold any


@dataclass(frozen=True)
class Folder:
    """On any filesystem of fsspec's. The names in it are relative, and parted by slashes."""

    fs: Any
    root: str

    @classmethod
    def at(cls, url: str) -> "Folder":
        fs, path = url_to_fs(url)
        return cls(fs, path.rstrip("/") or "/")

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def url(self) -> str:
        return self.fs.unstrip_protocol(self.root)

    def path(self, name: str) -> str:
        return f"{self.root.rstrip('/')}/{name}"

    def name(self, path: str) -> str:
        return path.removeprefix(self.root).lstrip("/")

    def sizes(self) -> dict[str, int]:
        """Of all the files below it, as they are now."""
        self.fs.invalidate_cache()
        sizes: dict[str, int] = {}
        for path, info in self.fs.find(self.root, detail=True).items():
            if info.get("islink") and self.fs.isdir(path):  # `find` would pass over all that is in it
                linked = Folder(self.fs, path).sizes() if not self._is_above(path) else {}
                sizes |= {f"{self.name(path)}/{name}": size for name, size in linked.items()}
            elif info["type"] != "directory":
                sizes[self.name(path)] = info["size"] or 0
        return sizes

    @contextmanager
    def local_copy(self, name: str) -> Iterator[Path]:
        if self.is_local:
            yield Path(self.path(name))
            return
        with TemporaryDirectory() as folder:
            copy = Path(folder, PurePosixPath(name).name)
            self.fs.get_file(self.path(name), str(copy))
            yield copy

    def _is_above(self, link: str) -> bool:
        return Path(link).parent.resolve().is_relative_to(Path(link).resolve())


@dataclass(frozen=True)
class Listing:
    folder: Folder
    pattern: str
    """What the names were picked by: a glob, one file's name, or nothing."""
    names: list[str]
    is_parquet: bool
    passed_over: list[str]
    """Files that hold no rows, or only describe them, such as a README."""


def list_sources(rows: str) -> Listing:
    given = Folder.at(rows)
    if given.fs.isfile(given.root):
        file = PurePosixPath(given.root)
        folder = Folder(given.fs, given.root.removesuffix(file.name).rstrip("/") or "/")
        return Listing(folder, file.name, [file.name], FORMATS.get(format_suffix(Path(file))) is PARQUET, [])
    folder, pattern = (given, "") if given.fs.isdir(given.root) else _split_glob(given)
    sizes = folder.sizes()
    _refuse_tables(rows, sizes)
    if pattern:
        matched = set(map(folder.name, given.fs.glob(given.root)))
        sizes = {name: size for name, size in sizes.items() if not matched.isdisjoint(_with_parents(name))}
    visible = {name: size for name, size in sizes.items() if not is_hidden(name)}
    by_format = _by_format(visible)
    if not by_format:
        raise FileNotFoundError(f"{rows} holds no file of rows, such as Parquet, CSV or JSON Lines.")
    file_format, _ = most = max(by_format, key=lambda kind: sum(visible[name] for name in by_format[kind]))
    names = by_format.pop(most)
    for (_, doubtful_suffix), others in by_format.items():
        if doubtful_suffix is None:
            place = folder.root if folder.is_local else folder.url
            raise ValueError(
                f"{rows} holds rows in several formats, such as {names[0]} and {others[0]}, and a run reads one. "
                f"Pick its files with a glob, such as '{place}/**/*{PurePosixPath(others[0]).suffix}'."
            )
    return Listing(folder, pattern, names, file_format is PARQUET, sorted(visible.keys() - set(names)))


def is_hidden(name: str) -> bool:
    """A partition such as _day=1 is not."""
    return any(part.startswith(HIDDEN) and "=" not in part for part in name.split("/"))


def _split_glob(given: Folder) -> tuple[Folder, str]:
    parts = given.root.split("/")
    first = next((place for place, part in enumerate(parts) if glob.has_magic(part)), None)
    if first is None:
        raise FileNotFoundError(f"There is no file or folder at {given.root}.")
    return Folder(given.fs, "/".join(parts[:first]) or "/"), "/".join(parts[first:])


def _with_parents(name: str) -> list[str]:
    return [name, *map(str, PurePosixPath(name).parents)]


def _by_format(names: Iterable[str]) -> dict[tuple[Format, str | None], list[str]]:
    """And by their suffix, where it is one of the doubtful."""
    groups = defaultdict(list)
    for name in sorted(names):
        suffix = format_suffix(Path(name))
        file_format = FORMATS.get(suffix) or _OTHER_SUFFIXES.get(suffix)
        if file_format and PurePosixPath(name).stem.lower() not in DOCUMENTS:
            groups[file_format, suffix if suffix in _DOUBTFUL_SUFFIXES else None].append(name)
    return groups


def _refuse_tables(rows: str, names: Iterable[str]) -> None:
    for name in names:
        *folders, file = name.split("/")
        kind = next((TABLE_LOGS[each] for each in folders if each in TABLE_LOGS), None)
        if folders[-1:] == ["metadata"] and file.endswith(".metadata.json"):
            kind = "Iceberg"
        if kind:
            raise ValueError(
                f"{rows} holds a table of {kind}'s, whose files keep rows that were deleted or replaced. "
                "Write it out as plain Parquet, or pass its batches to a system_one.Predictor."
            )
