"""List an NPZ archive from the header of each array."""

import math
import warnings
from io import BytesIO
from pathlib import Path
from tokenize import TokenError
from zipfile import ZipFile, ZipInfo

from hub_audit.artifact.tensors import (
    DTYPES,
    MAX_DIMENSIONS,
    MAX_TENSORS,
    Location,
    TensorRecord,
    check_limit,
    damaged,
)
from hub_audit.checkpoints.tree import Opaque

MAX_ARRAY_HEADER_BYTES = 10_000  # NumPy's own limit


def is_npz(archive: ZipFile) -> bool:
    names = archive.namelist()
    return not names or any(name.endswith(".npy") for name in names)


def read_npz(file: Path, archive: ZipFile) -> dict[str, TensorRecord | Opaque]:
    """Arrays of numbers become records. Those of objects, text, dates or structures are left opaque."""
    entries = [
        entry
        for entry in archive.infolist()
        if entry.filename.endswith(".npy") and not entry.filename.startswith("__MACOSX/")
    ]
    check_limit(file, "the number of tensors", len(entries), MAX_TENSORS)
    return {entry.filename.removesuffix(".npy"): _read_array(file, archive, entry) for entry in entries}


def _read_array(file: Path, archive: ZipFile, entry: ZipInfo) -> TensorRecord | Opaque:
    from numpy.lib import format as npy  # slow to import, and no other format needs it

    name = entry.filename.removesuffix(".npy")
    with archive.open(entry) as stream:
        header = BytesIO(stream.read(MAX_ARRAY_HEADER_BYTES))
    try:
        with warnings.catch_warnings(action="ignore"):  # advice on headers that Python 2 wrote
            read = npy.read_array_header_1_0 if npy.read_magic(header) == (1, 0) else npy.read_array_header_2_0
            shape, fortran_order, dtype = read(header)
    except (ValueError, TypeError, LookupError, SyntaxError, TokenError, RecursionError, MemoryError):
        # NumPy's own message would advise trusting the file.
        raise damaged(file, f"the header of array {name!r} is unreadable or too long") from None

    if dtype.name not in DTYPES or dtype.names:
        return Opaque(f"{dtype.name} array")
    check_limit(file, "a tensor's number of dimensions", len(shape), MAX_DIMENSIONS)
    shape = tuple(int(length) for length in shape)
    strides = tuple(math.prod(shape[:axis]) for axis in range(len(shape))) if fortran_order else None
    big_endian = dtype != dtype.newbyteorder("<")
    record = TensorRecord(name, shape, dtype.name, Location(file, header.tell(), entry.filename, strides, big_endian))
    if not all(0 <= length < 2**63 for length in shape) or header.tell() + record.size_bytes != entry.file_size:
        raise damaged(file, f"array {name!r} is not of the size that its header gives")
    return record
