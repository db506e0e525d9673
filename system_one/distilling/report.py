"""What a distillation showed. Agreement with the teacher is never accuracy: that takes labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from rich.table import Table
from torch import Tensor

from hub_audit.common.terminal import printable
from system_one.evaluation.display import plain_table
from system_one.evaluation.metrics import Figure, proportion
from system_one.fitting.fit import MIN_ROWS

Replies = Mapping[str, Tensor]
"""By row, one question's probabilities: [slots, replies]."""


@dataclass(frozen=True)
class Share:
    """Of the `rows` that were held out from training, with its 95% interval."""

    figure: Figure
    rows: int

    @classmethod
    def alike(cls, replies: Replies, others: Replies) -> "Share | None":
        """How often the likeliest reply is the same in both. None if they have too few rows in common."""
        same = [(replies[key].argmax(-1) == others[key].argmax(-1)).numpy() for key in replies if key in others]
        return cls(proportion(np.concatenate(same)), len(same)) if len(same) >= MIN_ROWS else None

    def __str__(self) -> str:
        return f"{self.figure.value:.3f}\n{self.figure.low:.2f}-{self.figure.high:.2f}\n{self.rows:,} rows"


@dataclass(frozen=True)
class QuestionReport:
    """The accuracies are None without labels to check on."""

    is_taught: bool
    """Whether the model that was written learnt this question from the teacher."""
    agreement: Share | None
    """Of that model with the teacher, who may be wrong."""
    accuracy: Share | None
    """Of that model."""
    teacher_accuracy: Share | None
    untaught_accuracy: Share | None
    taught_accuracy: Share | None


def report_parts(questions: Mapping[str, QuestionReport], notes: Sequence[str]) -> Iterator[Table | str]:
    agreement = plain_table("Agreement, which is not accuracy", "Question", "Answers as the teacher does")
    accuracy = plain_table("Accuracy on labelled rows", "Question", "Teacher", "Untaught", "Taught", "Written")
    for name, each in questions.items():
        if each.agreement:
            agreement.add_row(printable(name), str(each.agreement))
        if each.accuracy:
            shares = (each.teacher_accuracy, each.untaught_accuracy, each.taught_accuracy, each.accuracy)
            accuracy.add_row(printable(name), *(str(share or "unknown") for share in shares))
    yield from (table for table in (agreement, accuracy) if table.rows)
    for name, each in questions.items():
        yield from (printable(f"{name}: {reason}") for reason in _why_unknown(each))
        if not each.is_taught:
            yield printable(f"{name}: the student did no better with the teacher, so it learnt this without.")
    yield from map(printable, notes)


def _why_unknown(report: QuestionReport) -> Iterator[str]:
    too_few = f"the teacher answered fewer than {MIN_ROWS} of the"
    if not report.agreement:
        yield f"its agreement is not known, since {too_few} held-out rows. Give more rows or more calls."
    if not report.accuracy:
        yield f"its accuracy is not known. Label {2 * MIN_ROWS} rows or more to have it checked."
        return
    if not report.teacher_accuracy:
        yield f"the teacher's accuracy is not known, since {too_few} held-out rows that have its label."
    if not report.untaught_accuracy:
        yield f"the untaught student cannot answer it: that takes {MIN_ROWS} labels besides the held-out ones."
