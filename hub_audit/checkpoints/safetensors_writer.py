"""Write a safetensors file one tensor at a time. The library's writer needs them all in memory at once."""

import hashlib
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from hub_audit.artifact.header import LENGTH_BYTES
from hub_audit.artifact.tensors import DTYPES, TensorRecord
from hub_audit.checkpoints.values import ValueReader


def write_safetensors(file: Path, tensors: Mapping[str, TensorRecord], metadata: Mapping[str, str]) -> dict[str, bytes]:
    """Copies the tensors into a new file, and returns the SHA-256 of each one's values."""
    header, names = safetensors_header({name: (each.dtype, each.shape) for name, each in tensors.items()}, metadata)
    with file.open("xb") as stream, ValueReader() as reader:
        stream.write(header)
        return {name: _write(stream, reader.read_bytes(tensors[name])) for name in names}


def safetensors_header(
    tensors: Mapping[str, tuple[str, tuple[int, ...]]], metadata: Mapping[str, str]
) -> tuple[bytes, list[str]]:
    """The start of a file of tensors with these dtypes and shapes, and the order in which their values must follow."""
    # With the widest dtypes first and a padded header, every tensor is aligned for memory mapping.
    names = sorted(tensors, key=lambda name: -DTYPES[tensors[name][0]].bits)
    header: dict[str, Any] = {"__metadata__": metadata}
    end = 0
    for name in names:
        dtype, shape = tensors[name]
        start, end = end, end + math.prod(shape) * DTYPES[dtype].bits // 8
        header[name] = {"dtype": DTYPES[dtype].code, "shape": shape, "data_offsets": [start, end]}
    encoded = json.dumps(header, separators=(",", ":")).encode()
    encoded += b" " * (-len(encoded) % LENGTH_BYTES)
    return len(encoded).to_bytes(LENGTH_BYTES, "little") + encoded, names


def _write(stream: IO[bytes], values: np.ndarray) -> bytes:
    stream.write(values.data)
    return hashlib.sha256(values.data).digest()
