"""A file of rows, and the choice of its text column."""

import re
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
        self.sheet = gr.Dropdown([], label="Sheet", allow_custom_value=True, visible=False)
        self.fields = [self.file, self.column, self.encoding, self.sheet]
        on(self.file.change, self._list_sheets, self.fields, [self.message, self.column, self.sheet])
        on([self.encoding.input, self.sheet.input], self._list_columns, self.fields, [self.message, self.column])

    def read(self, values: Updates) -> tuple[list[dict[str, Any]], str]:
        """The rows, and the text column's name."""
        return self._rows(values, values[self.column]), values[self.column] or "text"

    def _path(self, values: Updates) -> str:
        if not values[self.file]:
            raise Unfit(self.message, "Upload a file first.")
        if Path(values[self.file]).stat().st_size > MAX_MEGABYTES << 20:
            raise Unfit(self.message, f"The file is over {MAX_MEGABYTES} MB. `system-one batch` takes any size.")
        return values[self.file]

    def _rows(self, values: Updates, column: str | None) -> list[dict[str, Any]]:
        path, encoding, sheet = self._path(values), values[self.encoding], values[self.sheet] or None
        with beside(self.message):
            try:
                return system_one.read_table(path, column=column, encoding=encoding, sheet=sheet, max_rows=MAX_ROWS)
            except ValueError as error:
                raise ValueError(re.sub("with (--encoding|sheet=)", "below", str(error))) from None

    def _list_sheets(self, values: Updates) -> Updates:
        """What was chosen for the last file goes, even if the new one is refused."""
        updates = {self.column: gr.update(choices=[], value=None), self.sheet: gr.update(value=None, visible=False)}
        if not values[self.file]:
            return updates
        try:
            with beside(self.message):
                sheets = system_one.sheet_names(self._path(values))
            updates[self.sheet] = gr.update(choices=sheets, value=None, visible=len(sheets) > 1)
            return updates | self._list_columns(values | {self.sheet: None})
        except Unfit as unfit:
            return updates | unfit.updates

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
