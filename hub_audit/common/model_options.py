"""What both families' commands need to load a model and show its progress. Importing this does not import torch."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.progress import MofNCompleteColumn, Progress

from hub_audit.common.terminal import print_json, stderr

if TYPE_CHECKING:
    import torch

Device = Annotated[
    str | None, typer.Option(help="Where to run, such as cpu, cuda:1 or mps.", show_default="a GPU if there is one")
]
DtypeName = Literal["float32", "bfloat16"]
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


def report_saved(out: Path, manifest_sha256: str, as_json: bool, **facts: Any) -> None:
    """`facts` go into the JSON only."""
    if as_json:
        print_json({"path": str(out), "manifest_sha256": manifest_sha256, **facts})
    else:
        print(f"Wrote {out}. Its manifest's SHA-256 is {manifest_sha256}.")


@contextmanager
def counting(what: str) -> Iterator[Callable[[int, int], None]]:
    """A progress bar, as a function of how much is done and how much there is."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        task = bar.add_task(what, total=None, visible=False)
        yield lambda done, total: bar.update(task, completed=done, total=total, visible=True)


@contextmanager
def training_progress() -> Iterator[Callable[[int, int, float | None], None]]:
    with counting("Training") as count:

        def report(step: int, steps: int, loss: float | None) -> None:
            count(step, steps)
            if loss is not None:
                stderr.print(f"step {step:,} of {steps:,}: loss {loss:.4f}")

        yield report


def launched_on_cpu() -> bool:
    """Whether `accelerate launch` was told to keep off the GPUs."""
    return os.environ.get("ACCELERATE_USE_CPU", "").lower() == "true"
