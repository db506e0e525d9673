"""Teach: label the least certain rows, calibrate on the labels, and save the result."""

import hashlib
import random
import secrets
import shutil
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr

import system_one
from playground import markup
from playground.events import Unfit, Updates, beside, download, message, on
from playground.form import Form
from playground.models import Hosted
from playground.run import ROWS_A_TURN, Run
from playground.uploads import Upload

FEWEST_LABELS = 15  # each fold of the held-out check must leave enough to fit
CHECKED_ROWS = 100  # of those without a label, to see what a fit does to ordinary ones


def teach_view(hosted: Hosted, form: Form, tab: gr.Tab, folder: Path, shared: bool) -> None:
    # The browser keeps a random key. `secret` guards nothing, but must be the same after a restart.
    visitor = gr.BrowserState("", storage_key="hf-sedd-visitor", secret="hf-sedd")
    current = gr.State()
    with gr.Row():
        with gr.Column(min_width=320):
            upload = Upload()
            question = gr.Dropdown([], label="Question to teach, from Ask", filterable=False)
            run = Run("Find the least certain rows")
        with gr.Column(scale=2, min_width=320):
            card = gr.HTML(elem_id="card")
            with gr.Column(visible=False) as labelling:
                options = gr.Radio([], label="The right answer", elem_id="options")
                with gr.Row():
                    skip, undo = (gr.Button(label, size="md", min_width=80) for label in ("Skip", "Undo"))
                    labels = gr.DownloadButton("Download the labels", size="md", min_width=170)
                    calibrate = gr.Button("Calibrate", variant="primary", size="md", min_width=120)
            about_fit = message()
            with gr.Column(visible=False) as fitted:
                diagrams = gr.HTML(elem_id="diagrams")
                save = gr.Button("Save as a new artifact")
                artifact = gr.DownloadButton("Download the artifact", visible=False)
                saved = message()

    def home(values: Updates) -> Path:
        """Hashed, so that no key can name a place outside `folder`."""
        if not values[visitor]:
            raise Unfit(about_fit, "This browser has no key yet. Open Teach again.")
        return folder / hashlib.sha256(str(values[visitor]).encode()).hexdigest()[:32]

    def showing(queue: system_one.LabelQueue) -> Updates:
        if not queue.questions:
            return {card: markup.tag("p", "Upload rows. Those that the model is least sure of come first.", "empty")}
        (asked,), text = queue.questions.values(), next(iter(queue.waiting), None)
        counts = markup.note(f"{len(queue.rows):,} labelled, {len(queue.waiting):,} to go.")
        updates = {
            card: markup.tag("h3", str(asked.get("instructions") or ""))
            + markup.quotation(text or "Every row has a label.")
            + counts,
            current: text,
            options: gr.update(choices=queue.options, value=None, visible=text is not None),
            labelling: gr.update(visible=True),
            labels: gr.update(visible=False),
        }
        return updates | (
            download(labels, "labels.jsonl", partial(shutil.copy, queue.labels_file)) if queue.rows else {}
        )

    def enter(values: Updates) -> Iterator[Updates]:
        values[visitor] = values[visitor] or secrets.token_hex(16)
        yield {visitor: values[visitor]} | showing(system_one.LabelQueue(home(values)))
        with beside(run.message):
            names = [name for name, each in form.read(values).items() if _can_be_labelled(each)]
        yield {question: gr.update(choices=names, value=next(iter(names), None))}

    def start(values: Updates) -> Iterator[Updates]:
        (rows, column), answered = upload.read(values), list[dict[str, Any]]()
        with beside(run.message):
            asked = {name: each for name, each in form.read(values).items() if name == values[question]}
        if not asked:
            raise Unfit(run.message, "Teach takes a yes or no, one option, or a level. Write one under Ask.")
        yield from run.predict(values, hosted, rows, asked, answered, text_column=column, keep_columns=True)
        with hosted.turns:
            queue = system_one.LabelQueue(home(values))
            queue.start(asked, (str(row.get(column)) for row in rows[: len(answered)]), answered)
        failed = sum(bool(row["error"]) for row in answered)
        left_out = markup.note(f"{failed:,} rows are empty or too long, and are left out.") if failed else ""
        yield showing(queue) | {run.message: left_out, fitted: gr.update(visible=False)}

    def change(how: Any, values: Updates) -> Updates:
        with beside(about_fit):
            how(queue := system_one.LabelQueue(home(values)), values)
        return showing(queue)

    def fit(values: Updates, out: Path | None = None) -> Any:
        queue = system_one.LabelQueue(home(values))
        if len(queue.rows) < FEWEST_LABELS:
            raise Unfit(about_fit, f"Label {FEWEST_LABELS - len(queue.rows)} more first. It takes {FEWEST_LABELS}.")
        with beside(about_fit), hosted.turns:
            return system_one.calibrate(
                hosted.model, queue.labels_file, out=out, progress=lambda *_: hosted.turns.give_way()
            )

    def compare(values: Updates) -> Iterator[Updates]:
        yield {about_fit: markup.note("Calibrating…")}
        result = fit(values)
        queue = system_one.LabelQueue(home(values))
        if queue.waiting:
            with beside(about_fit):
                shown = _effects(hosted, queue, result)
        else:
            before, after = result.before.overall, result.after.overall
            pair = markup.reliability("Before", before) + markup.reliability("After", after)
            shown = f'<div class="pair">{pair}</div>{markup.note("Each row is judged by a fit that left it out.")}'
        notes = "".join(map(markup.note, result.fit.notes))
        yield {diagrams: shown + notes, fitted: gr.update(visible=True)}

    def keep(values: Updates) -> Iterator[Updates]:
        yield {saved: markup.note("Saving…")}
        if not shared:
            out = next(path for number in count(1) if not (path := home(values) / f"calibrated-{number}").exists())
            yield {saved: markup.facts(Saved_to=out, Digest=fit(values, out).manifest_sha256)}
            return
        home(values).mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=home(values)) as name:
            digest = fit(values, out := Path(name, "calibrated")).manifest_sha256
            zipped = download(
                artifact, "calibrated.zip", lambda path: shutil.make_archive(str(path.with_suffix("")), "zip", out)
            )
        yield zipped | {saved: markup.facts(Digest=digest)}

    queue_parts = [card, current, options, labelling, labels, about_fit]
    on(tab.select, enter, [visitor, *form.fields], [visitor, question, run.message, *queue_parts])
    inputs = [visitor, question, *upload.fields, *form.fields, *run.fields]
    on(run.start.click, start, inputs, [upload.message, fitted, *run.parts, *queue_parts])
    for trigger, how in (
        (options.input, lambda queue, values: values[options] and queue.label(values[current], values[options])),
        (skip.click, lambda queue, _: queue.skip()),
        (undo.click, lambda queue, _: queue.undo()),
    ):
        on(trigger, partial(change, how), [visitor, current, options], queue_parts)
    on(calibrate.click, compare, [visitor], [about_fit, diagrams, fitted])
    on(save.click, keep, [visitor], [about_fit, saved, artifact])


