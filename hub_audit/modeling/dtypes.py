"""The type that a model computes in when none is asked for."""

from collections.abc import Collection, Mapping
from typing import Any

import torch
from transformers import PreTrainedModel

HALF_TYPES = (torch.float16, torch.bfloat16)
SPREADING_MAPS = ("auto", "balanced", "balanced_low_0", "sequential")


def fast_dtype(stored: torch.dtype, on_cpu: bool) -> torch.dtype:
    """The stored type, or float32 on a CPU that has no instructions for it, and is many times slower in it."""
    if not on_cpu or stored not in HALF_TYPES:
        return stored
    if stored == torch.bfloat16 and torch.cpu._is_avx512_bf16_supported():
        return stored
    return torch.float32


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def runs_on_cpu(device_map: Any) -> bool:
    """For a device, or any `device_map` of `from_pretrained`. Offloaded layers run on the accelerator, if any."""
    if device_map is None:
        return torch.get_default_device().type == "cpu"
    if device_map in SPREADING_MAPS:
        return not torch.accelerator.is_available()
    places = device_map.values() if isinstance(device_map, Mapping) else [device_map]
    return all(str(place).partition(":")[0] in ("cpu", "disk") for place in places)


def narrow_exactly(model: PreTrainedModel, dtype: torch.dtype, kept: Collection[str]) -> bool:
    """Gives the weights that were widened on loading their stored type again, unless any would lose a digit.

    Those named in `kept` were stored in float32. Returns whether it was done.
    """
    widened = [
        tensor
        for name, tensor in model.state_dict(keep_vars=True).items()
        if name not in kept and tensor.dtype == torch.float32 and not hasattr(tensor, "__tensor_flatten__")
    ]
    if any(tensor.is_meta or not torch.equal(tensor.data.to(dtype).float(), tensor.data) for tensor in widened):
        return False
    for tensor in widened:
        tensor.data = tensor.data.to(dtype)
    for module in model.modules():
        if isinstance(module, PreTrainedModel):
            module.config.dtype = dtype
    return True
