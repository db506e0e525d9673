"""What a row's result becomes in a batch's output: a line of JSON, a row of a table, or a line of answers."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from hub_audit.common.records.cells import plain_cell
from hub_audit.common.records.data_file import column_name
from system_one.data.requests import Row
from system_one.data.results import Result, ResultTable, kept_names
from system_one.data.table import as_text
from system_one.data.writers import csv_header, csv_line, inert


class JsonLines:
    header = b""

    def __init__(self, keep_columns: bool = False, is_table: bool = False) -> None:
        self.keep_columns, self.is_table = keep_columns, is_table

    def encode(self, row: Row, result: Result) -> bytes:
        if self.keep_columns:
            cells = {name: plain_cell(cell) for name, cell in row.record.items()} if self.is_table else row.record
            result = result | {"input": cells}
        return json.dumps(result, ensure_ascii=False, default=as_text).encode(errors="backslashreplace") + b"\n"


class TableRows:
    """The result table, after each row's `line` and `id`, and its own `kept` columns."""

    def __init__(self, table: ResultTable, separator: str, id_column: str, kept: Iterable[str]) -> None:
        self.table, self.separator, self.id_column = table, separator, column_name(id_column)
        others = (name for name in kept if not name == "id" == self.id_column)
        self.kept = kept_names(others, ["line", "id", *table.kinds])
        self.columns = ["line", "id", *self.kept.values(), *table.kinds]
        self.header = csv_header(self.columns, separator)

    def encode(self, row: Row, result: Result) -> bytes:
        return csv_line(self.cells(row.record, result), self.separator)

    def cells(self, own: Mapping[str, Any], result: Result) -> list[Any]:
        identity = next((cell for name, cell in own.items() if column_name(name) == self.id_column), None)
        return [result["line"], identity, *map(own.get, self.kept), *self.table.cells(result).values()]


class AnswerLines:
    """Only the answers, between tabs. No column could hold a warning or an abstention, so such answers are left out."""

    header = b""

    def __init__(self, table: ResultTable) -> None:
        self.table = table

    def encode(self, row: Row, result: Result) -> bytes:
        cells = self.table.cells(result)
        answers = (_bare_answer(cells, name) for name in self.table.asked)
        return "\t".join(inert(" ".join(as_text(answer).split())) for answer in answers).encode() + b"\n"


Form = JsonLines | TableRows | AnswerLines


def _bare_answer(cells: dict[str, Any], name: str) -> Any:
    if cells["error"] or cells.get(f"{name}.abstained") is True:
        return None
    return cells.get(f"{name}.score", cells[f"{name}.answer"])
