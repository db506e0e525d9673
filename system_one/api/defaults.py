"""A model's own questions, which are asked of rows when nobody gives others."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hub_audit.artifact.sources import open_source
from hub_audit.common.records.data_file import column_name
from system_one.api.models import Model, engine_of
from system_one.calibration import CALIBRATION_FILE, Calibration
from system_one.data.labels import Example
from system_one.data.opening import Data, FileInPython, RowOptions, rereadable, rows_of
from system_one.data.requests import Rows
from system_one.data.rows import RowFile
from system_one.engine import SystemOne
from system_one.questions.forms.any_form import Questions
from system_one.questions.registry import parse_question
from system_one.questions.stored import default_questions


def stored_questions(model: Model | SystemOne, revision: str | None = None) -> dict[str, Any]:
    """Those that the model was calibrated on. One that is given by name is not loaded for this."""
    if not isinstance(model, str | os.PathLike):
        return engine_of(model).questions
    source = open_source(model, revision=revision)
    if not source.has(CALIBRATION_FILE):
        return {}
    return default_questions(Calibration.load(source.fetch([CALIBRATION_FILE]) / CALIBRATION_FILE))


def open_with_questions(
    data: Data,
    questions: Questions | None,
    options: RowOptions,
    model: Model | SystemOne | None,
    revision: str | None = None,
    *,
    file: Callable[..., RowFile] = FileInPython,
) -> Rows:
    """Rows that can be read again, with `questions`, or else their own, or else the model's."""
    if questions is None and model is not None and not isinstance(data, Rows):
        bare = rereadable(rows_of(data, None, options | {"label_columns": None}, file))
        data = getattr(bare, "data", data)  # an iterator is spent
        if not any(_has_questions(record.cells) for record in bare.records()):
            questions = stored_questions(model, revision) or None
    return rereadable(rows_of(data, questions, options, file))


def require_examples(calibration: Calibration, examples: Sequence[Example]) -> None:
    """Refuses to fit a stored question anew without the examples that it had, since their lesson would be lost."""
    asked = {question for example in examples for question in example.questions.values()}
    for stored in calibration.questions:
        if stored.examples and parse_question(stored.fields) in asked:
            raise ValueError(
                f"Question {stored.name!r} was calibrated with {stored.examples} examples, which the model does not "
                "store. Give the question with its examples, or calibrate the model that this one was made from."
            )


def _has_questions(cells: Mapping[str, Any]) -> bool:
    return any(column_name(key) == "questions" and isinstance(cell, Mapping) and cell for key, cell in cells.items())
