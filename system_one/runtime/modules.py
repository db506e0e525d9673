"""What can be asked of any loaded network."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch

from system_one.runtime.exported import graphs_of


def input_device(model: Any) -> torch.device:
    """Offloaded embeddings report `meta`, and accelerate then moves the inputs itself."""
    if graphs_of(model):
        return torch.device("cpu")
    device = model.get_input_embeddings().weight.device
    return torch.device("cpu") if device.type == "meta" else device


def is_compiled(model: Any) -> bool:
    """Only the modules know: any engine, or the user, may have compiled them."""
    return any(module._compiled_call_impl for module in model.modules())


def uncompiled(model: Any) -> AbstractContextManager[Any]:
    """Runs it eagerly."""
    return torch.compiler.set_stance("force_eager") if is_compiled(model) else nullcontext()


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """No dropout and no gradients."""
    was_training = model.training
    if was_training:
        model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        if was_training:
            model.train()
