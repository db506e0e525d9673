"""Calibrating a model: choosing its readout, fitting, and judging the fit on rows that took no part in it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from statistics import mean
from typing import Any

from system_one.calibration import IN_WINDOWS, AnswerCounts, Calibration
from system_one.data.labels import Example, check_examples, mostly_picked
from system_one.engine import SystemOne
from system_one.evaluation.drift import Sighting, counted
from system_one.evaluation.legible import verdicts, with_gaps
from system_one.evaluation.report import Report, report_on
from system_one.fitting.copies import distinct, example_keys
from system_one.fitting.fit import MIN_ROWS, cross_fits, fit, require_fittable
from system_one.fitting.observations import Observation, Progress, judged, observe
from system_one.fitting.promises import Finding, Targets, promise, rows_to_hold_out
from system_one.fitting.seen import RowFilter, seen_by, with_rows
from system_one.fitting.stored_questions import in_one_spelling, with_first_uses, with_questions
from system_one.modeling_system_one import SystemOneModel
from system_one.questions.base import AnswerDict
from system_one.questions.options import with_options

TRIAL_ROWS = range(20, 61)  # a third of the labelled rows, within these bounds
SWITCH_BELOW = 0.9  # of the present readout's NLL: a smaller gain on so few rows is likely chance

Group = Sequence[Example]
"""The copies of one row."""


@dataclass(frozen=True)
class Fit:
    """Both reports are on the same labelled rows, and are None without any."""

    readout: str
    before: Report | None
    after: Report | None
    promises: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was left out or left alone, and why."""


