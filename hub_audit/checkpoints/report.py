"""The report that `hub-audit inspect` prints."""

import os
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any

from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.tensors import TensorRecord
from hub_audit.checkpoints.formats.weights_only import refused_by_weights_only
from hub_audit.checkpoints.groups import Group, bare_name, find_groups
from hub_audit.checkpoints.profiles.music3_dav import MUSIC3_DAV
from hub_audit.checkpoints.profiles.search import MAX_EXAMPLES, CheckpointIndex
from hub_audit.checkpoints.profiles.sedd import SEDD
from hub_audit.checkpoints.reader import read_checkpoint
from hub_audit.checkpoints.roles import GroupRole
from hub_audit.checkpoints.tree import CheckpointFile, child_name, children

PROFILES = {"sedd": SEDD, "music3-dav": MUSIC3_DAV}
EXAMPLES_PER_PREFIX = 3
HOW_READ = {"safetensors": "header only", "npz": "array headers only"}
INERT_PICKLE = "inert unpickler: nothing was imported or called"


def inspect_checkpoint(
    path: str | os.PathLike[str], include_sha256: bool = False, *, profile: str | None = None
) -> dict[str, Any]:
    """List what a checkpoint holds. Nothing in the file is run, and no tensor's values are read.

    Args:
        path: A safetensors, torch, TorchScript or NPZ file, a shard index, or a model's folder.
        include_sha256: Hash the file too, which reads all of it.
        profile: Also judge it as "sedd" or "music3-dav".

    Returns:
        Its groups of tensors, their sizes and the classes that it names, as data for JSON.

    Raises:
        CheckpointError: It is no checkpoint that can be read.
    """
    if profile is not None and profile not in PROFILES:
        raise ValueError(f"There is no profile named {profile!r}. Choose {' or '.join(PROFILES)}.")
    checkpoint = read_checkpoint(path)
    groups = find_groups(checkpoint.tree)
    chosen = (
        groups[0] if groups else Group("$", GroupRole.OTHER, tuple((str(k), v) for k, v in children(checkpoint.tree)))
    )
    report = {
        "status": "OK",
        "checkpoint": _describe_files(checkpoint, include_sha256),
        "top_level": _top_level(checkpoint.tree),
        "state_dict_path": chosen.path if groups else None,
        "state_dict": _counts(chosen),
        "groups": [{"path": group.path, "role": group.role.value, **_counts(group)} for group in groups],
        "prefix_groups": _prefix_groups(chosen),
        "globals": [
            {"name": name, "refused_by_weights_only": refused_by_weights_only(name)} for name in checkpoint.globals
        ],
    }
    return report if profile is None else report | PROFILES[profile].apply(CheckpointIndex(checkpoint, groups))


def _describe_files(checkpoint: CheckpointFile, include_sha256: bool) -> dict[str, Any]:
    first, *shards = (_describe_file(file, include_sha256) for file in checkpoint.files)
    described = first | {
        "format": checkpoint.format,
        "safe_load": HOW_READ.get(checkpoint.format, INERT_PICKLE),
        "root_type": checkpoint.root_type,
    }
    if shards:
        described |= {"size_bytes": sum(shard["size_bytes"] for shard in shards), "shards": shards}
    return described


def _describe_file(file: Path, include_sha256: bool) -> dict[str, Any]:
    described: dict[str, Any] = {"path": str(file), "size_bytes": file.stat().st_size}
    if include_sha256:
        described["sha256"] = sha256_file(file)
    return described


def _top_level(tree: Any) -> dict[str, Any]:
    count = len(tree) if isinstance(tree, dict | list) else 0
    examples = [child_name("", key) for key, _ in islice(children(tree), MAX_EXAMPLES)]
    return {"count": count, "examples": examples, "truncated": count > MAX_EXAMPLES}


def _counts(group: Group) -> dict[str, Any]:
    return {
        "entry_count": len(group.entries),
        "tensor_count": len(group.tensors),
        "non_tensor_entry_count": len(group.entries) - len(group.tensors),
        "tied_tensor_count": len(group.ties),
        "total_numel": group.numel,
        "tensor_bytes": group.size_bytes,
        "dtypes": group.dtypes,
    }


def _prefix_groups(group: Group) -> dict[str, Any]:
    by_prefix: dict[str, list[TensorRecord]] = defaultdict(list)
    for tensor in group.tensors:
        by_prefix[bare_name(tensor.name).replace("/", ".").partition(".")[0]].append(tensor)
    return {
        prefix: {
            "tensor_count": len(tensors),
            "examples": [
                {"name": tensor.name, "shape": list(tensor.shape), "dtype": tensor.dtype, "numel": tensor.numel}
                for tensor in tensors[:EXAMPLES_PER_PREFIX]
            ],
        }
        for prefix, tensors in by_prefix.items()
    }
