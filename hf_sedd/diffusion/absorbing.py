"""The absorbing graph: noise turns tokens into the mask."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from hf_sedd.diffusion.graph import Graph, Jump
from hf_sedd.diffusion.steps import Step


@dataclass(frozen=True)
class AbsorbingGraph(Graph):
    """The mask follows the last token, unless it is the token `mask_id`."""

    extra_states = 1

    mask_id: int | None = None

    @property
    def mask(self) -> int:
        return self.tokens if self.mask_id is None else self.mask_id

    def without_mask(self, logits: Tensor) -> Tensor:
        """(rows, tokens), in which the mask has no weight."""
        if self.mask_id is None:
            return logits[:, : self.tokens]
        return logits.masked_fill(torch.arange(self.tokens, device=logits.device) == self.mask_id, -torch.inf)

    def pure_noise(self, draws: Tensor) -> Tensor:
        return torch.full_like(draws, self.mask, dtype=torch.long)

    def can_move(self, ids: Tensor) -> Tensor:
        return ids == self.mask

    def score_entropy(self, log_score: Tensor, sigma: Tensor, ids: Tensor, clean: Tensor) -> Tensor:
        """Here w = 1, and r is 1 / expm1(σ) for the clean token and 0 for the others."""
        ratio = 1 / sigma.expm1()
        of_clean = log_score.gather(-1, clean[:, None])[:, 0]
        return self.without_mask(log_score).exp().sum(-1) + ratio * (ratio.log() - 1 - of_clean)

    def score_logits(self, log_probs: Tensor, sigma: Tensor, ids: Tensor) -> Tensor:
        """s_y = p_y / expm1(σ)."""
        return log_probs

    def score_offset(self, sigma: Tensor) -> Tensor:
        return -sigma.expm1().log()

    def prior_loss(self, sigma: float) -> float:
        return math.exp(-sigma) * math.log(self.tokens)

    def jump(self, logits: Tensor, scale: float, ids: Tensor, step: Step) -> Jump:
        """Token y has a weight in proportion to s_y and the mask what is left of 1, so their sum decides a move."""
        destinations = self.without_mask(logits)
        if step.kind == "noise_removal":
            return Jump(torch.ones(len(logits), device=logits.device), destinations)
        # No maximum is subtracted first: a sum that overflows means a certain move, which is what comes out.
        total = destinations.to(torch.float32, copy=True).exp_().sum(-1)
        return Jump((step.lifting_rate * scale * total).clamp(max=1), destinations)
