"""`system_one.predict`."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, Protocol, TypeVar, Unpack, overload

from tqdm.auto import tqdm

from system_one.answers import Asked
from system_one.api.models import Model, engine_of
from system_one.batch.records import Record, kept_names, option_probabilities, problem_of
from system_one.batch.run import answer_rows, extra_columns
from system_one.engine import SystemOne, check_options
from system_one.files.frames import Column, Frame
from system_one.files.opening import Data, RowOptions, rows_of
from system_one.files.requests import Row, Rows
from system_one.intake.forms import Questions
from system_one.questions.base import Answer
from system_one.questions.options import Choice, Score
from system_one.questions.spans import Date, Number


class _Table(Protocol):
    @property
    def columns(self) -> Any: ...


class _Options(RowOptions, total=False):
    keep_columns: bool
    probabilities: bool
    abstain_below: float | None
    windows: bool | None
    batch_size: int
    progress: bool


Table = TypeVar("Table", bound=_Table)
Cells = dict[str, Any]


@overload
def predict(model: Model | SystemOne, rows: Table, questions: Questions, **options: Unpack[_Options]) -> Table: ...
@overload
def predict(
    model: Model | SystemOne, rows: Iterator[Any], questions: Questions, **options: Unpack[_Options]
) -> Iterator[Cells]: ...
@overload
def predict(
    model: Model | SystemOne, rows: Sequence[Any] | os.PathLike[str], questions: Questions, **options: Unpack[_Options]
) -> list[Cells]: ...
@overload
def predict(model: Model | SystemOne, rows: Data, questions: Questions, **options: Unpack[_Options]) -> Any: ...
def predict(
    model: Model | SystemOne,
    rows: Any,
    questions: Questions,
    *,
    keep_columns: bool = False,
    probabilities: bool = False,
    abstain_below: float | None = None,
    windows: bool | None = None,
    batch_size: int = 64,
    progress: bool = True,
    **options: Unpack[RowOptions],
) -> Any:
    """Answers the questions about every row.

    Args:
        model: A loaded model or engine, or an artifact's folder or Hub repo id.
        rows: A pandas, polars or Arrow table or column, any iterable of texts or records, or a file's path.
        questions: In any form that `as_questions` takes.
        keep_columns: Whether the rows' own columns come first in the result.
        probabilities: Whether each option gets a column, `NAME.probability.OPTION`.
        abstain_below: The confidence below which `NAME.abstained` is true.
        windows: Whether to read a state past the context in overlapping windows. By default, as the model is set.
        batch_size: How many rows are read at once.
        progress: Whether to show a progress bar.
        **options: What the columns mean, such as `text_column="body"`. See `RowOptions`.

    Returns:
        For a table or column, a table of the same library with the same index. Otherwise a dict for each row: in a
        list or, if `rows` is an iterator, on demand. Each question has `NAME.answer` and `NAME.probability`, and a
        number or date also the `NAME.text` that it was read from. A row that cannot be answered has an `error` instead.

    Raises:
        ValueError: If a question is unfit, or the columns are not there or are ambiguous.
    """
    check_options("median", abstain_below)
    if batch_size < 1:
        raise ValueError(f"'batch_size' must be at least 1, not {batch_size!r}.")
    opened, engine = rows_of(rows, questions, options), engine_of(model)
    engine.check(opened.questions)
    extras = extra_columns(engine.reader.calibration, abstain_below)
    layout = Layout(Asked.each(opened.questions), extras, probabilities)
    frame: Frame | None = getattr(opened, "frame", None)
    sized = frame.table if frame else rows
    total = len(sized) if isinstance(sized, Sized) and not isinstance(sized, str) else None
    with_bar = {"total": total, "desc": "Answering", "unit": "row", "disable": not progress}
    answered = _answered(engine, opened, batch_size, with_bar, abstain_below=abstain_below, windows=windows)
    if frame:
        columns = {name: Column(kind, []) for name, kind in layout.kinds.items()}
        for _, record in answered:
            for name, cell in layout.cells(record).items():
                columns[name].cells.append(cell)
        return frame.like(columns, kept_names(frame.names, columns) if keep_columns else {})
    results = (layout.beside(row.record if keep_columns else {}, record) for row, record in answered)
    return results if isinstance(rows, Iterator) else list(results)


@dataclass(frozen=True)
class Layout:
    """The columns of the result."""

    asked: Mapping[str, Asked]
    extras: list[str]
    probabilities: bool

    @cached_property
    def kinds(self) -> dict[str, Any]:
        named = ((name, self._kinds(asked)) for name, asked in self.asked.items())
        return {f"{name}.{part}": kind for name, kinds in named for part, kind in kinds.items()} | {"error": str}

    def cells(self, record: Record) -> dict[str, Any]:
        found = {"error": problem_of(record)}
        for name, asked in self.asked.items() if "answers" in record else ():
            found |= {f"{name}.{part}": cell for part, cell in _parts(asked, record["answers"][name]).items()}
        return {column: found.get(column) for column in self.kinds}

    def beside(self, kept: Mapping[str, Any], record: Record) -> dict[str, Any]:
        return {new: kept[name] for name, new in kept_names(kept, self.kinds).items()} | self.cells(record)

    def _kinds(self, asked: Asked) -> dict[str, Any]:
        kinds = {"answer": asked.kind, "probability": float}
        if isinstance(getattr(asked.question, "item", asked.question), Number | Date):
            kinds["text"] = list[str] if asked.fields.get("multiple") else str
        if self.probabilities:
            kinds |= {f"probability.{name}": float for name in asked.option_names.values()}
        if "abstained" in self.extras:
            kinds["abstained"] = bool
        if "prediction_set" in self.extras and type(asked.question) in (Choice, Score):
            kinds["prediction_set"] = list[asked.kind]  # type: ignore[name-defined]
        return kinds


def _parts(asked: Asked, answer: Answer) -> dict[str, Any]:
    parts = {
        "answer": asked.cell(answer),
        "probability": asked.probability(answer),
        "text": [each["text"] for each in answer["values"]] if "values" in answer else answer.get("text"),
        "abstained": answer.get("abstained"),
    }
    if "prediction_set" in answer:
        parts["prediction_set"] = [asked.cell({"choice": key}) for key in answer["prediction_set"]]
    return parts | {f"probability.{asked.option_names[key]}": p for key, p in option_probabilities(answer).items()}


def _answered(
    engine: SystemOne, rows: Rows, batch_size: int, with_bar: dict[str, Any], **options: Any
) -> Iterator[tuple[Row, Record]]:
    stream, failed, first = iter(rows), 0, ""
    with tqdm(**with_bar) as bar:
        while chunk := list(islice(stream, batch_size)):
            records = answer_rows(engine, chunk, **options)
            bar.update(len(chunk))
            for row, record in zip(chunk, records, strict=True):
                if "error" in record:
                    failed, first = failed + 1, first or f"{rows.place(row.line)}: {record['error']}"
                yield row, record
    if failed:
        warnings.warn(f"{failed:,} of the rows could not be answered, and have an 'error'. {first}", stacklevel=3)
