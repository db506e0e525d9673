"""What both families' commands need to load a model and show its progress. Importing this does not import torch."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.progress import MofNCompleteColumn, Progress

from hub_audit.terminal import print_json, stderr

if TYPE_CHECKING:
    import torch

Device = Annotated[str | None, typer.Option(help="Such as cpu, cuda:1 or mps.", show_default="a GPU if there is one")]
DtypeName = Literal["float32", "bfloat16"]
Revision = Annotated[str | None, typer.Option(help="The Hub repo's branch, tag or commit.")]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def usable_device(name: str | None) -> "torch.device":
    import torch

    try:
        return torch.empty(0, device=name or torch.accelerator.current_accelerator(check_available=True)).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"The device {name} cannot be used ({cause}). Try --device cpu.") from error


def quieten_transformers() -> None:
    from transformers.utils import logging

    logging.disable_progress_bar()


def progress_bar() -> Progress:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal)


def report_saved(out: Path, manifest_sha256: str, as_json: bool, **facts: Any) -> None:
    """`facts` go into the JSON only."""
    if as_json:
        print_json({"path": str(out), "manifest_sha256": manifest_sha256, **facts})
    else:
        print(f"Wrote {out}. Its manifest's SHA-256 is {manifest_sha256}.")
