"""`hf-sedd wrap`."""

from pathlib import Path
from typing import Annotated

import typer

from hub_audit.common.model_options import DtypeName, Revision, given, quieten_transformers, report_saved
from hub_audit.common.terminal import JsonFlag, OverwriteFlag


def wrap(
    masked_lm: Annotated[str, typer.Argument(help="A folder or Hub repo id, such as answerdotai/ModernBERT-base.")],
    out: Annotated[Path, typer.Argument(help="The new artifact's folder.")],
    length: Annotated[
        int | None, typer.Option(help="The context, in tokens.", show_default="its own, up to 512")
    ] = None,
    dtype: Annotated[
        DtypeName | None, typer.Option(help="The type to store the weights in.", show_default="their own")
    ] = None,
    revision: Revision = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Make a diffusion model of a masked language model. It fills gaps as it is."""
    from hf_sedd import wrapping

    quieten_transformers()
    manifest = wrapping.wrap(
        masked_lm, out, overwrite=overwrite, **given(length=length, dtype=dtype, revision=revision)
    )
    report_saved(out, manifest.sha256, as_json)
