"""The modules that follow a folder's pooling, as the layers and weights of a head. No artifact carries this."""

import pickle
from collections.abc import Sequence
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from system_one.backends.embedding.folder import Module, SentenceFolder, refusal
from system_one.backends.embedding.head import ACTIVATIONS, with_head
from system_one.settings import require_count

_VECTOR = "sentence_embedding"
_ROUTING_KEYS = ("module_input_name", "module_output_name")
_DENSE_KEYS = ("in_features", "out_features", "bias", "activation_function", "use_residual", *_ROUTING_KEYS)
_HEAD_KINDS = ("Dense", "LayerNorm", "Normalize", "Dropout")


class HeadFiles:
    """Those of a folder whose modules start with the `leading` kinds. Any other folder is refused."""

    def __init__(self, folder: SentenceFolder, leading: Sequence[str]) -> None:
        width = folder.general.get("truncate_dim")
        _require_order(folder.kinds, leading)
        self._modules = [module for module in folder.modules[len(leading) :] if module.kind != "Dropout"]
        self.layers = list(map(_layer, self._modules))
        while self.layers and self.layers[-1]["kind"] == "normalize":  # every vector is normalised in the end
            del self.layers[-1], self._modules[-1]
        if width is not None:
            require_count("truncate_dim", width)
            self.layers.append({"kind": "truncate", "width": width})

    def attach(self, backbone: Any, width: int | None) -> None:
        """`width` is that of a pooled vector, if it is known."""
        backbone.config.sentence_head = self.layers
        if not self.layers:
            return
        head = with_head(backbone).sentence_head
        try:
            for layer, module in zip(head, self._modules, strict=False):
                if module.kind != "Normalize":
                    weights = read_tensors(module)
                    layer.load_state_dict({name.removeprefix("norm."): each for name, each in weights.items()})
            if width:
                head(torch.ones(1, width, dtype=backbone.dtype))
        except RuntimeError as error:
            raise ValueError(f"The backbone's modules do not fit their weights or each other: {error}") from None


def read_tensors(module: Module) -> dict[str, torch.Tensor]:
    safe = module.files.path("model.safetensors")
    path = safe or module.files.path("pytorch_model.bin")
    if path is None:
        name = module.files.full_name("model.safetensors")
        raise FileNotFoundError(f"The backbone has no {name}, which its {module.kind} needs.")
    try:
        return load_file(path) if safe else torch.load(path, map_location="cpu", weights_only=True)
    except (SafetensorError, pickle.UnpicklingError, EOFError, RuntimeError) as error:
        name = module.files.full_name(path.name)
        raise ValueError(f"The backbone's {name} is damaged, or holds something other than tensors.") from error


def _require_order(kinds: list[str], leading: Sequence[str]) -> None:
    for kind in kinds:
        if kind not in (*leading, *_HEAD_KINDS):
            raise refusal(f"has the module {kind}")
    if kinds[: len(leading)] != list(leading) or not set(kinds[len(leading) :]) <= set(_HEAD_KINDS):
        raise refusal(f"has its modules in the order {', '.join(kinds)}")


def _layer(module: Module) -> dict[str, Any]:
    if module.kind == "LayerNorm":
        return {"kind": "layer_norm", "normalized_shape": _count(module.config(["dimension"]), "dimension")}
    is_dense = module.kind == "Dense"
    config = module.config(_DENSE_KEYS if is_dense else _ROUTING_KEYS, required=is_dense)
    for key in _ROUTING_KEYS:
        if config.get(key) not in (None, _VECTOR):
            raise refusal(f"has a {module.kind} whose {key} is {config[key]!r}")
    if not is_dense:
        return {"kind": "normalize"}
    return {
        "kind": "dense",
        "in_features": _count(config, "in_features"),
        "out_features": _count(config, "out_features"),
        "bias": bool(config.get("bias", True)),
        "activation": _activation(str(config.get("activation_function", "torch.nn.Tanh"))),
        "residual": bool(config.get("use_residual")),
    }


def _count(config: dict[str, Any], key: str) -> int:
    require_count(key, config.get(key))
    return config[key]


def _activation(reference: str) -> str:
    """The name is only looked up in a list, never imported."""
    package, _, name = reference.rpartition(".")
    if name not in ACTIVATIONS or package not in ("torch.nn", getattr(torch.nn, name).__module__):
        raise refusal(f"has a Dense with the activation {reference}")
    return name
