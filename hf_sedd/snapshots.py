"""Generation as a series of snapshots, for showing it."""

import re
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from queue import SimpleQueue
from threading import Event, Semaphore
from typing import Any, Literal

from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.generation.chat import Messages
from hf_sedd.generation.completion import complete_drafts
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


def resolving(model: DiffusionModel, prompt: str | Messages, **options: Any) -> Iterator[Snapshot]:
    """`generate_text` for one prompt, showing its work. The sampler runs only while a snapshot is asked for.

    Args:
        model: A loaded diffusion model.
        prompt: A text with gaps, one to continue, or messages. Of a chat, only the reply is shown.
        **options: Those of `generate_text`, but for `callback`.

    Yields:
        The prompt, the text after each pass, and then the finished text.

    Raises:
        ValueError: If the prompt or an option is unfit.
    """
    tokenizer, mask = model.require_tokenizer(), model.config.mask_token_id
    steps, asked, closed = SimpleQueue[list[int] | None](), Semaphore(0), Event()

    def report(step: GenerationStep) -> None:
        steps.put(step.sequences[0, draft.unseen :].tolist())
        asked.acquire()
        if closed.is_set():
            raise CancelledError

    job = model._text_job([prompt], callback=report, **options)
    (draft,), stop_tokens = job.drafts, job.request.settings.stop_tokens
    typed = draft.prompt[draft.unseen :]

    def pieces(ids: list[int], before: list[int]) -> list[tuple[str, Kind]]:
        def kind(place: int) -> Kind:
            if ids[place] == mask:
                return "masked"
            if typed[place : place + 1] == [ids[place]]:
                return "typed"
            return "written" if before[place : place + 1] == [ids[place]] else "new"

        end = next((place for place in range(len(typed), len(ids)) if ids[place] in stop_tokens), len(ids))
        found: list[tuple[str, Kind]] = []
        for each, places in groupby(range(end), kind):
            run = [ids[place] for place in places]
            found += [("", each)] * len(run) if each == "masked" else [(after_a_word(tokenizer, [run])[0], each)]
        return found

    last = typed
    yield Snapshot(pieces(typed, typed))
    with ThreadPoolExecutor(1) as thread:
        texts = thread.submit(complete_drafts, model, tokenizer, job)
        texts.add_done_callback(lambda _: steps.put(None))
        try:
            for ids in iter(steps.get, None):
                if ids != last:
                    yield Snapshot(pieces(ids, last))
                last = ids
                asked.release()
        finally:
            closed.set()
            asked.release()
    yield Snapshot(pieces(last, last), texts.result()[0])
