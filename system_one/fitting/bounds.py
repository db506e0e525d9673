"""Thresholds that come with a guarantee, from scored rows that took no part in any fit."""

import math
from collections.abc import Sequence

import numpy as np
import torch

RISK = 0.05  # the share of calibrations in which a promised error may be exceeded
FIRST_SHARE = 0.1


def fewest_for_error(max_error: float) -> int:
    """With fewer answers, even a record without a mistake proves nothing."""
    return math.ceil(math.log(RISK) / math.log1p(-max_error))


def fewest_for_coverage(coverage: float) -> int:
    return math.ceil(coverage / (1 - coverage) - 1e-9)


def error_threshold(confidence: Sequence[float], right: Sequence[bool], max_error: float) -> float | None:
    """The lowest confidence from which at most `max_error` of the answers are wrong, with 95% confidence, if any.

    Thresholds are tested from strict to loose by the one-sided Clopper-Pearson bound. Stopping at the first that fails
    is what lets each use the whole risk. The walk starts a tenth of the way in, or one early mistake would end it.
    """
    order = np.argsort(-np.asarray(confidence), kind="stable")
    levels, mistakes = np.asarray(confidence)[order], np.cumsum(~np.asarray(right, bool)[order])
    threshold = None
    for count in range(max(fewest_for_error(max_error), int(FIRST_SHARE * len(order))), len(order) + 1):
        if count < len(order) and levels[count] == levels[count - 1]:
            continue  # no threshold parts equals
        if _at_most(int(mistakes[count - 1]), count, max_error) > RISK:
            break
        threshold = float(levels[count - 1])
    return threshold


def set_threshold(of_truth: Sequence[float], coverage: float) -> float:
    """Split conformal prediction: the probability from which an option is in the set, given that of each true one."""
    rank = math.ceil((len(of_truth) + 1) * coverage - 1e-9)
    return sorted(of_truth, reverse=True)[rank - 1] if rank <= len(of_truth) else 0.0


def _at_most(mistakes: int, count: int, rate: float) -> float:
    """The binomial CDF, which is below the doubt exactly when the Clopper-Pearson bound is below `rate`."""
    binomial = torch.distributions.Binomial(count, torch.tensor(rate, dtype=torch.float64))
    return float(binomial.log_prob(torch.arange(mistakes + 1.0, dtype=torch.float64)).exp().sum())
