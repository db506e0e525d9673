"""`hub-audit refresh`."""

from pathlib import Path
from typing import Annotated

import typer

import hub_audit
from hub_audit.common.model_options import quieten_transformers, report_saved
from hub_audit.common.terminal import JsonFlag, OverwriteFlag


def refresh(
    artifact: Annotated[str, typer.Argument(help="A folder, a Hub repo, or REPO@REVISION.")],
    out: Annotated[Path | None, typer.Argument(help="The folder to write.", show_default="the artifact's own")] = None,
    manifest_sha256: Annotated[str | None, typer.Option(help="The digest that its manifest must have.")] = None,
    overwrite: OverwriteFlag = False,
    accept_edits: Annotated[
        bool, typer.Option("--accept-edits", help="List the tokenizer and generation settings as you edited them.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Save an artifact again with this release's code. Its weights, calibration, licence and card are kept."""
    quieten_transformers()
    manifest = hub_audit.refresh(
        artifact, out, manifest_sha256=manifest_sha256, overwrite=overwrite, accept_edits=accept_edits
    )
    report_saved(out or Path(artifact), manifest.sha256, as_json)
