"""The files of a corpus, which is one file or a folder of them."""

import hashlib
import os
from pathlib import Path

from hub_audit.artifact.hashing import sha256_file


def files_of(path: Path) -> list[Path]:
    """In order of their names, at any depth, without what is hidden."""
    if not path.is_dir():
        return [path]
    entries = sorted((entry for entry in path.iterdir() if not entry.name.startswith(".")), key=lambda each: each.name)
    return [file for entry in entries for file in files_of(entry)]


def data_sha256(path: Path) -> str:
    """A folder's is that of a listing as `sha256sum` prints one, so it changes with any file's name or content."""
    if not path.is_dir():
        return sha256_file(path)
    listing = "".join(f"{sha256_file(file)}  {file.relative_to(path).as_posix()}\n" for file in files_of(path))
    return hashlib.sha256(os.fsencode(listing)).hexdigest()
