"""Is this a DDiT, the network of SEDD and its successors? Of which family, and of what size?"""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from hub_audit.checkpoints.ddit.configs import find_config
from hub_audit.checkpoints.ddit.families import DDiTFamily, identify
from hub_audit.checkpoints.ddit.tensors import (
    EMBEDDING,
    LANDMARKS,
    OUTPUT_BIAS,
    TIME_BIAS,
    find_ddit,
    missing_landmarks,
    network_tensors,
)
from hub_audit.checkpoints.groups import Group
from hub_audit.checkpoints.profiles.profile import Profile
from hub_audit.checkpoints.profiles.search import CheckpointIndex
from hub_audit.checkpoints.roles import GroupRole


def family_of(ddit: Group, config: Any) -> DDiTFamily:
    """What the config says, or else the little that the tensors do."""
    names = [tensor.name for tensor in ddit.tensors]
    if family := identify(config, names):
        return family
    if any("backbone." in name for name in names):
        return DDiTFamily("DDiT", "it has no config that names its family")
    return DDiTFamily("SEDD" if TIME_BIAS in network_tensors(ddit) else "RADD")


def _sizes(ddit: Group) -> dict[str, int | None]:
    """From counts of values and not from shapes, since an NPZ may store every tensor flat."""
    numel = {name: tensor.numel for name, tensor in network_tensors(ddit).items()}
    hidden_size = numel[EMBEDDING] // numel[OUTPUT_BIAS]
    head_size = 2 * numel.get("rotary_emb.inv_freq", 0)
    return {
        "vocab_size": numel[OUTPUT_BIAS],
        "hidden_size": hidden_size,
        "cond_dim": numel.get(TIME_BIAS),
        "n_blocks": sum(bool(re.fullmatch(r"blocks\.\d+\.attn_qkv\.weight", name)) for name in numel),
        "n_heads": hidden_size // head_size if head_size else None,
    }


def _conclude(contents: CheckpointIndex, _: Mapping[str, bool]) -> dict[str, Any]:
    if (ddit := find_ddit(contents.groups)) is None:
        missing = min(map(missing_landmarks, contents.groups), key=len, default=LANDMARKS)
        verdict = f"BLOCKED: not a DDiT. It is missing {', '.join(missing)}."
        return {"family": None, "sizes": None, "command": None, "verdict": verdict}
    family, sizes = family_of(ddit, find_config(contents.checkpoint)), _sizes(ddit)
    found = f"{family.name}, {sizes['hidden_size']} wide with {sizes['n_blocks']} blocks"
    if family.obstacle:
        command, verdict = None, f"BLOCKED: {found}. It cannot be converted: {family.obstacle}."
    else:
        command = shlex.join(["hf-sedd", "convert", str(contents.checkpoint.files[0]), "OUT"])
        verdict = f"RECOGNISED: {found}. Convert it with: {command}"
    return {"family": family.name, "sizes": sizes, "command": command, "verdict": verdict}


SEDD = Profile(
    searches=("vocab_embed", "sigma_map", "rotary_emb", "blocks", "output_layer", "ema"),
    capabilities={
        "ddit_weights": lambda file: find_ddit(file.groups) is not None,
        "ema_weights": lambda file: any(group.role is GroupRole.EMA for group in file.groups),
        "optimizer_state": lambda file: any(group.role is GroupRole.OPTIMIZER for group in file.groups),
    },
    conclude=_conclude,
)
