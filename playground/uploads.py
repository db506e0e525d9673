"""A file of rows, and the choice of its text column."""

from pathlib import Path
from typing import Any

import gradio as gr

import system_one
from playground import markup
from playground.events import Unfit, Updates, beside, message, on

MAX_MEGABYTES = 20
MAX_ROWS = 10_000
ENCODINGS = [("UTF-8", "utf-8"), ("Excel's CSV (cp1252)", "cp1252"), ("Unicode Text (UTF-16)", "utf-16")]


class Upload:
    def __init__(self) -> None:
        limits = f"CSV, xlsx or Parquet ({MAX_MEGABYTES} MB, {MAX_ROWS:,} rows)"
        self.file = gr.File(label=limits, height=130, elem_classes="upload")
        self.message = message()
        with gr.Row():
            self.column = gr.Dropdown([], label="Text column", allow_custom_value=True, min_width=140)
            self.encoding = gr.Dropdown(ENCODINGS, value="utf-8", label="Encoding", filterable=False, min_width=140)
        self.fields = [self.file, self.column, self.encoding]
        on([self.file.change, self.encoding.input], self._list_columns, self.fields, [self.message, self.column])

    def read(self, values: Updates) -> tuple[list[dict[str, Any]], str]:
        """The rows, and the text column's name."""
        return self._rows(values, values[self.column]), values[self.column] or "text"

    def _rows(self, values: Updates, column: str | None) -> list[dict[str, Any]]:
        if not values[self.file]:
            raise Unfit(self.message, "Upload a file first.")
        if Path(values[self.file]).stat().st_size > MAX_MEGABYTES << 20:
            raise Unfit(self.message, f"The file is over {MAX_MEGABYTES} MB. `system-one batch` takes any size.")
        with beside(self.message):
            try:
                path, encoding = values[self.file], values[self.encoding]
                return system_one.read_table(path, column=column, encoding=encoding, max_rows=MAX_ROWS)
            except ValueError as error:
                raise ValueError(str(error).replace("with --encoding", "below")) from None

    def _list_columns(self, values: Updates) -> Updates:
        if not values[self.file]:
            return {self.column: gr.update(choices=[], value=None)}
        rows = self._rows(values, None)
        columns = list(dict.fromkeys(name for row in rows for name in row))
        wordiest = max(columns, key=lambda name: sum(str(row.get(name)).count(" ") for row in rows), default=None)
        return {
            self.column: gr.update(choices=columns, value=wordiest),
            self.message: markup.note(f"{len(rows):,} rows."),
        }
