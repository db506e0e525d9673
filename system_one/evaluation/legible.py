"""Labelled rows as evidence that a backbone reads more than its vocabulary suggests."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import mean

import numpy as np

from system_one.backends.legibility import Gap
from system_one.calibration import Calibration
from system_one.engine import SystemOne
from system_one.evaluation.metrics import proportion
from system_one.fitting.fit import MIN_ROWS, cross_fits
from system_one.fitting.observations import Observation
from system_one.questions.base import AnswerDict

CLEAR_GAIN = 0.1  # the share of a guess's mistakes that must surely be avoided

Legible = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Verdict:
    """On one question's rows with one gap."""

    fingerprint: str
    gap: Gap
    is_read: bool
    note: str


def verdicts(engine: SystemOne, observations: Sequence[Observation], earlier: Calibration) -> list[Verdict]:
    """Each row is judged under a fit that it took no part in, as if the backbone could read them all."""
    groups: dict[tuple[str, Gap], list[Observation]] = defaultdict(list)
    for seen in observations:
        for gap in seen.unread(earlier) if seen.labelled else ():
            groups[seen.question.fingerprint, gap].append(seen)
    tried = {key for key, group in groups.items() if len(group) >= MIN_ROWS}
    answers: dict[int, AnswerDict] = {}
    if tried:
        questions = {fingerprint for fingerprint, _ in tried}
        own = [seen for seen in observations if seen.question.fingerprint in questions]
        hopeful = replace(earlier, legible=with_gaps(earlier.legible, tried))
        for held, fitted in cross_fits(engine, own, hopeful):
            answers |= {id(seen): seen.answer(engine, fitted) for seen in held if seen.gaps}
    return [_verdict(gap, group, answers) for (_, gap), group in groups.items()]


def with_gaps(legible: Legible, gaps: Iterable[tuple[str, Gap]]) -> Legible:
    """`gaps` are each with its question's fingerprint."""
    merged = dict(legible)
    for fingerprint, gap in gaps:
        merged[fingerprint] = sorted({*merged.get(fingerprint, ()), gap.key})
    return merged


def _verdict(gap: Gap, group: list[Observation], answers: Mapping[int, AnswerDict]) -> Verdict:
    """The answers must beat always giving the commonest label, and be no surer than they are right."""
    first = group[0]
    rows = f"{first.name}: the {len(group):,} labelled rows with the {gap.writing} in the {gap.part}"
    refused = "Such rows get no answer, and are left out of the fit."
    if len(group) < MIN_ROWS:
        note = f"{rows} are too few to show that the backbone reads it. That takes {MIN_ROWS}. {refused}"
        return Verdict(first.question.fingerprint, gap, False, note)
    judged = [seen.outcomes(answers[id(seen)]) for seen in group]
    accuracy = proportion(np.array([all(outcome.correct for outcome in outcomes) for outcomes in judged]))
    guessing = max(Counter(repr(seen.given) for seen in group).values()) / len(group)
    claims = [outcome for outcomes in judged for outcome in outcomes]
    confidence = mean(claim.confidence for claim in claims)
    is_honest = confidence <= proportion(np.array([claim.held for claim in claims])).high
    is_read = accuracy.low > guessing + CLEAR_GAIN * (1 - guessing) and is_honest
    figures = f"are {accuracy.value:.0%} right at a confidence of {confidence:.0%}, and a guess is {guessing:.0%} right"
    note = f"{rows} {figures}. {'So such rows are answered.' if is_read else refused}"
    return Verdict(first.question.fingerprint, gap, is_read, note)
