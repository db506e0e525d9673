"""The sampler: it draws from the same distribution as the dense formulation, with a fraction of its work.

Only positions that can still move reach the output layer, a bounded chunk at a time. One uniform draw against a row's
total score says whether it moves, and a token is drawn only if it does. Sampling ends once nothing can move.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from hf_sedd.diffusion.draws import Generators, TokenPicker, uniform_pairs
from hf_sedd.diffusion.graph import Graph
from hf_sedd.diffusion.network import Network
from hf_sedd.diffusion.steps import Step, plan_steps
from hf_sedd.generation.settings import SamplingSettings

STEPS_PER_TABLE = 256  # bounds the memory of the modulations that are computed ahead


@dataclass(frozen=True)
class Stage:
    """A step with everything about it that does not depend on the text."""

    step: Step
    modulations: Sequence[Tensor]
    score_scale: float


def stages(network: Network, plan: Sequence[Step]) -> Iterator[Stage]:
    for start in range(0, len(plan), STEPS_PER_TABLE):
        steps = plan[start : start + STEPS_PER_TABLE]
        sigma = torch.tensor([step.sigma for step in steps], dtype=torch.float64)
        table = network.modulations(sigma.float())
        scales = network.log_score_offset(sigma).exp().tolist()
        for index, (step, scale) in enumerate(zip(steps, scales, strict=True)):
            yield Stage(step, [layer[index : index + 1] for layer in table], scale)


class Sampler:
    def __init__(self, network: Network, settings: SamplingSettings) -> None:
        if settings.unmasking == "confidence" and network.config.graph != "absorb":
            raise ValueError("unmasking='confidence' needs an absorbing model: this one has no masks to lift.")
        self.network = network
        self.graph: Graph = network.config.build_graph()
        self.picker: TokenPicker = settings.picker
        self.by_confidence = settings.unmasking == "confidence"
        noise = network.config.build_noise()
        self.plan = plan_steps(noise, settings.predictor, settings.steps, settings.eps, settings.noise_removal)

    def denoise(self, ids: Tensor, free: Tensor, attention_mask: Tensor | None, generator: Generators) -> Iterator[int]:
        """Fill the `free` positions of `ids` in place, yielding the number of steps taken after each."""
        draws = uniform_pairs(free.nonzero()[:, 0], generator)
        ids[free] = self.graph.pure_noise(draws[:, 0]).to(ids.device)
        for taken, stage in enumerate(stages(self.network, self.plan), 1):
            places = (free & self.graph.can_move(ids)).nonzero()
            if not len(places):
                return
            features = self.network.encode(ids, stage.modulations, attention_mask)
            draws = uniform_pairs(places[:, 0], generator)
            if self.by_confidence:
                self._unmask_surest(ids, free, features, places, draws, stage)
            else:
                self.advance(ids, features, places, draws, stage)
            yield taken

    def advance(self, ids: Tensor, features: Tensor, places: Tensor, draws: Tensor, stage: Stage) -> None:
        """One exact step. Of each place's two draws, the first decides whether it moves and the second where to."""
        for chunk, chunk_draws, logits in self._logits(features, places, draws):
            current = ids[chunk.unbind(-1)]
            logits = self.network.score_logits(logits, torch.tensor([stage.step.sigma]), current)
            jump = self.graph.jump(logits, stage.score_scale, current, stage.step)
            probability = _finite(jump.probability).to(draws.device)
            moving = (chunk_draws[:, 0] < probability).nonzero()[:, 0]
            tokens = self.picker.pick(jump.destinations[moving.to(jump.destinations.device)], chunk_draws[moving, 1])
            ids[chunk[moving.to(ids.device)].unbind(-1)] = tokens.to(ids.device)

    def _unmask_surest(
        self, ids: Tensor, free: Tensor, features: Tensor, places: Tensor, draws: Tensor, stage: Stage
    ) -> None:
        """An approximate step: propose a token for every mask, and keep as many of the likeliest as are due."""
        proposals = ids.clone()
        confidence = torch.full(ids.shape, -torch.inf, device=ids.device)
        for chunk, chunk_draws, logits in self._logits(features, places, draws):
            log_probabilities = _finite(logits[:, : self.graph.tokens].float().log_softmax(-1))
            tokens = self.picker.pick(log_probabilities, chunk_draws[:, 1]).to(logits.device)
            proposals[chunk.unbind(-1)] = tokens.to(ids.device)
            confidence[chunk.unbind(-1)] = log_probabilities.gather(-1, tokens[:, None])[:, 0].to(ids.device)

        following = self.plan[self.plan.index(stage.step) + 1 :]
        share_left = -math.expm1(-following[0].sigma) if following else 0.0
        to_lift = confidence.isfinite().sum(-1) - (share_left * free.sum(-1)).round()
        ranks = confidence.argsort(dim=-1, descending=True, stable=True).argsort(-1)
        ids.copy_(torch.where(ranks < to_lift[:, None], proposals, ids))

    def _logits(self, features: Tensor, places: Tensor, draws: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        chunks = math.ceil(len(places) / self.network.rows_per_chunk)
        for chunk, chunk_draws in zip(places.tensor_split(chunks), draws.tensor_split(chunks), strict=True):
            yield chunk, chunk_draws, self.network.logits_at(features, chunk)


def _finite(values: Tensor) -> Tensor:
    if values.isnan().any():
        raise ValueError("The model's scores are not numbers. If it runs in float16, use bfloat16 or float32.")
    return values
