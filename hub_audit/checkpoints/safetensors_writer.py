"""Write a safetensors file one tensor at a time. The library's writer needs them all in memory at once."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from hub_audit.artifact.header import LENGTH_BYTES
from hub_audit.artifact.tensors import DTYPES, TensorRecord
from hub_audit.checkpoints.values import ValueReader


def write_safetensors(file: Path, tensors: Mapping[str, TensorRecord], metadata: Mapping[str, str]) -> dict[str, bytes]:
    """Copies the tensors into a new file, and returns the SHA-256 of each one's values."""
    # With the widest dtypes first and a padded header, every tensor is aligned for memory mapping.
    names = sorted(tensors, key=lambda name: -DTYPES[tensors[name].dtype].bits)
    header: dict[str, Any] = {"__metadata__": metadata}
    end = 0
    for name in names:
        tensor = tensors[name]
        start, end = end, end + tensor.size_bytes
        header[name] = {"dtype": DTYPES[tensor.dtype].code, "shape": tensor.shape, "data_offsets": [start, end]}
    encoded = json.dumps(header, separators=(",", ":")).encode()
    encoded += b" " * (-len(encoded) % LENGTH_BYTES)

    with file.open("xb") as stream, ValueReader() as reader:
        stream.write(len(encoded).to_bytes(LENGTH_BYTES, "little") + encoded)
        return {name: _write(stream, reader.read_bytes(tensors[name])) for name in names}


def _write(stream: IO[bytes], values: np.ndarray) -> bytes:
    stream.write(values.data)
    return hashlib.sha256(values.data).digest()
