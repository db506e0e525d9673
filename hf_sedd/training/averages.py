"""The weights' average of a run that is under way, as an artifact of its own."""

from copy import copy
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from hf_sedd.diffusion_model import DiffusionModel


def record_training(model: DiffusionModel, record: dict[str, Any]) -> None:
    model._record_training(record)
    model.weights_variant = "ema" if record["ema_decay"] else "online"


def save_interim(model: DiffusionModel, folder: Path, record: dict[str, Any]) -> None:
    """Saves the weights that `model` has now, and leaves it as it is."""
    interim = copy(model)  # it shares the layers, and has records of its own
    record_training(interim, record)
    interim.save_pretrained(folder, state_dict=_with_adapters_merged(model))


def _with_adapters_merged(model: nn.Module) -> dict[str, Tensor]:
    """To merge them in place and take them out again would round the base's weights."""
    weights = {
        name.replace(".base_layer.", "."): each for name, each in model.state_dict().items() if ".lora_" not in name
    }
    for name, layer in model.named_modules():
        if callable(delta := getattr(layer, "get_delta_weight", None)):
            weights[f"{name}.weight"] = (weights[f"{name}.weight"] + delta("default").detach()).cpu()
    return weights
