"""Float32 matrix products on a CPU, by the faster of MKL and oneDNN.

PyTorch gives them to MKL, which runs at half of oneDNN's speed on AMD processors that have AVX-512. The choice goes by
the processor and the product's size, never by a stopwatch, so the same work is always rounded alike.
Weights are not packed ahead, which would double their memory for a gain of a few percent.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from types import MethodType

import torch
from torch import Tensor, nn

_VECTORS = torch.backends.cpu.get_cpu_capability()
HAS_ONEDNN = (
    torch.backends.mkldnn.is_available()
    and _VECTORS in ("AVX2", "AVX512")
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)
# In multiplications. oneDNN is slower to start, and with AVX2 alone it has little speed to make up for that.
LARGE_PRODUCT = 10**6 if _VECTORS == "AVX512" else 10**8


def _product(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")


# The compiler takes oneDNN's operator with frozen weights only, so it gets one that it cannot see into. Each loaded
# artifact runs this code, and the first defines it for all.
if not hasattr(torch.ops.hf_sedd, "onednn_product"):
    torch.library.define("hf_sedd::onednn_product", "(Tensor input, Tensor weight, Tensor? bias) -> Tensor")
    torch.library.impl("hf_sedd::onednn_product", "cpu", _product)
    torch.library.register_fake("hf_sedd::onednn_product", lambda *parts: nn.functional.linear(*parts))


def suits_onednn(layer: nn.Linear, input: Tensor) -> bool:
    return (
        HAS_ONEDNN
        and input.is_cpu
        and input.dtype == layer.weight.dtype == torch.float32
        and type(layer.weight) is nn.Parameter  # not quantised or sharded
        and not torch.is_grad_enabled()
        and not torch.is_autocast_enabled("cpu")
        and bool(torch.backends.mkldnn.enabled)
    )


def onednn_product(layer: nn.Linear, input: Tensor) -> Tensor:
    product = torch.ops.hf_sedd.onednn_product if torch.compiler.is_compiling() else _product
    return product(input, layer.weight, layer.bias)


@contextmanager
def faster_products(model: nn.Module) -> Iterator[None]:
    """Gives the large products of the model's plain linear layers to oneDNN, and then leaves the model as it was."""
    layers = [
        layer
        for layer in model.modules()
        if type(layer) is nn.Linear
        and "forward" not in vars(layer)  # as when it is offloaded, or this is already in force
        and layer.weight.is_cpu
    ]
    for layer in layers:
        vars(layer)["forward"] = MethodType(forward, layer)  # a new partial would be compiled anew
    try:
        yield
    finally:
        for layer in layers:
            vars(layer).pop("forward", None)


def forward(layer: nn.Linear, input: Tensor) -> Tensor:
    """Named as the method that it stands in for, which is what a pickle made meanwhile will get."""
    # A test of the size would compile a graph for each outcome.
    large = (
        _VECTORS == "AVX512" if torch.compiler.is_compiling() else input.numel() * layer.out_features >= LARGE_PRODUCT
    )
    return onednn_product(layer, input) if large and suits_onednn(layer, input) else nn.Linear.forward(layer, input)
