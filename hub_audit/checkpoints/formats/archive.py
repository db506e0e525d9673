"""Zip archives, which hold both torch files and NPZ."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from hub_audit.artifact.tensors import CheckpointError, cut_off, damaged

ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")  # the second starts an empty archive
GREATEST_RATIO = {ZIP_STORED: 1, ZIP_DEFLATED: 1032}
ENTRY_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the name and the extra field that follow it


@contextmanager
def zip_errors(file: Path) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError, UnicodeDecodeError) as error:
        raise damaged(file, str(error) or "an entry ends early") from error


def open_archive(file: Path, stream: IO[bytes]) -> ZipFile:
    """Opens the archive and checks that each entry could be as large as it claims."""
    size = stream.seek(0, 2)
    with zip_errors(file):
        try:
            archive = ZipFile(stream)
        except BadZipFile as error:
            if "not a zip file" in str(error):
                raise cut_off(file, "the directory at the end of its zip archive is missing") from error
            raise
    for entry in archive.infolist():
        if entry.flag_bits & 1 or entry.compress_type not in GREATEST_RATIO:
            raise CheckpointError(file, "the zip archive is encrypted or unusually compressed. Unpack it first.")
        fits = 0 <= entry.header_offset <= size - entry.compress_size
        if not fits or entry.file_size > entry.compress_size * GREATEST_RATIO[entry.compress_type]:
            raise damaged(file, f"entry {entry.filename!r} is larger than the archive can hold")
    return archive


def stored_offset(stream: IO[bytes], entry: ZipInfo) -> int:
    """Where an uncompressed entry's bytes start. `ZipFile` can only reach a place in them by reading up to it."""
    stream.seek(entry.header_offset)
    return entry.header_offset + ENTRY_HEADER.size + sum(ENTRY_HEADER.unpack(stream.read(ENTRY_HEADER.size)))
