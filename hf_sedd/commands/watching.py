"""Showing a text on stderr as its tokens resolve."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.live import Live
from rich.text import Text

from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.generation.request import Callback, GenerationStep
from hf_sedd.generation.text import decode
from hub_audit.common.terminal import printable, stderr

UNDECIDED = "░"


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
