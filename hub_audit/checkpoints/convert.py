"""Write any readable checkpoint as safetensors, holding one tensor in memory at a time."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hub_audit.artifact.layout import INDEX, WEIGHTS
from hub_audit.artifact.tensors import DTYPES, CheckpointError, TensorRecord
from hub_audit.checkpoints.groups import Group, find_groups, strip_wrappers, whole_group
from hub_audit.checkpoints.name_check import check_names
from hub_audit.checkpoints.output import Output
from hub_audit.checkpoints.reader import read_checkpoint
from hub_audit.checkpoints.roles import GroupRole
from hub_audit.checkpoints.safetensors_writer import write_safetensors
from hub_audit.checkpoints.shadow_params import as_state_dict
from hub_audit.checkpoints.sizes import DEFAULT_SHARD_SIZE, format_count, parse_bytes
from hub_audit.checkpoints.tree import CheckpointFile, descendants, holds_tensors
from hub_audit.checkpoints.values import ValueReader, check_readable

Tensors = dict[str, TensorRecord]


@dataclass(frozen=True)
class Conversion:
    files: tuple[Path, ...]
    group: str
    tensor_count: int
    total_numel: int
    tensor_bytes: int
    ties: dict[str, str]  # each name that is not stored, with the stored name that has its values
    left_out: tuple[str, ...]  # other groups, and entries of this one that are not tensors


def convert_checkpoint(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    group: str | None = None,
    max_shard_size: int | str = DEFAULT_SHARD_SIZE,
    raw_dtype: str | None = None,
    overwrite: bool = False,
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> Conversion:
    """Write a checkpoint's weights as safetensors, without running anything in it.

    Names are checked against the source's own keys, and the result is read back and compared before it is kept.

    Args:
        source: Whatever `inspect_checkpoint` reads.
        out: A folder, which gets shards if needed, or one file ending in `.safetensors`.
        group: The tensors to take, such as "model" or "ema".
        max_shard_size: The most that one file in a folder holds.
        raw_dtype: What an NPZ's raw values are, such as "bfloat16".
        overwrite: Replace what is at `out`.
        on_progress: Hears how many of the shards are written.

    Returns:
        What was written.

    Raises:
        CheckpointError: The source cannot be read.
    """
    shard_bytes = parse_bytes(str(max_shard_size))
    checkpoint = read_checkpoint(source)
    groups = find_groups(checkpoint.tree)
    chosen = _choose(checkpoint, groups, group)
    model = Group(chosen.path, chosen.role, tuple(_storable(checkpoint.files[0], chosen, raw_dtype).items()))
    check_names([value for _, value in chosen.entries if isinstance(value, TensorRecord)])
    stored = {tensor.name: tensor for tensor in model.distinct_tensors}

    output = Output(Path(out), overwrite, checkpoint.files)
    shards = {output.path.name: stored} if output.is_single_file else _shard(stored, shard_bytes)
    names = [*shards, INDEX] if len(shards) > 1 else [*shards]
    with output.staging(model.size_bytes) as staging:
        digests: dict[str, bytes] = {}
        for done, (name, tensors) in enumerate(shards.items()):
            on_progress(done, len(shards))
            ties = {tied: first for tied, first in model.ties.items() if first in tensors}
            digests |= write_safetensors(staging / name, tensors, {**checkpoint.metadata, "format": "pt", **ties})
        if INDEX in names:
            _write_index(staging / INDEX, shards, model.size_bytes)
        on_progress(len(shards), len(shards))
        _compare(staging / names[-1], model, digests, output.path)

    kept = {tensor.location for tensor in chosen.tensors}
    left_out = [other.path for other in groups if any(tensor.location not in kept for tensor in other.tensors)]
    left_out += [name for name, value in chosen.entries if not isinstance(value, TensorRecord)]
    files = tuple(output.folder / name for name in names)
    return Conversion(files, model.path, len(model.tensors), model.numel, model.size_bytes, model.ties, tuple(left_out))


def _choose(checkpoint: CheckpointFile, groups: list[Group], wanted: str | None) -> Group:
    file = checkpoint.files[0]
    if not groups:
        raise CheckpointError(file, "it holds no tensors, so there is nothing to convert.")
    if wanted is None:
        candidates = [group for group in groups if group.role in (GroupRole.WEIGHTS, GroupRole.EMA)] or groups
        if len(candidates) == 1:
            return candidates[0]
        raise CheckpointError(file, f"it holds several models. Choose one with --group: {_listing(candidates)}.")

    paths = (wanted, f"$.{wanted}", f"${wanted}")
    for group in groups:
        is_meant = group.path in paths or group.path.removesuffix(".shadow_params") in paths
        if is_meant and (named := as_state_dict(group, groups)):
            return named
        if group.path in paths:
            return group
    for path, node in (("$", checkpoint.tree), *descendants(checkpoint.tree)):
        if path in paths and holds_tensors(node):
            return whole_group(node, path)
    raise CheckpointError(file, f"it has no tensors at {wanted!r}. Its groups are {_listing(groups)}.")


def _listing(groups: list[Group]) -> str:
    listed = [f"{group.path!r} ({group.role}, {format_count(group.numel)} values)" for group in groups[:12]]
    return ", ".join(listed) + (", ..." if len(groups) > len(listed) else "")


def _storable(file: Path, group: Group, raw_dtype: str | None) -> Tensors:
    """The group's tensors under their final names and dtypes. Refuses any that safetensors could not hold exactly."""
    if raw_dtype is not None and raw_dtype not in DTYPES:
        raise ValueError(f"{raw_dtype!r} is not a dtype. Use torch's name for it, such as bfloat16.")
    uses = Counter(["__metadata__", *(tensor.name for tensor in group.tensors)])
    if clash := next((name for name, count in uses.items() if count > 1), None):
        raise CheckpointError(file, f"the name {clash!r} would be used twice. Convert a part of it with --group.")
    tensors = {}
    for tensor in group.tensors:
        check_readable(tensor)
        if tensor.dtype.startswith("void"):
            if raw_dtype is None or DTYPES[raw_dtype].bits != DTYPES[tensor.dtype].bits:
                remedy = "Say what they are with a --raw-dtype of that width, such as bfloat16."
                raise CheckpointError(file, f"{tensor.name!r} holds raw values ({tensor.dtype}). {remedy}")
            tensor = replace(tensor, dtype=raw_dtype)
        if DTYPES[tensor.dtype].code is None:
            raise CheckpointError(file, f"{tensor.name!r} is {tensor.dtype}, which safetensors cannot hold.")
        tensors[tensor.name] = tensor
    return strip_wrappers(tensors)


