"""Several backbones on the same labelled rows."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rich.table import Table

from hub_audit.common.terminal import printable
from system_one.data.labels import Example, check_examples
from system_one.engine import SystemOne
from system_one.evaluation.display import plain_table
from system_one.evaluation.report import Report, report_on
from system_one.fitting.copies import row_key
from system_one.fitting.observations import Progress, judged, observe
from system_one.fitting.seen import fitted_rows
from system_one.questions.base import Question


@dataclass(frozen=True)
class Trial:
    """One model's results. `refused` says, by question, why it gives none there."""

    model: str
    report: Report | None
    seconds_per_row: float | None
    refused: dict[str, str]


def trial(name: str, engine: SystemOne, examples: Sequence[Example], progress: Progress | None = None) -> Trial:
    """The time leaves out loading, and what a question costs once: its prior, or its options' vectors."""
    refused = _refusals(engine, examples)
    if fitted_rows(engine.calibration.seen).overlaps({row_key(example) for example in examples}):
        reason = "It was calibrated or trained on some of these rows, which would flatter it. Compare on others."
        return Trial(name, None, None, {question: reason for example in examples for question in example.labels})
    kept = []
    for example in examples:
        if labels := {question: label for question, label in example.labels.items() if question not in refused}:
            kept.append(replace(example, labels=labels, questions={each: example.questions[each] for each in labels}))
    if not kept:
        return Trial(name, None, None, refused)
    observe(engine, kept[:1])
    start = time.perf_counter()
    observations = observe(engine, kept, progress)
    seconds = (time.perf_counter() - start) / len(kept)
    return Trial(name, report_on(judged(engine, observations, engine.calibration)), seconds, refused)


def _refusals(engine: SystemOne, examples: Sequence[Example]) -> dict[str, str]:
    """A question is left out whole, since a figure on some of its rows could not be compared with the others."""
    refused: dict[str, str] = {}
    for example in examples:
        for name in example.labels.keys() - refused.keys():
            alone: dict[str, Question] = {name: example.questions[name]}
            try:
                check_examples(engine, [replace(example, questions=alone)])
            except ValueError as error:
                refused[name] = str(error)
    return refused


def comparison_table(trials: Sequence[Trial]) -> Table:
    table = plain_table("With 95% intervals", "Question", "Model", "Accuracy", "ECE", "Seconds a row")
    reports = [each.report.questions if each.report else {} for each in trials]
    for name in dict.fromkeys(
        name for report, each in zip(reports, trials, strict=True) for name in (*report, *each.refused)
    ):
        for place, (each, report) in enumerate(zip(trials, reports, strict=True)):
            cells = ["cannot answer"]
            if metrics := report.get(name):
                figure = metrics.accuracy
                accuracy = f"{figure.value:.3f} ({figure.low:.2f}-{figure.high:.2f})"
                cells = [accuracy, f"{metrics.ece.value:.3f}", f"{each.seconds_per_row:.3g}"]
            table.add_row(printable("" if place else name), printable(each.model), *cells)
    table.caption, table.caption_justify = "A row's time is for all the questions that the model answers.", "left"
    return table
