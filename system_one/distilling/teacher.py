"""The teacher's answers. Each is written down as it comes, so that no call is paid for twice."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from system_one.data.chunks import in_chunks
from system_one.data.labels import Example
from system_one.data.requests import Row
from system_one.data.results import answer_rows, problem_of
from system_one.engine import SystemOne
from system_one.questions.options import OptionQuestion


def as_slots(question: OptionQuestion, probabilities: Sequence[float]) -> Tensor:
    """Its options' probabilities, in the shape of its reading: [slots, replies]."""
    return question.by_slot(torch.tensor([probabilities]))[0]


class Teacher:
    """A call is one row, with all the questions. `journal` has a line for each, with its key and none of its text."""

    def __init__(
        self, engine: SystemOne, questions: Mapping[str, OptionQuestion], journal: Path, windows: bool | None
    ) -> None:
        self._engine, self._questions, self._journal, self._windows = engine, questions, journal, windows
        self._earlier = _whole_lines(journal)
        self.answers: dict[str, dict[str, Tensor]] = {}
        """By row and question, for each row that was asked. A question that it could not answer is missing."""
        self.problem: str | None = None
        """Why it first gave no answer."""

    def ask(self, rows: Mapping[str, Example], report: Callable[[int], object]) -> list[str]:
        """Makes as many calls as there are `rows`, and gives their keys. Those that a killed run made count first."""
        start = len(self.answers)
        for line in self._earlier[start : start + len(rows)]:
            self._take(line)
        keys = [key for key in rows if key not in self.answers][: start + len(rows) - len(self.answers)]
        unread = (Row(0, key, rows[key].state, self._questions, locale=rows[key].locale) for key in keys)
        for chunk in in_chunks(self._engine, unread, None, self._windows):
            lines = [self._line(result) for result in answer_rows(self._engine, chunk, self._windows)]
            with self._journal.open("a", encoding="utf-8") as file:
                file.write("".join(json.dumps(line) + "\n" for line in lines))
            for line in lines:
                self._take(line)
            report(len(self.answers))
        return list(self.answers)[start:]

    def _line(self, result: Mapping[str, Any]) -> dict[str, Any]:
        answers = {name: each for name, each in result.get("answers", {}).items() if "cannot_read" not in each}
        probabilities = {name: self._questions[name].in_order(each) for name, each in answers.items()}
        problem = problem_of(dict(result)) if len(answers) < len(self._questions) else None
        return {"row": result["id"], "answers": probabilities, "problem": problem}

    def _take(self, line: Mapping[str, Any]) -> None:
        answers = line["answers"].items()
        self.answers[line["row"]] = {name: as_slots(self._questions[name], each) for name, each in answers}
        self.problem = self.problem or line["problem"]


def _whole_lines(journal: Path) -> list[dict[str, Any]]:
    """Cuts off a line that a kill left half written."""
    with journal.open("a+b") as file:
        file.seek(0)
        whole = b"".join(file.read().rpartition(b"\n")[:2])
        file.truncate(len(whole))
    try:
        return [json.loads(line) for line in whole.splitlines()]
    except ValueError:
        raise ValueError(f"{journal} is damaged. Pass --overwrite to start again.") from None
