"""The samplers. Each fills a window in place, and yields the number of steps taken after each pass of the network.

Those that follow the diffusion draw from the same distribution as the dense formulation, with a fraction of its work:
only positions that can move reach the output layer, a bounded chunk at a time, and a token is drawn only for one that
does move.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from hf_sedd.diffusion.draws import Generators, TokenPicker
from hf_sedd.diffusion.graph import Graph
from hf_sedd.diffusion.network import Network
from hf_sedd.diffusion.noise import LogLinearNoise
from hf_sedd.diffusion.steps import Step, plan_steps
from hf_sedd.generation.randomness import CHUNKS, Chunk, DeviceRandomness, HostRandomness
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.window import Predictor, Window

STEPS_PER_TABLE = 256  # bounds the memory of the modulations that are computed ahead


@dataclass(frozen=True)
class Stage:
    """A step with everything about it that does not depend on the text."""

    step: Step
    modulations: list[Tensor]
    score_scale: float
    masked_after: float = 0.0
    """The share of the tokens that the schedule still has noised once it is taken."""

    def remasking(self, rate: float) -> tuple[float, float]:
        """The chance that a token is masked again, and the added chance that a mask lifts. They cancel on average."""
        clean = math.exp(-self.step.sigma)
        chance = min(rate, self.masked_after / clean)
        return chance, chance / math.expm1(self.step.sigma)


def stages(network: Network, plan: Sequence[Step]) -> Iterator[Stage]:
    masked_after = [-math.expm1(-step.sigma) for step in plan[1:]] + [0.0]
    for start in range(0, len(plan), STEPS_PER_TABLE):
        steps = plan[start : start + STEPS_PER_TABLE]
        sigma = torch.tensor([step.sigma for step in steps], dtype=torch.float64)
        table = network.modulations(sigma.float())
        scales = network.log_score_offset(sigma).exp().tolist()
        for index, (step, scale) in enumerate(zip(steps, scales, strict=True)):
            yield Stage(step, [layer[index : index + 1] for layer in table], scale, masked_after[start + index])


class Sampler:
    def __init__(self, network: Network, settings: SamplingSettings) -> None:
        config = network.config
        if config.graph != "absorb" and (option := settings.needs_masks):
            raise ValueError(f"{option} needs an absorbing model: this one has no masks to lift.")
        self.network, self.settings, self.predictor = network, settings, Predictor(network, settings)
        self.graph: Graph = config.build_graph()
        self.picker: TokenPicker = settings.picker
        # Probabilities sum to 1, so when a mask lifts does not depend on the network.
        self.skipping = config.graph == "absorb" and config.predicts == "probabilities"
        self.plan = plan_steps(
            config.build_noise(), settings.predictor, settings.steps, settings.eps, settings.noise_removal
        )

    def most_steps(self, sizes: Sequence[int]) -> int:
        return max(sizes) if self.settings.unmasking == "threshold" else len(self.plan)

    def fill(self, window: Window, sizes: Sequence[int], generator: Generators) -> Iterator[int]:
        """`sizes` counts each row's free places, which it would take a wait to learn from an accelerator."""
        randomness = self._randomness(window, sum(sizes), generator)
        noise = self.graph.pure_noise(randomness.draws(window.free))
        window.ids.copy_(torch.where(window.free, noise.to(window.ids.device), window.ids))
        if self.settings.unmasking == "threshold":
            yield from self._by_threshold(window, self.most_steps(sizes), randomness)
        else:
            yield from self._by_schedule(window, randomness)
        randomness.finish()

    def _randomness(self, window: Window, places: int, generator: Generators) -> HostRandomness:
        if not self.network.on_accelerator:
            return HostRandomness(generator, self.network.rows_per_chunk)
        few_are_due = self.skipping and self.settings.unmasking == "diffusion"
        share = min(1 / CHUNKS, 2 / self.settings.steps) if few_are_due else 1 / CHUNKS
        return DeviceRandomness(generator, self.network.rows_per_chunk, window.free, share * places)

    def _by_schedule(self, window: Window, randomness: HostRandomness) -> Iterator[int]:
        ids, free = window.ids, window.free
        for taken, stage in enumerate(stages(self.network, self.plan), 1):
            movable, (remasking, added) = free & self.graph.can_move(ids), stage.remasking(self.settings.remasking)
            again = randomness.some(free & ~movable, remasking) if remasking else torch.zeros_like(free)
            if self.settings.unmasking == "confidence":
                due = (movable | again).sum(-1) - (stage.masked_after * free.sum(-1)).round()
                wanted = movable & (due > 0)[:, None] if self.skipping else movable
                passed = self._unmask_surest(window, wanted, stage.modulations, due, randomness)
            elif self.skipping:
                lifting = randomness.some(movable, stage.step.lifting_rate * stage.score_scale + added)
                passed = self._unmask_surest(window, lifting, stage.modulations, None, randomness)
            elif passed := bool(chunks := randomness.chunks(movable)):
                self._move(window, self.predictor.encode(window, stage.modulations), chunks, stage, randomness)
            ids.masked_fill_(again, self.network.config.mask_token_id)
            if passed:
                yield taken
            elif not (self.skipping or self.settings.remasking):
                return

    def _by_threshold(self, window: Window, steps: int, randomness: HostRandomness) -> Iterator[int]:
        sizes = window.free.sum(-1)
        for taken in range(1, steps + 1):
            masked = window.free & self.graph.can_move(window.ids)
            share = masked.sum(-1) / sizes.clamp(min=1) * LogLinearNoise.FINAL_SHARE
            if not self._unmask_surest(
                window, masked, self.network.modulations(-(-share).log1p()), sizes.sign(), randomness
            ):
                return
            yield taken

    def _move(
        self, window: Window, features: Tensor, chunks: list[Chunk], stage: Stage, randomness: HostRandomness
    ) -> None:
        ids, (_, added) = window.ids, stage.remasking(self.settings.remasking)
        sigma = torch.full((1,), stage.step.sigma, device=ids.device)
        for chunk in chunks:
            prediction, at = self.predictor.predict(features, chunk.places, window.spacing), chunk.places.unbind(-1)
            scores = self.network.score_logits(prediction.logits, sigma, current := ids[at])
            jump = self.graph.jump(scores, stage.score_scale, current, stage.step)
            moves = chunk.draws[:, 0] < (randomness.require_numbers(jump.probability) + added).to(chunk.draws)
            tokens = randomness.pick(self.picker, prediction.shifted(jump.destinations), chunk.draws, moves)
            ids[at] = torch.where(moves.to(ids.device), tokens.to(ids.device), current)

    def _unmask_surest(
        self, window: Window, masked: Tensor, modulations: list[Tensor], due: Tensor | None, randomness: HostRandomness
    ) -> bool:
        """Proposes a token for each of `masked`, if any, and keeps the `due` likeliest of each row, or else all."""
        if not (chunks := randomness.chunks(masked)):
            return False
        ids, rows = window.ids, randomness.rows(masked) if self.skipping else None
        features = self.predictor.encode(window, modulations, rows)
        proposals, confidence = ids.clone(), torch.full(ids.shape, -torch.inf, device=ids.device)
        for chunk in chunks:
            at = chunk.places.unbind(-1)
            prediction = self.predictor.predict(features, chunk.places, window.spacing, rows)
            log_probs = self.network.clean_log_probs(prediction.shifted(prediction.logits))[:, : self.graph.tokens]
            tokens = randomness.pick(self.picker, randomness.require_numbers(log_probs), chunk.draws).to(
                log_probs.device
            )
            proposals[at] = tokens.to(ids.device)
            confidence[at] = log_probs.gather(-1, tokens[:, None])[:, 0].nan_to_num(0).to(ids.device)
        kept = masked
        if due is not None:
            kept = confidence.argsort(dim=-1, descending=True, stable=True).argsort(-1) < due[:, None]
        if self.settings.unmasking == "threshold":
            kept |= confidence.exp() > self.settings.threshold
        ids.copy_(torch.where(kept, proposals, ids))
        return True
