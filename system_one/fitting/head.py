"""A linear head on a sentence encoder's vectors. It starts from the options' own vectors, so a few labels help."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from system_one.backends.embedding.backend import EmbeddingBackend
from system_one.calibration import Prior
from system_one.fitting.curves import fit_temperature
from system_one.fitting.linear_map import FOLDS
from system_one.fitting.self_training import ROWS_AN_OPTION, Linear, SelfTraining
from system_one.questions.options import OptionQuestion, VectorReading
from system_one.runtime.optimizer import minimise

PENALTY = 10.0  # on the square of each option's move.
MULTIPLE_PENALTY = 1.0
BIAS_PENALTY = 0.05
ENOUGH_HELD_OUT = 500  # for one temperature
FEWEST_UNLABELLED = 24

Learner = Callable[[Tensor], Linear]
"""From a mark on each labelled row that it may use, to a head."""


@dataclass(frozen=True)
class _Trial:
    """How a learner fared on the labelled rows that it was not shown."""

    learner: Learner
    temperature: float
    nll: float


class HeadFit:
    """For a yes/no question, a choice or a score. `truth` is [labelled rows, options], with one 1 a row."""

    def __init__(
        self,
        backend: EmbeddingBackend,
        question: OptionQuestion,
        labelled: Sequence[VectorReading],
        truth: Tensor,
        unlabelled: Sequence[VectorReading],
    ) -> None:
        self._backend, self._question, self._truth = backend, question, truth
        self._first = first = [*labelled, *unlabelled][0]
        self._options, self._scale = first.options.double(), first.scale
        self._all_vectors = torch.stack([reading.vector for reading in (*labelled, *unlabelled)])
        self._vectors = self._all_vectors[: len(labelled)].double()
        self._is_trained = backend.is_trained_on(question)
        # None alone has a bias: its rows have little in common but that no other option is near.
        self._has_bias = torch.zeros(len(self._options)).double()
        self._has_bias[-1] = question.may_be_none
        # Unlabelled rows cannot show how many of them fit no option, and training has taught more than they can.
        has_enough = len(unlabelled) >= max(FEWEST_UNLABELLED, ROWS_AN_OPTION * len(self._options))
        self._can_self_train = has_enough and not question.may_be_none and not self._is_trained

    def from_labels(self) -> Prior:
        """By whichever way of learning does best on labelled rows that are held out from it."""
        learners: list[Learner] = [self._regressed]
        if self._is_trained:
            learners.append(lambda used: Linear(self._scale * self._options, 0 * self._has_bias))
        elif self._can_self_train:
            rows = self._self_training()
            learners.append(lambda used: rows.fit(used, trusts_labels=True))
        best = min(map(self._tried, learners), key=lambda trial: trial.nll)
        prior = self._as_prior(best.learner(torch.ones(len(self._truth), dtype=torch.bool)), best.temperature)
        if best.learner is learners[0] and not self._is_trained:
            return replace(prior, unlabelled=(self._truth.sum(0) == 0).nonzero()[:, 0].tolist())
        return prior

    def from_rows(self) -> Prior | None:
        """With too few labels to check on."""
        if not self._can_self_train or self._backend.doubts(self._question):
            return None
        rows = self._self_training()
        head = rows.fit(torch.ones(len(self._truth), dtype=torch.bool), trusts_labels=False)
        return self._as_prior(head, rows.temperature_of(head))

    def _self_training(self) -> SelfTraining:
        return SelfTraining(self._all_vectors, self._truth, self._options, self._scale, self._backend.unrelated_cosine)

    def _regressed(self, used: Tensor) -> Linear:
        pull = 0.0 if self._is_trained else self._backend.settings.example_weight
        start = normalize(self._options + pull * self._truth[used].T @ self._vectors[used])
        scaled, wanted = self._scale * self._vectors[used], self._truth[used].argmax(1)

        def loss(move: Tensor, bias: Tensor) -> Tensor:
            misfit = cross_entropy(scaled @ (start + move).T + bias * self._has_bias, wanted, reduction="sum")
            return misfit + PENALTY * move.square().sum() + BIAS_PENALTY * bias.square()

        move, bias = minimise(loss, start.shape, ())
        return Linear(self._scale * (start + move), bias * self._has_bias)

    def _tried(self, learner: Learner) -> _Trial:
        folds = torch.arange(len(self._truth)) % FOLDS
        tried = range(min(FOLDS, -(-ENOUGH_HELD_OUT * FOLDS // len(folds))))
        unseen = torch.cat([learner(folds != fold).scores(self._vectors[folds == fold]) for fold in tried]).double()
        labels = torch.cat([self._truth[folds == fold].argmax(1) for fold in tried])
        temperature = fit_temperature(unseen, labels)
        return _Trial(learner, temperature, float(cross_entropy(unseen / temperature, labels)))

    def _as_prior(self, final: Linear, temperature: float) -> Prior:
        """A reading holds the options' own cosines already, and the floor that none has without labels."""
        head = final.weights - self._scale * self._options
        beyond_cosines = self._first.log_probs[0] - self._scale * self._options @ self._first.vector.double()
        offsets = (beyond_cosines - beyond_cosines[0]) * self._has_bias - final.bias
        readout = self._backend.corrections.readout_name(self._question)
        return Prior(readout, offsets.tolist(), None, temperature, head.round(decimals=5).tolist())


def fit_multiple_head(readout: str, readings: Sequence[VectorReading], truth: Tensor) -> Prior:
    """A logistic regression for each option, added to the odds that it has without one."""
    vectors = readings[0].scale * torch.stack([reading.vector for reading in readings]).double()
    centre = vectors.mean(0)  # some encoders' vectors are nearly parallel, which would stall the fit
    odds = torch.stack([torch.stack(reading.log_probs).diff()[:, 0] for reading in readings]).double()

    def loss(move: Tensor, bias: Tensor) -> Tensor:
        misfit = binary_cross_entropy_with_logits(odds + (vectors - centre) @ move.T + bias, truth, reduction="sum")
        return misfit + MULTIPLE_PENALTY * move.square().sum() + BIAS_PENALTY * bias.square().sum()

    move, bias = minimise(loss, readings[0].options.shape, truth.shape[1:])
    return Prior(
        readout, (move @ centre - bias).tolist(), None, 1.0, (readings[0].scale * move).round(decimals=5).tolist()
    )
