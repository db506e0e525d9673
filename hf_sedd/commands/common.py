"""What the subcommands share: their options, loading a model, and a progress bar."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.progress import MofNCompleteColumn, Progress

from hub_audit.terminal import stderr

if TYPE_CHECKING:
    from hf_sedd.modeling_sedd import SEDDModel

DEMO = "demo"
MODEL_HELP = f"An artifact's folder or Hub repo id, or '{DEMO}' for the Shakespeare model in this package."

Device = Annotated[str | None, typer.Option(help="Such as cpu, cuda:1 or mps.", show_default="a GPU if there is one")]
Dtype = Annotated[Literal["float32", "bfloat16"] | None, typer.Option(show_default="as stored")]
Revision = Annotated[str | None, typer.Option(help="The Hub repo's branch, tag or commit.")]
Tokenizer = Annotated[str | None, typer.Option(metavar="NAME_OR_DIR", help="A tokenizer's folder or Hub repo id.")]
Compile = Annotated[bool, typer.Option("--compile", help="torch.compile the blocks. It pays on long runs.")]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def locate(model: str) -> str:
    """A folder that happens to be called demo is meant before the demo model."""
    from pathlib import Path

    from hf_sedd.demo import DEMO_FOLDER

    return str(DEMO_FOLDER) if model == DEMO and not Path(model).is_dir() else model


def load_model(name: str, device: str | None, dtype: str | None, revision: str | None, compiled: bool) -> "SEDDModel":
    import torch

    from hf_sedd.modeling_sedd import SEDDModel

    quieten_transformers()
    try:
        place = torch.empty(0, device=device or torch.accelerator.current_accelerator(check_available=True)).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"The device {device} cannot be used ({cause}). Try --device cpu.") from error
    model = SEDDModel.from_pretrained(locate(name), **given(dtype=dtype, revision=revision)).to(place)
    if compiled:
        model.compile()
    return model


def quieten_transformers() -> None:
    from transformers.utils import logging

    logging.disable_progress_bar()


def progress_bar() -> Progress:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=stderr, transient=True, disable=not stderr.is_terminal)
