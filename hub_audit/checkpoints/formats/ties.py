"""Tied tensors in safetensors, as `safetensors.torch.save_model` writes them.

The format cannot give two names to the same bytes, so one name is stored and the header's metadata maps each of the
others to it.
"""

from dataclasses import replace
from pathlib import Path

from hub_audit.artifact.header import read_header
from hub_audit.checkpoints.tree import CheckpointFile


def read_safetensors(file: Path) -> CheckpointFile:
    header = read_header(file)
    stored = {tensor.name: tensor for tensor in header.tensors}
    tied = {
        name: replace(stored[target], name=name)
        for name, target in sorted(header.metadata.items())
        if target in stored and name not in stored and name != "format"
    }
    notes = {key: value for key, value in header.metadata.items() if key not in tied}
    return CheckpointFile("safetensors", (file,), stored | tied, metadata=notes)
