"""Orders: which masks lift at a step, and what they become.

Those that follow the diffusion draw from the same distribution as the dense formulation, with a fraction of its work:
only positions that can move reach the output layer, a bounded chunk at a time, and a token is drawn only for one that
does move.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import torch
from torch import Tensor

from hf_sedd.diffusion.draws import TokenPicker
from hf_sedd.diffusion.network import Network
from hf_sedd.generation.predictor import Predictor
from hf_sedd.generation.randomness import Chunk, HostRandomness
from hf_sedd.generation.schedules import NoiseStage, Stage
from hf_sedd.generation.settings import SamplingSettings

AnyStage = TypeVar("AnyStage", bound=Stage)


@dataclass(frozen=True)
class Turn(Generic[AnyStage]):
    """A stage as it meets the text."""

    stage: AnyStage
    ids: Tensor
    """The window's, which an order changes in place."""
    movable: Tensor
    remasked: Tensor | None
    randomness: HostRandomness

    @cached_property
    def due(self) -> Tensor:
        """(batch,): how many masks the schedule wants lifted."""
        masks = self.movable if self.remasked is None else self.movable | self.remasked
        return masks.sum(-1) - self.stage.masks_left


@dataclass(frozen=True)
class Proposal:
    tokens: Tensor
    log_probs: Tensor
    """(places, tokens): what they were drawn from, before temperature and truncation."""


class Order(ABC, Generic[AnyStage]):
    def __init__(self, network: Network, settings: SamplingSettings, predictor: Predictor) -> None:
        self.network, self.settings, self.predictor = network, settings, predictor
        self.graph = network.config.build_graph()
        self.picker = TokenPicker(temperature=0.0)
        if settings.do_sample:
            self.picker = TokenPicker(settings.temperature, settings.top_k, settings.top_p)

    @abstractmethod
    def wanted(self, turn: Turn[AnyStage]) -> Tensor:
        """The places that need a prediction. If there are none, the step takes no pass."""

    def move(self, turn: Turn[AnyStage], chunks: list[Chunk]) -> None:
        """Changes some of the wanted places. By default, all get a token."""
        for chunk in chunks:
            turn.ids[chunk.places.unbind(-1)] = self._propose(chunk, turn.randomness).tokens.to(turn.ids.device)

    def _propose(self, chunk: Chunk, randomness: HostRandomness) -> Proposal:
        prediction = self.predictor.predict(chunk.places)
        log_probs = self.network.clean_log_probs(prediction.shifted(prediction.logits))[:, : self.graph.tokens]
        tokens = randomness.pick(self.picker, randomness.require_numbers(log_probs), chunk.draws)
        return Proposal(tokens.to(log_probs.device), log_probs)


class ScoreOrder(Order[NoiseStage]):
    """Diffusion in general: each place moves with the chance that its scores give."""

    def wanted(self, turn: Turn[NoiseStage]) -> Tensor:
        return turn.movable

    def move(self, turn: Turn[NoiseStage], chunks: list[Chunk]) -> None:
        ids, stage, randomness = turn.ids, turn.stage, turn.randomness
        sigma = torch.full((1,), stage.step.sigma, device=ids.device)
        for chunk in chunks:
            prediction, at = self.predictor.predict(chunk.places), chunk.places.unbind(-1)
            current = ids[at]
            scores = self.network.score_logits(prediction.logits, sigma, current)
            jump = self.graph.jump(scores, stage.score_scale, current, stage.step)
            chance = randomness.require_numbers(jump.probability) + stage.added_lifting
            moves = chunk.draws[:, 0] < chance.to(chunk.draws)
            tokens = randomness.pick(self.picker, prediction.shifted(jump.destinations), chunk.draws, moves)
            ids[at] = torch.where(moves.to(ids.device), tokens.to(ids.device), current)


class ChanceOrder(Order[NoiseStage]):
    """Diffusion where the chance that a mask lifts is known without the network."""

    def wanted(self, turn: Turn[NoiseStage]) -> Tensor:
        stage = turn.stage
        return turn.randomness.some(turn.movable, stage.step.lifting_rate * stage.score_scale + stage.added_lifting)


class RandomOrder(Order[Stage]):
    """As many as are due, at random."""

    def wanted(self, turn: Turn[Stage]) -> Tensor:
        return turn.movable & _best(turn.randomness.draws(turn.movable).masked_fill(~turn.movable, -1), turn.due)


class ConfidenceOrder(Order[Stage]):
    """Proposes a token for every mask, and keeps as many as are due: the likeliest."""

    def wanted(self, turn: Turn[Stage]) -> Tensor:
        if can_skip(self.network):
            return turn.movable & (turn.due > 0)[:, None]
        return turn.movable

    def move(self, turn: Turn[Stage], chunks: list[Chunk]) -> None:
        ids = turn.ids
        proposals, confidence = ids.clone(), torch.full(ids.shape, -torch.inf, device=ids.device)
        for chunk in chunks:
            proposal, at = self._propose(chunk, turn.randomness), chunk.places.unbind(-1)
            log_probs = proposal.log_probs
            if self.settings.tempered_confidence:
                weights = self.picker.weights(log_probs)
                log_probs = (weights / weights.sum(-1, keepdim=True)).log()
            proposals[at] = proposal.tokens.to(ids.device)
            confidence[at] = self.confidence(log_probs, proposal.tokens).nan_to_num(0).to(ids.device)
        ids.copy_(torch.where(self.kept(confidence, turn.due), proposals, ids))

    def confidence(self, log_probs: Tensor, tokens: Tensor) -> Tensor:
        return log_probs.gather(-1, tokens[:, None])[:, 0]

    def kept(self, confidence: Tensor, due: Tensor) -> Tensor:
        return _best(confidence, due)


class EntropyOrder(ConfidenceOrder):
    """Those whose distribution has the lowest entropy."""

    def confidence(self, log_probs: Tensor, tokens: Tensor) -> Tensor:
        return (log_probs.exp() * log_probs.nan_to_num(neginf=0)).sum(-1)


class MarginOrder(ConfidenceOrder):
    """Those whose likeliest token is furthest ahead of the second."""

    def confidence(self, log_probs: Tensor, tokens: Tensor) -> Tensor:
        first, second = log_probs.topk(2).values.exp().unbind(-1)
        return first - second


class ThresholdOrder(ConfidenceOrder):
    """The likeliest, and every other that is likelier than the threshold."""

    def kept(self, confidence: Tensor, due: Tensor) -> Tensor:
        return _best(confidence, due) | (confidence.exp() > self.settings.threshold)


ORDERS: dict[str, type[Order]] = {
    "diffusion": ScoreOrder,
    "random": RandomOrder,
    "confidence": ConfidenceOrder,
    "entropy": EntropyOrder,
    "margin": MarginOrder,
    "threshold": ThresholdOrder,
}


def order_for(network: Network, settings: SamplingSettings, predictor: Predictor) -> Order:
    kind = ORDERS[settings.unmasking]
    if kind is ScoreOrder and can_skip(network):
        kind = ChanceOrder
    return kind(network, settings, predictor)


def can_skip(network: Network) -> bool:
    """Probabilities sum to 1, so when a mask lifts does not depend on a network that gives them."""
    return network.config.graph == "absorb" and network.config.predicts == "probabilities"


def _best(values: Tensor, counts: Tensor) -> Tensor:
    """Marks so many of each row's highest values. Of equal ones, the leftmost come first."""
    return values.argsort(dim=-1, descending=True, stable=True).argsort(-1) < counts[:, None]
