"""Which files of a folder are data, and the hash of what is read from them."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory

from hub_audit.artifact.hashing import sha256_file
from hub_audit.common.records.data_file import format_suffix
from hub_audit.common.records.formats import FORMATS
from hub_audit.common.terminal import printable

DATA_SUFFIXES = {".txt", ".text", ".md", ".rst", *FORMATS}
PROJECT_FILE = re.compile(
    r"(readme|requirements)([-_.].*)?|.*\.env|~\$.*|licen[cs]e([-_].*)?|copying|notice|changelog|contributing|authors"
    r"|citation|code_of_conduct|cmakelists|robots|todo|config|dataset_infos?|dataset_dict|state|package(-lock)?"
    r"|credentials|secrets|passwords|(md5|sha\d*|check)sums"
)
"""Names, without their suffix, of files that have a format of data and are about a project."""
TOOL_FOLDERS = {"__pycache__", "__MACOSX", "node_modules", "site-packages", "mlruns", "wandb"}
MARKS_OF_TOOL_FOLDERS = ("pyvenv.cfg", "conda-meta", "tokenizer_config.json", "checkpoints/run.json")
HELD_OUT_SPLIT = re.compile(r"(test(ing)?|eval(uation)?|val|valid(ation)?|dev|devtest|heldout|holdout)(set|s)?")
MOST_LEFT_OUT_SHOWN = 20

NOT_DATA = "not data"
SPLIT = "a test or validation split"


@dataclass(frozen=True)
class Selection:
    """The files to read, and why each of the others is not read. Both go by their names within `root`."""

    root: Path
    files: dict[str, Path] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    def describe(self) -> list[str]:
        """Lines that name every file that is read from a folder, and what is left out."""
        if not self.root.is_dir():
            return []
        lines = []
        if self.files:
            lines.append(f"Read from {self.root}: {', '.join(self.files)}")
        for reason in (NOT_DATA, SPLIT):
            names = [name for name, why in self.left_out.items() if why == reason]
            if len(names) > MOST_LEFT_OUT_SHOWN:
                names[MOST_LEFT_OUT_SHOWN:] = [f"and {len(names) - MOST_LEFT_OUT_SHOWN:,} more"]
            if names:
                lines.append(f"Left out as {reason}: {', '.join(names)}")
        return list(map(printable, lines))


def select_files(
    path: Path, include: Sequence[str] = (), *, for_training: bool = False, validation: Path | None = None
) -> Selection:
    """A file itself, or a folder's data files at any depth, in order of their names and without what is hidden.

    Args:
        path: A file, a pipe or a folder.
        include: Patterns, such as "*.py", of further files to read.
        for_training: Leave out the files that are named as a test or validation split.
        validation: A file or folder that is left out if it lies in `path`, whatever `include` says.
    """
    if not path.is_dir():
        return Selection(path, {path.name: path})
    selection = Selection(path)
    entered = {path.resolve()}

    def add_folder(folder: Path, inherited: str | None) -> None:
        for entry in sorted(folder.iterdir(), key=lambda each: each.name):
            if entry.name.startswith("."):
                continue
            name = entry.relative_to(path).as_posix()
            reason = inherited or _reason_to_leave_out(entry, for_training)
            if validation is not None and entry.exists() and entry.samefile(validation):
                selection.left_out[name] = SPLIT
            elif not entry.is_dir():
                is_included = any(fnmatchcase(name, each) or fnmatchcase(entry.name, each) for each in include)
                if reason is None or is_included:
                    selection.files[name] = entry
                else:
                    selection.left_out[name] = reason
            elif reason is not None and not include:
                selection.left_out[f"{name}/"] = reason
            elif entry.resolve() not in entered:  # a link may lead back up
                entered.add(entry.resolve())
                add_folder(entry, reason)

    add_folder(path, None)
    if not selection.files:
        if not selection.left_out:
            raise ValueError(f"{path} is empty.")
        problem = f"{path} has no data files to read. Name a file, or choose files with --include PATTERN."
        raise ValueError("\n".join([problem, *selection.describe()]))
    return selection


def _reason_to_leave_out(entry: Path, for_training: bool) -> str | None:
    if entry.is_dir():
        is_data = entry.name not in TOOL_FOLDERS and not any((entry / mark).exists() for mark in MARKS_OF_TOOL_FOLDERS)
    else:
        suffix = format_suffix(entry)
        is_data = suffix in DATA_SUFFIXES and not PROJECT_FILE.fullmatch(entry.name.lower().rpartition(suffix)[0])
    if not is_data:
        return NOT_DATA
    words = re.findall("[a-z]+", entry.name.lower().replace("held-out", "heldout").replace("held_out", "heldout"))
    if for_training and any(map(HELD_OUT_SPLIT.fullmatch, words)) and "train" not in words:
        return SPLIT
    return None


def is_pipe(path: Path) -> bool:
    """Whether it gives its bytes only once."""
    return path.exists() and not path.is_file() and not path.is_dir()


@dataclass(frozen=True)
class HashedFile:
    path: Path
    sha256: str


@contextmanager
def hashed_file(file: Path) -> Iterator[HashedFile]:
    """A path that gives the hashed bytes each time that it is opened, since a reader may open it more than once."""
    if is_pipe(file):
        with TemporaryDirectory() as folder:
            copy = Path(folder, file.name)
            with file.open("rb") as pipe, copy.open("wb") as target:
                shutil.copyfileobj(pipe, target)
            yield HashedFile(copy, sha256_file(copy))
        return
    before = file.stat()
    yield HashedFile(file, sha256_file(file))
    after = file.stat()
    if (before.st_ino, before.st_size, before.st_mtime_ns) != (after.st_ino, after.st_size, after.st_mtime_ns):
        raise ValueError(f"{file} changed while it was read. Try again once it is written.")


def listing_sha256(hashes: Mapping[str, str]) -> str:
    """That of a listing as `sha256sum` prints one, so it changes with any file's name or content."""
    listing = "".join(f"{sha256}  {name}\n" for name, sha256 in hashes.items())
    return hashlib.sha256(os.fsencode(listing)).hexdigest()
