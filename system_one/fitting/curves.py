"""The small fits that a calibration is made of. Each is pulled toward changing nothing, so few rows do little harm."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from system_one.calibration import Prior

FOLDS = 5
STIFFNESSES = (0.1, 0.5, 5.0)
WHITENING_FLOOR = 1.0  # added to each eigenvalue of the scores' correlations, which few rows estimate badly
KNOT_LOGITS = torch.linspace(-14, 14, 57, dtype=torch.float64)


def minimise(loss: Callable[..., Tensor], *shapes: Sequence[int]) -> list[Tensor]:
    """The arguments of those shapes, found from zero."""
    values = [torch.zeros(tuple(shape), dtype=torch.float64, requires_grad=True) for shape in shapes]
    optimizer = torch.optim.LBFGS(values, max_iter=60, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimizer.zero_grad()
        (value := loss(*values)).backward()
        return value

    optimizer.step(step)
    return [value.detach() for value in values]


def fit_temperature(scores: Tensor, labels: Tensor) -> float:
    """`scores` is (rows, options), padded with a very low score where a row has fewer."""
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


def fit_prior(readout: str, scores: Tensor, labelled: Tensor, labels: Tensor) -> Prior:
    """A question's own linear map of its options' scores, from all its rows and from the `labelled` ones among them.

    Options that are worded alike rise and fall together whatever the state says, so the scores are first whitened.
    A multinomial regression then corrects that map. Its stiffness and the temperature are chosen out of fold.
    """
    centred = scores - scores.mean(1, keepdim=True)
    mean, whitening = centred.mean(0), _whitening(centred)
    features = ((centred - mean) @ whitening)[labelled]
    folds = torch.arange(len(labels)) % FOLDS

    def out_of_fold(stiffness: float) -> Tensor:
        predicted = torch.empty_like(features)
        for fold in range(FOLDS):
            weights, bias = _regress(features[folds != fold], labels[folds != fold], stiffness)
            predicted[folds == fold] = features[folds == fold] @ weights + bias
        return predicted

    trials = {stiffness: out_of_fold(stiffness) for stiffness in STIFFNESSES}
    stiffness = min(trials, key=lambda each: float(cross_entropy(trials[each], labels)))
    weights, bias = _regress(features, labels, stiffness)
    weights = whitening @ weights
    temperature = fit_temperature(trials[stiffness], labels)
    return Prior(readout, (mean @ weights - bias).tolist(), weights.round(decimals=6).tolist(), temperature)


def _whitening(centred: Tensor) -> Tensor:
    spread = centred.std(0).clamp(min=1e-3)
    standard = (centred - centred.mean(0)) / spread
    values, vectors = torch.linalg.eigh(standard.T @ standard / len(standard))
    return (vectors * (values + WHITENING_FLOOR).rsqrt()) @ vectors.T / spread[:, None]


def _regress(features: Tensor, labels: Tensor, stiffness: float) -> tuple[Tensor, Tensor]:
    options = features.shape[1]
    identity = torch.eye(options, dtype=torch.float64)

    def loss(log_scale: Tensor, mixing: Tensor, bias: Tensor) -> Tensor:
        misfit = cross_entropy(features @ (log_scale.exp() * identity + mixing) + bias, labels, reduction="sum")
        penalty = stiffness * (options * mixing.square().sum() + bias.square().sum()) + log_scale.square() / 2
        return (misfit + penalty) / len(labels)

    log_scale, mixing, bias = minimise(loss, (), identity.shape, (options,))
    return log_scale.exp() * identity + mixing, bias
