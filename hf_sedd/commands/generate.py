"""`hf-sedd generate`."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import fields
from typing import Annotated, Any

import typer

from hf_sedd.commands.common import DEMO, Compile, Model, load_model
from hf_sedd.generation.settings import SamplingSettings
from hub_audit.common.model_options import Device, Dtype, Revision, given
from hub_audit.common.terminal import JsonFlag, print_json, stderr


def with_sampling_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Shows typer a flag for each setting that declares one, in place of the command's `**sampling`."""
    signature = inspect.signature(command)
    *parameters, _ = signature.parameters.values()
    for setting in fields(SamplingSettings):
        if flag := setting.metadata["flag"]:
            option = typer.Option(flag, help=setting.metadata["meaning"], rich_help_panel="In place of the model's own")
            kind: Any = setting.type
            parameters.append(
                inspect.Parameter(
                    setting.name,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=None,
                    annotation=Annotated[kind | None, option],
                )
            )
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


@with_sampling_flags
def generate(
    model: Model = DEMO,
    prompt: Annotated[str, typer.Argument(help="Text to continue, or with gaps such as <mask:12> to fill.")] = "",
    seed: Annotated[int | None, typer.Option(help="The random seed.")] = None,
    stop_at_end: Annotated[bool, typer.Option("--stop-at-end", help="Stop at the tokenizer's end token.")] = False,
    watch: Annotated[bool | None, typer.Option(help="Show the text resolving.", show_default="in a terminal")] = None,
    device: Device = None,
    dtype: Dtype = None,
    revision: Revision = None,
    compile: Compile = False,
    as_json: JsonFlag = False,
    **sampling: Any,
) -> None:
    """Continue a prompt or fill its gaps."""
    from hf_sedd.commands.watching import watching
    from hf_sedd.corpus import end_token_id

    loaded = load_model(model, device, dtype, revision, compile)
    options = given(seed=seed, **sampling)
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
