"""`system_one.predict`."""

import os
import warnings
from collections.abc import Iterator, Sequence, Sized
from dataclasses import replace
from typing import Any, Protocol, TypeVar, Unpack, overload

from hub_audit.common.progress import progress_bar
from hub_audit.common.records.cells import bare_cell
from system_one.api.defaults import stored_questions
from system_one.api.models import Model, engine_of
from system_one.data.chunks import FEWEST_ROWS, check_batch_size, in_chunks
from system_one.data.frames import Column, Frame, libraries_of
from system_one.data.opening import Data, RowOptions, rows_of
from system_one.data.requests import Row, Rows
from system_one.data.results import (
    Result,
    ResultTable,
    answer_rows,
    extra_columns,
    kept_names,
    lacks_answer,
    problem_of,
)
from system_one.data.rows import RowFile
from system_one.engine import NO_QUESTIONS, SystemOne, check_options
from system_one.questions.forms.any_form import Questions
from system_one.questions.written import WrittenQuestion


class _Table(Protocol):
    @property
    def columns(self) -> Any: ...


class _Options(RowOptions, total=False):
    keep_columns: bool
    probabilities: bool
    abstain_below: float | None
    calibrated: bool
    windows: bool | None
    batch_size: int | None
    progress: bool


Table = TypeVar("Table", bound=_Table)
Cells = dict[str, Any]


@overload
def predict(
    model: Model | SystemOne, rows: Table, questions: Questions | None = None, **options: Unpack[_Options]
) -> Table: ...
@overload
def predict(
    model: Model | SystemOne, rows: Iterator[Any], questions: Questions | None = None, **options: Unpack[_Options]
) -> Iterator[Cells]: ...
@overload
def predict(
    model: Model | SystemOne,
    rows: Sequence[Any] | os.PathLike[str],
    questions: Questions | None = None,
    **options: Unpack[_Options],
) -> list[Cells]: ...
@overload
def predict(
    model: Model | SystemOne, rows: Data, questions: Questions | None = None, **options: Unpack[_Options]
) -> Any: ...
def predict(
    model: Model | SystemOne,
    rows: Any,
    questions: Questions | None = None,
    *,
    keep_columns: bool = False,
    probabilities: bool = False,
    abstain_below: float | None = None,
    calibrated: bool = True,
    windows: bool | None = None,
    batch_size: int | None = None,
    progress: bool = True,
    **options: Unpack[RowOptions],
) -> Any:
    """Answers the questions about every row.

    Args:
        model: A loaded model or engine, or an artifact's folder or Hub repo id.
        rows: A pandas, polars, Arrow or Dask table or column, any iterable of texts or records, or a file's path.
        questions: In any form that `as_questions` takes. By default, those that the model was calibrated on.
        keep_columns: Whether the rows' own columns come first in the result.
        probabilities: Whether each option gets a column, `NAME.probability.OPTION`.
        abstain_below: The confidence below which `NAME.abstained` is true.
        calibrated: False answers as if the model had no calibration.
        windows: Whether to read a state past the context in overlapping windows. By default, as the model is set.
        batch_size: How many rows are read at once. By default 64, and up to 4,096 short ones for a small model,
            unless `rows` is an iterator.
        progress: Whether to show a progress bar.
        **options: What the columns mean, such as `text_column="body"`. See `RowOptions`.

    Returns:
        For a table or column, a table of the same library with the same index. Otherwise a dict for each row: in a
        list or, if `rows` is an iterator, on demand. Each question has `NAME.answer` and `NAME.probability`, and a
        number or date also the `NAME.text` that it was read from. A row that cannot be answered has an `error` instead.
        A Dask frame is lazy, and takes a saved model, which each of its workers loads.

    Raises:
        ValueError: If a question is unfit, or the columns are not there or are ambiguous.
        TypeError: If `rows` holds something else than rows, such as paths or tables.
    """
    check_options("median", abstain_below)
    if batch_size is None and isinstance(rows, Iterator):
        batch_size = FEWEST_ROWS  # its next rows may be a long time coming
    check_batch_size(batch_size)
    if "dask" in libraries_of(rows):
        from system_one.batch.dask_frames import predict_lazily

        return predict_lazily(
            model,
            rows,
            questions,
            keep_columns,
            probabilities=probabilities,
            abstain_below=abstain_below,
            calibrated=calibrated,
            windows=windows,
            batch_size=batch_size,
            **options,
        )
    if questions is None:
        questions = stored_questions(model)
        if not questions:
            raise ValueError(NO_QUESTIONS)
    opened = rows_of(rows, questions, options)
    engine = engine_of(model).answering(calibrated)
    engine.check(opened.questions, abstain_below)
    extras = extra_columns(engine.calibration, abstain_below)
    table = ResultTable(WrittenQuestion.each(opened.questions), extras, probabilities)
    if isinstance(opened, RowFile):
        opened = replace(opened, keep_blank=True)  # only its position ties a result to its row
    frame: Frame | None = getattr(opened, "frame", None)
    sized = rows if frame is None else frame.table
    total = len(sized) if isinstance(sized, Sized) and not isinstance(sized, str) else 0
    answered = _answered(
        engine, opened, table, batch_size, total, progress, abstain_below=abstain_below, windows=windows
    )
    if frame:
        columns = {name: Column(kind, []) for name, kind in table.kinds.items()}
        for _, result in answered:
            for name, cell in table.cells(result).items():
                columns[name].cells.append(cell)
        return frame.like(columns, kept_names(frame.names, columns) if keep_columns else {})
    results = ((_kept(row, table) if keep_columns else {}) | table.cells(result) for row, result in answered)
    return results if isinstance(rows, Iterator) else list(results)


def _kept(row: Row, table: ResultTable) -> Cells:
    return {new: bare_cell(row.record[name]) for name, new in kept_names(row.record, table.kinds).items()}


def _answered(
    engine: SystemOne,
    rows: Rows,
    table: ResultTable,
    batch_size: int | None,
    total: int,
    progress: bool,
    **options: Any,
) -> Iterator[tuple[Row, Result]]:
    done, failed, first_error = 0, 0, ""
    with progress_bar("Answering", progress, leave=True) as count:
        count(done, total)
        for chunk in in_chunks(engine, map(table.checked, rows), batch_size, options["windows"]):
            results = answer_rows(engine, chunk, **options)
            done += len(chunk)
            count(done, total)
            for row, result in zip(chunk, results, strict=True):
                if lacks_answer(result):
                    failed, first_error = failed + 1, first_error or f"{rows.place(row.line)}: {problem_of(result)}"
                yield row, result
    if failed:
        warnings.warn(f"{failed:,} of the rows could not be answered, and have an 'error'. {first_error}", stacklevel=3)
