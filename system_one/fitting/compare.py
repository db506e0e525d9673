"""Several backbones on the same labelled rows."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hub_audit.artifact.layout import MANIFEST
from hub_audit.artifact.sources import open_source
from system_one.engine import SystemOne
from system_one.files.labels import Example, check_examples
from system_one.fitting.evaluate import Progress, judged, observe, report_on
from system_one.fitting.metrics import Report
from system_one.questions.base import Question


@dataclass(frozen=True)
class Trial:
    """One model's results. `refused` says, by question, why it gives none there."""

    model: str
    report: Report | None
    seconds_per_row: float | None
    refused: dict[str, str]


def is_artifact(name: str | os.PathLike[str]) -> bool:
    return open_source(name).has(MANIFEST)


def trial(name: str, engine: SystemOne, examples: Sequence[Example], progress: Progress | None = None) -> Trial:
    """The time leaves out loading, and what a question costs once: its prior, or its options' vectors."""
    refused = _refusals(engine, examples)
    kept = []
    for example in examples:
        if labels := {question: label for question, label in example.labels.items() if question not in refused}:
            kept.append(replace(example, labels=labels, questions={each: example.questions[each] for each in labels}))
    if not kept:
        return Trial(name, None, None, refused)
    observe(engine, kept[:1], windows=None)
    start = time.perf_counter()
    observations = observe(engine, kept, progress, windows=None)
    seconds = (time.perf_counter() - start) / len(kept)
    return Trial(name, report_on(judged(engine, observations, engine.reader.calibration)), seconds, refused)


def _refusals(engine: SystemOne, examples: Sequence[Example]) -> dict[str, str]:
    """A question is left out whole, since a figure on some of its rows could not be compared with the others."""
    refused: dict[str, str] = {}
    for example in examples:
        for name in example.labels.keys() - refused.keys():
            alone: dict[str, Question] = {name: example.questions[name]}
            try:
                check_examples(engine, [replace(example, questions=alone)], windows=None)
            except ValueError as error:
                refused[name] = str(error)
    return refused
