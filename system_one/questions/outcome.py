"""An answer beside its label."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

SMALLEST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class Outcome:
    """`confidence` is the probability that the answer gave to its main claim, and `held` is whether that was true.

    For options and lists, the claim is the answer. For spans and boxes it is whether there is one, and for an
    estimate, that the truth lies in its interval.
    """

    correct: bool
    confidence: float
    held: bool
    nll: float | None = None
    classes: tuple[str, str] | None = None  # the true option and the chosen one
    overlap: float | None = None  # the F1 of a span's words, of a list's values or of the boxes, where there are any
    found: tuple[float, bool] | None = None  # the probability that there is an answer, and whether there is

    @classmethod
    def of_pick(cls, probabilities: Mapping[str, float], truth: str) -> "Outcome":
        chosen = max(sorted(probabilities), key=probabilities.__getitem__)
        right = chosen == truth
        return cls(right, probabilities[chosen], right, surprisal(probabilities[truth]), (truth, chosen))

    @classmethod
    def of_search(cls, found: float, overlap: float | None) -> "Outcome":
        """`overlap` is None where the label says that there is nothing to find."""
        present = overlap is not None
        held = (found >= 0.5) == present
        nll = surprisal(found if present else 1 - found)
        return cls(held and overlap in (None, 1), max(found, 1 - found), held, nll, None, overlap, (found, present))


@dataclass(frozen=True)
class Claim:
    """A raw probability that goes through one of a calibration's tables, and whether it came true."""

    table: str
    probability: float
    held: bool


def surprisal(probability: float) -> float:
    return -math.log(max(probability, SMALLEST_PROBABILITY))


def yes_no_outcome(yes: float, truth: int) -> Outcome:
    return Outcome.of_pick({"no": 1 - yes, "yes": yes}, ("no", "yes")[truth])
