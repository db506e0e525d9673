"""`system-one wrap`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hub_audit.common.model_options import DtypeName, Revision, given, quieten_transformers, report_saved
from hub_audit.common.terminal import JsonFlag, OverwriteFlag
from system_one.commands.options import Windows


def wrap(
    backbone: Annotated[str, typer.Argument(help="The model's folder or Hub repo id.")],
    out: Annotated[Path, typer.Argument(help="The folder to write.")],
    revision: Revision = None,
    dtype: Annotated[
        DtypeName | None, typer.Option(help="The type to store the weights in.", show_default="the backbone's")
    ] = None,
    readout: Annotated[
        Literal["names", "codes"] | None,
        typer.Option(help="Score options by their own words (names) or by letters (codes)."),
    ] = None,
    list_options: Annotated[
        int | None, typer.Option(help="List a question's options in the prompt, up to this many.")
    ] = None,
    prior_tokens: Annotated[
        int | None,
        typer.Option(help="The most tokens to spend, once, on measuring the model's bias among many options."),
    ] = None,
    state_style: Annotated[
        Literal["json_only", "json", "sections", "fields"] | None, typer.Option(help="How a JSON state is written out.")
    ] = None,
    option_style: Annotated[
        Literal["desc", "name_desc"] | None, typer.Option(help="Whether a described option keeps its name.")
    ] = None,
    system: Annotated[str | None, typer.Option(help="A system message.")] = None,
    locale: Annotated[
        str | None, typer.Option(help="How to read dates and numbers such as 03/04/2026 and 1.250, as in en-GB.")
    ] = None,
    max_pixels: Annotated[int | None, typer.Option(help="Shrink larger pictures to this many pixels.")] = None,
    split_images: Annotated[bool, typer.Option(help="Let the processor tile pictures: finer, and far slower.")] = False,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
    quantize: Annotated[
        Literal["int8"] | None, typer.Option(help="Store the weights in a byte each. It needs the quantize extra.")
    ] = None,
    windows: Windows = False,
    window_tokens: Annotated[int | None, typer.Option(help="The length of a window, in tokens.")] = None,
    text_prefix: Annotated[
        str | None, typer.Option(help='What a sentence encoder reads before each text, such as "query: ".')
    ] = None,
) -> None:
    """Turn a language model, a sentence encoder or a task-trained model into an audited artifact."""
    from system_one.wrapping.wrap import wrap as wrap_backbone

    quieten_transformers()
    options = given(
        revision=revision,
        dtype=dtype,
        quantize=quantize,
        readout=readout,
        list_options=list_options,
        prior_tokens=prior_tokens,
        state_style=state_style,
        option_style=option_style,
        system=system,
        text_prefix=text_prefix,
        locale=locale,
        max_pixels=max_pixels,
        split_images=split_images,
        windows=windows or None,
        window_tokens=window_tokens,
    )
    report_saved(out, wrap_backbone(backbone, out, overwrite=overwrite, **options).sha256, as_json)
