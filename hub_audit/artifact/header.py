"""List a safetensors file from its header. The library validates; this adds offsets and plain diagnoses."""

from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

from hub_audit.artifact.tensors import (
    DTYPES,
    MAX_DIMENSIONS,
    MAX_HEADER_BYTES,
    MAX_TENSORS,
    CheckpointError,
    Location,
    TensorRecord,
    check_limit,
    cut_off,
    damaged,
)

LENGTH_BYTES = 8
DTYPE_OF_CODE = {dtype.code: name for name, dtype in DTYPES.items() if dtype.code}


@dataclass(frozen=True)
class SafetensorsHeader:
    tensors: tuple[TensorRecord, ...]  # in file order; each is `size_bytes` little-endian bytes at `location.offset`
    metadata: dict[str, str]


def read_header(path: Path) -> SafetensorsHeader:
    """Raises CheckpointError unless the header is sound and its tensors fill the rest of the file exactly."""
    with path.open("rb") as stream:
        start = stream.read(LENGTH_BYTES + 1)
    if start[LENGTH_BYTES:] != b"{":
        raise CheckpointError(path, "the file does not start with a safetensors header.")
    header_bytes = int.from_bytes(start[:LENGTH_BYTES], "little")
    check_limit(path, "the header's size in bytes", header_bytes, MAX_HEADER_BYTES)
    offset = LENGTH_BYTES + header_bytes
    if offset > path.stat().st_size:
        raise cut_off(path, "it ends inside its header")

    tensors = []
    try:
        with safe_open(path, "numpy") as file:
            names = file.offset_keys()
            check_limit(path, "the number of tensors", len(names), MAX_TENSORS)
            for name in names:
                view = file.get_slice(name)
                shape, code = tuple(view.get_shape()), view.get_dtype()
                check_limit(path, "a tensor's number of dimensions", len(shape), MAX_DIMENSIONS)
                if code not in DTYPE_OF_CODE:
                    raise CheckpointError(path, f"tensor {name!r} has the unknown dtype {code}.")
                # The format allows no gaps, so each tensor starts where the one before it ends.
                tensors.append(TensorRecord(name, shape, DTYPE_OF_CODE[code], Location(path, offset)))
                offset += tensors[-1].size_bytes
            return SafetensorsHeader(tuple(tensors), file.metadata() or {})
    except SafetensorError as error:
        if "not fully covered" in str(error):
            raise cut_off(path, "its size is not the one that its header gives") from error
        raise damaged(path, error) from error
