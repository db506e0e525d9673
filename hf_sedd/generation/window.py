"""The part of a batch that a sampler has in view, and what the network predicts for its places."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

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
    logits: Tensor
    """The network's own. They decide whether a token moves."""
    shift: Tensor | None
    """What guidance and bans add to them. They decide only where it moves to."""

    def shifted(self, logits: Tensor) -> Tensor:
        return logits if self.shift is None else logits + self.shift[..., : logits.shape[1]].to(logits.device)


class Predictor:
    def __init__(self, network: Network, settings: SamplingSettings) -> None:
        self.network, self.guidance = network, settings.guidance_scale - 1
        suppressed = set(settings.suppress_tokens or ()) - set(settings.stop_tokens)
        if outside := [token for token in suppressed if not 0 <= token < network.config.tokens]:
            raise ValueError(f"suppress_tokens holds {outside[0]}, which is none of the model's tokens.")
        self.suppressed = self._among(suppressed) if suppressed else None
        self.stops = self._among(settings.stop_tokens)

    def encode(self, window: Window, modulations: list[Tensor], rows: Tensor | None = None) -> Tensor:
        """The features of `rows`, or of all. Under guidance, those of the same rows without their prompt follow."""

        def encoded(ids: Tensor) -> Tensor:
            mask = window.attention_mask
            if rows is None:
                return self.network.encode(ids, modulations, mask)
            own = [each if len(each) == 1 else each[rows.to(each.device)] for each in modulations]
            return self.network.encode(ids[rows], own, None if mask is None else mask[rows])

        if not self.guidance:
            return encoded(window.ids)
        prompt = ~window.free if window.prompt is None else window.prompt
        prompted = encoded(window.ids).clone()  # a replayed CUDA graph writes over its last output
        return torch.cat([prompted, encoded(window.ids.masked_fill(prompt, self.network.config.mask_token_id))])

    def predict(
        self, features: Tensor, places: Tensor, spacing: Spacing | None, rows: Tensor | None = None
    ) -> Prediction:
        """`rows` are those that `encode` was given."""
        batch, columns = places.unbind(-1)
        at = places if rows is None else torch.stack([torch.searchsorted(rows, batch.contiguous()), columns], -1)
        logits, shift, banned = self.network.logits_at(features, at), None, self.suppressed
        if self.guidance:
            shift = self.guidance * (
                logits.float() - self.network.logits_at(features[len(features) // 2 :], at).float()
            )
        if spacing:
            misplaced = spacing.stray_space | (spacing.after_space[batch, columns, None] & ~spacing.begins_word)
            misplaced = pad(misplaced, (0, len(self.stops) - misplaced.shape[1])) & ~self.stops
            banned = misplaced if banned is None else misplaced | banned
        if banned is not None:
            shift = torch.where(banned.to(logits.device), -torch.inf, 0.0 if shift is None else shift)
        return Prediction(logits, shift)

    def _among(self, tokens: Iterable[int]) -> Tensor:
        found = torch.isin(torch.arange(self.network.config.vocab_size), torch.tensor([*tokens], dtype=torch.long))
        return found.to(self.network.input_device)
