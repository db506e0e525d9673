"""A fast way to read a tree is trusted only once it has agreed with the plain way on the backbone at hand."""

import logging
from collections.abc import Callable
from typing import Any

import torch

from system_one.backends.base import evaluating, input_device

logger = logging.getLogger("system_one")

_OUT_OF_MEMORY = ("out of memory", "can't allocate memory")  # only CUDA's has an exception type of its own


def agrees(model: Any, way: str, fast: Callable[[], torch.Tensor], plain: Callable[[], torch.Tensor]) -> bool:
    """Running out of memory says nothing about the backbone, so it is raised, and the next request probes again."""
    try:
        with evaluating(model):
            expected, found = plain(), fast()
    except (RuntimeError, ValueError, TypeError, AttributeError, IndexError) as error:
        if isinstance(error, torch.OutOfMemoryError) or any(words in str(error) for words in _OUT_OF_MEMORY):
            raise
        cause = f"it raises {type(error).__name__}: {error}"
    else:
        exact = model.dtype == torch.float32 and not torch.is_autocast_enabled(input_device(model).type)
        if (found - expected).norm() <= (1e-4 if exact else 0.08) * expected.norm():
            return True
        cause = "it gives other results than whole prompts do"
    logger.info("This %s backbone is read a slower way than %s, since %s.", model.config.model_type, way, cause)
    return False
