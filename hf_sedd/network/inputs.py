"""Checks on what callers pass to the network, so that a mistake gets a sentence instead of an indexing error."""

from typing import Any

import torch
from torch import Tensor

from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.diffusion.inputs import Inputs
from hf_sedd.diffusion.loss import IGNORED

LEAST_NOISE = 1e-3  # as a share of the tokens: training covers no less, and no more than the rest
EMBEDDINGS_AT_ONCE = 8192


def check_inputs(
    model: Any,
    ids: Any,
    attention_mask: Tensor | None,
    embeds: Tensor | None = None,
    positions: Tensor | None = None,
    labels: Tensor | None = None,
) -> Inputs:
    """The arguments of `forward`, with the id 0 at padding."""
    if (ids is None) == (embeds is None):
        raise ValueError("Pass either input_ids or inputs_embeds.")
    if embeds is not None:
        ids = _nearest_tokens(model, embeds)
    real = _real_places(ids, attention_mask)
    if not ids.shape[1]:
        raise ValueError("The batch has no tokens. Leave out the empty rows, such as a text's blank lines.")
    if labels is not None:  # first, since a collator that masks also puts in ids that the network may lack
        # A changed embedding may lie nearest to any token, so there only a mask tells.
        _require_clean(ids, labels, real if embeds is None else real & (ids == model.config.mask_token_id))
    _require_below(model.config.vocab_size, "token id", ids[real])
    if positions is not None:
        if positions.ndim == 2 and len(positions) == 1:
            positions = positions.expand(len(ids), -1)
        _require_shape("position_ids", positions, ids)
        positions = positions.to(ids.device).masked_fill(~real, 0)
    inputs = Inputs(ids.masked_fill(~real, 0), None if real.all() else real, embeds, positions)
    check_length(model.config, int(model.text_in(inputs).sum(-1).max()))
    return inputs


def check_ids(config: DiffusionConfig, ids: Any, attention_mask: Tensor | None, id_limit: int) -> Tensor:
    """Returns which positions are real. Padding may hold any id, and does not count against the context."""
    real = _real_places(ids, attention_mask)
    check_length(config, int(real.sum(-1).max()))
    _require_below(id_limit, "token id", ids[real])
    return real


def check_length(config: DiffusionConfig, length: int) -> None:
    if length > config.max_position_embeddings:
        raise ValueError(
            f"The input is {length:,} tokens long, past the model's context of {config.max_position_embeddings:,}. "
            "Shorten it. Only new tokens, from max_new_tokens, may run past the context."
        )


def check_labels(config: DiffusionConfig, labels: Tensor, real: Tensor) -> Tensor:
    """Returns the labels, with padding ignored."""
    _require_shape("labels", labels, real)
    labels = labels.to(real.device, torch.long).masked_fill(~real, IGNORED)
    _require_below(config.tokens, "label", labels[labels != IGNORED])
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


def apparent_sigma(config: DiffusionConfig, ids: Tensor, text: Tensor) -> Tensor:
    """The noise level at which each row's share of masks is the expected one. A text with none counts as clean."""
    share = ((ids == config.mask_token_id) & text).sum(-1) / text.sum(-1).clamp(min=1)
    return -(-share.clamp(LEAST_NOISE, 1 - LEAST_NOISE)).log1p()


def _real_places(ids: Any, attention_mask: Tensor | None) -> Tensor:
    if not isinstance(ids, Tensor) or ids.ndim != 2 or ids.dtype not in (torch.int32, torch.int64) or not len(ids):
        found = f"{ids.dtype} of shape {tuple(ids.shape)}" if isinstance(ids, Tensor) else type(ids).__name__
        raise ValueError(f"input_ids must be an integer tensor of shape (batch, length), not {found}.")
    if attention_mask is None:
        return torch.ones_like(ids, dtype=torch.bool)
    _require_shape("attention_mask", attention_mask, ids)
    return attention_mask.to(ids.device, torch.bool)


@torch.no_grad()
def _nearest_tokens(model: Any, embeds: Tensor) -> Tensor:
    """By angle. A score is a ratio to the token that is there, and the masks tell the noise, so ids are needed too."""
    embedding = model.get_input_embeddings()
    if embedding is None:
        raise ValueError("An export takes token ids alone, not inputs_embeds.")
    if embeds.ndim != 3 or embeds.shape[-1] != embedding.embedding_dim:
        raise ValueError(
            f"inputs_embeds must have the shape (batch, length, {embedding.embedding_dim}), not {tuple(embeds.shape)}."
        )
    likeness, ids = [], []
    for tokens in torch.arange(model.config.vocab_size, device=model.input_device).split(EMBEDDINGS_AT_ONCE):
        directions = torch.nn.functional.normalize(embedding(tokens).float(), dim=-1).to(embeds.device)
        best = (embeds.float() @ directions.T).max(-1)
        likeness.append(best.values)
        ids.append(tokens.to(embeds.device)[best.indices])
    return torch.stack(ids).gather(0, torch.stack(likeness).argmax(0, keepdim=True))[0]


def _require_clean(ids: Tensor, labels: Tensor, places: Tensor) -> None:
    """With masks in the inputs, the loss would be that of a few tokens given all the rest, far below the bound."""
    _require_shape("labels", labels, ids)
    labels = labels.to(ids.device)
    if (places & (labels != IGNORED) & (labels != ids)).any():
        raise ValueError(
            "The inputs differ from their labels, as if they were masked or shifted. A diffusion model adds the noise "
            "itself, so give it clean text and a copy as labels. With DataCollatorForLanguageModeling, pass mlm=False."
        )


def _require_shape(name: str, tensor: Tensor, like: Tensor) -> None:
    if tensor.shape != like.shape:
        raise ValueError(f"{name} has shape {tuple(tensor.shape)}, but input_ids has {tuple(like.shape)}.")


def _require_below(limit: int, what: str, ids: Tensor) -> None:
    if len(outside := ids[(ids < 0) | (ids >= limit)]):
        raise ValueError(
            f"The {what} {int(outside[0])} is out of range: this model takes 0 to {limit - 1}. "
            "Is the tokenizer the model's own?"
        )
