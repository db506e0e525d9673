"""Copying a checkpoint's tensors into an artifact's weight files, a piece at a time."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import split_state_dict_into_shards_factory
from torch import Tensor

from hub_audit.artifact.files import write_sorted_json
from hub_audit.artifact.layout import INDEX
from hub_audit.artifact.tensors import CheckpointError, TensorRecord
from hub_audit.checkpoints.safetensors_writer import safetensors_header
from hub_audit.checkpoints.values import ValueReader
from hub_audit.modeling.dtypes import dtype_name

Weight = TensorRecord | Tensor
"""Where the values lie in the source or, for the few that a format makes up, the values themselves."""

SHARD_BYTES = 5 * 10**9
VALUES_PER_PIECE = 2**23
STORED_TYPES = {
    "float16": torch.float16,
    "bfloat16": torch.bfloat16,
    "float32": torch.float32,
    "float64": torch.float32,
}


def stored_dtype(weight: Weight) -> torch.dtype:
    """Its own, but for float64, which no network here computes in."""
    if isinstance(weight, Tensor):
        return weight.dtype
    if weight.dtype not in STORED_TYPES:
        cause = f"{weight.name!r} is of the type {weight.dtype}. Convert weights that are not quantised."
        raise CheckpointError(weight.location.file, cause)
    return STORED_TYPES[weight.dtype]


def write_shards(folder: Path, weights: Mapping[str, Weight]) -> None:
    """In transformers' layout: one file, or numbered ones with an index."""
    split = split_state_dict_into_shards_factory(
        dict(weights),
        get_storage_size=lambda weight: math.prod(weight.shape) * stored_dtype(weight).itemsize,
        filename_pattern="model{suffix}.safetensors",
        max_shard_size=SHARD_BYTES,
    )
    for file, names in split.filename_to_tensors.items():
        layout = {name: (dtype_name(stored_dtype(weights[name])), tuple(weights[name].shape)) for name in sorted(names)}
        header, order = safetensors_header(layout, {"format": "pt"})
        with (folder / file).open("wb") as stream, ValueReader() as reader:
            stream.write(header)
            for name in order:
                stream.writelines(piece.data for piece in _bytes_of(weights[name], reader))
    if split.is_sharded:
        index = {"metadata": split.metadata, "weight_map": split.tensor_to_filename}
        write_sorted_json(folder / INDEX, index)


def _bytes_of(weight: Weight, reader: ValueReader) -> Iterator[np.ndarray]:
    if isinstance(weight, Tensor):
        yield weight.flatten().view(torch.uint8).numpy()
        return
    for piece in _pieces(weight):
        data = reader.read_bytes(piece)
        yield data.view("<f8").astype("<f4") if piece.dtype == "float64" else data


def _pieces(record: TensorRecord) -> Iterator[TensorRecord]:
    """A tensor in an archive, or in another order than row by row, is read whole."""
    location = record.location
    if location.member is not None or location.strides is not None:
        yield record
        return
    for start in range(0, record.numel, VALUES_PER_PIECE):
        offset = location.offset + start * (record.size_bytes // record.numel)
        count = min(VALUES_PER_PIECE, record.numel - start)
        yield replace(record, shape=(count,), location=replace(location, offset=offset))
