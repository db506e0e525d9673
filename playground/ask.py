"""Ask: one text, and the questions that Table and Teach use too."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import gradio as gr

import system_one
from playground import markup
from playground.events import Unfit, Updates, beside, download, message, on
from playground.examples import ASKING, Preset
from playground.form import KINDS, MAX_QUESTIONS, WITH_OPTIONS, Entry, Form
from playground.models import Hosted
from playground.snippets import as_curl, as_python

MAX_CHARACTERS = 50_000


def ask_view(hosted: Hosted) -> Form:
    model = hosted.model
    first, *_ = examples = {name: _answerable(example, model) for name, example in ASKING.items()}
    with gr.Row():
        with gr.Column(min_width=320):
            with gr.Row(elem_classes="examples"):
                buttons = {name: gr.Button(name, size="sm", scale=0, min_width=0) for name in examples}
            text = gr.Textbox(examples[first].state, label="Text or JSON", lines=3, max_lines=12)
            sees = getattr(model.processor, "image_processor", None) is not None
            picture = gr.Image(label="Picture", type="filepath", sources=["upload"], height=180, visible=sees)
            about_text = message()
            form = Form(examples[first].entries, model.questions)
            add = gr.Button("Add a question", size="md")
        with gr.Column(min_width=320):
            ask = gr.Button("Ask", variant="primary")
            answers = gr.HTML(markup.tag("p", "Press Ask, or pick an example.", "empty"), elem_id="answers")
            with gr.Accordion("Use it in a program", open=False, visible=False) as program:
                file = gr.DownloadButton("Download the questions", size="md")
                python = gr.Code(label="Python", language="python", interactive=False, wrap_lines=True)
                curl = gr.Code(label="curl", language="shell", interactive=False, wrap_lines=True)

    def answer(values: Updates) -> Iterator[Updates]:
        typed, shown = values[text] or "", values[picture]
        if not typed.strip() and not shown:
            raise Unfit(about_text, "Type or paste a text first.")
        if len(typed) > MAX_CHARACTERS:
            raise Unfit(about_text, f"The page takes {MAX_CHARACTERS:,} characters, and this is {len(typed):,}.")
        with beside(form.message), hosted.turns:
            model.engine.check(questions := form.read(values))
        yield {answers: markup.tag("p", "Reading…", "empty")}
        state, media = _state(typed), [{"type": "image", "path": shown}] if shown else None
        try:
            with hosted.turns:
                reply = model.system_one(state, questions, media, windows=True)
        except ValueError as error:
            yield {answers: "", about_text: markup.problem(error)}
            return
        call = hosted.source, state, questions, bool(shown)
        yield {
            answers: markup.reply(model.engine.state_text(state), questions, reply),
            program: gr.update(visible=True),
            python: as_python(*call),
            curl: as_curl(*call),
        } | download(file, "questions.json", lambda path: path.write_text(json.dumps(questions, indent=2)))

    def work_through(example: Preset, values: Updates) -> Iterator[Updates]:
        filled = form.showing(example.entries) | {text: example.state, picture: None}
        typed = {part: each.get("value") if isinstance(each, dict) else each for part, each in filled.items()}
        yield filled  # Gradio takes the updates apart
        yield from answer(typed)

    results = [answers, about_text, form.message, program, python, curl, file]
    on(ask.click, answer, [text, picture, *form.fields], results)
    on(add.click, form.add, form.fields, form.parts)
    for name, button in buttons.items():
        on(button.click, partial(work_through, examples[name]), [text], [text, picture, *form.parts, *results])
    return form


def _state(typed: str) -> Any:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(typed), dict | list):
            return value
    return typed if typed.strip() else None


def _answerable(example: Preset, model: system_one.SystemOneModel) -> Preset:
    """A calibrated model is asked its own questions, since it would refuse others under their names."""
    if own := _entries(model.questions):
        return Preset(example.state, own)

    def fits(entry: Entry) -> bool:
        options = {"criteria": entry.options.split(", ")} if entry.kind in WITH_OPTIONS else {}
        try:
            model.engine.check({"example": {"instructions": entry.question, **KINDS[entry.kind], **options}})
        except ValueError:
            return False
        return True

    # A classifier takes no options but its own labels.
    samples = model.engine.backend.sample_questions(model.backbone.config)
    return Preset(example.state, list(filter(fits, example.entries)) or _entries(samples))


def _entries(questions: dict[str, Any]) -> list[Entry]:
    entries = (Entry.of(name, question) for name, question in questions.items())
    return list(filter(None, entries))[:MAX_QUESTIONS]
