"""A backbone's weights as int8, with a scale for each row.

Activations stay floats. Rounding them too is faster, but it ruins small models' probabilities.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from transformers import PreTrainedModel, TorchAoConfig
from transformers.quantizers import AutoHfQuantizer

from system_one.runtime.int8 import require_torchao
from system_one.runtime.probing import MODEL_ERRORS, out_of_memory


def check_quantization(quantize: str | None, config: Any) -> None:
    """What can be refused before the weights are fetched."""
    if quantize is None:
        return
    if quantize != "int8":
        raise ValueError(f"quantize must be 'int8' or None, not {quantize!r}.")
    if method := stored_quantization(config):
        raise ValueError(f"The backbone is quantised already, by {method}. Quantise its original weights instead.")
    require_torchao()


def dtype_beside_int8(dtype: Any, config: Any) -> Any:
    """Not the stored float16: a product with int8 weights is scaled down only afterwards, and can overflow in it."""
    if dtype == "auto" and config.dtype == torch.float16:
        return torch.bfloat16
    return dtype


def stored_quantization(config: Any) -> str | None:
    settings = getattr(config, "quantization_config", None)
    return settings.get("quant_method", "bitsandbytes") if settings else None


@contextmanager
def naming_quantization(config: Any) -> Iterator[None]:
    """Around the load of a backbone. Each quantisation method fails in its own way without its library or a GPU."""
    try:
        yield
    except (ImportError, *MODEL_ERRORS) as error:
        if not (method := stored_quantization(config)) or out_of_memory(error):
            raise
        raise ValueError(
            f"The backbone is quantised by {method}, and does not load here. "
            f"Wrap its unquantised weights, with --quantize int8. The cause: {error}"
        ) from error


@contextmanager
def naming_unsupported_layers(config: Any) -> Iterator[None]:
    """Around a quantised backbone's first pass. Some architectures use a layer's weight without calling the layer."""
    try:
        yield
    except (NotImplementedError, ValueError) as error:
        if not isinstance(error.__cause__ or error, NotImplementedError):  # a probe may have met it first
            raise
        raise ValueError(
            f"A {config.model_type} backbone cannot be quantised: it uses its weights in a way that torchao's int8 "
            "does not support. Wrap it with --dtype bfloat16 instead."
        ) from error


def quantize_to_int8(backbone: PreTrainedModel) -> None:
    """In place, and after loading: transformers' own conversion would untie the output layer from the embeddings."""
    from torchao.quantization import Int8Tensor, Int8WeightOnlyConfig

    scheme = Int8WeightOnlyConfig(set_inductor_config=False)
    layers = _layers_to_quantize(backbone)
    sharing: dict[int, list[torch.nn.Module]] = {}
    for layer in layers:
        sharing.setdefault(id(layer.weight), []).append(layer)
    for tied in sharing.values():
        rounded = Int8Tensor.from_hp(tied[0].get_parameter("weight").detach(), scheme.granularity)
        weight = torch.nn.Parameter(rounded, requires_grad=False)
        for layer in tied:
            layer.weight = weight

    kinds = (torch.nn.Linear, torch.nn.Embedding)
    kept = [name for name, layer in backbone.named_modules() if isinstance(layer, kinds) and layer not in layers]
    settings = TorchAoConfig(scheme, modules_to_not_convert=kept, include_input_output_embeddings=True)
    backbone.hf_quantizer, backbone.is_quantized = AutoHfQuantizer.from_config(settings, pre_quantized=True), True
    backbone.config.quantization_config = settings


def _layers_to_quantize(backbone: PreTrainedModel) -> set[Any]:
    """The language model's linear layers and its table of tokens. Encoders of pictures and sound stay as they are."""
    multimodal = "text_config" in backbone.config.sub_configs
    language = backbone.get_decoder() if multimodal else backbone
    table = backbone.get_input_embeddings().weight
    layers = {
        layer
        for layer in (*language.modules(), backbone.get_output_embeddings())
        if isinstance(layer, torch.nn.Linear) or getattr(layer, "weight", None) is table
    }
    if 2 * sum(weight.numel() for weight in {layer.weight for layer in layers}) < language.num_parameters():
        raise ValueError(
            f"A {backbone.config.model_type} backbone cannot be quantised: most of its weights are not in plain "
            "linear layers. Wrap it with --dtype bfloat16 instead."
        )
    return layers
