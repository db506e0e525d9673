"""The rows that a command is given, from a file or the standard input."""

import atexit
import os
import re
import shutil
import sys
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from hub_audit.common.records.data_file import format_suffix
from hub_audit.common.records.formats import FORMATS
from hub_audit.common.records.json_rows import without_repeats
from system_one.data.rows import RowFile
from system_one.questions.forms.files import read_questions


def open_rows(
    rows: Path,
    questions: Path | None,
    *,
    model: str,
    state_columns: list[str] | None,
    id_column: str | None,
    encoding: str | None,
    stdin_format: str | None,
    sheet: str | None,
    label_columns: list[str] | None = None,
    media: bool = True,
    locale: str | None = None,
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
        file=partial(RowFile, is_stdin=is_stdin),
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
