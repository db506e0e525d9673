"""List any checkpoint, telling its format by its content. No tensor's values are read and torch is not imported."""

import errno
import os
import re
from pathlib import Path

from hub_audit.artifact.tensors import CheckpointError
from hub_audit.checkpoints.formats.archive import ZIP_MAGIC, open_archive, zip_errors
from hub_audit.checkpoints.formats.diagnosis import HEAD_BYTES, diagnose
from hub_audit.checkpoints.formats.npz import is_npz, read_npz
from hub_audit.checkpoints.formats.shards import read_sharded
from hub_audit.checkpoints.formats.ties import read_safetensors
from hub_audit.checkpoints.formats.torch_file import LEGACY_MAGIC, read_legacy_torch, read_torch_zip, torch_folder
from hub_audit.checkpoints.tree import CheckpointFile

# In the order that transformers and diffusers prefer them.
USUAL_WEIGHTS = [
    name + index
    for name in (
        "model.safetensors",
        "diffusion_pytorch_model.safetensors",
        "adapter_model.safetensors",
        "pytorch_model.bin",
        "diffusion_pytorch_model.bin",
        "adapter_model.bin",
    )
    for index in ("", ".index.json")
]
SAFETENSORS_START = re.compile(rb"(?s).{5}\0\0\0\{")  # the header's length, then the header
LEGACY_START = re.compile(rb"(?s)\x80.{1,16}" + re.escape(LEGACY_MAGIC))
JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')


def read_checkpoint(path: str | os.PathLike[str]) -> CheckpointFile:
    """`path` is a weights file, a shard index, or a model's folder. Raises CheckpointError with a diagnosis."""
    file = _weights_in(Path(path)) if Path(path).is_dir() else Path(path)
    head = _head(file)
    # A server's error saved in place of the weights is JSON too, and is best diagnosed by quoting it.
    if JSON_START.match(head) and not SAFETENSORS_START.match(head) and _may_be_index(file, head):
        return read_sharded(file, read_file)
    return read_file(file)


def read_file(file: Path) -> CheckpointFile:
    head = _head(file)
    if SAFETENSORS_START.match(head):
        return read_safetensors(file)
    with file.open("rb") as stream:
        if LEGACY_START.match(head):
            return read_legacy_torch(file, stream)
        if not head.startswith(ZIP_MAGIC):
            raise diagnose(file, head)
        with zip_errors(file), open_archive(file, stream) as archive:
            if (folder := torch_folder(archive)) is not None:
                return read_torch_zip(file, archive, folder)
            if is_npz(archive):
                return CheckpointFile("npz", (file,), read_npz(file, archive))
    raise CheckpointError(file, "this zip archive is neither a torch file nor an NPZ. Unpack it first.")


def is_checkpoint_start(head: bytes) -> bool:
    return bool(head.startswith(ZIP_MAGIC) or SAFETENSORS_START.match(head) or LEGACY_START.match(head))


def has_checkpoint_magic(file: Path) -> bool:
    try:
        return is_checkpoint_start(_head(file))
    except (CheckpointError, OSError):
        return False


def _may_be_index(file: Path, head: bytes) -> bool:
    return file.suffix.lower() == ".json" or b'"weight_map"' in head


def _head(file: Path) -> bytes:
    if not file.exists():
        raise FileNotFoundError(errno.ENOENT, "There is no such file", str(file))
    if not file.is_file():  # opening a pipe would wait for ever
        raise CheckpointError(file, "this is not a regular file. Save it to disk first.")
    with file.open("rb") as stream:
        return stream.read(HEAD_BYTES)


def _weights_in(folder: Path) -> Path:
    for name in USUAL_WEIGHTS:
        if (folder / name).exists():
            return folder / name
    raise CheckpointError(folder, "this folder has no model.safetensors or the like. Name a file, or scan the folder.")
