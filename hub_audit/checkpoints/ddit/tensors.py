"""Find a DDiT among a checkpoint's tensors, whatever its trainer saved around it."""

from collections.abc import Iterable

from hub_audit.artifact.tensors import TensorRecord
from hub_audit.checkpoints.groups import Group, bare_name, strip_wrappers
from hub_audit.checkpoints.shadow_params import is_teacher

EMBEDDING = "vocab_embed.embedding"
TIME_BIAS = "sigma_map.mlp.0.bias"
NORM_BIAS = "blocks.0.norm1.bias"
OUTPUT_BIAS = "output_layer.linear.bias"
LANDMARKS = (EMBEDDING, TIME_BIAS, "blocks.0.attn_qkv.weight", "blocks.0.adaLN_modulation.weight", OUTPUT_BIAS)
RADD_LANDMARKS = (EMBEDDING, NORM_BIAS, "blocks.0.attn_qkv.weight", OUTPUT_BIAS)
TRAINER_BUFFERS = ("limiting_distribution", "sampling_eps_min", "sampling_eps_max")


def find_ddit(groups: Iterable[Group]) -> Group | None:
    return next((group for group in groups if not missing_landmarks(group)), None)


def missing_landmarks(group: Group) -> list[str]:
    names = {name for name, tensor in network_tensors(group).items() if tensor.numel}
    return [] if names.issuperset(RADD_LANDMARKS) else [name for name in LANDMARKS if name not in names]


def network_tensors(group: Group) -> dict[str, TensorRecord]:
    """Under SEDD's names, in the order in which they were saved."""
    named = strip_wrappers({tensor.name: tensor for tensor in group.tensors})
    own = {name: tensor for name, tensor in named.items() if name not in TRAINER_BUFFERS and not is_teacher(name)}
    bare = {bare_name(name).removeprefix("backbone."): tensor for name, tensor in own.items()}
    return bare if len(bare) == len(own) else own
