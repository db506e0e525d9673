"""Showing a text as it is written: its drafts on stderr, or its finished part on stdout."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os.path import commonprefix

from rich.live import Live
from rich.text import Text
from torch import Tensor

from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.generation.completion import TextJob, complete_drafts
from hf_sedd.generation.request import Callback, GenerationStep
from hf_sedd.generation.text import decode
from hub_audit.common.terminal import printable, stderr

UNDECIDED = "░"
HELD_BACK = 8  # tokens, which may yet turn out to be part of a character, or of the words that end a turn


@contextmanager
def watching(model: DiffusionModel) -> Iterator[Callback]:
    """A terminal is redrawn in place. Anything else gets a line for each pass."""

    def text_of(step: GenerationStep) -> str:
        return decode(model.tokenizer, step.sequences[0].tolist(), model.config.mask_token_id, UNDECIDED)

    def redraw(step: GenerationStep) -> None:
        text = Text("\n".join(map(printable, text_of(step).split("\n"))))
        text.highlight_regex(f"{UNDECIDED}+", "dim")
        live.update(text.append(f"\n\nstep {step.step} of {step.steps}", "dim"))

    if stderr.is_terminal:
        with Live(console=stderr, transient=True, refresh_per_second=20) as live:
            yield redraw
    else:
        yield lambda step: stderr.print(printable(text_of(step)), soft_wrap=True)


def print_streaming(model: DiffusionModel, job: TextJob) -> None:
    printer = _Printer(job)
    (text,) = complete_drafts(model, model.tokenizer, replace(job, request=replace(job.request, streamer=printer)))
    print(text[printer.printed :])


class _Printer:
    """A streamer. Unlike the stock one, it prints the text that `generate_text` gives, with the prompt as typed."""

    def __init__(self, job: TextJob) -> None:
        self.draft, self.stop_tokens = job.drafts[0], job.request.settings.stop_tokens
        self.ids: list[int] = []
        self.printed = 0  # characters

    def put(self, tokens: Tensor) -> None:
        self.ids += tokens.flatten().tolist()
        length = len(self.draft.prompt)
        if len(self.ids) > length:
            prompt, new = self.ids[:length], [token for token in self.ids[length:] if token not in self.stop_tokens]
            settled = commonprefix([self.draft.finish(prompt, each) for each in (new, new[:-HELD_BACK])])  # noqa: RUF071
            print(settled[self.printed :], end="", flush=True)
            self.printed = max(self.printed, len(settled))

    def end(self) -> None:
        """The rest is printed only if all went well."""
