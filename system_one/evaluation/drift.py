"""Whether a question's answers still look like those that its calibration saw. A promise holds only while they do."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from system_one.calibration import AnswerCounts, Calibration
from system_one.questions.base import AnswerDict, Question
from system_one.questions.stored import StoredQuestions, folded

UNREAD = "(unreadable)"
CONFIDENCE_EDGES = (*(step / 20 for step in range(20)), 0.98, 0.99, 0.995, 0.999)
FEWEST_ROWS = 20
# With enough rows any difference is beyond chance, so a smaller one than this is let pass.
TOLERANCE = 0.05
CHANCE_DRAWS, CHANCE_DEVIATIONS = 200, 3.3  # chance goes past that about once in 200 samples

Distance = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Between the usual shares and the new ones, along the last axis."""


@dataclass(frozen=True)
class Sighting:
    """All that is counted of one answer."""

    categories: list[str]
    confidence: float
    abstained: bool

    @classmethod
    def of(cls, question: Question, answer: AnswerDict) -> "Sighting":
        if "cannot_read" in answer:
            return cls([UNREAD], 0.0, True)
        return cls(question.categories(answer), question.sureness(answer), bool(answer.get("abstained")))


@dataclass(frozen=True)
class Change:
    size: float
    limit: float
    """The largest that chance and the tolerance explain, for so many rows."""

    @property
    def is_drift(self) -> bool:
        return self.size > self.limit


@dataclass(frozen=True)
class Drift:
    answers: Change
    """The share of the answers that would have to be others, for each to be as common as it was."""
    confidence: Change
    """The largest rise in the share of answers that are less sure than some level."""

    @property
    def has_drifted(self) -> bool:
        return self.answers.is_drift or self.confidence.is_drift


def counted(sightings: Iterable[Sighting]) -> AnswerCounts:
    answers, bins, abstained = Counter[str](), Counter[int](), 0
    for each in sightings:
        answers.update(each.categories)
        bins[max(bisect_right(CONFIDENCE_EDGES, each.confidence) - 1, 0)] += 1
        abstained += each.abstained
    confidence = {str(CONFIDENCE_EDGES[index]): bins[index] for index in sorted(bins)}
    return AnswerCounts(dict(sorted(answers.items())), confidence, abstained)


def added(first: AnswerCounts, second: AnswerCounts) -> AnswerCounts:
    return AnswerCounts(
        dict(Counter(first.answers) + Counter(second.answers)),
        dict(Counter(first.confidence) + Counter(second.confidence)),
        first.abstained + second.abstained,
    )


def usual_counts(calibration: Calibration, questions: Mapping[str, Question]) -> dict[str, AnswerCounts]:
    """By name, for those of the `questions` that the calibration has counted."""
    read = StoredQuestions(calibration).match_all(questions).read
    return {
        name: calibration.usual[each.fingerprint]
        for name, each in read.items()
        if each.fingerprint in calibration.usual
    }


def drift_between(usual: AnswerCounts, now: AnswerCounts) -> Drift | None:
    """None if either has too few rows to tell."""
    if min(usual.rows, now.rows) < FEWEST_ROWS:
        return None
    before, after = _in_any_spelling(usual.answers), _in_any_spelling(now.answers)
    edges = sorted({*usual.confidence, *now.confidence}, key=float)
    return Drift(
        _change(_total_variation, sorted({*before, *after}), before, after),
        _change(_rise_below, edges, usual.confidence, now.confidence),
    )


def _in_any_spelling(answers: Mapping[str, int]) -> Counter[str]:
    counts = Counter[str]()
    for key, count in answers.items():
        counts[folded(key)] += count
    return counts


def _change(distance: Distance, keys: list[str], usual: Mapping[str, int], now: Mapping[str, int]) -> Change:
    """Chance is measured on pairs of samples, of the same two sizes, from the shares of both together."""
    counts = np.array([[each.get(key, 0) for key in keys] for each in (usual, now)])
    sizes, pooled = counts.sum(1), counts.sum(0) / counts.sum()
    random = np.random.default_rng(0)
    chance = distance(*(random.multinomial(size, pooled, CHANCE_DRAWS) / size for size in sizes))
    limit = chance.mean() + max(CHANCE_DEVIATIONS * chance.std(), TOLERANCE)
    return Change(float(distance(*(counts / sizes[:, None]))), float(limit))


def _total_variation(usual: np.ndarray, now: np.ndarray) -> np.ndarray:
    return np.abs(now - usual).sum(-1) / 2


def _rise_below(usual: np.ndarray, now: np.ndarray) -> np.ndarray:
    """One-sided, since the usual answers come from fits on fewer rows, which are less sure than the last."""
    return (now - usual).cumsum(-1).max(-1).clip(min=0)
