"""What the subcommands share: their options, and loading a model."""

from typing import TYPE_CHECKING, Annotated

import typer

from hub_audit.common.model_options import given, quieten_transformers

if TYPE_CHECKING:
    from hf_sedd.diffusion_model import DiffusionModel

DEMO = "demo"

Model = Annotated[
    str, typer.Argument(help=f"An artifact's folder or Hub repo id, or '{DEMO}' for this package's Shakespeare model.")
]
Tokenizer = Annotated[str | None, typer.Option(metavar="NAME_OR_DIR", help="A tokenizer's folder or Hub repo id.")]
Include = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Also read a folder's files that match this, such as '*.py'. Repeatable."),
]
Compile = Annotated[bool, typer.Option("--compile", help="torch.compile the blocks. It pays on long runs.")]


def load_model(
    name: str, device: str | None, dtype: str | None, revision: str | None, compiled: bool
) -> "DiffusionModel":
    from hf_sedd.demo import locate
    from hf_sedd.loading import load

    quieten_transformers()
    model = load(locate(name), device=device, **given(dtype=dtype, revision=revision))
    if compiled:
        model.compile()
    return model
