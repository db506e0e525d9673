"""Answering many rows, in turns with other visitors."""

import time
from collections.abc import Iterator
from threading import Event
from typing import Any

import gradio as gr

import system_one
from playground import markup
from playground.events import Updates, beside, message
from playground.models import Hosted

ROWS_A_TURN = 2  # another visitor waits for this many
REDRAW_SECONDS = 0.3


class Run:
    """The buttons that start and cancel a long job, and its progress."""

    def __init__(self, label: str) -> None:
        self._cancelled = gr.State(lambda: Event())
        with gr.Row():
            self.start = gr.Button(label, variant="primary", scale=3, min_width=200)
            self._cancel = gr.Button("Cancel", interactive=False, min_width=90)
        self.message = message()
        self.fields, self.parts = [self._cancelled], [self.start, self._cancel, self.message]
        self._cancel.click(Event.set, self._cancelled, api_visibility="private")

    def predict(
        self, values: Updates, hosted: Hosted, rows: list[Any], questions: Any, answered: list[Any], **options: Any
    ) -> Iterator[Updates]:
        """Adds to `answered` until all are there or the visitor cancels."""
        with beside(self.message), hosted.turns:
            results = system_one.predict(
                hosted.model, iter(rows), questions, batch_size=ROWS_A_TURN, progress=False, media=False, **options
            )
        (cancelled := values[self._cancelled]).clear()
        yield self._running(True) | {self.message: markup.progress(0, len(rows), "Read")}
        drawn = time.monotonic()
        try:
            with beside(self.message):
                for result in hosted.turns.each(results):
                    answered.append(result)
                    if cancelled.is_set():
                        break
                    if time.monotonic() - drawn > REDRAW_SECONDS:
                        yield {self.message: markup.progress(len(answered), len(rows), "Read")}
                        drawn = time.monotonic()
        except Exception:
            yield self._running(False)
            raise
        yield self._running(False)

    def _running(self, running: bool) -> Updates:
        return {self.start: gr.update(interactive=not running), self._cancel: gr.update(interactive=running)}
