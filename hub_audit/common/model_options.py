"""What both families' commands need to load and save a model. Importing this does not import torch."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from hub_audit.common.terminal import print_json

Device = Annotated[
    str | None,
    typer.Option(
        help="Where to run, such as cpu, cuda:1 or mps, or auto for every GPU.", show_default="a GPU if there is one"
    ),
]
TrainingDevice = Annotated[
    str | None, typer.Option(help="cpu, or auto for a GPU in each process if there is one.", show_default="auto")
]
DtypeName = Literal["float32", "bfloat16"]
Dtype = Annotated[
    DtypeName | None, typer.Option(help="The type to compute in.", show_default="the fast one for the device")
]
Encoding = Annotated[
    str | None, typer.Option(help="A text file's encoding, such as cp1252 or utf-16.", show_default="UTF-8")
]
Resume = Annotated[bool, typer.Option("--resume", help="Continue from OUT's last checkpoint, if any.")]
SaveEvery = Annotated[int, typer.Option(min=1, help="Steps between checkpoints.")]
GradientCheckpointing = Annotated[
    bool, typer.Option("--gradient-checkpointing", help="Recompute activations, to use less memory.")
]
Revision = Annotated[str | None, typer.Option(help="The Hub repo's branch, tag or commit.")]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def quieten_transformers() -> None:
    from transformers.utils import logging

    logging.disable_progress_bar()


def report_saved(out: Path, manifest_sha256: str, as_json: bool, **facts: Any) -> None:
    """`facts` go into the JSON only."""
    if as_json:
        print_json({"path": str(out), "manifest_sha256": manifest_sha256, **facts})
    else:
        print(f"Wrote {out}. Its manifest's SHA-256 is {manifest_sha256}.")


def launched_on_cpu() -> bool:
    """Whether `accelerate launch` was told to keep off the GPUs."""
    return os.environ.get("ACCELERATE_USE_CPU", "").lower() == "true"
