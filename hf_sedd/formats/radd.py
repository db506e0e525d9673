"""RADD's network as a DDiT. It takes no time and its norms have a bias, which is a modulation that never changes."""

from collections.abc import Mapping

import torch

from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.formats.weights import Weight, stored_dtype
from hf_sedd.network.ddit import tensor_shapes
from hub_audit.artifact.tensors import TensorRecord
from hub_audit.checkpoints.ddit.tensors import EMBEDDING
from hub_audit.checkpoints.values import load_tensors

COND_DIM = 1  # the least that a DDiT can have: nothing passes through it


def radd_shapes(config: SEDDConfig) -> dict[str, tuple[int, ...]]:
    shapes = {name: shape for name, shape in tensor_shapes(config).items() if not _is_of_time(name)}
    return shapes | {name.replace(".weight", ".bias"): shape for name, shape in shapes.items() if ".norm" in name}


def as_ddit(config: SEDDConfig, radd: Mapping[str, TensorRecord]) -> dict[str, Weight]:
    """Each norm's bias becomes its shift, with a scale of 0 and a gate of 1."""
    dtype = stored_dtype(radd[EMBEDDING])
    ddit: dict[str, Weight] = {
        name: torch.zeros(shape, dtype=dtype) if _is_of_time(name) else radd[name]
        for name, shape in tensor_shapes(config).items()
    }
    biases = load_tensors({name: record for name, record in radd.items() if name not in ddit})
    shifts = {name.removesuffix(".bias"): bias.to(stored_dtype(radd[name])) for name, bias in biases.items()}
    scale, gate = torch.zeros(config.hidden_size, dtype=dtype), torch.ones(config.hidden_size, dtype=dtype)
    for block in (f"blocks.{index}" for index in range(config.num_hidden_layers)):
        first, second = shifts[f"{block}.norm1"], shifts[f"{block}.norm2"]
        ddit[f"{block}.adaLN_modulation.bias"] = torch.cat([first, scale, gate, second, scale, gate])
    ddit["output_layer.adaLN_modulation.bias"] = torch.cat([shifts["output_layer.norm_final"], scale])
    return ddit


def _is_of_time(name: str) -> bool:
    return "sigma_map" in name or "adaLN_modulation" in name
