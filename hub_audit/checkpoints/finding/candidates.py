"""Group a folder's files into possible models. A set of shards is one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hub_audit.artifact.layout import MANIFEST
from hub_audit.artifact.tensors import CheckpointError
from hub_audit.checkpoints.finding.walk import Folder
from hub_audit.checkpoints.formats.shards import (
    INDEX_NAME,
    SHARD_NAME,
    join_shards,
    numbered_shards,
    read_index,
    read_sharded,
    shards_of,
)
from hub_audit.checkpoints.reader import USUAL_WEIGHTS, has_checkpoint_magic, read_file
from hub_audit.checkpoints.tree import CheckpointFile

# A file with such a name is meant to be a model, so it is listed even when broken.
WEIGHTS_NAME = re.compile(
    r".+\.(safetensors|ckpt|npz|jit|torchscript|pth?(\.tar)?)|.*(pytorch|adapter)_model.*\.bin", re.I
)
# Many other things have these names, so the content must show it.
AMBIGUOUS_NAME = re.compile(r".+\.(bin|tar|th)", re.I)
# A trainer's state, and the resource forks that macOS leaves on foreign disks.
NOT_A_MODEL = re.compile(r"(optimizer|scheduler|scaler|rng_state(_\d+)?|training_args)\.(pth?|bin)|\._.*")


@dataclass(frozen=True)
class Candidate:
    path: Path  # the file, the index, or the first shard that is present
    files: tuple[Path, ...]  # the weights, present or not
    whole_name: str  # what it would be called if it were one file

    @property
    def stem(self) -> str:
        return re.sub(r"(?i)(\.pth?)?\.tar$|\.[^.]*$", "", self.whole_name)

    @property
    def is_named_by_folder(self) -> bool:
        return self.whole_name.lower() in USUAL_WEIGHTS

    def read(self) -> CheckpointFile:
        if INDEX_NAME.fullmatch(self.path.name):
            return read_sharded(self.path, read_file)
        return join_shards(self.path, self.files, read_file) if len(self.files) > 1 else read_file(self.path)


def find_candidates(folder: Folder) -> Iterator[Candidate]:
    claimed: set[Path] = set()
    if MANIFEST in folder.files:
        claimed.add(folder.path / "noise.safetensors")  # a part of SEDD's audited v1 layout
    names = sorted(name for name in folder.files if not NOT_A_MODEL.fullmatch(name))
    for name in names:
        if parts := INDEX_NAME.fullmatch(name):
            whole_name = ".".join(filter(None, (parts["stem"], parts["variant"], parts["suffix"])))
            shards = _indexed_shards(folder, folder.path / name, whole_name)
            claimed.update(shards)
            yield Candidate(folder.path / name, shards, whole_name)
    for name in names:
        if WEIGHTS_NAME.fullmatch(name) or (
            AMBIGUOUS_NAME.fullmatch(name) and has_checkpoint_magic(folder.path / name)
        ):
            if (file := folder.path / name) in claimed:
                continue
            shards = tuple(numbered_shards(file))
            claimed.update(shards)
            yield Candidate(file, shards, _whole_name(name))


def _indexed_shards(folder: Folder, index: Path, whole_name: str) -> tuple[Path, ...]:
    try:
        return tuple(shards_of(index, read_index(index)))
    except (CheckpointError, OSError):  # reading the candidate will report it
        return tuple(folder.path / name for name in sorted(folder.files) if name != whole_name == _whole_name(name))


def _whole_name(name: str) -> str:
    return parts["stem"] + parts["suffix"] if (parts := SHARD_NAME.fullmatch(name)) else name
