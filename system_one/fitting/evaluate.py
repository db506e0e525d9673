"""Reading examples once, and judging the readings under any calibration."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from system_one.calibration import Calibration, SeenRows
from system_one.engine import SystemOne, require_calibrated_wording
from system_one.files.labels import Example, at
from system_one.fitting.copies import example_keys, row_key
from system_one.fitting.mistakes import Evaluation, Judgement, confusions_in, mistakes_in
from system_one.fitting.outcomes import Outcome, judge
from system_one.fitting.report import Report, report_on
from system_one.fitting.seen import fitted_rows
from system_one.prompting.states import State
from system_one.questions.base import Answer, Answering, Question, Reading

CHUNK_ROWS = 32

Progress = Callable[[int, int], object]  # rows done, rows in all


@dataclass(frozen=True)
class Observation:
    """One question of one row, as the backbone read it."""

    row: int
    """Copies of a row may share one number."""
    name: str
    question: Question
    state: State
    blank: bool
    reading: Reading
    labelled: bool
    given: Any
    empty: bool = False
    read_as: Question | None = None
    """The question in a calibration's wording, with its options in the same order."""
    picked: bool = False

    @property
    def label(self) -> Any:
        return self.question.label(self.given, self.state)

    def corrected(self, engine: SystemOne, calibration: Calibration) -> Reading:
        return engine.priors.correct(self.read_as or self.question, self.reading, calibration, self.blank, self.empty)

    def answer(self, engine: SystemOne, calibration: Calibration) -> Answer:
        answering = Answering(self.state, calibration, engine.settings)
        return self.question.answer(self.corrected(engine, calibration), answering)


def observe(
    engine: SystemOne, examples: Sequence[Example], progress: Progress | None = None, windows: bool | None = False
) -> list[Observation]:
    """Readings in `windows` can be judged, but nothing can be fitted to them."""
    observations = []
    for start in range(0, len(examples), CHUNK_ROWS):
        chunk, jobs = examples[start : start + CHUNK_ROWS], []
        for example in chunk:
            with at(example.place):
                jobs.append(engine.prepare(example.state, example.questions, example.media, windows=windows))
                require_calibrated_wording(jobs[-1])
        engine.read(jobs)
        for row, (example, job) in enumerate(zip(chunk, jobs, strict=True), start):
            for name, question in job.as_given.items():
                seen = Observation(
                    row,
                    name,
                    question,
                    job.state,
                    job.is_blank,
                    job.readings[name],
                    labelled=name in example.labels,
                    given=example.labels.get(name),
                    empty=job.is_empty,
                    read_as=job.questions[name],
                    picked=example.picked,
                )
                observations.append(seen)
        if progress:
            progress(start + len(chunk), len(examples))
    return observations


def judged(
    engine: SystemOne, observations: Iterable[Observation], calibration: Calibration
) -> list[tuple[str, Outcome]]:
    """The outcomes of the labelled ones, each with its question's name."""
    outcomes = []
    for seen in observations:
        if seen.labelled:
            answer = seen.answer(engine, calibration)
            outcomes += [(seen.name, outcome) for outcome in judge(seen.question, answer, seen.given, seen.state)]
    return outcomes


def labelled(examples: Sequence[Example]) -> list[Example]:
    if not (kept := [example for example in examples if example.labels]):
        raise ValueError("No row has a label. Give 'labels' by question name, or a column named after each question.")
    return kept


def evaluate(
    engine: SystemOne,
    examples: Sequence[Example],
    progress: Progress | None = None,
    windows: bool | None = None,
    record: SeenRows | None = None,
) -> Evaluation:
    """`record` is of the rows that the model was fitted on, which an uncalibrated engine does not have."""
    examples, judgements, keys = labelled(examples), [], []
    row_keys = [row_key(example) for example in examples]
    for seen in observe(engine, examples, progress, windows):
        if seen.labelled:
            answer = seen.answer(engine, engine.reader.calibration)
            outcomes = judge(seen.question, answer, seen.given, seen.state)
            judgements.append(Judgement(examples[seen.row], seen.name, answer, outcomes))
            keys.append(row_keys[seen.row])
    fitted, shown = fitted_rows(record or engine.reader.calibration.seen), example_keys(examples)
    new = [
        each
        for each, key in zip(judgements, keys, strict=True)
        if key not in fitted and key not in shown and not each.example.picked
    ]
    report = _report(judgements)
    unseen = report if len(new) == len(judgements) else None
    if new and not unseen:
        unseen = _report(new)
    overlaps = fitted.overlaps(set(keys)) or not shown.isdisjoint(keys)
    mistakes, confusions = mistakes_in(judgements), confusions_in(judgements)
    return Evaluation(report.overall, report.questions, mistakes, confusions, unseen, overlaps)


def _report(judgements: Iterable[Judgement]) -> Report:
    return report_on((each.name, outcome) for each in judgements for outcome in each.outcomes)
