"""How controls call the views."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from inspect import isgenerator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr

from playground import markup

Updates = dict[Any, Any]


class Unfit(Exception):
    """Bad input, with the place where its message goes."""

    def __init__(self, beside: gr.HTML, message: object) -> None:
        self.updates = {beside: markup.problem(message)}


@contextmanager
def beside(message: gr.HTML) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError) as error:
        raise Unfit(message, error) from error


def message() -> gr.HTML:
    return gr.HTML(elem_classes="message")


def on(
    triggers: Any,
    handler: Callable[[Updates], Any],
    inputs: Iterable[Any],
    outputs: Iterable[Any],
    latest: bool = False,
) -> None:
    """`handler` gets each input's value, and returns or yields those of outputs. Their messages are cleared first.

    While it runs, further events are dropped, except the `latest`.
    """
    changed = list(dict.fromkeys(outputs))

    def run(values: Updates) -> Iterator[Updates]:
        cleared = {each: "" for each in changed if "message" in (each.elem_classes or ())}
        try:
            result = handler(values)
            for updates in result if isgenerator(result) else [result]:
                yield cleared | updates
        except Unfit as unfit:
            yield cleared | unfit.updates

    gr.on(
        triggers,
        run,
        set(inputs),
        changed,
        show_progress="hidden",
        api_visibility="private",
        trigger_mode="always_last" if latest else "once",
    )


def download(button: gr.DownloadButton, name: str, write: Callable[[Path], object]) -> Updates:
    """The file stays only in Gradio's cache, under a hash of its content."""
    with TemporaryDirectory() as folder:
        write(path := Path(folder, name))
        return {button: gr.update(value=button.move_resource_to_block_cache(path), visible=True)}
