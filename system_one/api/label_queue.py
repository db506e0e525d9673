"""`system_one.LabelQueue`."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

from system_one.data.labels import PICKED
from system_one.questions.forms.any_form import Questions, as_questions
from system_one.questions.written import WrittenQuestion

LATEST_FILE = "queue.json"  # names the question that was started last. Release 0.2.0 kept its texts there too.
DRAWN = dict.fromkeys(PICKED, "at random")


class LabelQueue:
    """Texts that wait for a label. Every change is on disk before it returns.

    Two kinds of text take turns. Those that the model is least certain of teach it most. Those that are drawn at random
    are like the rows to come, so `calibrate` measures on them alone.

    Each question has files of its own, so starting on another question or other texts loses no label.

    Args:
        folder: Where it is kept. What is there already is taken up again.
        questions: The question to take up. By default, the one that was started last.

    Attributes:
        questions: The one question that is being labelled, by its name. Empty before `start`.
        rows: The labelled rows, the latest last.
    """

    def __init__(self, folder: str | os.PathLike[str], questions: Questions | None = None) -> None:
        self._folder = Path(folder)
        latest = _read_json(self._folder / LATEST_FILE)
        self.questions: dict[str, Any] = latest.get("questions", {}) if questions is None else as_questions(questions)
        self.rows: list[dict[str, Any]]
        self._read_rows()
        stored = _read_json(self._queue_file)
        self._texts: list[str] = stored.get("texts", [])
        self._random_order: list[str] = stored.get("random_order", [])
        if not stored and latest.get("questions") == self.questions:
            self._line_up(latest.get("texts", []))

    @classmethod
    def all_in(cls, folder: str | os.PathLike[str]) -> list["LabelQueue"]:
        """A queue for each question that has been started in `folder`, in the order of their names."""
        found = [_read_json(path)["questions"] for path in Path(folder).glob("queue*.json")]
        found += [row["questions"] for path in Path(folder).glob("labels-*.jsonl") for row in _read_lines(path)[:1]]
        distinct = {(*questions, _digest(questions)): questions for questions in found}
        return [cls(folder, distinct[key]) for key in sorted(distinct)]

    @staticmethod
    def check(questions: Questions) -> None:
        """Raises a ValueError unless `questions` is one yes/no, choice of one option, or score."""
        if [each.question.picks_one for each in WrittenQuestion.each(as_questions(questions)).values()] != [True]:
            raise ValueError("Labelling takes one yes/no, choice of one option, or score.")

    def start(self, questions: Questions, texts: Iterable[str], predictions: Iterable[Mapping[str, Any]]) -> None:
        """Replaces the texts that wait for this question.

        Args:
            questions: One question, as `check` accepts it.
            texts: The states. Repeats, and those that could not be answered, are left out.
            predictions: What `predict` gave for each.
        """
        self.check(questions)
        if self.questions:
            self._save_queue()  # its texts may be in `LATEST_FILE` alone
        self.questions = as_questions(questions)
        column = f"{next(iter(self.questions))}.probability"
        confidence = {text: row[column] for text, row in zip(texts, predictions, strict=True) if not row["error"]}
        self._read_rows()
        self._line_up(sorted(confidence, key=confidence.__getitem__))
        self._save_queue()
        self._replace(self._folder / LATEST_FILE, json.dumps({"questions": self.questions}))
        if self.rows:
            self._save_rows()

    @property
    def options(self) -> list[str]:
        """The labels that `label` takes."""
        return [name for each in WrittenQuestion.each(self.questions).values() for name in each.option_names.values()]

    @property
    def labels(self) -> dict[str, str]:
        """Each labelled text's option, the latest last."""
        return {row["text"]: option for row in self.rows for option in row["labels"].values()}

    @property
    def waiting(self) -> list[str]:
        """The texts without a label, the next one first."""
        labelled = self.labels
        return [text for text in self._texts if text not in labelled]

    @property
    def drawn(self) -> set[str]:
        """The labelled texts that are a random sample. A hard one joins them when the draw comes to it."""
        from_other_texts = self._drawn_before.intersection(self.labels).difference(self._random_order)
        return from_other_texts.union(takewhile(self.labels.__contains__, self._random_order))

    @property
    def labels_file(self) -> Path:
        """JSON Lines that `calibrate`, `evaluate` and `train` read, with the question in each row.

        Each row says how it was `picked`. Those that were least certain make no promise, and no figure in a card.
        """
        return self._folder / f"labels-{_digest(self.questions)}.jsonl"

    def examples(self, unlabelled: int | None = None) -> list[dict[str, Any]]:
        """The rows of `labels_file`, and then the texts that wait, for `calibrate` to learn from both.

        Args:
            unlabelled: The most texts without a label to add, drawn at random. By default all.
        """
        labelled = self.labels
        texts = [text for text in self._random_order if text not in labelled][:unlabelled]
        return self._marked_rows() + [{"text": text, "questions": self.questions} for text in texts]

    def label(self, text: str, option: str) -> None:
        """Gives a waiting `text` one of `options`. Raises a ValueError for any other text or option."""
        if text not in self.waiting or option not in self.options:
            raise ValueError("That text is not waiting for such a label.")
        self.rows.append(self._row(text, option))
        self._save_rows()

    def relabel(self, text: str, option: str) -> None:
        """Gives a labelled `text` another of `options`. Raises a ValueError for any other text or option."""
        if text not in self.labels or option not in self.options:
            raise ValueError("That text has no label, or cannot take this one.")
        self.rows = [self._row(text, option) if row["text"] == text else row for row in self.rows]
        self._save_rows()

    def skip(self) -> None:
        """Sends the next text to the end."""
        is_skipped = self.waiting[:1].__contains__
        self._texts.sort(key=is_skipped)
        self._random_order.sort(key=is_skipped)
        self._save_queue()

    def undo(self, text: str | None = None) -> None:
        """Takes the label of `text` back, or else the last one. That text is then the next."""
        if text is None:
            text = next(reversed(self.labels), None)
        if text is None or text not in self.labels:
            return
        self.rows = [row for row in self.rows if row["text"] != text]
        self._texts = list(dict.fromkeys([text, *self._texts]))
        self._save_queue()
        self._save_rows()

    def _line_up(self, least_certain_first: list[str]) -> None:
        """A random text is next unless those are ahead, so at least half of the labels are on random ones."""
        # By a hash, so that starting again on the same texts goes on with the same draw.
        self._random_order = sorted(least_certain_first, key=_digest)
        lined_up = dict.fromkeys(self.labels)
        at_random = (text for text in self._random_order if text not in lined_up)
        hardest = (text for text in least_certain_first if text not in lined_up)
        lead = 2 * len(self.drawn) - len(self.rows)
        for _ in set(least_certain_first).difference(lined_up):
            texts, step = (hardest, -1) if lead > 0 else (at_random, 1)
            lined_up[next(texts)] = None
            lead += step
        self._texts = list(lined_up)

    def _row(self, text: str, option: str) -> dict[str, Any]:
        return {"text": text, "questions": self.questions, "labels": dict.fromkeys(self.questions, option)}

    def _marked_rows(self) -> list[dict[str, Any]]:
        drawn = self.drawn
        return [row | (DRAWN if row["text"] in drawn else PICKED) for row in self.rows]

    @property
    def _queue_file(self) -> Path:
        return self._folder / f"queue-{_digest(self.questions)}.json"

    def _read_rows(self) -> None:
        stored = _read_lines(self.labels_file)
        self.rows = [{key: row[key] for key in row if key not in PICKED} for row in stored]
        self._drawn_before = {row["text"] for row in stored if DRAWN.items() <= row.items()}

    def _save_queue(self) -> None:
        stored = {"questions": self.questions, "texts": self._texts, "random_order": self._random_order}
        self._replace(self._queue_file, json.dumps(stored))

    def _save_rows(self) -> None:
        self._replace(self.labels_file, "".join(json.dumps(row) + "\n" for row in self._marked_rows()))

    def _replace(self, path: Path, text: str) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        (draft := path.with_suffix(".partial")).write_text(text)
        draft.replace(path)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def _read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