def calibrate(
    model: SystemOneModel,
    examples: Sequence[Example],
    *,
    choose_readout: bool = True,
    progress: Progress | None = None,
    max_error: float | None = None,
    coverage: float | None = None,
    is_trained: bool = False,
) -> Fit:
    """Gives `model` a calibration fitted on `examples`, and perhaps another readout.

    Copies of a row count as one. To promise `max_error` or `coverage`, half of the labelled rows are held out of the
    fit. Rows that the weights were trained on are left out, since the model is surer of them than of any to come.
    `is_trained` is for weights whose training is not on record yet.
    """
    targets, earlier = Targets(max_error, coverage), model.calibration
    require_fittable(examples, model.engine.settings)
    if model.engine.backend.reads_given_order:
        examples = in_one_spelling(earlier, examples)
    is_picked = mostly_picked(examples)
    if is_picked:
        _check_picked(examples, earlier, targets)
    record, given = seen_by(earlier, model.provenance), distinct(examples)
    trained = RowFilter(record.trained)
    by_key = {key: group for key, group in given.items() if key not in trained}
    if not by_key:
        raise TrainedOnEveryRow("The model was trained on these rows, so they cannot calibrate it. Give it others.")
    groups, shown = list(by_key.values()), example_keys(examples)
    unjudged = {row for row, key in enumerate(by_key) if key in shown}  # their questions have been told the answer
    if not is_picked:
        unjudged.update(row for row, group in enumerate(groups) if any(example.picked for example in group))

    first = engine = model.engine.uncalibrated  # it asks each question as it is written
    observations = as_it_was = _observe(first, dict(enumerate(groups)), progress)
    held = rows_to_hold_out(as_it_was, targets, unjudged)
    trial = _trial_rows(engine, [seen for seen in as_it_was if seen.row not in held]) if choose_readout else []
    if trial:
        engine = _best_reader(model, groups, as_it_was, trial, progress)
    if engine is not first:
        observations = _observe(engine, dict(enumerate(groups)), progress)
        found = {name: knots for name, knots in earlier.tables.items() if "found" in name}
        earlier = Calibration(tables=found, questions=earlier.questions)

    # What an earlier calibration learnt from these very rows must not judge them.
    calibrated, unspoilt = RowFilter(record.calibrated), earlier
    if "calibration" in record.unrecorded or any(key in calibrated for key in by_key):
        unspoilt = Calibration()
        refitted = {seen.question.fingerprint for seen in observations if seen.labelled and seen.row in held}
        kept = {key: each for key, each in earlier.priors.items() if key.removesuffix(IN_WINDOWS) not in refitted}
        earlier = replace(earlier, priors=kept)

    fitting = [seen for seen in observations if seen.row not in held]
    # What a fit made readable lapses with that fit. What training did stays in the weights.
    relabelled = {seen.question.fingerprint for seen in fitting if seen.labelled and not (record.trained or is_trained)}
    legible = {key: each for key, each in model.calibration.legible.items() if key not in relabelled}
    tried = verdicts(engine, [seen for seen in fitting if seen.row not in unjudged], replace(unspoilt, legible=legible))
    shown_legible = with_gaps(legible, [(each.fingerprint, each.gap) for each in tried if each.is_read])
    earlier, unspoilt = replace(earlier, legible=shown_legible), replace(unspoilt, legible=shown_legible)
    fitted = fit(engine, fitting, earlier)
    evidence = [seen for seen in observations if seen.row not in unjudged]
    fitted, findings = promise(engine, evidence, held, fitted, targets)
    unjudged.update(trial)
    before = judged(first, [seen for seen in as_it_was if seen.row not in unjudged], model.calibration)
    unaided = [(seen, seen.answer(engine, fitted)) for seen in observations if seen.labelled and seen.row in held]
    # A new head has learnt from the unlabelled rows too, and is surer of them than of any to come.
    heads = {key for key, prior in fitted.priors.items() if prior.head and prior is not earlier.priors.get(key)}

    def flatters(seen: Observation) -> bool:
        return seen.labelled or seen.question.fingerprint + IN_WINDOWS * seen.in_windows in heads

    unaided += _cross_answers(engine, fitting, unspoilt, lambda seen: flatters(seen) and seen.row not in unjudged)
    after = [(seen.name, outcome) for seen, answer in unaided if seen.labelled for outcome in seen.outcomes(answer)]
    ordinary = [(seen, answer) for seen, answer in unaided if not (seen.labelled and is_picked)]
    for seen in observations:
        if not seen.labelled and seen.row not in unjudged and (seen.row in held or not flatters(seen)):
            ordinary.append((seen, seen.answer(engine, fitted)))

    notes = [*(each.note for each in tried), *_fit_notes(observations, fitted)]
    notes += _replaced_lessons(observations, model.calibration, fitted)
    if len(given) < len(examples):
        notes.append(f"{len(examples) - len(given):,} of the rows are copies of others, and count once.")
    if len(by_key) < len(given):
        notes.append(f"{len(given) - len(by_key):,} rows are left out, since the model may have been trained on them.")
    if before and calibrated.overlaps(by_key):
        notes.append("The earlier calibration was fitted on some of these rows, which flatters the figures before.")
    fitted = with_first_uses(engine, with_questions(fitted, examples), examples)
    fitted = replace(fitted, seen=replace(record, calibrated=with_rows(record.calibrated, {*by_key, *shown})))
    refitted = {seen.question.fingerprint for seen in observations}
    usual = {key: counts for key, counts in earlier.usual.items() if key not in refitted} | _counts(ordinary)
    stored = {each.fingerprint for each in fitted.questions}  # the options of any other may quote a row
    fitted = replace(fitted, dtype=engine.backend.dtype, usual={key: usual[key] for key in sorted(stored & set(usual))})
    model.config.settings, model.calibration = engine.settings.to_dict(), fitted
    reports = [report_on(outcomes) if outcomes else None for outcomes in (before, after)]
    return Fit(engine.backend.corrections.readout_name(), reports[0], reports[1], findings, notes)


class TrainedOnEveryRow(ValueError):
    """No row is left to calibrate on."""


def _check_picked(examples: Sequence[Example], earlier: Calibration, targets: Targets) -> None:
    picked = "These rows were picked for being the least certain"
    if targets != Targets():
        remedy = "For a promise, label a random sample, or every row of the queue."
        raise ValueError(f"{picked}, so they prove nothing about the others. {remedy}")
    for name, question in {(name, example.questions[name]) for example in examples for name in example.labels}:
        prior = earlier.priors.get(question.fingerprint)
        if prior and prior.shares and prior.strength == 1:
            remedy = "Calibrate on one file that has both."
            raise ValueError(f"{picked}, and would replace what ordinary rows taught {name!r}. {remedy}")


def _observe(engine: SystemOne, groups: Mapping[int, Group], progress: Progress | None) -> list[Observation]:
    """An observation's `row` is its group's number, so that no split by rows parts copies."""
    numbers = [number for number, group in groups.items() for _ in group]
    examples = [example for group in groups.values() for example in group]
    return [replace(seen, row=numbers[seen.row]) for seen in observe(engine, examples, progress)]


def _fit_notes(observations: Sequence[Observation], fitted: Calibration) -> Iterator[str]:
    read = [seen for seen in observations if not seen.unread(fitted)]
    yield from _notes_on([seen for seen in read if not seen.in_windows], fitted, "")
    yield from _notes_on([seen for seen in read if seen.in_windows], fitted.in_windows, ", in windows")