def _effects(hosted: Hosted, queue: system_one.LabelQueue, result: system_one.Calibrated) -> str:
    """An accuracy on the least certain rows would pass for the model's, so it gives counts, and those on the rest."""
    waiting = queue.waiting
    texts = random.Random(0).sample(waiting, min(len(waiting), CHECKED_ROWS))
    (name,) = queue.questions

    def answers(model: Any) -> list[Any]:
        with hosted.turns:
            rows = system_one.predict(model, iter(texts), queue.questions, batch_size=ROWS_A_TURN, progress=False)
        return [row[f"{name}.answer"] for row in hosted.turns.each(rows)]

    changed = sum(old != new for old, new in zip(answers(hosted.model), answers(result.model), strict=True))
    assert result.before and result.after
    before, after = (round(each.overall.accuracy.value * each.overall.count) for each in (result.before, result.after))
    return (
        markup.tag("p", f"Of {len(texts):,} rows without a label, {changed:,} get another answer.")
        + markup.tag(
            "p", f"Of the {result.after.overall.count:,} hardest rows, {before:,} were right and {after:,} are."
        )
        + markup.note("Each labelled row is judged by a fit that left it out. An accuracy takes a label on every row.")
    )


def _can_be_labelled(question: dict[str, Any]) -> bool:
    try:
        system_one.LabelQueue.check(question)
    except ValueError:
        return False
    return True
