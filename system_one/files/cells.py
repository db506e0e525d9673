"""A label as files hold it. It means the same in every format: 3, 3.0 and "3" are one label."""

import ast
import re
from contextlib import suppress
from typing import Any

from hub_audit.records.cells import is_blank
from hub_audit.records.source import column_name
from system_one.intake.files import TRUTH
from system_one.questions.amounts import parse_number
from system_one.questions.base import Question, is_number
from system_one.questions.boxes import Box
from system_one.questions.dates import possible_dates
from system_one.questions.estimate import Estimate
from system_one.questions.lists import ValueList
from system_one.questions.options import Choice, MultipleChoice, Noul, Score, plain_number
from system_one.questions.spans import Number, Text

_YES_NO = TRUTH | {"y": True, "n": False, "t": True, "f": False}


def typed_label(cell: Any, question: Question, locale: str | None = None) -> Any:
    """What cannot be read is left for the question to refuse."""
    if is_blank(cell):
        return None
    cell = cell.strip() if isinstance(cell, str) else cell
    match question:
        case Noul():
            return bool(number) if (number := plain_number(cell)) in (0, 1) else _truth(cell)
        case MultipleChoice():
            return [_option(name, question) for name in _names(cell, question)]
        case Choice():
            return _option(cell, question)
        case Score():
            return question.level(cell)
        case Estimate() if isinstance(cell, str):
            number = parse_number(cell, locale)
            return cell if number is None else number
        case Box() if isinstance(cell, str):
            return _literal(cell)
        case ValueList():
            return [typed_label(each, question.item, locale) for each in _values(cell, question, locale)]
        case Text() if is_number(cell) and not isinstance(question, Number):
            return str(int(cell) if cell == int(cell) else cell)
    return cell


def _truth(cell: Any) -> Any:
    return _YES_NO.get(cell.lower(), cell) if isinstance(cell, str) else cell


def _names(cell: Any, question: Choice) -> list[Any]:
    if not isinstance(cell, str) or _option(cell, question) in (option.name for option in question.options):
        return cell if isinstance(cell, list) else [cell]
    if isinstance(listed := _literal(cell), list):
        return listed
    return [name for name in re.split("[;,|]", cell) if name.strip()]


def _values(cell: Any, question: ValueList, locale: str | None) -> list[Any]:
    """A comma parts values only before a space, as it does not in 1,250, and never inside a date."""
    if isinstance(listed := _literal(cell) if str(cell).startswith("[") else cell, list | tuple):
        return list(listed)
    if not isinstance(cell, str):
        return [cell]
    parts = filter(str.strip, re.split(r"[;|\n]", cell))
    between = r",\s(?!\d{4}(?:,|$))" if question.type == "date" else r",\s"
    return [each for part in parts for each in ([part] if possible_dates(part, locale) else re.split(between, part))]


def _option(cell: Any, question: Choice) -> Any:
    """The one option that it spells, else the one that it equals as a number or as true or false."""
    names, text, number = [option.name for option in question.options], str(cell).strip(), plain_number(cell)
    for alike in (
        [name for name in names if name == text],
        [name for name in names if column_name(name) == column_name(text)],
        [name for name in names if number is not None and plain_number(name) == number],
        [name for name in names if TRUTH.get(name.lower(), ...) is TRUTH.get(text.lower())],
    ):
        if len(alike) == 1:
            return alike[0]
    return cell


def _literal(text: str) -> Any:
    """A list in one cell, as JSON or pandas writes it."""
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None if text == "null" else ast.literal_eval(text)
    return text
