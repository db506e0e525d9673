"""Hash a weight file and check that its values are finite, in one pass and in bounded memory."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hub_audit.artifact.header import read_header
from hub_audit.artifact.tensors import TensorRecord

CHUNK_BYTES = 1 << 19  # small enough to be still in the processor's cache when it is checked after hashing


@dataclass(frozen=True)
class FloatBits:
    """A float format, told by its bits because NumPy has no bfloat16 or float8."""

    width: int  # in bytes
    first_non_finite: int  # the lowest positive bit pattern that is an infinity or a NaN

    def all_finite(self, raw: np.ndarray) -> bool:
        # The signed maximum is the largest positive value and the unsigned one the largest negative: no copy is made.
        sign = 1 << (8 * self.width - 1)
        return (
            int(raw.view(f"<i{self.width}").max()) < self.first_non_finite
            and int(raw.view(f"<u{self.width}").max()) < sign + self.first_non_finite
        )


@dataclass(frozen=True)
class OneNaN:
    """A one-byte float format with no infinity and a single NaN."""

    nan: int

    def all_finite(self, raw: np.ndarray) -> bool:
        return self.nan not in raw


# The formats of four and six bits have neither.
FLOATS: dict[str, FloatBits | OneNaN] = {
    "float64": FloatBits(8, 0x7FF0_0000_0000_0000),
    "float32": FloatBits(4, 0x7F80_0000),
    "complex64": FloatBits(4, 0x7F80_0000),
    "bfloat16": FloatBits(2, 0x7F80),
    "float16": FloatBits(2, 0x7C00),
    "float8_e5m2": FloatBits(1, 0x7C),
    "float8_e4m3fn": FloatBits(1, 0x7F),
    "float8_e5m2fnuz": OneNaN(0x80),
    "float8_e4m3fnuz": OneNaN(0x80),
    "float8_e8m0fnu": OneNaN(0xFF),
}


@dataclass(frozen=True)
class WeightScan:
    sha256: str | None  # None when hashing was skipped
    tensors: tuple[TensorRecord, ...]
    non_finite: tuple[str, ...]  # the tensors that hold a NaN or an infinity

    @property
    def dtypes(self) -> tuple[str, ...]:
        return tuple(sorted({tensor.dtype for tensor in self.tensors}))


def scan_weights(path: Path, *, hashed: bool = True) -> WeightScan:
    """Read a safetensors file once. Raises CheckpointError if its header is unsound."""
    tensors = read_header(path).tensors
    buffer = np.empty(CHUNK_BYTES, np.uint8)
    non_finite: dict[str, None] = {}
    with path.open("rb") as stream:
        digest = hashlib.sha256(stream.read(tensors[0].location.offset if tensors else -1))
        for tensor in tensors:
            bits = FLOATS.get(tensor.dtype)
            for done in range(0, tensor.size_bytes, CHUNK_BYTES):
                chunk = buffer[: tensor.size_bytes - done].data
                stream.readinto(chunk)
                if hashed:
                    digest.update(chunk)
                if bits and not bits.all_finite(buffer[: len(chunk)]):
                    non_finite[tensor.name] = None
    return WeightScan(digest.hexdigest() if hashed else None, tensors, tuple(non_finite))
