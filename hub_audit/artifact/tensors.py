"""What every checkpoint reader yields, and the limits that all of them keep."""

import math
from dataclasses import dataclass
from pathlib import Path

MAX_HEADER_BYTES = 100_000_000  # the safetensors format's own limit
MAX_TENSORS = 1_000_000
MAX_DIMENSIONS = 32
MAX_NAME_LENGTH = 1024


class CheckpointError(ValueError):
    """The file is not a checkpoint that can be read. `cause` says why, without the file's name."""

    def __init__(self, file: object, cause: str) -> None:
        super().__init__(file, cause)
        self.file = file
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.file}: {self.cause}"


@dataclass(frozen=True)
class DType:
    bits: int
    code: str | None = None  # its name in a safetensors header, if that format can hold it


# Keyed by torch's names. The voids are NumPy's raw values, whose meaning the file does not record.
DTYPES = {
    "bool": DType(8, "BOOL"),
    **{f"int{bits}": DType(bits, f"I{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": DType(bits, f"U{bits}") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": DType(bits, f"F{bits}") for bits in (16, 32, 64)},
    "bfloat16": DType(16, "BF16"),
    "float8_e4m3fn": DType(8, "F8_E4M3"),
    "float8_e4m3fnuz": DType(8, "F8_E4M3FNUZ"),
    "float8_e5m2": DType(8, "F8_E5M2"),
    "float8_e5m2fnuz": DType(8, "F8_E5M2FNUZ"),
    "float8_e8m0fnu": DType(8, "F8_E8M0"),
    "float6_e2m3fn": DType(6, "F6_E2M3"),
    "float6_e3m2fn": DType(6, "F6_E3M2"),
    "float4_e2m1fn": DType(4, "F4"),
    "float4_e2m1fn_x2": DType(8),
    "complex32": DType(32),
    "complex64": DType(64, "C64"),
    "complex128": DType(128),
    "qint8": DType(8),
    "quint8": DType(8),
    "qint32": DType(32),
    "void8": DType(8),
    "void16": DType(16),
}


@dataclass(frozen=True)
class Location:
    """Where a tensor's values are. Two tensors of one shape and dtype are tied if their locations are equal."""

    file: Path
    offset: int  # of the first value, in bytes from the start of `member`, or of the file if there is none
    member: str | None = None  # an entry of a zip archive
    strides: tuple[int, ...] | None = None  # counted in values; None when they lie in row-major order
    big_endian: bool = False


@dataclass(frozen=True)
class TensorRecord:
    """A tensor described without its values."""

    name: str
    shape: tuple[int, ...]
    dtype: str  # a key of DTYPES
    location: Location
    encoding: str | None = None  # "sparse", "quantized" and so on, when `location` does not hold the plain values
    storage: str | None = None  # in a torch file, the key of the storage that it views

    @property
    def numel(self) -> int:
        return math.prod(self.shape)

    @property
    def size_bytes(self) -> int:
        return self.numel * DTYPES[self.dtype].bits // 8

    @property
    def span_bytes(self) -> int:
        """The distance from the first stored value to the end of the last."""
        strides = self.location.strides
        if strides is None or not self.numel:
            return self.size_bytes
        last = sum((length - 1) * stride for length, stride in zip(self.shape, strides, strict=True))
        return (last + 1) * DTYPES[self.dtype].bits // 8


def check_limit(file: object, what: str, found: int, limit: int) -> None:
    if found > limit:
        raise CheckpointError(file, f"{what} is over the limit of {limit:,}, so the file is not read.")


def cut_off(file: object, detail: str) -> CheckpointError:
    return CheckpointError(file, f"the file is cut off ({detail}). Download or copy it again.")


def damaged(file: object, detail: object) -> CheckpointError:
    return CheckpointError(file, f"the file is damaged ({str(detail)[:200]}). Download or copy it again.")
