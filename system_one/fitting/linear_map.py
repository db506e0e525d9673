"""A question's own linear map of its options' scores, fitted on labelled rows.

A row's whole pattern of scores says more than its highest one. So an option gets its own standardised score, plus the
likeness of the row's pattern to those of the option's examples, plus a multinomial regression's correction.
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot

from system_one.calibration import Prior
from system_one.fitting.curves import fit_temperature
from system_one.runtime.optimizer import minimise

FOLDS = 5
STIFFNESSES = (0.1, 1.0, 30.0)
WHITENING_FLOOR = 3.0  # added to each eigenvalue of the scores' correlations, which few rows estimate badly


def fit_prior(readout: str, scores: Tensor, labelled: Tensor, labels: Tensor, anchors: Mapping[int, Tensor]) -> Prior:
    """`scores` has every row and `labels` the `labelled` ones. `anchors` give options one further example each."""
    centred = scores - scores.mean(1, keepdim=True)
    mean, spread = centred.mean(0), centred.std(0).clamp(min=1e-3)
    standard = (centred - mean) / spread
    values, vectors = torch.linalg.eigh(standard.T @ standard / len(standard))
    whitening = vectors * (values + WHITENING_FLOOR).rsqrt()
    patterns = standard @ whitening

    # Each option starts from the rows that lean to it or, better, from its anchor.
    sums = normalize((3 * standard).softmax(1).T @ normalize(patterns))
    if anchors:
        named = torch.stack(list(anchors.values())).double()
        sums[list(anchors)] = normalize((named - named.mean(0)) / spread @ whitening)
    standard, patterns = standard[labelled], patterns[labelled]
    sums += one_hot(labels, len(sums)).double().T @ normalize(patterns)
    likeness = patterns @ normalize(sums).T
    without_itself = normalize(sums[labels] - normalize(patterns))
    likeness.scatter_(1, labels[:, None], (patterns * without_itself).sum(1, keepdim=True))

    def out_of_fold(stiffness: float) -> Tensor:
        predicted = torch.empty_like(standard)
        for fold in range(FOLDS):
            held = torch.arange(len(labels)) % FOLDS == fold
            weights, pull, bias = _regress(standard[~held], likeness[~held], labels[~held], stiffness)
            predicted[held] = standard[held] @ weights + pull * likeness[held] + bias
        return predicted

    trials = {stiffness: out_of_fold(stiffness) for stiffness in STIFFNESSES}
    stiffness = min(trials, key=lambda each: float(cross_entropy(trials[each], labels)))
    weights, pull, bias = _regress(standard, likeness, labels, stiffness)
    weights = ((weights + pull * whitening @ normalize(sums).T) / spread[:, None]).round(decimals=6)
    return Prior(
        readout, (mean @ weights - bias).tolist(), weights.tolist(), fit_temperature(trials[stiffness], labels)
    )


def _regress(standard: Tensor, likeness: Tensor, labels: Tensor, stiffness: float) -> tuple[Tensor, Tensor, Tensor]:
    """The weights of the standardised scores, the pull of the likeness, and the bias."""
    options = standard.shape[1]
    identity = torch.eye(options, dtype=torch.float64)

    def loss(log_scale: Tensor, pull: Tensor, mixing: Tensor, bias: Tensor) -> Tensor:
        predicted = standard @ (log_scale.exp() * identity + mixing) + pull * likeness + bias
        penalty = stiffness * (options * mixing.square().sum() + bias.square().sum()) + (log_scale**2 + pull**2) / 4
        return (cross_entropy(predicted, labels, reduction="sum") + penalty) / len(labels)

    log_scale, pull, mixing, bias = minimise(loss, (), (), identity.shape, (options,))
    return log_scale.exp() * identity + mixing, pull, bias
