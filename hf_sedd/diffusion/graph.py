"""What a graph decides: where noise takes a token, and how scores take it back.

A score s_y estimates p(text with y at this position) / p(text as it is). Methods that read scores take them as rows,
one for each position that matters, so that nothing of size batch x length x vocabulary has to exist.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from hf_sedd.diffusion.steps import Step


@dataclass(frozen=True)
class Jump:
    """A step's distribution in two parts, so that a token is drawn only for the rows that move."""

    probability: Tensor  # (rows,): of leaving the current state
    destinations: Tensor  # (rows, tokens): unnormalised log-probabilities, given that it is left


@dataclass(frozen=True)
class Graph(ABC):
    tokens: int
    extra_states: ClassVar[int] = 0

    def corrupt(self, clean: Tensor, sigma: Tensor, draws: Tensor) -> Tensor:
        """Hit each token with probability 1 - e^-σ. `draws` is uniform, with two values for each token."""
        hit = draws[..., 0] < -torch.expm1(-sigma)
        return torch.where(hit, self.pure_noise(draws[..., 1]), clean)

    @abstractmethod
    def pure_noise(self, draws: Tensor) -> Tensor:
        """The state of a token that was hit, for each uniform draw."""

    @abstractmethod
    def can_move(self, ids: Tensor) -> Tensor:
        """Which positions the reverse process can change. The others have no loss and need no scores."""

    @abstractmethod
    def score_entropy(self, log_score: Tensor, sigma: Tensor, ids: Tensor, clean: Tensor) -> Tensor:
        """Σ over y ≠ x of w (s_y - r_y log s_y + r_y (log r_y - 1)), where r_y = p(y | clean) / p(x | clean).

        `log_score` is (rows, states) and the rest are (rows,); x is `ids`, and every row can move.
        """

    @abstractmethod
    def score_logits(self, log_probs: Tensor, sigma: Tensor, ids: Tensor) -> Tensor:
        """The log-scores that the clean token's `log_probs` (rows, states) imply, less `score_offset`."""

    def score_offset(self, sigma: Tensor) -> Tensor:
        return torch.zeros_like(sigma)

    @abstractmethod
    def prior_loss(self, sigma: float) -> float:
        """What it costs, in nats a token, to start from pure noise when the forward process ends at `sigma`."""

    @abstractmethod
    def jump(self, logits: Tensor, scale: float, ids: Tensor, step: Step) -> Jump:
        """The step's distribution for rows that can move, whose scores are `scale` exp(`logits`)."""
