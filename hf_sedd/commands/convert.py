"""`hf-sedd convert`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import hf_sedd
from hf_sedd.commands.common import Tokenizer
from hub_audit.common.model_options import Revision, quieten_transformers, report_saved
from hub_audit.common.terminal import JsonFlag, OverwriteFlag


def convert(
    source: Annotated[str, typer.Argument(metavar="SRC", help="A Hub repo id, a folder, a run or a weights file.")],
    out: Annotated[Path, typer.Argument(help="The folder to write.")],
    tokenizer: Tokenizer = None,
    weights: Annotated[
        Literal["online", "ema"] | None,
        typer.Option(
            help="Which weights of a training run to take: the last ones, or their moving average.", show_default="ema"
        ),
    ] = None,
    revision: Revision = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Turn a checkpoint of SEDD, MDLM, RADD, DUO, UDLM, BD3-LM, LLaDA or Dream into an audited artifact."""
    quieten_transformers()
    options = {"tokenizer": tokenizer, "weights": weights, "revision": revision}
    report_saved(out, hf_sedd.convert(source, out, overwrite=overwrite, **options).sha256, as_json)
