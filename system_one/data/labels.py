"""Rows with their labels, checked against their questions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

from hub_audit.common.records.cells import is_blank
from hub_audit.common.records.data_file import column_name
from hub_audit.common.terminal import printable, stderr
from system_one.data.requests import Row, Rows
from system_one.engine import SystemOne, require_calibrated_wording
from system_one.prompting.states import render_state
from system_one.questions.base import Question, question_errors
from system_one.questions.forms.any_form import as_questions
from system_one.questions.registry import parse_questions

PICKED = {"picked": "least certain first"}  # what `LabelQueue` adds to its rows
MISSPELT = 0.75  # the likeness of "teem" and "team"


@dataclass(frozen=True)
class Example:
    place: str  # its file and line, for messages
    state: Any
    questions: Mapping[str, Question]
    media: Sequence[Any]
    labels: Mapping[str, Any]  # as `Question.label` takes them; a question without one is unlabelled
    row: Any = None  # its line, or its index in a frame
    id: Any = None
    fields: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # its questions as they were written
    picked: bool = False  # for being hard, and so unlike the rows to come
    locale: str | None = None


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def read_examples(rows: Rows, state_style: str = "json_only", locale: str | None = None) -> list[Example]:
    """Refuses the file at its first bad row, since leaving rows out would bias what is fitted or measured."""
    examples = [
        replace(to_example(row, rows.place(row.line), state_style, locale), row=rows.row_name(row.line), id=row.id)
        for row in rows
    ]
    if not examples:
        raise ValueError(f"{rows.name} has no rows.")
    labelled = {name for example in examples for name in example.labels}
    if labelled and (others := [name for name in rows.questions if name not in labelled]):
        note = f"{rows.name} has no labels for {', '.join(map(repr, others))}."
        stderr.print(printable(f"{note} A question's labels go in a column of the same name."), soft_wrap=True)
    return examples


def check_examples(engine: SystemOne, examples: Sequence[Example], windows: bool | None = None) -> None:
    """Finds a prompt that is too long, or a broken picture, before hours are spent on the rows ahead of it."""
    for example in examples:
        with at(example.place):
            job = engine.prepare(
                example.state, example.questions, example.media, windows=windows, locale=example.locale
            )
            require_calibrated_wording(job)


def to_example(row: Row, place: str, state_style: str = "json_only", locale: str | None = None) -> Example:
    with at(place):
        if row.problem:
            raise ValueError(row.problem)
        locale = row.locale or locale
        questions, state = parse_questions(row.questions), render_state(row.state, state_style, locale)
        for name in questions.keys() - row.labels.keys():
            _refuse_misspelt(name, row.unused)
        labels = {}
        for name, given in row.labels.items():
            with question_errors(name):
                if name not in questions:
                    raise ValueError("it has a label but is not asked")
                question = questions[name]
                label = typed_label(given, question, locale)
                if label is not None or question.blank_means_absent:
                    question.label(label, state)
                    labels[name] = label
        picked = all(row.record.get(key) == value for key, value in PICKED.items())
        written = {name: each for name, each in as_questions(row.questions).items() if isinstance(each, Mapping)}
        return Example(place, row.state, questions, row.media, labels, fields=written, picked=picked, locale=locale)


def typed_label(cell: Any, question: Question, locale: str | None = None) -> Any:
    if is_blank(cell):
        return None
    return question.label_in_cell(cell.strip() if isinstance(cell, str) else cell, locale)


def mostly_picked(rows: Sequence[Any]) -> bool:
    """Whether most of these examples or observations were picked for being hard."""
    return 2 * sum(row.picked for row in rows) > len(rows)


def _refuse_misspelt(name: str, columns: Sequence[str]) -> None:
    same_numbers = [column for column in columns if re.findall(r"\d+", column) == re.findall(r"\d+", name)]
    if close := get_close_matches(column_name(name), same_numbers, 1, MISSPELT):
        raise ValueError(
            f"Question {name!r} has no labels, and the column {close[0]!r} is not read. "
            f"Rename it: to {name!r} if it holds them, and otherwise to something less alike."
        )
