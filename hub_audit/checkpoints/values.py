"""Read the values that a record points at, one tensor at a time. Only `load_tensors` needs torch."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self, TypeVar
from zipfile import ZIP_STORED, ZipFile

import numpy as np

from hub_audit.artifact.tensors import DTYPES, CheckpointError, Location, TensorRecord, check_limit, cut_off
from hub_audit.checkpoints.formats.archive import open_archive, stored_offset, zip_errors

if TYPE_CHECKING:
    import torch

CHUNK_BYTES = 2**20
MAX_EXPANSION_BYTES = 2**28  # `x.expand(...)` is saved as x alone, whatever size it claims
Name = TypeVar("Name")


class ValueReader(ExitStack):
    """A context manager that keeps the current file open from one tensor to the next."""

    def __init__(self) -> None:
        super().__init__()
        self._file: Path | None = None
        self._archive: ZipFile | None = None
        self._checked: set[str] = set()

    def attach(self, file: Path, stream: IO[bytes], archive: ZipFile | None = None) -> Self:
        """Takes over a stream that is already open, and closes the one before it."""
        self.close()
        self._file, self._stream, self._archive, self._checked = file, self.enter_context(stream), archive, set()
        return self

    def read_bytes(self, record: TensorRecord) -> np.ndarray:
        """The values as a flat uint8 array: row-major and little-endian, whatever their layout in the file."""
        check_readable(record)
        location = record.location
        if not record.numel:
            return np.empty(0, np.uint8)
        if location.file != self._file:
            self.attach(location.file, location.file.open("rb"))
        with zip_errors(location.file):
            data = self._read_span(location, record.span_bytes)

        width = DTYPES[record.dtype].bits // 8
        if location.big_endian:
            data.view(f"u{width // 2 if record.dtype.startswith('complex') else width}").byteswap(inplace=True)
        if location.strides is None:
            return data
        strides = [
            step * width if length > 1 else 0 for length, step in zip(record.shape, location.strides, strict=True)
        ]
        values = np.ndarray(record.shape, f"V{width}", data, strides=strides)
        return values.copy(order="C").reshape(-1).view(np.uint8)

    def _read_span(self, location: Location, size: int) -> np.ndarray:
        if location.member is None:
            return _read_exactly(location.file, self._stream, location.offset, size)
        self._archive = self._archive or open_archive(location.file, self._stream)
        entry = self._archive.getinfo(location.member)
        if entry.CRC == 0:  # torch can be told not to compute checksums
            self._checked.add(entry.filename)
        if entry.compress_type == ZIP_STORED and entry.filename in self._checked:
            start = stored_offset(self._stream, entry) + location.offset
            return _read_exactly(location.file, self._stream, start, size)
        with self._archive.open(entry) as member:
            data = _read_exactly(location.file, member, location.offset, size)
            while member.read(CHUNK_BYTES):  # the checksum is compared at the end
                pass
        self._checked.add(entry.filename)
        return data


def check_readable(record: TensorRecord) -> None:
    file = record.location.file
    if record.encoding:
        raise CheckpointError(file, f"{record.name!r} is a {record.encoding} tensor. Save it as a plain, dense one.")
    check_limit(file, "an expanded tensor's size in bytes", record.size_bytes - record.span_bytes, MAX_EXPANSION_BYTES)


def load_tensors(records: Mapping[Name, TensorRecord]) -> dict[Name, "torch.Tensor"]:
    """The tensors themselves, on the CPU, each with memory of its own."""
    import torch

    tensors = {}
    with ValueReader() as reader:
        for name, record in records.items():
            if not isinstance(dtype := getattr(torch, record.dtype, None), torch.dtype):
                raise CheckpointError(record.location.file, f"torch has no dtype for {name!r} ({record.dtype}).")
            data = torch.from_numpy(reader.read_bytes(record))
            tensors[name] = (data.view(dtype) if record.numel else data.to(dtype)).reshape(record.shape)
    return tensors


def _read_exactly(file: Path, stream: IO[bytes], offset: int, size: int) -> np.ndarray:
    stream.seek(offset)
    data = np.empty(size, np.uint8)
    for start in range(0, size, CHUNK_BYTES):
        target = data[start : start + CHUNK_BYTES]
        chunk = stream.read(len(target))
        if len(chunk) < len(target):
            raise cut_off(file, "it ends inside a tensor")
        target[:] = np.frombuffer(chunk, np.uint8)
    return data
