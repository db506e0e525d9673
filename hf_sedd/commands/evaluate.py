"""`hf-sedd evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import hf_sedd
from hf_sedd.commands.common import Compile, Dtype, Model, load_model
from hub_audit.model_options import Device, Encoding, Revision, counting
from hub_audit.terminal import JsonFlag, print_json


def evaluate(
    model: Model,
    text_file: Annotated[Path, typer.Argument(help="Plain text, or rows as for train.")],
    draws: Annotated[
        int | None, typer.Option(help="Noise levels for each block.", show_default="8, or 1,000 in all if that is more")
    ] = None,
    batch_size: Annotated[int | None, typer.Option(help="Blocks at once.", show_default="4,096 tokens")] = None,
    seed: int = 0,
    device: Device = None,
    dtype: Dtype = None,
    revision: Revision = None,
    compile: Compile = False,
    as_json: JsonFlag = False,
    encoding: Encoding = None,
) -> None:
    """Measure the paper's upper bound on bits per token and perplexity."""
    from hf_sedd.corpus import read_corpus

    corpus = read_corpus(text_file, encoding)
    loaded = load_model(model, device, dtype, revision, compile)
    with counting("Evaluating") as count:
        bound = hf_sedd.evaluate(loaded, corpus, draws=draws, batch_size=batch_size, seed=seed, progress=count)
    if as_json:
        print_json(asdict(bound))
    else:
        print(bound)
