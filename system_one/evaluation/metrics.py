"""What a set of outcomes amounts to, each figure with its 95% interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from system_one.questions.outcome import Outcome

BINS = 10
RESAMPLES = 500
COVERAGES = (0.25, 0.5, 0.75, 0.9, 1.0)
Z = 1.96


@dataclass(frozen=True)
class Figure:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Bin:
    confidence: float
    accuracy: float
    count: int


@dataclass(frozen=True)
class Coverage:
    """The accuracy of the surest share of the answers, which have at least `confidence`."""

    share: float
    confidence: float
    accuracy: Figure


@dataclass(frozen=True)
class Metrics:
    count: int
    accuracy: Figure
    f1: Figure | None
    nll: Figure | None
    ece: Figure
    found_auroc: Figure | None
    coverage: list[Coverage]
    reliability: list[Bin]


def measure(outcomes: Sequence[Outcome]) -> Metrics:
    def column(field: str) -> np.ndarray:
        return np.array([value for outcome in outcomes if (value := getattr(outcome, field)) is not None])

    correct, confidence, held, classes = map(column, ("correct", "confidence", "held", "classes"))
    surest = np.argsort(-confidence, kind="stable")
    kept = {share: surest[: max(1, round(share * len(surest)))] for share in COVERAGES}
    numbered = np.unique(classes, return_inverse=True)[1].reshape(-1, 2)
    return Metrics(
        count=len(outcomes),
        accuracy=proportion(correct),
        f1=bootstrap(macro_f1, numbered) or bootstrap(np.mean, column("overlap")),
        nll=bootstrap(np.mean, column("nll")),
        ece=bootstrap(calibration_error, np.stack([confidence, held], 1)) or Figure(0, 0, 0),
        found_auroc=bootstrap(auroc, column("found")),
        coverage=[Coverage(share, float(confidence[top[-1]]), proportion(correct[top])) for share, top in kept.items()],
        reliability=reliability(confidence, held),
    )


def proportion(flags: np.ndarray) -> Figure:
    """With Wilson's interval, which stays honest at 0 and 1."""
    n, p = len(flags), float(flags.mean())
    centre, half = p + Z**2 / (2 * n), Z * (p * (1 - p) / n + Z**2 / (4 * n**2)) ** 0.5
    return Figure(p, max(0.0, (centre - half) / (1 + Z**2 / n)), min(1.0, (centre + half) / (1 + Z**2 / n)))


def bootstrap(statistic: Callable[[np.ndarray], float], rows: np.ndarray) -> Figure | None:
    if not len(rows) or np.isnan(value := statistic(rows)):
        return None
    draw = np.random.default_rng(0)
    again = [statistic(rows[draw.integers(len(rows), size=len(rows))]) for _ in range(RESAMPLES)]
    low, high = np.nanquantile(again, [0.025, 0.975])
    return Figure(float(value), float(min(low, value)), float(max(high, value)))


def reliability(confidence: np.ndarray, held: np.ndarray) -> list[Bin]:
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    members = (bins == index for index in np.unique(bins))
    return [Bin(float(confidence[each].mean()), float(held[each].mean()), int(each.sum())) for each in members]


def calibration_error(rows: np.ndarray) -> float:
    return sum(each.count * abs(each.confidence - each.accuracy) for each in reliability(*rows.T)) / len(rows)


def macro_f1(pairs: np.ndarray) -> float:
    """The mean over the classes that are true or chosen at least once."""
    truth, chosen = pairs.T
    seen = np.bincount(pairs.ravel())
    hits = np.bincount(truth[truth == chosen], minlength=len(seen))
    return float(np.mean(2 * hits[seen > 0] / seen[seen > 0]))


def auroc(rows: np.ndarray) -> float:
    """The chance that a present answer scores above an absent one, ties counting half."""
    present, absent = rows[rows[:, 1] == 1, 0], np.sort(rows[rows[:, 1] == 0, 0])
    if not len(present) or not len(absent):
        return np.nan
    return float(
        np.mean(absent.searchsorted(present, "left") + absent.searchsorted(present, "right")) / 2 / len(absent)
    )
