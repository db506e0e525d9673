"""The optimiser behind every small fit."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor


def minimise(
    loss: Callable[..., Tensor], *shapes: Sequence[int], steps: int = 60, dtype: torch.dtype = torch.float64
) -> list[Tensor]:
    """The arguments of those shapes, found from zero."""
    values = [torch.zeros(tuple(shape), dtype=dtype, requires_grad=True) for shape in shapes]
    optimizer = torch.optim.LBFGS(values, max_iter=steps, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimizer.zero_grad()
        (value := loss(*values)).backward()
        return value

    optimizer.step(step)
    return [value.detach() for value in values]
