"""`system_one.LabelQueue`."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from system_one.data.labels import PICKED
from system_one.questions.forms.any_form import Questions, as_questions
from system_one.questions.written import WrittenQuestion

QUEUE_FILE = "queue.json"


class LabelQueue:
    """Texts that wait for a label, the least certain first. Every change is on disk before it returns.

    Each question has a file of labels of its own, so starting on another question or file loses none.

    Args:
        folder: Where it is kept. What is there already is taken up again.

    Attributes:
        questions: The one question that is being labelled, by its name. Empty before `start`.
        rows: The labelled rows, as `calibrate` reads them.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Path(folder)
        queue = self._folder / QUEUE_FILE
        stored = json.loads(queue.read_bytes()) if queue.exists() else {}
        self.questions: dict[str, Any] = stored.get("questions", {})
        self._texts: list[str] = stored.get("texts", [])
        self.rows: list[dict[str, Any]] = self._read_rows()

    @staticmethod
    def check(questions: Questions) -> None:
        """Raises a ValueError unless `questions` is one yes/no, choice of one option, or score."""
        if [each.question.picks_one for each in WrittenQuestion.each(as_questions(questions)).values()] != [True]:
            raise ValueError("Labelling takes one yes/no, choice of one option, or score.")

    def start(self, questions: Questions, texts: Iterable[str], predictions: Iterable[Mapping[str, Any]]) -> None:
        """Replaces the texts that wait.

        Args:
            questions: One question, as `check` accepts it.
            texts: The states. Repeats, and those that could not be answered, are left out.
            predictions: What `predict` gave for each.
        """
        self.check(questions)
        self.questions = as_questions(questions)
        column = f"{next(iter(self.questions))}.probability"
        confidence = {text: row[column] for text, row in zip(texts, predictions, strict=True) if not row["error"]}
        self._texts, self.rows = sorted(confidence, key=confidence.__getitem__), self._read_rows()
        self._save_queue()
        if self.rows:
            self._save_rows()

    @property
    def options(self) -> list[str]:
        """The labels that `label` takes."""
        return [name for each in WrittenQuestion.each(self.questions).values() for name in each.option_names.values()]

    @property
    def waiting(self) -> list[str]:
        """The texts without a label, the next one first."""
        done = {row["text"] for row in self.rows}
        return [text for text in self._texts if text not in done]

    @property
    def labels_file(self) -> Path:
        """JSON Lines that `calibrate`, `evaluate` and `train` read, with the question in each row.

        While texts wait, its rows say that they were picked. They then make no promise, and no figure in a card.
        """
        digest = hashlib.sha256(json.dumps(self.questions, sort_keys=True).encode()).hexdigest()
        return self._folder / f"labels-{digest[:8]}.jsonl"

    def label(self, text: str, option: str) -> None:
        """Gives a waiting `text` one of `options`. Raises a ValueError for any other text or option."""
        if text not in self.waiting or option not in self.options:
            raise ValueError("That text is not waiting for such a label.")
        self.rows.append({"text": text, "questions": self.questions, "labels": dict.fromkeys(self.questions, option)})
        self._save_rows()

    def skip(self) -> None:
        """Sends the next text to the end."""
        self._texts.sort(key=self.waiting[:1].__contains__)
        self._save_queue()

    def undo(self) -> None:
        """Takes the last label back. Its text is then the next."""
        if self.rows:
            self._texts = list(dict.fromkeys([self.rows.pop()["text"], *self._texts]))
            self._save_queue()
            self._save_rows()

    def _read_rows(self) -> list[dict[str, Any]]:
        lines = self.labels_file.read_bytes().splitlines() if self.labels_file.exists() else []
        return [{key: value for key, value in json.loads(line).items() if key not in PICKED} for line in lines]

    def _save_queue(self) -> None:
        self._replace(self._folder / QUEUE_FILE, json.dumps({"questions": self.questions, "texts": self._texts}))

    def _save_rows(self) -> None:
        mark = PICKED if self.waiting else {}
        self._replace(self.labels_file, "".join(json.dumps(row | mark) + "\n" for row in self.rows))

    def _replace(self, path: Path, text: str) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        (draft := path.with_suffix(".partial")).write_text(text)
        draft.replace(path)
