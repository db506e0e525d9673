"""A linear head on a sentence encoder's vectors. It starts from the options' own vectors, so a few labels help."""

from collections.abc import Sequence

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
ENOUGH_HELD_OUT = 500  # for one temperature


def fit_head(readout: str, readings: Sequence[VectorReading], truth: Tensor, example_weight: float) -> Prior:
    """For a choice or a score. `truth` is [rows, options], with one 1 a row."""
    vectors = torch.stack([reading.vector for reading in readings]).double()
    options, scale, labels = readings[0].options.double(), readings[0].scale, truth.argmax(1)

    def learned(rows: Tensor) -> Tensor:
        start = normalize(options + example_weight * truth[rows].T @ vectors[rows])
        scaled, wanted = scale * vectors[rows], labels[rows]

        def loss(move: Tensor) -> Tensor:
            misfit = cross_entropy(scaled @ (start + move).T, wanted, reduction="sum")
            return misfit + PENALTY * move.square().sum()

        return scale * (start + minimise(loss, start.shape)[0])

    folds = torch.arange(len(labels)) % FOLDS
    tried = range(min(FOLDS, -(-ENOUGH_HELD_OUT * FOLDS // len(labels))))
    unseen = torch.cat([vectors[folds == fold] @ learned(folds != fold).T for fold in tried])
    temperature = fit_temperature(unseen, torch.cat([labels[folds == fold] for fold in tried]))
    head = learned(folds >= 0) - scale * options  # a reading holds the rest already
    return Prior(readout, [0.0] * len(head), None, temperature, head.round(decimals=5).tolist())


def fit_multiple_head(readout: str, readings: Sequence[VectorReading], truth: Tensor) -> Prior:
    """A logistic regression for each option, added to the odds that it has without one."""
    vectors = readings[0].scale * torch.stack([reading.vector for reading in readings]).double()
    centre = vectors.mean(0)  # some encoders' vectors are nearly parallel, which would stall the fit
    odds = torch.stack([torch.stack(reading.log_probs).diff()[:, 0] for reading in readings]).double()

    def loss(move: Tensor, bias: Tensor) -> Tensor:
        misfit = binary_cross_entropy_with_logits(odds + (vectors - centre) @ move.T + bias, truth, reduction="sum")
        return misfit + MULTIPLE_PENALTY * move.square().sum() + bias.square().sum() / 20

    move, bias = minimise(loss, readings[0].options.shape, truth.shape[1:])
    return Prior(
        readout, (move @ centre - bias).tolist(), None, 1.0, (readings[0].scale * move).round(decimals=5).tolist()
    )
