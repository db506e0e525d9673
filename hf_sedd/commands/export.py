"""`hf-sedd export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hf_sedd.commands.common import Model
from hub_audit.common.model_options import Revision, quieten_transformers, report_saved
from hub_audit.common.terminal import JsonFlag, OverwriteFlag


def export(
    model: Model,
    out: Annotated[Path, typer.Argument(help="The new artifact's folder.")],
    quantize: Annotated[
        Literal["int8"] | None,
        typer.Option(help="Multiply in integers: faster, and the probabilities move a little."),
    ] = None,
    revision: Revision = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write an artifact whose network is an ONNX graph, for speed on a CPU. It needs the onnx extra."""
    from hf_sedd import exporting

    quieten_transformers()
    manifest = exporting.export(model, out, quantize=quantize, revision=revision, overwrite=overwrite)
    report_saved(out, manifest.sha256, as_json)
