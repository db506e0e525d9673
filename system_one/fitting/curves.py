"""The small fits that a calibration is made of. Each is pulled toward changing nothing, so few rows do little harm."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from system_one.runtime.optimizer import minimise

KNOT_LOGITS = torch.linspace(-14, 14, 57, dtype=torch.float64)


def fit_temperature(scores: Tensor, labels: Tensor) -> float:
    """`scores` is (rows, options), padded with a very low score where a row has fewer. `labels` may be soft."""
    (log,) = minimise(lambda log: cross_entropy(scores / log.exp(), labels, reduction="sum") + log.square() / 2, ())
    return float(log.exp())


def fit_table(raw: Sequence[float], truth: Sequence[bool]) -> list[list[float]]:
    """Platt's curve, a line between log-odds, as knots."""
    logits, target = torch.tensor(raw).double().logit(1e-6), torch.tensor(truth).double()

    def loss(log_slope: Tensor, shift: Tensor) -> Tensor:
        misfit = binary_cross_entropy_with_logits(logits * log_slope.exp() + shift, target, reduction="sum")
        return misfit + log_slope.square() / 2 + shift.square() / 20

    log_slope, shift = minimise(loss, (), ())
    return torch.stack([KNOT_LOGITS, KNOT_LOGITS * log_slope.exp() + shift], 1).sigmoid().tolist()


def fit_coverage(distributions: Sequence[Tensor], labels: Sequence[int]) -> list[list[float]]:
    """For central intervals of each raw level, the share that held the label."""
    pairs = [(each.double().softmax(0), label) for each, label in zip(distributions, labels, strict=True)]
    needed = torch.stack([1 - 2 * torch.minimum(p[: label + 1].sum(), p[label:].sum()) for p, label in pairs])
    levels = [0.0, *KNOT_LOGITS[20::2].sigmoid().tolist(), 1.0]
    return [[level, (int((needed <= level).sum()) + level) / (len(needed) + 1)] for level in levels]
