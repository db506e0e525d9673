"""`system-one export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hub_audit.common.model_options import Revision, report_saved
from hub_audit.common.terminal import JsonFlag, OverwriteFlag, printable, stderr
from system_one.commands.options import Model, Out


def export(
    model: Model,
    out: Out,
    quantize: Annotated[
        Literal["int8"] | None,
        typer.Option(help="Multiply in integers: several times faster, and a few answers change."),
    ] = None,
    questions: Annotated[
        Path | None,
        typer.Option("--questions", "-q", help="Also write a graph that answers this file's questions without Python."),
    ] = None,
    revision: Revision = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write an artifact whose network is an ONNX graph, for speed on a CPU. It needs the onnx extra."""
    from system_one.api.export import export as export_model

    result = export_model(model, out, quantize=quantize, questions=questions, revision=revision, overwrite=overwrite)
    for note in result.notes:
        stderr.print(printable(note), soft_wrap=True)
    report_saved(out, result.manifest_sha256, as_json, notes=result.notes)
