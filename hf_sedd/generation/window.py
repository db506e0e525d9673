"""The part of a batch that a sampler has in view, and what the network predicts for its places."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from hf_sedd.diffusion.network import Network
from hf_sedd.generation.settings import SamplingSettings


@dataclass(frozen=True)
class Spacing:
    """Keeps spaces single where tokens carry their own."""

    after_space: Tensor
    """(batch, length): the positions that must begin a word."""
    begins_word: Tensor
    """(tokens,)"""
    stray_space: Tensor
    """(tokens,): those that end in a space or hold two, and are never drawn."""


@dataclass(frozen=True)
class Window:
    """Its tensors are (batch, length)."""

    ids: Tensor
    free: Tensor
    """The positions to fill now."""
    attention_mask: Tensor | None = None
    prompt: Tensor | None = None
    """The tokens that the caller gave, which guidance hides."""
    spacing: Spacing | None = None


@dataclass(frozen=True)
class Prediction:
    """For a bounded number of places."""

    places: Tensor
    draws: Tensor
    logits: Tensor
    """The network's own. They decide whether a token moves."""
    shift: Tensor | None
    """What guidance and bans add to them. They decide only where it moves to."""

    def shifted(self, logits: Tensor) -> Tensor:
        return logits if self.shift is None else logits + self.shift[:, : logits.shape[1]].to(logits.device)


class Predictor:
    def __init__(self, network: Network, settings: SamplingSettings) -> None:
        self.network, self.guidance = network, settings.guidance_scale - 1
        self.stop_tokens = settings.stop_tokens
        self.suppressed = [token for token in settings.suppress_tokens or () if token not in self.stop_tokens]
        if outside := [token for token in self.suppressed if not 0 <= token < network.config.tokens]:
            raise ValueError(f"suppress_tokens holds {outside[0]}, which is none of the model's tokens.")

    def encode(self, window: Window, modulations: list[Tensor], rows: Tensor | None = None) -> Tensor:
        """The features of `rows`, or of all. Under guidance, those of the same rows without their prompt follow."""
        ids, mask = window.ids, window.attention_mask
        versions = [ids]
        if self.guidance:
            versions.append(ids.masked_fill(~window.free if window.prompt is None else window.prompt, self._mask))
        chosen = slice(None) if rows is None else rows
        return torch.cat(
            [
                self.network.encode(each[chosen], modulations, None if mask is None else mask[chosen])
                for each in versions
            ]
        )

    def predict(
        self, features: Tensor, places: Tensor, draws: Tensor, spacing: Spacing | None, rows: Tensor | None = None
    ) -> Iterator[Prediction]:
        """`rows` are those that `encode` was given."""
        chunks = math.ceil(len(places) / self.network.rows_per_chunk)
        for chunk, chunk_draws in zip(places.tensor_split(chunks), draws.tensor_split(chunks), strict=True):
            batch, columns = chunk.unbind(-1)
            at = chunk if rows is None else torch.stack([torch.searchsorted(rows, batch.contiguous()), columns], -1)
            logits, shift = self.network.logits_at(features, at), None
            if self.guidance:
                unprompted = self.network.logits_at(features[len(features) // 2 :], at)
                shift = self.guidance * (logits.float() - unprompted.float())
            if self.suppressed or spacing:
                shift = torch.zeros_like(logits, dtype=torch.float32) if shift is None else shift
                shift[:, self.suppressed] = -torch.inf
            if spacing and shift is not None:
                banned = spacing.stray_space | (spacing.after_space[batch, columns, None] & ~spacing.begins_word)
                banned[:, self.stop_tokens] = False
                shift[:, : banned.shape[1]].masked_fill_(banned.to(shift.device), -torch.inf)
            yield Prediction(chunk, chunk_draws, logits, shift)

    @property
    def _mask(self) -> int:
        return self.network.config.mask_token_id


def require_numbers(values: Tensor) -> Tensor:
    if values.isnan().any():
        raise ValueError("The model's scores are not numbers. If it runs in float16, use bfloat16 or float32.")
    return values
