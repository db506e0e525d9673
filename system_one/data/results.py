"""The answers to rows, and the one table that holds them, whatever is then done with it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from hub_audit.common.records.data_file import column_name
from system_one.backends.job import Job
from system_one.calibration import Calibration
from system_one.data.each import decide_each
from system_one.data.requests import Row
from system_one.engine import ReplyDict, SystemOne
from system_one.questions.base import AnswerDict
from system_one.questions.written import WrittenQuestion
from system_one.runtime.caches import Memo

Result = dict[str, Any]
"""A row's `line` and `id`, with its reply or an `error`."""


def answer_rows(engine: SystemOne, rows: list[Row], windows: bool | None = None, **options: Any) -> list[Result]:
    match = Memo(engine.match, id)  # most rows share one mapping
    reply_to = engine.replier(**options)

    def prepare(row: Row) -> Job:
        if row.problem:
            raise ValueError(row.problem)
        return engine.prepare(row.state, match(row.questions), row.media, windows=windows, locale=row.locale)

    def result(row: Row, reply: ReplyDict | Exception) -> Result:
        if isinstance(reply, Exception) and not isinstance(reply, ValueError):
            raise reply  # no fault of the row's, and a rerun may get past it
        identity = {"line": row.line} | ({} if row.id is None else {"id": row.id})
        return identity | ({"error": str(reply)} if isinstance(reply, ValueError) else reply)

    with engine.backend.holding_many_jobs():
        replies = decide_each(engine, rows, prepare, lambda row, job: reply_to(job))
    return [result(row, reply) for row, reply in zip(rows, replies, strict=True)]


def extra_columns(calibration: Calibration, abstain_below: float | None) -> list[str]:
    wanted = {
        "abstained": abstain_below is not None or calibration.abstains,
        "prediction_set": any(promise.coverage for promise in calibration.promises.values()),
    }
    return [key for key, shown in wanted.items() if shown]


@dataclass(frozen=True)
class ResultTable:
    """Which columns the answers take, and what stands in them."""

    asked: Mapping[str, WrittenQuestion]
    extras: list[str]
    """As `extra_columns` gives them."""
    probabilities: bool = False
    mean_scores: bool = False
    """Whether a score is a mean, which lies between the levels and so has a column of its own."""

    @cached_property
    def kinds(self) -> dict[str, Any]:
        """Each column's type, by its name."""
        named = ((name, self._kinds(asked)) for name, asked in self.asked.items())
        return {f"{name}.{part}": kind for name, kinds in named for part, kind in kinds.items()} | {"error": str}

    def cells(self, result: Result) -> dict[str, Any]:
        found = {"error": problem_of(result)}
        if "answers" in result:
            for name, asked in self.asked.items():
                found |= {f"{name}.{part}": cell for part, cell in self._parts(asked, result["answers"][name]).items()}
        return {column: found.get(column) for column in self.kinds}

    def checked(self, row: Row) -> Row:
        """With a problem, if it has a question of its own whose answer the column of that name would misstate."""
        for name, asked in self.asked.items():
            own = row.questions.get(name)
            if not row.problem and own is not asked.fields and not _is_answered_alike(own, asked):
                return replace(row, problem=f"The row's own question {name!r} has other answers than its column.")
        return row

    def _kinds(self, asked: WrittenQuestion) -> dict[str, Any]:
        kinds = {"answer": asked.cell_type, "probability": float}
        if asked.question.has_parsed_value:
            kinds["text"] = list[str] if asked.fields.get("multiple") else str
        if self.mean_scores and asked.question.has_mean:
            kinds["score"] = float
        if self.probabilities:
            kinds |= {f"probability.{name}": float for name in asked.option_names.values()}
        if "abstained" in self.extras:
            kinds["abstained"] = bool
        if "prediction_set" in self.extras and asked.question.ranks_options:
            kinds["prediction_set"] = list[asked.cell_type]  # type: ignore[name-defined]
        return kinds

    def _parts(self, asked: WrittenQuestion, answer: AnswerDict) -> dict[str, Any]:
        if "cannot_read" in answer:
            return {"abstained": True}
        parts = {
            "answer": asked.cell(asked.value(answer)),
            "probability": asked.question.cell_probability(answer),
            "text": asked.question.quotation(answer),
            "score": answer.get("score"),
            "abstained": answer.get("abstained"),
        }
        if "prediction_set" in answer:
            parts["prediction_set"] = [asked.cell(asked.options.get(key)) for key in answer["prediction_set"]]
        if self.probabilities:
            probabilities = asked.question.option_probabilities(answer)
            parts |= {f"probability.{name}": probabilities[key] for key, name in asked.option_names.items()}
        return parts


def kept_names(names: Iterable[Any], taken: Iterable[str]) -> dict[Any, Any]:
    """What the rows' own columns are called in the output. One whose name is taken gets "input." before it."""
    kept, used = {name: name for name in names}, set(map(column_name, taken))
    for name in kept:
        while column_name(str(kept[name])) in used:
            kept[name] = f"input.{kept[name]}"
        used.add(column_name(str(kept[name])))
    return kept


def lacks_answer(result: Result) -> bool:
    if "warnings" in result:
        return any("cannot_read" in answer for answer in result["answers"].values())
    return "error" in result


def problem_of(result: Result) -> str | None:
    return result.get("error") or " ".join(f"Warning: {each}" for each in result.get("warnings", [])) or None


def _is_answered_alike(fields: Any, asked: WrittenQuestion) -> bool:
    try:
        own = WrittenQuestion.each({"own": fields})["own"]
    except ValueError:
        return True  # answering it gives the error
    return (own.question.kind, own.options, own.cell_type) == (asked.question.kind, asked.options, asked.cell_type)
