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

from hf_sedd.diffusion.draws import Generators, TokenPicker, uniform_pairs
from hf_sedd.diffusion.graph import Graph
from hf_sedd.diffusion.network import Network
from hf_sedd.diffusion.noise import LogLinearNoise
from hf_sedd.diffusion.steps import Step, plan_steps
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.window import Prediction, Predictor, Spacing, Window, require_numbers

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
        self.plan = plan_steps(
            config.build_noise(), settings.predictor, settings.steps, settings.eps, settings.noise_removal
        )

    def denoise(self, ids: Tensor, free: Tensor, attention_mask: Tensor | None, generator: Generators) -> Iterator[int]:
        return self.fill(Window(ids, free, attention_mask), generator)

    def most_steps(self, window: Window) -> int:
        return int(window.free.sum(-1).max()) if self.settings.unmasking == "threshold" else len(self.plan)

    def fill(self, window: Window, generator: Generators) -> Iterator[int]:
        ids, free, config = window.ids, window.free, self.network.config
        ids[free] = self.graph.pure_noise(uniform_pairs(free.nonzero()[:, 0], generator)[:, 0]).to(ids.device)
        if self.settings.unmasking == "threshold":
            yield from self._unmask_above_threshold(window, generator)
            return
        # Probabilities sum to 1, so when a mask lifts does not depend on the network.
        skipping = config.graph == "absorb" and config.predicts == "probabilities"
        for taken, stage in enumerate(stages(self.network, self.plan), 1):
            movable = free & self.graph.can_move(ids)
            if not (movable.any() or self.settings.remasking):
                return
            again = self._to_mask_again(free & ~movable, stage, generator)
            if self.settings.unmasking == "confidence":
                due = (movable | again).sum(-1) - (stage.masked_after * free.sum(-1)).round()
                masked = movable & (due > 0)[:, None] if skipping else movable
                if passed := bool(masked.any()):
                    rows = masked.any(-1).nonzero()[:, 0] if skipping else None
                    self._unmask_surest(window, masked, stage.modulations, due, generator, rows)
            elif skipping:
                passed = self._lift_due(window, movable.nonzero(), stage, generator)
            elif passed := bool(movable.any()):
                features, places = self.predictor.encode(window, stage.modulations), movable.nonzero()
                self.advance(ids, features, places, uniform_pairs(places[:, 0], generator), stage, window.spacing)
            ids.masked_fill_(again, config.mask_token_id)
            if passed:
                yield taken

    def advance(
        self, ids: Tensor, features: Tensor, places: Tensor, draws: Tensor, stage: Stage, spacing: Spacing | None = None
    ) -> None:
        """One exact step. Of each place's two draws, the first decides whether it moves and the second where to."""
        sigma, (_, added) = torch.tensor([stage.step.sigma]), stage.remasking(self.settings.remasking)
        for each in self.predictor.predict(features, places, draws, spacing):
            current = ids[each.places.unbind(-1)]
            scores = self.network.score_logits(each.logits, sigma, current)
            jump = self.graph.jump(scores, stage.score_scale, current, stage.step)
            moving = (each.draws[:, 0] < require_numbers(jump.probability).to(draws.device) + added).nonzero()[:, 0]
            destinations = each.shifted(jump.destinations)[moving.to(jump.destinations.device)]
            tokens = self.picker.pick(destinations, each.draws[moving, 1])
            ids[each.places[moving.to(ids.device)].unbind(-1)] = tokens.to(ids.device)

    def _lift_due(self, window: Window, masks: Tensor, stage: Stage, generator: Generators) -> bool:
        """The same step, with the network run only on the rows and at the places where a mask lifts."""
        draws = uniform_pairs(masks[:, 0], generator)
        chance = stage.step.lifting_rate * stage.score_scale + stage.remasking(self.settings.remasking)[1]
        if not (due := draws[:, 0] < chance).any():
            return False
        places = masks[due.to(masks.device)]
        rows = places[:, 0].unique()
        features = self.predictor.encode(window, stage.modulations, rows)
        for each in self.predictor.predict(features, places, draws[due], window.spacing, rows):
            window.ids[each.places.unbind(-1)] = self._propose(each)[0].to(places.device)
        return True

    def _unmask_above_threshold(self, window: Window, generator: Generators) -> Iterator[int]:
        taken, sizes = 0, window.free.sum(-1).clamp(min=1)
        while (masked := window.free & self.graph.can_move(window.ids)).any():
            rows = masked.any(-1).nonzero()[:, 0]
            share = (masked.sum(-1) / sizes)[rows] * LogLinearNoise.FINAL_SHARE
            modulations = self.network.modulations(-(-share).log1p())
            self._unmask_surest(window, masked, modulations, torch.ones_like(sizes), generator, rows)
            yield (taken := taken + 1)

    def _unmask_surest(
        self,
        window: Window,
        masked: Tensor,
        modulations: list[Tensor],
        due: Tensor,
        generator: Generators,
        rows: Tensor | None = None,
    ) -> None:
        """An approximate step: propose a token for every mask, and keep the `due` likeliest of each row."""
        ids, places = window.ids, masked.nonzero()
        features, draws = self.predictor.encode(window, modulations, rows), uniform_pairs(places[:, 0], generator)
        proposals, confidence = ids.clone(), torch.full(ids.shape, -torch.inf, device=ids.device)
        for each in self.predictor.predict(features, places, draws, window.spacing, rows):
            at = each.places.unbind(-1)
            proposals[at], confidence[at] = (values.to(ids.device) for values in self._propose(each))
        kept = confidence.argsort(dim=-1, descending=True, stable=True).argsort(-1) < due[:, None]
        if self.settings.unmasking == "threshold":
            kept |= confidence.exp() > self.settings.threshold
        ids.copy_(torch.where(kept, proposals, ids))

    def _propose(self, prediction: Prediction) -> tuple[Tensor, Tensor]:
        """A token for each mask, and its log-probability."""
        log_probs = self.network.clean_log_probs(prediction.shifted(prediction.logits))[:, : self.graph.tokens]
        tokens = self.picker.pick(require_numbers(log_probs), prediction.draws[:, 1]).to(log_probs.device)
        return tokens, log_probs.gather(-1, tokens[:, None])[:, 0]

    def _to_mask_again(self, decided: Tensor, stage: Stage, generator: Generators) -> Tensor:
        again = torch.zeros_like(decided)
        if chance := stage.remasking(self.settings.remasking)[0]:
            again[decided] = (uniform_pairs(decided.nonzero()[:, 0], generator)[:, 0] < chance).to(again.device)
        return again
