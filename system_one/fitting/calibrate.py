"""Calibrating a model: choosing its readout, fitting, and judging the fit on rows that took no part in it."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from statistics import mean
from typing import Any

from system_one.calibration import Calibration
from system_one.engine import SystemOne
from system_one.files.labels import Example, check_examples
from system_one.fitting.evaluate import Observation, Progress, judged, observe, report_on
from system_one.fitting.fit import fit
from system_one.fitting.metrics import Report
from system_one.fitting.outcomes import Outcome
from system_one.fitting.own_prior import FOLDS
from system_one.fitting.promises import Finding, Targets, promise, rows_to_hold_out
from system_one.modeling_system_one import SystemOneModel
from system_one.questions.options import Choice, OptionQuestion, Score
from system_one.settings import LISTED_OPTIONS

READOUTS: dict[str, dict[str, Any]] = {
    "names": {"readout": "names", "list_options": 0},
    "names, listed": {"readout": "names", "list_options": LISTED_OPTIONS},
    "codes": {"readout": "codes"},
}
TRIAL_ROWS = range(20, 61)  # a third of the labelled rows, within these bounds
SWITCH_BELOW = 0.9  # of the present readout's NLL: a smaller gain on so few rows is likely chance


@dataclass(frozen=True)
class Fit:
    """Both reports are on the same labelled rows, and are None without any."""

    readout: str
    before: Report | None
    after: Report | None
    promises: list[Finding] = field(default_factory=list)


def calibrate(
    model: SystemOneModel,
    examples: Sequence[Example],
    *,
    choose_readout: bool = True,
    progress: Progress | None = None,
    max_error: float | None = None,
    coverage: float | None = None,
) -> Fit:
    """Gives `model` a calibration fitted on `examples`, and perhaps another readout.

    To promise `max_error` or `coverage`, half of the labelled rows are held out of the fit.
    """
    targets = Targets(max_error, coverage)
    examples = random.Random(0).sample(examples, len(examples))
    held = rows_to_hold_out(examples, targets)
    first = engine = model.engine
    earlier, as_it_was = model.calibration, observe(first, examples, progress)
    trial = _trial_rows(engine, [seen for seen in as_it_was if seen.row not in held]) if choose_readout else []
    observations = as_it_was
    if trial and (engine := _best_reader(model, examples, as_it_was, trial, progress)) is not first:
        observations = observe(engine, examples, progress)
        earlier = Calibration(tables={name: knots for name, knots in earlier.tables.items() if "found" in name})

    fitted = fit(engine, [seen for seen in observations if seen.row not in held], earlier)
    fitted, findings = promise(engine, observations, held, fitted, targets)
    before = judged(first, [seen for seen in as_it_was if seen.row not in trial], model.calibration)
    after = judged(engine, [seen for seen in observations if seen.row in held], fitted)
    after += _held_out(engine, [seen for seen in observations if seen.row not in held], earlier, skipped=trial)
    fitted = _with_first_uses(engine, observations, fitted)
    model.config.settings, model.calibration = engine.settings.to_dict(), fitted
    return Fit(_name(engine), report_on(before) if before else None, report_on(after) if after else None, findings)


def _with_first_uses(engine: SystemOne, observations: Sequence[Observation], fitted: Calibration) -> Calibration:
    """Stores what the questions without a fit of their own would otherwise measure in every process that asks them."""
    asked = Counter(seen.question for seen in observations if not seen.blank)
    least = min(2, len({seen.row for seen in observations}))  # one row's own question, among others, will not return
    first_uses = dict(fitted.first_uses)
    for question, rows in asked.items():
        if not isinstance(question, OptionQuestion) or rows < least or engine.priors.is_fitted(question, fitted):
            continue
        if measured := engine.priors.first_use(question):
            first_uses[question.fingerprint] = measured
    return replace(fitted, first_uses=first_uses)


def _held_out(
    engine: SystemOne, observations: Sequence[Observation], earlier: Calibration, skipped: Sequence[int] = ()
) -> Iterator[tuple[str, Outcome]]:
    """Each row is judged under a calibration that was fitted on the other folds."""
    folds = {row: index % FOLDS for index, row in enumerate(sorted({seen.row for seen in observations}))}
    for fold in range(FOLDS):
        if held := [
            seen for seen in observations if folds[seen.row] == fold and seen.labelled and seen.row not in skipped
        ]:
            yield from judged(
                engine, held, fit(engine, [seen for seen in observations if folds[seen.row] != fold], earlier)
            )


def _trial_rows(engine: SystemOne, observations: Sequence[Observation]) -> list[int]:
    """None if a model was trained for its readout, or has no question whose options could be listed."""
    if engine.settings.trained_for or engine.settings.attention != "causal" or engine.settings.backend == "embedding":
        return []
    rows = sorted(
        {
            seen.row
            for seen in observations
            if seen.labelled
            and isinstance(seen.question, Choice | Score)
            and len(seen.question.options) <= LISTED_OPTIONS
        }
    )
    count = min(len(rows) // 3, TRIAL_ROWS[-1])
    return rows[:count] if count in TRIAL_ROWS else []


def _best_reader(
    model: SystemOneModel,
    examples: Sequence[Example],
    observations: Sequence[Observation],
    trial: list[int],
    progress: Progress | None,
) -> SystemOne:
    def nll(engine: SystemOne, seen: Sequence[Observation]) -> float:
        return mean(outcome.nll for _, outcome in _held_out(engine, seen, Calibration()) if outcome.nll is not None)

    scores = {model.engine: SWITCH_BELOW * nll(model.engine, [seen for seen in observations if seen.row in trial])}
    for name in READOUTS:
        if name != _name(model.engine):
            with suppress(ValueError):  # the backend lacks this readout, it has too few codes, or prompts are too long
                engine = SystemOne(model, **READOUTS[name])
                check_examples(engine, examples)
                scores[engine] = nll(engine, observe(engine, [examples[row] for row in trial], progress))
    return min(scores, key=scores.__getitem__)


def _name(engine: SystemOne) -> str:
    settings = engine.settings
    if settings.backend == "embedding":
        return settings.backend
    return "names, listed" if settings.readout == "names" and settings.list_options else settings.readout
