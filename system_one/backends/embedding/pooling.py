"""From the vectors of a text's tokens to the text's own."""

import torch
from torch import Tensor


def pool(states: Tensor, mask: Tensor, mode: str) -> Tensor:
    """[rows, tokens, width] to [rows, width], over the tokens of `mask`."""
    places = torch.arange(1, mask.shape[1] + 1, device=mask.device)
    if mode in ("cls", "lasttoken"):
        columns = (mask if mode == "cls" else mask * places).argmax(1)
        return states[torch.arange(len(states), device=mask.device), columns]
    if mode == "max":
        return states.masked_fill(mask[..., None] == 0, -torch.inf).amax(1)
    weights = mask * places if mode == "weightedmean" else mask
    total = weights.sum(1, keepdim=True).clamp(min=1)
    return (states * weights[..., None]).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)