def _notes_on(observations: Sequence[Observation], fitted: Calibration, way: str) -> Iterator[str]:
    rows = Counter(seen.question for seen in observations)
    labels = Counter(seen.question for seen in observations if seen.labelled)
    names = {seen.question: seen.name for seen in observations}
    for question in with_options(each for each in names if rows[each] >= MIN_ROWS):
        name = names[question] + way
        prior = fitted.priors.get(question.fingerprint)
        if prior and prior.unlabelled:
            missing = ", ".join(question.option_labels[index] for index in prior.unlabelled)
            yield f"{name}: no row is labelled {missing}, so those options are left as they were."
        elif prior and prior.head and not prior.shares:
            unchecked = f"Its accuracy is not known: that takes {MIN_ROWS} labels, and it has {labels[question]}."
            yield f"{name}: it has learnt from {rows[question] - labels[question]:,} rows without labels. {unchecked}"
        elif not prior and labels[question] < MIN_ROWS:
            yield f"{name}: it has no fit of its own. That takes {MIN_ROWS} labels, and it has {labels[question]}."


def _replaced_lessons(observations: Sequence[Observation], earlier: Calibration, fitted: Calibration) -> Iterator[str]:
    with_unlabelled = {seen.question for seen in observations if not seen.labelled}
    for question, name in {seen.question: seen.name for seen in observations}.items():
        before, after = (each.priors.get(question.fingerprint) for each in (earlier, fitted))
        if before and before.head and not before.shares and after is not before and question not in with_unlabelled:
            yield f"{name}: what unlabelled rows taught it is replaced. To keep that, give them again beside these."


def _cross_answers(
    engine: SystemOne,
    observations: Sequence[Observation],
    earlier: Calibration,
    is_wanted: Callable[[Observation], bool] = lambda seen: seen.labelled,
) -> Iterator[tuple[Observation, AnswerDict]]:
    """Each wanted one is answered under a calibration that was fitted on the other folds."""
    for held, fitted in cross_fits(engine, observations, earlier, is_wanted):
        for seen in held:
            yield seen, seen.answer(engine, fitted)


def _counts(answered: Sequence[tuple[Observation, AnswerDict]]) -> dict[str, AnswerCounts]:
    sightings = defaultdict(list)
    for seen, answer in answered:
        sightings[seen.question.fingerprint].append(Sighting.of(seen.question, answer))
    return {fingerprint: counted(each) for fingerprint, each in sightings.items()}


def _other_readouts(engine: SystemOne, observations: Sequence[Observation]) -> dict[str, Mapping[str, Any]]:
    """The settings of each other way in which the backend could read a labelled question."""
    labelled = with_options({seen.question for seen in observations if seen.labelled})
    offers = map(engine.backend.corrections.other_readouts, labelled)
    return {name: settings for offer in offers for name, settings in offer.items()}


def _trial_rows(engine: SystemOne, observations: Sequence[Observation]) -> list[int]:
    """Some of those with a question that could be read in another way."""
    rows = sorted({seen.row for seen in observations if _other_readouts(engine, [seen])})
    count = min(len(rows) // 3, TRIAL_ROWS[-1])
    return rows[:count] if count in TRIAL_ROWS else []


def _best_reader(
    model: SystemOneModel,
    groups: Sequence[Group],
    observations: Sequence[Observation],
    trial: list[int],
    progress: Progress | None,
) -> SystemOne:
    def nll(engine: SystemOne, seen: Sequence[Observation]) -> float:
        seen = [replace(each, gaps=()) for each in seen]  # which readout is best is asked before whether any will do
        answered = _cross_answers(engine, seen, Calibration())
        outcomes = (outcome for each, answer in answered for outcome in each.outcomes(answer))
        return mean(outcome.nll for outcome in outcomes if outcome.nll is not None)

    present = model.engine.uncalibrated
    scores = {present: SWITCH_BELOW * nll(present, [seen for seen in observations if seen.row in trial])}
    for settings in _other_readouts(present, observations).values():
        with suppress(ValueError):  # the backend lacks this readout, it has too few codes, or prompts are too long
            engine = SystemOne(model, calibration=Calibration(), **settings)
            check_examples(engine, [example for group in groups for example in group])
            scores[engine] = nll(engine, _observe(engine, {row: groups[row] for row in trial}, progress))
    return min(scores, key=scores.__getitem__)
