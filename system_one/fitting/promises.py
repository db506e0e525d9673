"""Promising an error rate or a coverage for each question, from rows that are held out of the fit."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import mean

from hub_audit.common.terminal import printable
from system_one.calibration import IN_WINDOWS, Calibration, Promise
from system_one.engine import SystemOne
from system_one.fitting.bounds import error_threshold, fewest_for_coverage, fewest_for_error, set_threshold
from system_one.fitting.observations import Observation
from system_one.questions.base import AnswerDict, Question, is_number

ROUNDING = 1e-4  # a probability moves this little with its batch, and one that ties with the threshold must stay in


@dataclass(frozen=True)
class Targets:
    max_error: float | None = None
    coverage: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not (is_number(value) and 0 < value < 1):
                raise ValueError(f"{name!r} must be a share between 0 and 1, such as 0.05 or 0.9, not {value!r}.")

    def rows_needed(self, question: Question) -> dict[str, int]:
        """The held-out rows that each target which applies to `question` needs."""
        needed = {"max_error": fewest_for_error(self.max_error)} if self.max_error else {}
        if self.coverage and question.ranks_options:
            needed["coverage"] = fewest_for_coverage(self.coverage)
        return needed


@dataclass(frozen=True)
class Finding:
    """What became of one target for one question. With too few rows it has no figures."""

    question: str
    target: str
    labelled_rows: int
    rows_needed: int
    threshold: float | None = None
    answered: float | None = None
    set_size: float | None = None
    in_windows: bool = False
    """Whether it is about the rows that are read in windows. The others have a promise of their own."""


def rows_to_hold_out(observations: Sequence[Observation], targets: Targets, unfit: Collection[int]) -> set[int]:
    """Half of the labelled rows of each question that has enough for a promise. Copies are one row."""
    groups = _by_promise(seen for seen in observations if seen.row not in unfit)
    held: set[int] = set()
    for _, group in sorted(groups.items(), key=lambda pair: (len(pair[1]), pair[0])):
        question, own = next(iter(group.values())).question, list(group)
        if any(len(own) >= 2 * needed for needed in targets.rows_needed(question).values()):
            free = [row for row in own if row not in held]
            held.update(free[: max(len(free) - (len(own) + 1) // 2, 0)])
    return held


def promise(
    engine: SystemOne, observations: Sequence[Observation], held: set[int], calibration: Calibration, targets: Targets
) -> tuple[Calibration, list[Finding]]:
    """`calibration`, which has seen none of the `held` rows, with what those rows show about it."""
    promises, findings = {}, []
    for key, group in _by_promise(seen for seen in observations if not seen.unread(calibration)).items():
        first = next(iter(group.values()))
        answered = [(seen, seen.answer(engine, calibration)) for row, seen in group.items() if row in held]
        promised = Promise()
        for target, needed in targets.rows_needed(first.question).items():
            finding = Finding(first.name, target, len(group), 2 * needed, in_windows=first.in_windows)
            if target == "max_error" and targets.max_error:
                if len(answered) >= needed:
                    finding = _bound_error(finding, answered, targets.max_error)
                promised = replace(promised, max_error=targets.max_error, answer_from=finding.threshold)
            elif len(answered) >= needed and targets.coverage:
                finding = _cover(finding, answered, targets.coverage)
                promised = replace(promised, coverage=targets.coverage, set_from=finding.threshold)
            findings.append(finding)
        if promised != Promise():
            window_tokens = engine.settings.window_tokens if first.in_windows else None
            promises[key] = replace(
                promised, settings=engine.settings.digest, window_tokens=window_tokens, rivals=first.rivals
            )
    return replace(calibration, promises=promises), findings


def _by_promise(observations: Iterable[Observation]) -> dict[str, dict[int, Observation]]:
    """The labelled ones by their row, under the key of the promise that they are evidence for."""
    groups: dict[str, dict[int, Observation]] = defaultdict(dict)
    for seen in observations:
        if seen.labelled:
            key = seen.question.fingerprint + IN_WINDOWS * seen.in_windows
            groups[key].setdefault(seen.row, seen)  # asked twice in a row, it is still one piece of evidence
    return groups


def _bound_error(finding: Finding, answered: list[tuple[Observation, AnswerDict]], max_error: float) -> Finding:
    confidences = [seen.question.sureness(answer) for seen, answer in answered]
    right = [seen.question.is_right(answer, seen.given, seen.state) for seen, answer in answered]
    threshold = error_threshold(confidences, right, max_error)
    share = 0.0 if threshold is None else sum(each >= threshold for each in confidences) / len(confidences)
    return replace(finding, threshold=threshold, answered=share)


def _cover(finding: Finding, answered: list[tuple[Observation, AnswerDict]], coverage: float) -> Finding:
    rows = [(seen, seen.question.option_probabilities(answer)) for seen, answer in answered]
    truths = [each[seen.question.options[seen.label].name] for seen, each in rows]  # type: ignore[attr-defined]
    threshold = set_threshold(truths, coverage) * (1 - ROUNDING)
    sizes = [sum(p >= threshold for p in each.values()) for _, each in rows]
    return replace(finding, threshold=threshold, set_size=float(mean(sizes)))


def promise_lines(findings: Sequence[Finding], targets: Targets) -> Iterator[str]:
    for each in findings:
        goal = (
            f"an error of at most {targets.max_error}"
            if each.target == "max_error"
            else f"a coverage of {targets.coverage}"
        )
        if each.set_size is not None:
            outcome = f"its sets hold {each.set_size:.1f} options on average, for {goal}"
        elif each.answered is None:
            outcome = f"too few rows to promise {goal}. It has {each.labelled_rows} labels and needs {each.rows_needed}"
            outcome += ", not counting copies of a row"
            if each.target == "max_error":
                outcome += ". It will always abstain"
        elif each.threshold is None:
            outcome = f"it will always abstain: even its surest answers do not prove {goal}. More rows may"
        else:
            outcome = f"about {each.answered:.0%} will be answered, from confidence {each.threshold:.3f}, for {goal}"
        yield printable(f"{each.question}{', in windows' * each.in_windows}: {outcome}.")
