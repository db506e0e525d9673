"""A linear head on a sentence encoder's vectors. It starts from the options' own vectors, so a few labels help."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from system_one.calibration import Prior
from system_one.fitting.curves import fit_temperature
from system_one.fitting.linear_map import FOLDS
from system_one.questions.options import VectorReading
from system_one.runtime.optimizer import minimise

PENALTY = 10.0  # on the square of each option's move. See docs/accuracy.md.
MULTIPLE_PENALTY = 1.0
BIAS_PENALTY = 0.05
ENOUGH_HELD_OUT = 500  # for one temperature


@dataclass(frozen=True)
class _Linear:
    weights: Tensor
    bias: Tensor

    def scores(self, vectors: Tensor) -> Tensor:
        return vectors @ self.weights.T + self.bias


def fit_head(
    readout: str, readings: Sequence[VectorReading], truth: Tensor, example_weight: float, may_be_none: bool
) -> Prior:
    """For a choice or a score. `truth` is [rows, options], with one 1 a row.

    None, as the last option, alone has a bias: its rows have little in common but that no other option is near.
    """
    vectors = torch.stack([reading.vector for reading in readings]).double()
    options, scale, labels = readings[0].options.double(), readings[0].scale, truth.argmax(1)
    has_bias = torch.zeros(len(options)).double()
    has_bias[-1] = may_be_none

    def learned(rows: Tensor) -> _Linear:
        start = normalize(options + example_weight * truth[rows].T @ vectors[rows])
        scaled, wanted = scale * vectors[rows], labels[rows]

        def loss(move: Tensor, bias: Tensor) -> Tensor:
            misfit = cross_entropy(scaled @ (start + move).T + bias * has_bias, wanted, reduction="sum")
            return misfit + PENALTY * move.square().sum() + BIAS_PENALTY * bias.square()

        move, bias = minimise(loss, start.shape, ())
        return _Linear(scale * (start + move), bias * has_bias)

    folds = torch.arange(len(labels)) % FOLDS
    tried = range(min(FOLDS, -(-ENOUGH_HELD_OUT * FOLDS // len(labels))))
    unseen = torch.cat([learned(folds != fold).scores(vectors[folds == fold]) for fold in tried])
    temperature = fit_temperature(unseen, torch.cat([labels[folds == fold] for fold in tried]))
    final = learned(folds >= 0)
    # A reading holds the options' own cosines already, and the floor that none has without labels.
    head = final.weights - scale * options
    beyond_cosines = readings[0].log_probs[0] - scale * options @ vectors[0]
    offsets = (beyond_cosines - beyond_cosines[0]) * has_bias - final.bias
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
