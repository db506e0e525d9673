"""What a batch reports at its end: its rows and errors, each question's answers, and whether they have drifted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from system_one.calibration import AnswerCounts, Calibration
from system_one.data.requests import Row
from system_one.data.results import Result, lacks_answer
from system_one.evaluation.drift import Sighting, added, counted, drift_between, usual_counts
from system_one.questions.written import WrittenQuestion

Asked = Mapping[str, WrittenQuestion]


@dataclass(frozen=True)
class Summary:
    """Of any number of rows. Those of separate rows add up."""

    rows: int = 0
    errors: int = 0
    questions: Mapping[str, AnswerCounts] = field(default_factory=dict)

    @classmethod
    def of(cls, asked: Asked, rows: Sequence[Row], results: Sequence[Result]) -> "Summary":
        answered = [(row, result["answers"]) for row, result in zip(rows, results, strict=True) if "answers" in result]
        questions = {}
        for name, each in asked.items():
            answers = (answers[name] for row, answers in answered if row.questions[name] == each.fields)
            questions[name] = counted(Sighting.of(each.question, answer) for answer in answers)
        return cls(len(results), sum(map(lacks_answer, results)), questions)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Summary":
        questions = {name: AnswerCounts(**counts) for name, counts in stored.get("questions", {}).items()}
        return cls(stored["rows"], stored["errors"], questions)

    def __add__(self, other: "Summary") -> "Summary":
        questions = dict(self.questions)
        for name, counts in other.questions.items():
            questions[name] = added(questions.get(name, AnswerCounts()), counts)
        return Summary(self.rows + other.rows, self.errors + other.errors, questions)


def report_on(
    whole: Summary, asked: Asked, calibration: Calibration, files: Mapping[str, Summary] | None = None
) -> dict[str, Any]:
    """As `--json` prints it. Each of the `files` is compared too, since the whole would hide a change in a few."""
    usual = usual_counts(calibration, {name: each.question for name, each in asked.items()})
    questions = {}
    for name, each in asked.items():
        counts = whole.questions.get(name, AnswerCounts())
        ranked = sorted(counts.answers.items(), key=lambda pair: (-pair[1], pair[0]))
        questions[name] = {
            "answered": counts.rows,
            "abstained": counts.abstained,
            "shares": {each.option_names.get(key, key): count / counts.rows for key, count in ranked},
            "drift": _drift(name, usual[name], counts, (files or {}).items()) if name in usual else None,
        }
    return {"rows": whole.rows, "errors": whole.errors, "questions": questions}


def _drift(
    name: str, usual: AnswerCounts, counts: AnswerCounts, files: Iterable[tuple[str, Summary]]
) -> dict[str, Any] | None:
    whole = drift_between(usual, counts)
    if whole is None:
        return None
    drifts = {file: drift_between(usual, summary.questions.get(name, AnswerCounts())) for file, summary in files}
    drifted = sorted(file for file, drift in drifts.items() if drift and drift.has_drifted)
    return {"drifted": whole.has_drifted, **asdict(whole), "files": drifted}
