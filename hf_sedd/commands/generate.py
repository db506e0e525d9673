"""`hf-sedd generate`."""

from contextlib import nullcontext
from typing import Annotated, Literal

import typer

from hf_sedd.commands.common import DEMO, Compile, Dtype, Model, load_model
from hub_audit.model_options import Device, Revision, given
from hub_audit.terminal import JsonFlag, print_json, stderr


def generate(
    model: Model = DEMO,
    prompt: Annotated[str, typer.Argument(help="Text to continue, or with gaps such as <mask:12> to fill.")] = "",
    max_new_tokens: Annotated[int | None, typer.Option(show_default="the model's, or its whole context")] = None,
    steps: Annotated[int | None, typer.Option(help="Fewer are faster and worse.", show_default="the model's")] = None,
    predictor: Literal["euler", "analytic"] | None = None,
    temperature: float | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
    unmasking: Annotated[
        Literal["diffusion", "confidence", "threshold"] | None,
        typer.Option(help="Which masks lift first: any, as the model was trained, the surest, or all that are sure."),
    ] = None,
    block_size: Annotated[int | None, typer.Option(help="How far the window slides past the context.")] = None,
    samples: Annotated[int | None, typer.Option(help="How many to draw.")] = None,
    seed: int | None = None,
    device: Device = None,
    dtype: Dtype = None,
    revision: Revision = None,
    compile: Compile = False,
    as_json: JsonFlag = False,
    threshold: Annotated[float | None, typer.Option(help="Lift every mask that is surer than this at once.")] = None,
    block_length: Annotated[int | None, typer.Option(help="Write from the left, this many tokens at a time.")] = None,
    remasking: Annotated[float | None, typer.Option(help="The chance, each step, to take a token back.")] = None,
    guidance_scale: Annotated[float | None, typer.Option(help="Above 1, follow the prompt more closely.")] = None,
    stop_at_end: Annotated[bool, typer.Option("--stop-at-end", help="Stop at the tokenizer's end token.")] = False,
    watch: Annotated[bool | None, typer.Option(help="Show the text resolving.", show_default="in a terminal")] = None,
) -> None:
    """Continue a prompt or fill its gaps."""
    from hf_sedd.commands.watching import watching
    from hf_sedd.corpus import end_token_id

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
        threshold=threshold,
        block_length=block_length,
        remasking=remasking,
        guidance_scale=guidance_scale,
    )
    if stop_at_end:
        if (end := end_token_id(loaded.require_tokenizer())) is None:
            raise ValueError("The model's tokenizer has no end token to stop at.")
        options["eos_token_id"] = end
    with watching(loaded) if (stderr.is_terminal if watch is None else watch) else nullcontext() as show:
        texts = loaded.generate_text(prompt, callback=show, **options)
    if as_json:
        print_json({"samples": texts})
    else:
        print(*texts, sep="\n\n---\n\n")
