"""From whatever holds the rows to `Rows`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from system_one.data.held import HeldRows, in_memory
from system_one.data.requests import Rows
from system_one.data.rows import RowFile
from system_one.questions.forms.any_form import Questions, as_questions
from system_one.settings import require_locale

Data = Iterable[Any] | str | os.PathLike[str]
"""A pandas, polars or Arrow table or column, any iterable of texts or records, or the path of a file of rows."""


class RowOptions(TypedDict, total=False):
    """What the columns mean."""

    text_column: str | Sequence[str] | None
    """The column that holds the state, or several. By default `text` or `state`."""
    id_column: str | None
    """By default `id`."""
    label_columns: str | Mapping[str, str] | None
    """By question, where a column is not named after it. With one question, the column alone."""
    locale: str | None
    """How the rows write numbers, dates and their labels, such as "de-DE". A row's own column `locale` comes first."""
    encoding: str | None
    """Of a text file. By default UTF-8."""
    sheet: str | None
    """Of a workbook. By default the one visible sheet that has the state's column."""
    media: bool
    """Whether a column named `media` may hold pictures, sounds and videos, as it may by default."""


class FileInPython(RowFile):
    """Its messages name a function's keywords, and not a command's flags."""

    STATE_OPTION, NO_MEDIA_OPTION = HeldRows.STATE_OPTION, HeldRows.NO_MEDIA_OPTION
    SHEET_OPTION = "sheet="


def rows_of(
    data: Data, questions: Questions | None, options: RowOptions, file: Callable[..., RowFile] = FileInPython
) -> Rows:
    """A bad question fails here, and not in every row."""
    from system_one.questions.registry import parse_questions

    if isinstance(data, Rows):
        return data
    asked = {} if questions is None else as_questions(questions)
    meaning = row_meaning(asked, options)
    if questions is not None:
        parse_questions(asked)
    if isinstance(data, str | os.PathLike):
        if not os.path.isfile(path := Path(data).expanduser()):  # noqa: PTH113 (Path's fails on a long text)
            raise FileNotFoundError(f"{str(data)[:200]} is not a file. Give the file that holds the rows.")
        return file(path, asked, encoding=options.get("encoding"), sheet=options.get("sheet"), **meaning)
    return HeldRows(in_memory(data), asked, **meaning)


def row_meaning(questions: Mapping[str, Any], options: RowOptions) -> dict[str, Any]:
    """The checked `options`, as the fields that all `Rows` have."""
    if unknown := options.keys() - RowOptions.__annotations__:
        raise TypeError(f"There is no option {min(unknown)!r}. Rows take {', '.join(RowOptions.__annotations__)}.")
    if options.get("locale") is not None:
        require_locale(options["locale"])
    text = options.get("text_column")
    state_columns = [str(text)] if isinstance(text, str | int) else list(map(str, () if text is None else text))
    return {
        "state_columns": state_columns or (),
        "media": options.get("media", True),
        "locale": options.get("locale"),
        "id_column": options.get("id_column"),
        "label_columns": _by_question(options.get("label_columns"), list(questions)),
    }


def _by_question(columns: str | Mapping[str, str] | None, names: list[str]) -> dict[str, str]:
    if isinstance(columns, str):
        if len(names) != 1:
            raise ValueError(f"Say which question the column {columns!r} labels. There are {len(names)}.")
        return {names[0]: columns}
    if unknown := [name for name in columns or {} if name not in names]:
        raise ValueError(f"A label column is named for {unknown[0]!r}, which is not among the questions.")
    return dict(columns or {})


def rereadable(rows: Rows) -> Rows:
    """An iterator gives its rows only once."""
    return replace(rows, data=list(rows.data)) if isinstance(rows, HeldRows) and not rows.frame else rows
