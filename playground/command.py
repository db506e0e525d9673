"""`system-one playground` and `hf-sedd playground`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from hub_audit.common.model_options import Device, DtypeName, Revision


def playground(
    models: Annotated[
        list[str], typer.Argument(metavar="MODEL", help="An artifact's folder or Hub repo id, or one of each family.")
    ],
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="The port to listen on.", show_default="the first free one from 7860"),
    ] = None,
    folder: Annotated[Path, typer.Option(help="Where labels and calibrated models are kept.")] = Path("taught"),
    device: Device = None,
    dtype: Annotated[DtypeName | None, typer.Option(help="The type to compute in.")] = None,
    revision: Revision = None,
) -> None:
    """Try a model in the browser."""
    if not all(map(find_spec, ("fastapi", "uvicorn", "cryptography"))):
        raise ImportError("The playground needs its extra: pip install 'hf-sedd[playground]'")
    from playground.page import launch

    launch(*models, host=host, port=port, folder=folder, device=device, dtype=dtype, revision=revision)
