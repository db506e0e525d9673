"""`hf-sedd generate`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.live import Live
from rich.text import Text

from hf_sedd.commands.common import DEMO, Compile, Dtype, Model, load_model
from hub_audit.model_options import Device, Revision, given
from hub_audit.terminal import JsonFlag, print_json, stderr

if TYPE_CHECKING:
    from hf_sedd.generation.canvas import GenerationStep

UNDECIDED = "░"


def generate(
    model: Model = DEMO,
    prompt: Annotated[str, typer.Argument(help="Text to continue, or with gaps such as <mask:12> to fill.")] = "",
    max_new_tokens: Annotated[int | None, typer.Option(show_default="the rest of the context")] = None,
    steps: Annotated[int | None, typer.Option(help="Fewer are faster and worse.", show_default="the model's")] = None,
    predictor: Literal["euler", "analytic"] | None = None,
    temperature: float | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
    unmasking: Annotated[
        Literal["diffusion", "confidence"] | None,
        typer.Option(help="'confidence' lifts the surest masks first, which is not the model's distribution."),
    ] = None,
    block_size: Annotated[int | None, typer.Option(help="How far the window slides past the context.")] = None,
    samples: Annotated[int | None, typer.Option(help="How many to draw.")] = None,
    seed: int | None = None,
    device: Device = None,
    dtype: Dtype = None,
    revision: Revision = None,
    compile: Compile = False,
    as_json: JsonFlag = False,
) -> None:
    """Continue a prompt or fill its gaps. A terminal shows the text as it is denoised."""
    from hf_sedd.generation.text import decode

    loaded = load_model(model, device, dtype, revision, compile)
    options = given(
        max_new_tokens=max_new_tokens,
        steps=steps,
        predictor=predictor,
        temperature=temperature,
        top_k=top_k,
        top_p=top_p,
        unmasking=unmasking,
        block_size=block_size,
        num_return_sequences=samples,
        seed=seed,
    )
    if stderr.is_terminal:
        with Live(console=stderr, transient=True, refresh_per_second=20) as live:

            def show(step: "GenerationStep") -> None:
                text = Text(
                    decode(loaded.tokenizer, step.sequences[0].tolist(), loaded.config.mask_token_id, UNDECIDED)
                )
                text.highlight_regex(f"{UNDECIDED}+", "dim")
                live.update(text.append(f"\n\nstep {step.step} of {step.steps}", "dim"))

            texts = loaded.generate_text(prompt, callback=show, **options)
    else:
        texts = loaded.generate_text(prompt, **options)
    if as_json:
        print_json({"samples": texts})
    else:
        print(*texts, sep="\n\n---\n\n")
