"""Checkpoints that are split over several files and joined by an index."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from hub_audit.artifact.tensors import MAX_HEADER_BYTES, MAX_TENSORS, CheckpointError, check_limit, damaged
from hub_audit.checkpoints.tree import CheckpointFile

INDEX_NAME = re.compile(r"(?P<stem>.+)\.(?P<suffix>safetensors|bin|pt|pth)\.index(\.(?P<variant>\w+))?\.json", re.I)
SHARD_NAME = re.compile(r"(?P<stem>.+)-(?P<number>\d{5})-of-(?P<count>0?\d{5})(?P<suffix>\..+)")


def read_index(index: Path) -> dict[str, str]:
    """Each tensor's name with the file that holds it."""
    check_limit(index, "the index's size in bytes", index.stat().st_size, MAX_HEADER_BYTES)
    try:
        contents = json.loads(index.read_bytes())
    except (ValueError, RecursionError) as error:
        raise damaged(index, f"its JSON does not parse: {error}") from error
    weight_map = contents.get("weight_map") if isinstance(contents, dict) else None
    if not weight_map or not isinstance(weight_map, dict):
        raise CheckpointError(
            index, "this is JSON, but not a shard index: it has no weight_map. Give the weights file."
        )
    check_limit(index, "the number of tensors", len(weight_map), MAX_TENSORS)
    if not all(isinstance(shard, str) for shard in weight_map.values()):
        raise damaged(index, "its weight_map holds something that is not a file name")
    for shard in set(weight_map.values()):
        if PurePosixPath(shard).is_absolute() or ".." in shard.replace("\\", "/").split("/") or "\0" in shard:
            raise CheckpointError(index, f"it names a shard outside its folder: {shard!r}.")
    return weight_map


def shards_of(index: Path, weight_map: dict[str, str]) -> list[Path]:
    return [index.parent / name for name in sorted(set(weight_map.values()))]


def numbered_shards(shard: Path) -> list[Path]:
    """The whole set that a file named like `model-00002-of-00005.safetensors` belongs to."""
    if not (parts := SHARD_NAME.fullmatch(shard.name)):
        return [shard]
    names = (f"{parts['stem']}-{n:05}-of-{parts['count']}{parts['suffix']}" for n in range(int(parts["count"]) + 1))
    zeroth, *shards = (shard.with_name(name) for name in names)
    if zeroth.exists():  # a few sets count from zero, and some of those still end at the count
        shards = [zeroth, *shards[:-1], *filter(Path.exists, shards[-1:])]
    return shards if shard in shards else [shard]


def read_sharded(index: Path, read_file: Callable[[Path], CheckpointFile]) -> CheckpointFile:
    weight_map = read_index(index)
    joined = join_shards(index, shards_of(index, weight_map), read_file)
    if absent := [name for name in weight_map if name not in joined.tree]:
        raise damaged(index, f"{len(absent):,} of its tensors are in no shard, such as {absent[0]!r}")
    return replace(joined, files=(index, *joined.files))


def join_shards(whole: Path, shards: Sequence[Path], read_file: Callable[[Path], CheckpointFile]) -> CheckpointFile:
    if missing := [shard.name for shard in shards if not shard.is_file()]:
        names = ", ".join(missing[:3]) + (", ..." if len(missing) > 3 else "")
        raise CheckpointError(whole, f"missing {len(missing)} of {len(shards)} shards ({names}). Finish the download.")
    tree: dict[Any, Any] = {}
    named: set[str] = set()
    for shard in shards:
        try:
            part = read_file(shard)
        except CheckpointError as error:
            raise CheckpointError(whole, f"shard {shard.name}: {error.cause}") from error
        if not isinstance(part.tree, dict):
            raise CheckpointError(whole, f"shard {shard.name} holds a {part.root_type}, not named tensors.")
        if repeated := next((name for name in part.tree if name in tree), None):
            raise damaged(whole, f"tensor {repeated!r} is in more than one shard")
        tree |= part.tree
        named.update(part.globals)
        check_limit(whole, "the number of tensors", len(tree), MAX_TENSORS)
    return replace(part, files=tuple(shards), tree=tree, globals=tuple(sorted(named)))
