"""A fast strategy for reading a tree is trusted only once it has agreed with the plain one on the backbone at hand."""

import logging
from collections.abc import Callable
from typing import Any

import torch

from system_one.runtime.modules import evaluating, input_device, uncompiled

logger = logging.getLogger("system_one")

# Only CUDA's allocator raises a type of its own. The CPU's, MPS, cuBLAS and cuDNN raise a RuntimeError.
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "alloc_failed", "bad_alloc")
MODEL_ERRORS = (RuntimeError, ValueError, TypeError, AttributeError, LookupError, AssertionError)


def agrees(model: Any, strategy: str, fast: Callable[[], torch.Tensor], plain: Callable[[], torch.Tensor]) -> bool:
    """Running out of memory says nothing about the backbone, so it is raised, and the next request probes again."""
    try:
        with evaluating(model), uncompiled(model):
            expected, found = plain(), fast()
    except MODEL_ERRORS as error:
        if out_of_memory(error):
            raise
        cause = f"it raises {type(error).__name__}: {error}"
    else:
        if alike(model, found, expected):
            return True
        cause = "it gives other results than whole prompts do"
    return fall_back(model, strategy, cause)


def fall_back(model: Any, strategy: str, cause: str) -> bool:
    """Logs the cause as text: an exception would keep the probe's tensors alive through its traceback."""
    logger.info("This %s backbone is read a slower way than %s, since %s.", model.config.model_type, strategy, cause)
    return False


def alike(model: Any, found: torch.Tensor, expected: torch.Tensor) -> bool:
    """Equal but for the rounding of the model's precision."""
    exact = model.dtype == torch.float32 and not torch.is_autocast_enabled(input_device(model).type)
    return bool((found - expected).norm() <= (1e-4 if exact else 0.08) * expected.norm())


def out_of_memory(error: Exception) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or any(words in str(error).lower() for words in _OUT_OF_MEMORY)
