"""Rows with their labels, checked against their questions."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from system_one.engine import SystemOne
from system_one.files.questions import TRUTH
from system_one.files.rows import Row, RowFile
from system_one.prompting.states import render_state
from system_one.questions.base import Question, blaming
from system_one.questions.boxes import Box
from system_one.questions.estimate import Estimate
from system_one.questions.kinds import parse_questions
from system_one.questions.options import Choice, MultipleChoice, Noul, OptionQuestion, Score
from system_one.questions.parsing import parse_number
from system_one.questions.spans import Text


@dataclass(frozen=True)
class Example:
    place: str  # its file and line, for messages
    state: Any
    questions: Mapping[str, Question]
    media: Sequence[Any]
    labels: Mapping[str, Any]  # as users write them; a question without one is unlabelled


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None


def read_examples(rows: RowFile, state_style: str = "json_only") -> list[Example]:
    """Refuses the file at its first bad row, since leaving rows out would bias what is fitted or measured."""
    examples = [to_example(row, f"{rows.path.name}, line {row.line}", state_style) for row in rows]
    if not examples:
        raise ValueError(f"{rows.path} has no rows.")
    return examples


def check_examples(engine: SystemOne, examples: Sequence[Example]) -> None:
    """Finds a prompt that is too long, or a broken picture, before hours are spent on the rows ahead of it."""
    for example in examples:
        with at(example.place):
            engine.prepare(example.state, example.questions, example.media)


def to_example(row: Row, place: str, state_style: str = "json_only") -> Example:
    with at(place):
        if row.problem:
            raise ValueError(row.problem)
        questions, state = parse_questions(row.questions), render_state(row.state, state_style)
        labels = {}
        for name, given in row.labels.items():
            with blaming(name):
                if name not in questions:
                    raise ValueError("it has a label but is not asked")
                question = questions[name]
                label = _typed(given, question) if isinstance(given, str) else given
                # Nothing is an answer where the question can find nothing, and elsewhere it is no label.
                if label is not None or isinstance(question, Text | Box | MultipleChoice):
                    question.label(label, state)
                    labels[name] = label
        return Example(place, row.state, questions, row.media, labels)


def _typed(text: str, question: Question) -> Any:
    """A label as a cell holds it. What cannot be read is left for the question to refuse."""
    text = text.strip()
    if not text:
        return None
    match question:
        case Noul():
            return (TRUTH | {"1": True, "0": False, "y": True, "n": False}).get(text.lower(), text)
        case MultipleChoice() if _option(text, question) in (option.name for option in question.options):
            return [_option(text, question)]
        case MultipleChoice():
            return [_option(name.strip(), question) for name in re.split("[;,|]", text) if name.strip()]
        case Choice():
            return _option(text, question)
        case Score():
            levels = [str(option.description).casefold() for option in question.options]
            return levels.index(text.casefold()) if text.casefold() in levels else _number(text)
        case Estimate():
            return _number(text)
        case Box():
            with suppress(ValueError):
                return json.loads(text)
    return text


def _number(text: str) -> Any:
    number = parse_number(text)
    return text if number is None else number


def _option(text: str, question: OptionQuestion) -> str:
    alike = [option.name for option in question.options if option.name.casefold() == text.casefold()]
    return alike[0] if len(alike) == 1 else text
