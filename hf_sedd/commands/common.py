"""What the subcommands share: their options, and loading a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hub_audit.common.model_options import DtypeName, given, quieten_transformers, usable_device

if TYPE_CHECKING:
    from hf_sedd.diffusion_model import DiffusionModel

DEMO = "demo"

Model = Annotated[
    str, typer.Argument(help=f"An artifact's folder or Hub repo id, or '{DEMO}' for this package's Shakespeare model.")
]
Dtype = Annotated[DtypeName | None, typer.Option(help="The type to compute in.", show_default="as stored")]
Tokenizer = Annotated[str | None, typer.Option(metavar="NAME_OR_DIR", help="A tokenizer's folder or Hub repo id.")]
Include = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Also read a folder's files that match this, such as '*.py'. Repeatable."),
]
Compile = Annotated[bool, typer.Option("--compile", help="torch.compile the blocks. It pays on long runs.")]


def locate(model: str) -> str:
    """A folder that happens to be called demo is meant before the demo model."""
    from hf_sedd.demo import DEMO_FOLDER

    return str(DEMO_FOLDER) if model == DEMO and not Path(model).is_dir() else model


def load_model(
    name: str, device: str | None, dtype: str | None, revision: str | None, compiled: bool
) -> "DiffusionModel":
    from hf_sedd.loading import load

    quieten_transformers()
    place = usable_device(device)
    model = load(locate(name), **given(dtype=dtype, revision=revision)).to(place)
    if compiled:
        model.compile()
    return model
