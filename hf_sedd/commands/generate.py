"""`hf-sedd generate`."""

from contextlib import nullcontext
from typing import Annotated, Literal

import typer

from hf_sedd.commands.common import DEMO, Compile, Model, load_model
from hub_audit.common.model_options import Device, Dtype, Revision, given
from hub_audit.common.terminal import JsonFlag, print_json, stderr


def generate(
    model: Model = DEMO,
    prompt: Annotated[str, typer.Argument(help="Text to continue, or with gaps such as <mask:12> to fill.")] = "",
    max_new_tokens: Annotated[
        int | None, typer.Option(help="How many tokens to add.", show_default="the model's, or its whole context")
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(help="How many denoising steps. Fewer are faster and worse.", show_default="the model's"),
    ] = None,
    predictor: Annotated[
        Literal["euler", "analytic"] | None, typer.Option(help="How a denoising step is computed.")
    ] = None,
    temperature: Annotated[float | None, typer.Option(help="Below 1, favour the likelier tokens.")] = None,
    top_k: Annotated[int | None, typer.Option(help="Draw among only this many likeliest tokens.")] = None,
    top_p: Annotated[float | None, typer.Option(help="Draw among the likeliest tokens that add up to this.")] = None,
    unmasking: Annotated[
        Literal["diffusion", "confidence", "threshold"] | None,
        typer.Option(help="Which gaps to fill first: at random, the surest one, or all above --threshold."),
    ] = None,
    block_size: Annotated[
        int | None, typer.Option(help="For a text longer than the context: how many tokens to move on at a time.")
    ] = None,
    samples: Annotated[int | None, typer.Option(help="How many texts to write.")] = None,
    seed: Annotated[int | None, typer.Option(help="The random seed.")] = None,
    device: Device = None,
    dtype: Dtype = None,
    revision: Revision = None,
    compile: Compile = False,
    as_json: JsonFlag = False,
    threshold: Annotated[
        float | None, typer.Option(help="Fill at once every token whose probability is above this.")
    ] = None,
    block_length: Annotated[int | None, typer.Option(help="Write from the left, this many tokens at a time.")] = None,
    remasking: Annotated[
        float | None, typer.Option(help="The chance, at each step, that a written token is masked again.")
    ] = None,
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
