"""A row's result, as a line of JSON or of CSV."""

import csv
import json
from collections.abc import Iterable, Mapping
from io import StringIO
from typing import Any

from hub_audit.records.source import column_name

Record = dict[str, Any]

FORMULA_STARTS = tuple("=+-@＝＋－＠")


class JsonLines:
    header = b""

    def encode(self, record: Record) -> bytes:
        return json.dumps(record, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


class Spreadsheet:
    """Two columns a question: its answer, and the probability of that.

    `extras` are further keys of an answer, and `kept` the rows' own columns. `options` has, by question, the heading
    of each option whose probability gets a column.
    """

    def __init__(
        self,
        questions: Iterable[str],
        separator: str,
        extras: Iterable[str] = (),
        kept: Iterable[str] = (),
        options: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        self.questions, self.separator, self.extras = list(questions), separator, list(extras)
        self.options = {name: (options or {}).get(name, {}) for name in self.questions}
        columns = [
            f"{name}.{part}"
            for name, headings in self.options.items()
            for part in ("answer", "probability", *(f"probability.{each}" for each in headings.values()), *self.extras)
        ]
        self.kept = kept_names(kept, ["line", "id", *columns, "error"])
        self.columns = ["line", "id", *self.kept.values(), *columns, "error"]

    @property
    def header(self) -> bytes:
        return "\ufeff".encode() + self._line(self.columns)  # Excel needs the mark

    def encode(self, record: Record) -> bytes:
        return self._line(self.cells(record))

    def cells(self, record: Record) -> list[Any]:
        cells = [record["line"], record.get("id"), *map(record.get("input", {}).get, self.kept)]
        for name, options in self.options.items():
            answer = record.get("answers", {}).get(name, {})
            cells += [*_summary(answer), *map(option_probabilities(answer).get, options)]
            cells += [_worded(answer.get(key)) for key in self.extras]
        return list(map(flat, [*cells, problem_of(record)]))

    def _line(self, cells: list[Any]) -> bytes:
        text = StringIO()
        # Text is always quoted, or a program that expects another separator would start a new cell inside it.
        csv.writer(text, delimiter=self.separator, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_inert, cells))
        return text.getvalue().encode(errors="backslashreplace")


class AnswerLines(JsonLines):
    """Only the answers, between tabs. Those of a row that could not be answered are empty."""

    def __init__(self, questions: Iterable[str]) -> None:
        self.questions = list(questions)

    def encode(self, record: Record) -> bytes:
        answers = (_inert(flat(_summary(record.get("answers", {}).get(name, {}))[0])) for name in self.questions)
        return "\t".join("" if each is None else " ".join(str(each).split()) for each in answers).encode() + b"\n"


def kept_names(names: Iterable[Any], taken: Iterable[str]) -> dict[Any, Any]:
    """What the rows' own columns are called in the output. One whose name is taken gets "input." before it."""
    kept, used = {name: name for name in names}, set(map(column_name, taken))
    for name in kept:
        while column_name(str(kept[name])) in used:
            kept[name] = f"input.{kept[name]}"
        used.add(column_name(str(kept[name])))
    return kept


def option_probabilities(answer: Mapping[str, Any]) -> Mapping[str, float]:
    return {"yes": answer["noul"], "no": 1 - answer["noul"]} if "noul" in answer else answer.get("probabilities", {})


def problem_of(record: Record) -> str | None:
    return record.get("error") or " ".join(f"Warning: {each}" for each in record.get("warnings", [])) or None


def flat(cell: Any) -> Any:
    """A list or an object as JSON, and bytes that were no UTF-8 as escapes."""
    cell = json.dumps(cell, ensure_ascii=False) if isinstance(cell, dict | list) else cell
    return cell.encode(errors="backslashreplace").decode() if isinstance(cell, str) else cell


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


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell
