"""Write: watch a diffusion model fill gaps."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import gradio as gr

import hf_sedd
from playground import markup
from playground.events import Unfit, Updates, beside, message, on
from playground.examples import WRITING
from playground.models import Hosted

MAX_CHARACTERS = 10_000
ANIMATION_SECONDS = 0.08  # or a small model would be done before anyone saw it
SAMPLERS: dict[str, dict[str, Any]] = {
    "The model's own": {},
    "Diffusion": {"unmasking": "diffusion"},
    "Surest first": {"unmasking": "confidence"},
    "All that are sure": {"unmasking": "threshold"},
    "With remasking": {"unmasking": "diffusion", "remasking": 0.01},
}
MARK_SELECTION = r"""() => {
    const {value, selectionStart: start, selectionEnd: end} = document.querySelector("#prompt textarea");
    const marked = value.slice(start, end).replace(/\S(.*\S)?/s, "[[$&]]");
    return value.slice(0, start) + marked + value.slice(end);
}"""


def write_view(hosted: Hosted) -> None:
    history = gr.State([])
    with gr.Row():
        with gr.Column(min_width=320):
            with gr.Row(elem_classes="examples"):
                buttons = {name: gr.Button(name, size="sm", scale=0, min_width=0) for name in WRITING}
            prompt = gr.Textbox(next(iter(WRITING.values())), label="Text with gaps", lines=4, elem_id="prompt")
            about_prompt = message()
            gr.HTML(markup.note("<mask:4> is a gap of four tokens. Words in [[double brackets]] are written anew."))
            with gr.Row():
                sampler = gr.Dropdown(list(SAMPLERS), label="Sampler", filterable=False, scale=2, min_width=170)
                seed = gr.Number(0, label="Seed", precision=0, min_width=90)
            with gr.Row():
                mark = gr.Button("Mark the selection", min_width=170)
                write = gr.Button("Write", variant="primary", min_width=100, elem_id="write")
        with gr.Column(min_width=320):
            text = gr.HTML(markup.tag("p", "Press Write, or pick an example.", "empty"), elem_id="written")
            step = gr.Slider(0, 1, step=1, label="Step", visible=False, buttons=[])

    def run(values: Updates) -> Iterator[Updates]:
        if len(typed := values[prompt] or "") > MAX_CHARACTERS:
            raise Unfit(about_prompt, f"The page takes {MAX_CHARACTERS:,} characters, and this is {len(typed):,}.")
        snapshots, options = list[hf_sedd.Snapshot](), SAMPLERS[values[sampler]] | {"seed": values[seed]}
        with beside(about_prompt):
            for shown in hf_sedd.resolving(hosted.model, hf_sedd.rewrite_marked(hosted.model, typed), **options):
                if not snapshots and all(kind != "masked" for _, kind in shown.pieces):
                    raise Unfit(about_prompt, "There is nothing to write. Add a gap, or select words and mark them.")
                snapshots.append(shown)
                yield {text: markup.snapshot(shown)}
                time.sleep(ANIMATION_SECONDS)
        last = len(snapshots) - 1
        yield {history: snapshots, step: gr.update(maximum=last, value=last, visible=True)}

    def work_through(example: str, values: Updates) -> Iterator[Updates]:
        yield {prompt: example}
        yield from run(values | {prompt: example})

    def go_back(values: Updates) -> Updates:
        shown = values[history][: int(values[step] or 0) + 1]
        return {text: markup.snapshot(shown[-1]) if shown else gr.skip()}

    inputs, results = [prompt, sampler, seed], [text, step, history, about_prompt]
    on(write.click, run, inputs, results)
    on(step.input, go_back, [history, step], [text], latest=True)
    mark.click(None, None, prompt, js=MARK_SELECTION)
    for name, button in buttons.items():
        on(button.click, partial(work_through, WRITING[name]), inputs, [prompt, *results])
