"""`hf-sedd generate`."""

import inspect
import json
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path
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
    prompt: Annotated[
        str, typer.Argument(help="Text to continue, or with gaps such as <mask:12> or <mask:?> to fill.")
    ] = "",
    chat: Annotated[bool, typer.Option("--chat", help="Reply to the prompt as to a user's message.")] = False,
    system: Annotated[str | None, typer.Option(help="A system message to open the chat with.")] = None,
    messages: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The chat so far: a JSON list of messages to reply to.")
    ] = None,
    stream: Annotated[bool, typer.Option("--stream", help="Print each block as it is finished.")] = False,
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
    """Continue a prompt, fill its gaps, or reply to a chat."""
    from hf_sedd.commands.watching import print_streaming, watching
    from hf_sedd.examples import end_token_id

    if stream and (as_json or watch):
        raise ValueError("--stream prints plain text as it comes, so it does not go with --json or --watch.")
    is_chat = chat or system is not None or messages is not None
    asked = _chat(system, messages, prompt) if is_chat else prompt
    loaded = load_model(model, device, dtype, revision, compile)
    options = given(seed=seed, **sampling)
    if stop_at_end:
        if (end := end_token_id(loaded.require_tokenizer())) is None:
            raise ValueError("The model's tokenizer has no end token to stop at.")
        options["eos_token_id"] = end
    if stream:
        print_streaming(loaded, loaded._text_job(asked, **options))
        return
    with watching(loaded) if (stderr.is_terminal if watch is None else watch) else nullcontext() as show:
        texts = loaded.generate_text(asked, callback=show, **options)
    if as_json:
        print_json({"samples": texts})
    else:
        print(*texts, sep="\n\n---\n\n")


def _chat(system: str | None, file: Path | None, prompt: str) -> list[Any]:
    messages: list[Any] = [] if system is None else [{"role": "system", "content": system}]
    if file is not None:
        try:
            earlier = json.loads(file.read_bytes())
        except ValueError as error:
            raise ValueError(f"{file} is not JSON ({error}).") from error
        if isinstance(earlier, dict):
            earlier = earlier.get("messages")
        if not isinstance(earlier, list) or not all(isinstance(message, dict) for message in earlier):
            raise ValueError(f'{file} needs a list of messages, such as [{{"role": "user", "content": "Hi"}}].')
        messages += earlier
    if prompt:
        messages.append({"role": "user", "content": prompt})
    if len(messages) == (system is not None):
        raise ValueError("There is nothing to reply to. Give a prompt, or --messages.")
    return messages
