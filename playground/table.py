"""Table: the questions about every row of a file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

import system_one
from playground import markup
from playground.events import Updates, beside, download, message, on
from playground.form import Form
from playground.models import Hosted
from playground.run import Run
from playground.uploads import Upload

PREVIEW_ROWS = 12
FORMATS = (".csv", ".xlsx", ".parquet")


def table_view(hosted: Hosted, form: Form, tab: gr.Tab) -> None:
    with gr.Row():
        with gr.Column(min_width=320):
            upload = Upload()
            asked = message()
            run = Run("Answer every row")
            file = gr.DownloadButton("Download the answers", visible=False)
        with gr.Column(scale=2, min_width=320):
            preview = gr.HTML(markup.tag("p", "The first answers will show here.", "empty"), elem_id="preview")

    def name_questions(values: Updates) -> Updates:
        with beside(asked):
            return {asked: markup.note(f"The questions come from Ask: {', '.join(form.read(values))}.")}

    def answer(values: Updates) -> Iterator[Updates]:
        (rows, column), answered = upload.read(values), list[dict[str, Any]]()
        with beside(run.message):
            questions = form.read(values)
        yield {file: gr.update(visible=False)}
        yield from run.predict(
            values, hosted, rows, questions, answered, text_column=column, keep_columns=True, windows=True
        )
        failed, source = sum(bool(row["error"]) for row in answered), Path(values[upload.file])
        summary = (
            f"{'Cancelled after' if len(answered) < len(rows) else 'Answered'} {len(answered):,} of {len(rows):,} rows."
        )
        summary += f" {failed:,} are empty or have an error, which the download names." * bool(failed)
        name = "answers" + (source.suffix.lower() if source.suffix.lower() in FORMATS else ".csv")
        with beside(run.message):
            yield {
                run.message: markup.note(summary),
                preview: markup.preview(column, list(questions), answered[:PREVIEW_ROWS]),
            } | download(file, name, partial(system_one.write_table, answered))

    on(tab.select, name_questions, form.fields, [asked])
    on(
        run.start.click,
        answer,
        [*upload.fields, *form.fields, *run.fields],
        [upload.message, *run.parts, preview, file],
    )