def _shard(tensors: Tensors, limit: int) -> dict[str, Tensors]:
    shards: list[Tensors] = [{}]
    used = 0
    for name, tensor in tensors.items():
        if shards[-1] and used + tensor.size_bytes > limit:
            shards.append({})
            used = 0
        shards[-1][name] = tensor
        used += tensor.size_bytes
    if len(shards) == 1:
        return {WEIGHTS: shards[0]}
    return {f"model-{number:05}-of-{len(shards):05}.safetensors": shard for number, shard in enumerate(shards, 1)}


def _write_index(file: Path, shards: Mapping[str, Tensors], total_size: int) -> None:
    weight_map = {name: shard for shard, tensors in shards.items() for name in tensors}
    file.write_text(json.dumps({"metadata": {"total_size": total_size}, "weight_map": weight_map}, indent=2) + "\n")


def _compare(written: Path, model: Group, digests: Mapping[str, bytes], out: Path) -> None:
    found = read_checkpoint(written).tree
    with ValueReader() as reader:
        for tensor in model.tensors:
            copy = found.get(tensor.name)
            alike = copy is not None and (copy.shape, copy.dtype) == (tensor.shape, tensor.dtype)
            expected = digests[model.ties.get(tensor.name, tensor.name)]
            if not alike or hashlib.sha256(reader.read_bytes(copy).data).digest() != expected:
                raise CheckpointError(out, f"{tensor.name!r} read back differently, so nothing was written.")
