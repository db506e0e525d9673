"""What the subcommands share: their options, and opening their rows."""

import atexit
import os
import re
import shutil
import sys
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated, Literal

import typer

from hub_audit.common.model_options import DtypeName
from hub_audit.common.records.data_file import format_suffix
from hub_audit.common.records.formats import FORMATS
from hub_audit.common.records.json_rows import without_repeats
from system_one.data.rows import RowFile
from system_one.questions.forms.files import read_questions

Model = Annotated[str, typer.Argument(help="An artifact's folder or Hub repo id.")]
Dtype = Annotated[
    DtypeName | None,
    typer.Option(help="The type to compute in.", show_default="as calibrated, or the fast one for the device"),
]
QuestionsFile = Annotated[
    Path | None,
    typer.Option(
        "--questions",
        "-q",
        help="A JSON or YAML file of questions, or a JSON Schema.",
        show_default="those that the model was calibrated on",
    ),
]
ScoreReadout = Annotated[Literal["median", "mean", "argmax"], typer.Option(help="Which level a score reports.")]
AbstainBelow = Annotated[
    float | None, typer.Option(help="Mark an answer as abstained when its confidence is below this.")
]
Uncalibrated = Annotated[bool, typer.Option("--uncalibrated", help="Answer as if the model had no calibration.")]
Dataset = Annotated[
    str | None, typer.Option(help="The rows' name in the model's card. The file's own name is never published.")
]
Windows = Annotated[
    bool, typer.Option("--windows", help="Read a state that is too long for the model in overlapping windows.")
]
Locale = Annotated[
    str | None,
    typer.Option(
        help="How numbers and dates are written, such as de-DE. A row's own column locale comes first.",
        show_default="the model's",
    ),
]
Compile = Annotated[bool, typer.Option("--compile", help="torch.compile the backbone. It pays on long runs.")]
MediaFlag = Annotated[bool, typer.Option(help="Whether a column named media may hold files.")]
Out = Annotated[Path, typer.Argument(help="The new artifact's folder.")]
Rows = Annotated[
    Path, typer.Argument(help="JSON Lines, JSON, CSV, Parquet, xlsx, a .txt of one text a line, or - for stdin.")
]
IdColumn = Annotated[str | None, typer.Option(help="The column that identifies a row.", show_default="id")]
LabelColumns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="QUESTION=COLUMN",
        help="The column that holds a question's labels. Repeatable.",
        show_default="the question's name",
    ),
]
Sheet = Annotated[
    str | None, typer.Option(help="A workbook's sheet.", show_default="the visible one that has the state's column")
]
StdinFormat = Annotated[
    str | None,
    typer.Option(
        help="The format of the standard input, such as csv, parquet or jsonl.gz.",
        show_default="read as a .txt file is",
    ),
]
StateColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--state-column",
        "--text-column",
        help="A column or key that holds the state. Repeatable.",
        show_default="state or text",
    ),
]


def open_rows(
    rows: Path,
    questions: Path | None,
    state_columns: list[str] | None,
    encoding: str | None = None,
    media: bool = True,
    id_column: str | None = None,
    label_columns: list[str] | None = None,
    stdin_format: str | None = None,
    sheet: str | None = None,
    *,
    locale: str | None = None,
    model: str | None = None,
    revision: str | None = None,
) -> RowFile:
    """If neither `questions` nor the rows have any, those of `model` are asked."""
    from system_one.api.defaults import open_with_questions

    is_stdin = str(rows) == "-"
    if stdin_format and not is_stdin:
        raise ValueError("--stdin-format goes with - in place of the rows. A file's name says its format.")
    opened = open_with_questions(
        _stdin_copy(stdin_format) if is_stdin else rows,
        read_questions(questions) if questions else None,
        {
            "text_column": state_columns,
            "id_column": id_column,
            "label_columns": _by_question(label_columns or []),
            "locale": locale,
            "encoding": encoding,
            "sheet": sheet,
            "media": media,
        },
        model,
        revision,
        partial(RowFile, is_stdin=is_stdin),
    )
    assert isinstance(opened, RowFile)
    return opened


def _stdin_copy(suffix: str | None) -> Path:
    """Rows are read more than once. The copy lasts as long as the process."""
    suffix = (suffix or "txt").lower().lstrip(".")
    if not re.fullmatch(r"[a-z0-9.]+", suffix) or format_suffix(Path(f"stdin.{suffix}")) not in {*FORMATS, ".txt"}:
        raise ValueError(f"--stdin-format is a file's ending, such as csv, jsonl.gz or parquet, not {suffix!r}.")
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise ValueError("Several processes cannot share the standard input. Give a file.")
    path = Path(mkdtemp(), f"stdin.{suffix}")
    atexit.register(shutil.rmtree, path.parent, ignore_errors=True)
    with path.open("wb") as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
    return path


def _by_question(given: list[str]) -> str | dict[str, str]:
    if len(given) == 1 and "=" not in given[0]:
        return given[0]
    if bare := [each for each in given if "=" not in each]:
        raise ValueError(f"--label-column {bare[0]} does not say which question it labels. Write QUESTION={bare[0]}.")
    return without_repeats((name, column) for name, _, column in (each.partition("=") for each in given))
