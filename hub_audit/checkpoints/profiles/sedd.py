"""Is this SEDD's network, a DDiT, and of what size?"""

import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from hub_audit.checkpoints.groups import Group, Role, bare_name
from hub_audit.checkpoints.profiles.profile import Profile
from hub_audit.checkpoints.profiles.search import Contents

EMBEDDING = "vocab_embed.embedding"
TIME_BIAS = "sigma_map.mlp.0.bias"
OUTPUT_BIAS = "output_layer.linear.bias"
LANDMARKS = (EMBEDDING, TIME_BIAS, "blocks.0.attn_qkv.weight", "blocks.0.adaLN_modulation.weight", OUTPUT_BIAS)


def find_ddit(groups: Iterable[Group]) -> Group | None:
    return next((group for group in groups if not _missing(group)), None)


def _missing(group: Group) -> list[str]:
    names = {bare_name(tensor.name) for tensor in group.tensors if tensor.numel}
    return [name for name in LANDMARKS if name not in names]


def _sizes(ddit: Group) -> dict[str, int | None]:
    """From counts of values and not from shapes, since an NPZ may store every tensor flat."""
    numel = {bare_name(tensor.name): tensor.numel for tensor in ddit.tensors}
    hidden_size = numel[EMBEDDING] // numel[OUTPUT_BIAS]
    head_size = 2 * numel.get("rotary_emb.inv_freq", 0)
    return {
        "vocab_size": numel[OUTPUT_BIAS],
        "hidden_size": hidden_size,
        "cond_dim": numel[TIME_BIAS],
        "n_blocks": sum(bool(re.fullmatch(r"blocks\.\d+\.attn_qkv\.weight", name)) for name in numel),
        "n_heads": hidden_size // head_size if head_size else None,
    }


def _conclude(contents: Contents, _: Mapping[str, bool]) -> dict[str, Any]:
    if (ddit := find_ddit(contents.groups)) is None:
        missing = min(map(_missing, contents.groups), key=len, default=LANDMARKS)
        return {"sizes": None, "command": None, "verdict": f"BLOCKED: not a DDiT. It is missing {', '.join(missing)}."}
    sizes = _sizes(ddit)
    command = shlex.join(["hf-sedd", "convert", str(contents.checkpoint.files[0]), "OUT"])
    found = f"a SEDD network (DDiT), {sizes['hidden_size']} wide with {sizes['n_blocks']} blocks"
    return {"sizes": sizes, "command": command, "verdict": f"RECOGNISED: {found}. Convert it with: {command}"}


SEDD = Profile(
    searches=("vocab_embed", "sigma_map", "rotary_emb", "blocks", "output_layer", "ema"),
    capabilities={
        "ddit_weights": lambda file: find_ddit(file.groups) is not None,
        "ema_weights": lambda file: any(group.role is Role.EMA for group in file.groups),
        "optimizer_state": lambda file: any(group.role is Role.OPTIMIZER for group in file.groups),
    },
    conclude=_conclude,
)
