"""A model's figures and mistakes on labelled rows."""

from collections.abc import Iterable, Sequence

from system_one.calibration import SeenRows
from system_one.data.labels import Example
from system_one.engine import SystemOne
from system_one.evaluation.mistakes import Evaluation, Judgement, confusions_in, mistakes_in
from system_one.evaluation.report import Report, report_on
from system_one.fitting.copies import example_keys, row_key
from system_one.fitting.observations import Progress, observe
from system_one.fitting.seen import fitted_rows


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
            answer = seen.answer(engine, engine.calibration)
            judgements.append(Judgement(examples[seen.row], seen.name, answer, seen.outcomes(answer)))
            keys.append(row_keys[seen.row])
    fitted, shown = fitted_rows(record or engine.calibration.seen), example_keys(examples)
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
