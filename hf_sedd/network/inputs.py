"""Checks on what callers pass to the network, so that a mistake gets a sentence instead of an indexing error."""

from typing import Any

import torch
from torch import Tensor

from hf_sedd.diffusion.configuration import DiffusionConfig


def check_ids(config: DiffusionConfig, ids: Any, attention_mask: Tensor | None, id_limit: int) -> Tensor:
    """Returns which positions are real. Padding may hold any id, and does not count against the context."""
    if not isinstance(ids, Tensor) or ids.ndim != 2 or ids.dtype not in (torch.int32, torch.int64) or not len(ids):
        found = f"{ids.dtype} of shape {tuple(ids.shape)}" if isinstance(ids, Tensor) else type(ids).__name__
        raise ValueError(f"input_ids must be an integer tensor of shape (batch, length), not {found}.")
    if attention_mask is None:
        real = torch.ones_like(ids, dtype=torch.bool)
    else:
        _require_shape("attention_mask", attention_mask, ids)
        real = attention_mask.to(ids.device, torch.bool)
    check_length(config, int(real.sum(-1).max()))
    _require_below(id_limit, "token id", ids[real])
    return real


def check_length(config: DiffusionConfig, length: int) -> None:
    if length > config.max_position_embeddings:
        raise ValueError(
            f"The input is {length:,} tokens long, past the model's context of {config.max_position_embeddings:,}. "
            "Shorten it. Only new tokens, from max_new_tokens, may run past the context."
        )


def check_labels(config: DiffusionConfig, labels: Tensor, real: Tensor, ignored: int) -> Tensor:
    """Returns the labels, with padding ignored."""
    _require_shape("labels", labels, real)
    labels = labels.to(real.device, torch.long).masked_fill(~real, ignored)
    _require_below(config.tokens, "label", labels[labels != ignored])
    if config.mask_id is not None and (labels == config.mask_id).any():
        raise ValueError(f"A label is the mask, {config.mask_id}, which is no token of a clean text.")
    return labels


def check_sigma(sigma: Any, ids: Tensor) -> Tensor:
    """Returns one noise level for each row."""
    levels = torch.as_tensor(sigma, dtype=torch.float32, device=ids.device).reshape(-1)
    if len(levels) not in (1, len(ids)):
        raise ValueError(f"sigma must be one number or one for each of the {len(ids)} rows, not {len(levels)}.")
    if not (valid := levels.isfinite() & (levels > 0)).all():
        raise ValueError(f"sigma must be finite and above 0, not {levels[~valid][0].item()}.")
    return levels.expand(len(ids))


def _require_shape(name: str, tensor: Tensor, like: Tensor) -> None:
    if tensor.shape != like.shape:
        raise ValueError(f"{name} has shape {tuple(tensor.shape)}, but input_ids has {tuple(like.shape)}.")


def _require_below(limit: int, what: str, ids: Tensor) -> None:
    if len(outside := ids[(ids < 0) | (ids >= limit)]):
        raise ValueError(
            f"The {what} {int(outside[0])} is out of range: this model takes 0 to {limit - 1}. "
            "Is the tokenizer the model's own?"
        )
