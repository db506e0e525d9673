"""A batch whose progress is of version 1. It is finished with the cells that it began with."""

import csv
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from system_one.batch.forms import AnswerLines, Form, TableRows
from system_one.batch.progress import Progress
from system_one.data.requests import Row
from system_one.data.results import Result, ResultTable, problem_of
from system_one.data.rows import RowFile


class FirstResultTable(ResultTable):
    """A yes/no is a word, a score its level's index, and a list one text. The cells decide a column's type."""

    @cached_property
    def kinds(self) -> dict[str, Any]:
        return dict.fromkeys(self.cells({}))

    def cells(self, result: Result) -> dict[str, Any]:
        cells = {}
        for name, asked in self.asked.items():
            answer = result.get("answers", {}).get(name, {})
            if "cannot_read" in answer:
                answer = {"abstained": True}
            cells[f"{name}.answer"], cells[f"{name}.probability"] = _summary(answer)
            for key, heading in asked.option_names.items() if self.probabilities else ():
                cells[f"{name}.probability.{heading}"] = (
                    asked.question.option_probabilities(answer).get(key) if "type" in answer else None
                )
            cells |= {f"{name}.{key}": _worded(answer.get(key)) for key in self.extras}
        return cells | {"error": problem_of(result)}

    def checked(self, row: Row) -> Row:
        return row


def check_first_output(progress: Progress, form: Form, rows: RowFile) -> None:
    """Its progress has no hash, so what it holds must be whole, and belong to the first rows as they are read today."""
    records = islice(rows.records(), progress.tally.rows)
    if not progress.tally.size_bytes:
        return
    with suppress(ValueError, LookupError, TypeError, csv.Error):
        lines = _whole_lines(progress)
        if isinstance(form, AnswerLines):
            is_sound = all(not record.is_blank for record, _ in zip(records, lines, strict=True))
        else:
            numbers = _table_lines(lines, form) if isinstance(form, TableRows) else _json_lines(lines)
            is_sound = all(record.line == number for record, number in zip(records, numbers, strict=True))
        if is_sound:
            return
    raise ValueError(f"{progress.out} is unfinished, and does not match its rows. Pass --overwrite to start again.")


def _whole_lines(progress: Progress) -> Iterator[str]:
    left = progress.tally.size_bytes
    with progress.written.open("rb") as stream:
        while left:
            line = stream.readline(left)
            if not line.endswith(b"\n"):
                raise ValueError
            left -= len(line)
            yield line.decode()


def _json_lines(lines: Iterator[str]) -> Iterator[int]:
    return (json.loads(line)["line"] for line in lines)


def _table_lines(lines: Iterator[str], form: TableRows) -> Iterator[int]:
    for cells in islice(csv.reader(lines, delimiter=form.separator), 1, None):
        if len(cells) != len(form.columns):
            raise ValueError
        yield int(cells[0])


def _summary(answer: Mapping[str, Any]) -> tuple[Any, float | None]:
    match answer:
        case {"noul": yes}:
            return ("yes", yes) if yes >= 0.5 else ("no", 1 - yes)
        case {"choices": chosen}:
            return "; ".join(chosen), None
        case {"choice": choice, "probabilities": probabilities}:
            return choice, probabilities[choice]
        case {"score": score, "probabilities": probabilities}:
            return score, probabilities[str(round(score))]
        case {"values": values, "more": more}:
            return "; ".join(str(_summary(each)[0]) for each in values), min([1 - more, *(v["found"] for v in values)])
        case {"type": kind, "found": found}:
            value = answer.get("text") if answer[kind] is None else answer[kind]
            return value, found if found >= 0.5 else 1 - found
        case {"type": kind}:
            return answer[kind], answer.get("confidence")
    return None, None


def _worded(value: bool | list[str] | None) -> str | None:
    return "; ".join(value) if isinstance(value, list) else {True: "yes", False: "no", None: None}[value]
