"""Generation as a series of snapshots, for showing it."""

import re
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import groupby
from queue import SimpleQueue
from threading import Event
from typing import Any, Literal

from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.generation.completion import complete_drafts, draft_text
from hf_sedd.generation.mixin import asks_for_length
from hf_sedd.generation.request import GenerationStep
from hf_sedd.generation.spacing import after_a_word
from hf_sedd.generation.text import encode

Kind = Literal["typed", "masked", "new", "written"]

MARKED = re.compile(r"( ?)\[\[(.+?)\]\]", re.DOTALL)


@dataclass(frozen=True)
class Snapshot:
    """A text after one pass of the network.

    Attributes:
        pieces: The text in order, each piece with its kind: `typed`, `masked` (one token, without text), `new` in this
            pass, or `written` earlier.
        text: The finished text, in the last snapshot alone.
    """

    pieces: list[tuple[str, Kind]]
    text: str | None = None


def rewrite_marked(model: DiffusionModel, text: str) -> str:
    """Turns each `[[marked phrase]]` into a gap of as many tokens.

    Args:
        model: Its tokenizer does the counting.
        text: It may have gaps of its own too.

    Returns:
        A prompt for `generate_text`.
    """
    tokenizer = model.require_tokenizer()
    keeps_space = len(encode(tokenizer, " a")) == len(encode(tokenizer, "a"))
    return MARKED.sub(lambda m: f"{m[1]}<mask:{len(encode(tokenizer, m[1] * keeps_space + m[2])) or 1}>", text)


def resolving(model: DiffusionModel, prompt: str, **options: Any) -> Iterator[Snapshot]:
    """`generate_text` for one prompt, showing its work. Closing the iterator stops the sampler.

    Args:
        model: A loaded diffusion model.
        prompt: A text with gaps, or one to continue.
        **options: Those of `generate_text`, but for `callback`.

    Yields:
        The prompt, the text after each pass, and then the finished text.

    Raises:
        ValueError: If the prompt or an option is unfit.
    """
    tokenizer, mask = model.require_tokenizer(), model.config.mask_token_id
    request = model._request(**options)
    draft = draft_text(model, tokenizer, prompt, request.settings, asks_for_length(options))
    unseen = len(draft.opening)
    typed = draft.prompt[unseen:]

    def pieces(ids: list[int], before: list[int]) -> list[tuple[str, Kind]]:
        def kind(place: int) -> Kind:
            if ids[place] == mask:
                return "masked"
            if typed[place : place + 1] == [ids[place]]:
                return "typed"
            return "written" if before[place : place + 1] == [ids[place]] else "new"

        found: list[tuple[str, Kind]] = []
        for each, places in groupby(range(len(ids)), kind):
            run = [ids[place] for place in places]
            found += [("", each)] * len(run) if each == "masked" else [(after_a_word(tokenizer, [run])[0], each)]
        return found

    steps, closed = SimpleQueue[list[int] | None](), Event()

    def report(step: GenerationStep) -> None:
        if closed.is_set():
            raise CancelledError
        steps.put(step.sequences[0, unseen:].tolist())

    yield Snapshot(pieces(last := typed, typed))
    with ThreadPoolExecutor(1) as thread:
        texts = thread.submit(complete_drafts, model, tokenizer, [draft], replace(request, callback=report))
        texts.add_done_callback(lambda _: steps.put(None))
        try:
            for ids in iter(steps.get, None):
                if ids != last:
                    yield Snapshot(pieces(ids, last))
                last = ids
        finally:
            closed.set()
    yield Snapshot(pieces(last, last), texts.result()[0])
