"""The uniform graph: noise replaces a token by any token."""

import math

import torch
from torch import Tensor

from hf_sedd.diffusion.draws import in_float64
from hf_sedd.diffusion.graph import Graph, Jump
from hf_sedd.diffusion.steps import Step


class UniformGraph(Graph):
    def pure_noise(self, draws: Tensor) -> Tensor:
        return (draws * self.tokens).long().clamp(max=self.tokens - 1)

    def can_move(self, ids: Tensor) -> Tensor:
        return torch.ones_like(ids, dtype=torch.bool)

    def score_entropy(self, log_score: Tensor, sigma: Tensor, ids: Tensor, clean: Tensor) -> Tensor:
        """Here w = 1 / D, and any other token is 1 + D / expm1(σ) times less likely than the clean one."""
        log_odds = (self.tokens / sigma.expm1()).log1p()[:, None]
        is_clean = torch.zeros_like(log_score).scatter_(-1, clean[:, None], 1.0)
        log_ratio = log_odds * (is_clean - is_clean.gather(-1, ids[:, None]))
        terms = log_score.exp() + log_ratio.exp() * (log_ratio - 1 - log_score)
        return terms.scatter(-1, ids[:, None], 0.0).mean(-1)

    def score_logits(self, log_probs: Tensor, sigma: Tensor, ids: Tensor) -> Tensor:
        """s_y = (D p_y + expm1(σ)) / (D p_x + expm1(σ))."""
        noised = torch.logaddexp(log_probs + math.log(self.tokens), sigma.expm1().log()[:, None])
        return noised - noised.gather(-1, ids[:, None])

    def prior_loss(self, sigma: float) -> float:
        """The KL divergence of a fully noised token from the uniform distribution."""
        other = -math.expm1(-sigma) / self.tokens
        same = math.exp(-sigma) + other
        return same * math.log(same * self.tokens) + (1 - same) * math.log(other * self.tokens)

    def jump(self, logits: Tensor, scale: float, ids: Tensor, step: Step) -> Jump:
        scores = scale * in_float64(logits).exp()
        current = ids.to(scores.device)[:, None]
        scores.scatter_(-1, current, 1.0)
        if step.kind == "euler":
            leave = (step.size / self.tokens * scores).scatter_(-1, current, 0.0)
            stay = 1 - leave.sum(-1)
        else:
            # The scores one step earlier, times the chance that noise led from there to the current token.
            earlier = math.exp(step.size) * scores - math.expm1(step.size) * scores.mean(-1, keepdim=True)
            hit = -math.expm1(-step.size) / self.tokens
            stay = earlier.gather(-1, current)[:, 0] * (hit + math.exp(-step.size))
            leave = (earlier * hit).scatter_(-1, current, 0.0).clamp_(min=0)
        total = leave.sum(-1)
        return Jump(total / (total + stay.clamp(min=0)), leave.log())
