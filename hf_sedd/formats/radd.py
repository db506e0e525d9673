"""RADD's network as a DDiT. It takes no time and its norms have a bias, which is a modulation that never changes."""

import torch
from torch import Tensor

from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.network.ddit import tensor_shapes

COND_DIM = 1  # the least that a DDiT can have: nothing passes through it


def radd_shapes(config: SEDDConfig) -> dict[str, tuple[int, ...]]:
    shapes = {name: shape for name, shape in tensor_shapes(config).items() if not _is_of_time(name)}
    return shapes | {name.replace(".weight", ".bias"): shape for name, shape in shapes.items() if ".norm" in name}


def as_ddit(config: SEDDConfig, radd: dict[str, Tensor]) -> dict[str, Tensor]:
    """Each norm's bias becomes its shift, with a scale of 0 and a gate of 1."""
    ddit = {
        name: torch.zeros(shape) if _is_of_time(name) else radd[name] for name, shape in tensor_shapes(config).items()
    }
    scale, gate = torch.zeros(config.hidden_size), torch.ones(config.hidden_size)
    for block in (f"blocks.{index}" for index in range(config.num_hidden_layers)):
        first, second = radd[f"{block}.norm1.bias"], radd[f"{block}.norm2.bias"]
        ddit[f"{block}.adaLN_modulation.bias"] = torch.cat([first, scale, gate, second, scale, gate])
    ddit["output_layer.adaLN_modulation.bias"] = torch.cat([radd["output_layer.norm_final.bias"], scale])
    return ddit


def _is_of_time(name: str) -> bool:
    return "sigma_map" in name or "adaLN_modulation" in name
