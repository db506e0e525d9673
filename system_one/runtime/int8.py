"""Saving and loading torchao's int8 weights, where transformers' support for them stops short."""

from typing import Any

import torch
from transformers.utils import is_torchao_available


def require_torchao() -> None:
    if not is_torchao_available():
        raise ImportError("int8 weights need torchao, which is the quantize extra: pip install 'hf-sedd[quantize]'")


def is_int8(weight: torch.Tensor) -> bool:
    return type(weight).__name__ == "Int8Tensor"


def adopt_quantizer(model: Any, backbone: Any) -> None:
    """transformers saves and loads quantised weights by the outermost model's quantizer."""
    settings = getattr(backbone.config, "quantization_config", None)
    if type(getattr(settings, "quant_type", None)).__name__ == "Int8WeightOnlyConfig":
        model.hf_quantizer, model.config.quantization_config, model.is_quantized = backbone.hf_quantizer, settings, True
        _dequantize_only_rows_that_are_read(model)


def require_storable(model: Any) -> None:
    quantizer = getattr(model.backbone, "hf_quantizer", None)
    foreign = [type(weight).__name__ for weight in model.parameters() if type(weight).__module__.startswith("torchao")]
    if getattr(model.backbone, "is_quantized", False) and quantizer:
        foreign.append(type(quantizer.quantization_config).__name__)
    if foreign and not getattr(model, "is_quantized", False):
        raise ValueError(
            f"The backbone is quantised in a way that an artifact cannot store ({foreign[0]}). "
            "Wrap its unquantised weights, with --quantize int8."
        )


def tied_copies(model: torch.nn.Module) -> set[str]:
    """The stored tensors that repeat others: torchao would write a tied weight out under each of its names."""
    once = dict(model.named_parameters())
    weights = model.named_parameters(remove_duplicate=False)
    repeats = [name.rpartition(".") for name, weight in weights if is_int8(weight) and name not in once]
    return {f"{layer}._{name}_{part}" for layer, _, name in repeats for part in ("qdata", "scale", "zero_point")}


def reopen_buffers(model: torch.nn.Module) -> None:
    """Loading marks an int8 layer as initialised, which would leave Gemma's embedding scale as stray memory."""
    for module in model.modules():
        if module._non_persistent_buffers_set and any(map(is_int8, module.parameters(recurse=False))):
            vars(module)["_is_hf_initialized"] = False
            for weight in module.parameters(recurse=False):
                vars(weight)["_is_hf_initialized"] = True


def finish_loading(model: Any) -> None:
    """An int8 weight ignores `dtype=`, so an embedding would give the other layers the type that it was saved with."""
    cast: dict[int, torch.nn.Parameter] = {}
    for module in list(model.modules()):
        weight: Any = module._parameters.get("weight")
        if is_int8(weight) and weight.dtype != model.config.dtype:
            parts = type(weight)(weight.qdata, weight.scale, weight.block_size, model.config.dtype, weight.zero_point)
            module.weight = cast.setdefault(id(weight.qdata), torch.nn.Parameter(parts, requires_grad=False))
    _dequantize_only_rows_that_are_read(model)


def _dequantize_only_rows_that_are_read(model: Any) -> None:
    """torchao would dequantise a whole embedding table for each look-up, in more memory than int8 had saved."""
    if is_int8(table := model.get_input_embeddings().weight):
        type(table).implements_torch_function(torch.nn.functional.embedding)(_look_up)


def _look_up(_function: Any, _types: Any, arguments: tuple[Any, ...], _options: Any) -> torch.Tensor:
    ids, table = arguments[:2]
    if table.block_size[0] > 1:  # its rows share a scale
        return table.dequantize()[ids]
    return table[ids.flatten()].dequantize().view(*ids.shape, -1)
