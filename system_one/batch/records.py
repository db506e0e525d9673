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
    """Two columns a question: its answer, and the probability of that. `extras` are further keys of an answer."""

    def __init__(self, questions: Iterable[str], separator: str, extras: Iterable[str] = ()) -> None:
        self.questions, self.separator, self.extras = list(questions), separator, list(extras)
        columns = [f"{name}.{part}" for name in self.questions for part in ("answer", "probability", *self.extras)]
        self.columns = ["line", "id", *columns, "error"]
        self.header = "\ufeff".encode() + self._line(self.columns)  # Excel needs the mark

    def encode(self, record: Record) -> bytes:
        return self._line(self.cells(record))

    def cells(self, record: Record) -> list[Any]:
        answers = [record.get("answers", {}).get(name, {}) for name in self.questions]
        cells = [
            cell for each in answers for cell in (*_summary(each), *(_worded(each.get(key)) for key in self.extras))
        ]
        problem = record.get("error") or " ".join(f"Warning: {each}" for each in record.get("warnings", [])) or None
        return list(map(_flat, [record["line"], record.get("id"), *cells, problem]))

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
        case {"values": values, "more": more}:
            return "; ".join(str(_summary(each)[0]) for each in values), min([1 - more, *(v["found"] for v in values)])
        case {"type": kind, "found": found}:
            value = answer.get("text") if answer[kind] is None else answer[kind]
            return value, found if found >= 0.5 else 1 - found
        case {"type": kind}:
            return answer[kind], None
    return None, None


def _worded(value: bool | list[str] | None) -> str | None:
    return "; ".join(value) if isinstance(value, list) else {True: "yes", False: "no", None: None}[value]


def _flat(cell: Any) -> Any:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, dict | list) else cell


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell
