"""Where the answers and the labels part. Confident mistakes find wrong labels, and confusions overlapping options."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rich.table import Table

from hub_audit.records.values import json_value
from system_one.answers import Asked
from system_one.files.labels import Example
from system_one.fitting.metrics import Report
from system_one.fitting.outcomes import Outcome
from system_one.fitting.tables import confusion_table, mistakes_table, report_tables
from system_one.questions.base import Answer
from system_one.questions.options import Choice, Noul, Score

SHOWN_MISTAKES = 10

Confusion = dict[str, dict[str, int]]
"""How many rows had each label, and then each answer."""


@dataclass(frozen=True)
class Mistake:
    question: str
    row: Any
    """Its index in a frame, or its line in a file."""
    id: Any
    label: Any
    answer: Any
    confidence: float
    state: Any


@dataclass(frozen=True, repr=False)
class Evaluation(Report):
    """What `evaluate` gives: figures `overall` and for each of the `questions`, and where the answers went wrong."""

    mistakes: list[Mistake]
    """The most confident first."""
    confusion: dict[str, Confusion]
    """For each yes/no, choice of one option, and score."""

    def parts(self, title: str = "Results", mistakes: int = SHOWN_MISTAKES) -> list[Table | str]:
        tables = [*report_tables(title, self), *(confusion_table(*each) for each in self.confusion.items())]
        return [*tables, *([mistakes_table(self.mistakes, mistakes)] if self.mistakes and mistakes else [])]


@dataclass(frozen=True)
class Judgement:
    """One labelled question of one row."""

    example: Example
    name: str
    answer: Answer
    outcomes: Sequence[Outcome]

    @property
    def asked(self) -> Asked:
        return Asked(self.example.questions[self.name])

    @property
    def classes(self) -> tuple[str, str] | None:
        """The true option and the likeliest, by their keys."""
        question, classes = self.asked.question, self.outcomes[0].classes
        if not classes or type(question) not in (Noul, Choice, Score):
            return None
        return (_SIDES[classes[0]], _SIDES[classes[1]]) if isinstance(question, Noul) else classes


_SIDES = {"0": "no", "1": "yes"}


def mistakes_in(judgements: Iterable[Judgement]) -> list[Mistake]:
    mistakes = []
    for each in judgements:
        if wrong := [outcome.confidence for outcome in each.outcomes if not outcome.correct]:
            example, asked = each.example, each.asked
            if each.classes:
                label, answer = (asked.options[key] for key in each.classes)
            else:
                label, answer = example.labels[each.name], json_value(asked.value(each.answer))
                answer = each.answer.get("text") if answer is None else answer
            mistakes.append(Mistake(each.name, example.row, example.id, label, answer, max(wrong), example.state))
    return sorted(mistakes, key=lambda mistake: -mistake.confidence)


def confusions_in(judgements: Iterable[Judgement]) -> dict[str, Confusion]:
    matrices: dict[str, Confusion] = {}
    for each in judgements:
        if each.classes:
            names, matrix = each.asked.option_names, matrices.setdefault(each.name, {})
            for name in names.values():
                matrix.setdefault(name, {})
            label, answer = (names[key] for key in each.classes)
            matrix[label][answer] = matrix[label].get(answer, 0) + 1
    return {name: {a: {b: rows[a].get(b, 0) for b in rows} for a in rows} for name, rows in matrices.items()}
