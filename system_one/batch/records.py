"""A row's result, as a line of JSON or of CSV."""

import csv
import json
from collections.abc import Iterable, Mapping
from io import StringIO
from typing import Any

Record = dict[str, Any]

FORMULA_STARTS = tuple("=+-@＝＋－＠")


class JsonLines:
    header = b""

    def encode(self, record: Record) -> bytes:
        return json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


class Spreadsheet:
    """Two columns a question: its answer, and the probability of that."""

    def __init__(self, questions: Iterable[str], separator: str) -> None:
        self.questions, self.separator = list(questions), separator
        columns = [f"{name}.{part}" for name in self.questions for part in ("answer", "probability")]
        self.header = "\ufeff".encode() + self._line(["line", "id", *columns, "error"])  # Excel needs the mark

    def encode(self, record: Record) -> bytes:
        answers = record.get("answers", {})
        cells = [cell for name in self.questions for cell in _summary(answers.get(name, {}))]
        return self._line([record["line"], record.get("id"), *cells, record.get("error")])

    def _line(self, cells: list[Any]) -> bytes:
        text = StringIO()
        # Text is always quoted, or a program that expects another separator would start a new cell inside it.
        csv.writer(text, delimiter=self.separator, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_inert, cells))
        return text.getvalue().encode(errors="backslashreplace")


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
        case {"type": kind, "found": found}:
            value = answer.get("text") if answer[kind] is None else answer[kind]
            return value, found if found >= 0.5 else 1 - found
        case {"type": kind}:
            return answer[kind], None
    return None, None


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False)
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell
