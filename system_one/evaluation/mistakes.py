"""Where the answers and the labels part. Confident mistakes find wrong labels, and confusions overlapping options."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rich.table import Table

from hub_audit.common.records.values import json_value
from hub_audit.common.terminal import printable
from system_one.data.labels import Example
from system_one.evaluation.display import plain_table
from system_one.evaluation.report import Report, report_tables
from system_one.questions.base import AnswerDict
from system_one.questions.outcome import Outcome
from system_one.questions.written import WrittenQuestion

SHOWN_MISTAKES = 10
MATRIX_OPTIONS = 8  # with more, a terminal has room only for the commonest confusions
LISTED_CONFUSIONS = 10
STATE_CHARACTERS = 100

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
    unseen: Report | None = None
    """The figures without any row that the model may have been calibrated or trained on, or that was picked for
    being the least certain. None if no row is left."""
    overlaps: bool = False
    """Whether it was surely fitted on some of the rows, so that only `unseen` says how it does on new ones."""

    def parts(self, title: str = "Results", mistakes: int = SHOWN_MISTAKES) -> list[Table | str]:
        parts: list[Table | str] = []
        if self.overlaps:
            parts += report_tables("Rows that it was not fitted on", self.unseen) if self.unseen else []
            parts.append("The model was fitted on rows below, so these figures say nothing about new rows.")
        parts += [*report_tables(title, self), *(confusion_table(*each) for each in self.confusion.items())]
        if self.mistakes and mistakes:
            parts.append(mistakes_table(self.mistakes, mistakes))
        return parts


@dataclass(frozen=True)
class Judgement:
    """One labelled question of one row."""

    example: Example
    name: str
    answer: AnswerDict
    outcomes: Sequence[Outcome]

    @property
    def asked(self) -> WrittenQuestion:
        return WrittenQuestion(self.example.questions[self.name])

    @property
    def classes(self) -> tuple[str, str] | None:
        """The true option and the likeliest, by their keys."""
        return self.outcomes[0].classes if self.asked.question.picks_one else None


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


def confusion_table(question: str, matrix: Confusion) -> Table:
    if len(matrix) <= MATRIX_OPTIONS:
        table = plain_table(printable(question), "Label \\ answer", *map(printable, matrix))
        for label, counts in matrix.items():
            table.add_texts(label, *(f"{count:,}" for count in counts.values()))
        return table
    table = plain_table(printable(f"{question}: the commonest confusions"), "Label", "Answer", "Count")
    pairs = Counter({(a, b): count for a in matrix for b, count in matrix[a].items() if a != b and count})
    for (label, answer), count in pairs.most_common(LISTED_CONFUSIONS):
        table.add_texts(label, answer, f"{count:,}")
    return table


def mistakes_table(mistakes: Sequence[Mistake], most: int) -> Table:
    title = f"The {min(most, len(mistakes)):,} most confident of {len(mistakes):,} mistakes"
    by_id = all(each.id is not None for each in mistakes)
    table = plain_table(title, "Id" if by_id else "Row", "Question", "Label", "Answer", "Confidence", "State")
    for each in mistakes[:most]:
        state = " ".join(str(each.state).split())
        state = state if len(state) <= STATE_CHARACTERS else f"{state[: STATE_CHARACTERS - 1]}…"
        row = each.id if by_id else each.row
        table.add_texts(row, each.question, each.label, each.answer, f"{each.confidence:.3f}", state)
    return table
