"""`predict` on a Dask frame or column."""

from typing import Any

import pandas

from system_one.batch.predictor import Predictor
from system_one.data.held import HeldRows
from system_one.data.results import kept_names
from system_one.questions.forms.any_form import Questions


def predict_lazily(model: Any, rows: Any, questions: Questions | None, keep_columns: bool, **options: Any) -> Any:
    if not hasattr(rows, "_meta_nonempty"):
        raise TypeError(f"Of Dask's collections, the rows must be a frame or a column, not {type(rows)}.")
    frame = rows.to_frame("text") if rows.ndim == 1 else rows
    predictor = Predictor(model, questions, **options)
    next(iter(_rows(frame._meta_nonempty, predictor)))  # unclear columns fail now, and not on the workers
    meta = _with_answers(frame._meta, predictor, keep_columns)
    return frame.map_partitions(_with_answers, predictor, keep_columns, meta=meta)


def _rows(partition: pandas.DataFrame, predictor: Predictor) -> HeldRows:
    return HeldRows(partition, predictor.questions, **predictor.meaning)


def _with_answers(partition: pandas.DataFrame, predictor: Predictor, keep_columns: bool) -> pandas.DataFrame:
    """In Arrow's types, since NumPy's would depend on whether a partition has a missing answer."""
    batch = predictor.answers_to(_rows(partition, predictor)) if len(partition) else predictor.schema().empty_table()
    answers = batch.to_pandas(types_mapper=pandas.ArrowDtype).set_axis(partition.index)
    if not keep_columns:
        return answers
    return pandas.concat([partition.rename(columns=kept_names(partition.columns, answers.columns)), answers], axis=1)
