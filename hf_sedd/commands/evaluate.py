"""`hf-sedd evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import hf_sedd
from hf_sedd.commands.common import Compile, Include, Model, load_model
from hub_audit.common.model_options import Device, Dtype, Encoding, Revision, given
from hub_audit.common.progress import terminal_bar
from hub_audit.common.terminal import JsonFlag, print_json, stderr

SAMPLES = 16


def _judging(help: str, **options: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Generative perplexity", **options)


def evaluate(
    model: Model,
    text_file: Annotated[
        Path | None, typer.Argument(help="Plain text, rows or a folder, as for train. Optional with --judge.")
    ] = None,
    draws: Annotated[
        int | None,
        typer.Option(
            help="How many noise levels to try on each block of text.",
            show_default="8, or 1,000 in all if that is more",
        ),
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(help="How many blocks or samples to read at once.", show_default="4,096 tokens")
    ] = None,
    seed: Annotated[int, typer.Option(help="The random seed.")] = 0,
    device: Device = None,
    dtype: Dtype = None,
    revision: Revision = None,
    compile: Compile = False,
    as_json: JsonFlag = False,
    encoding: Encoding = None,
    include: Include = None,
    length: Annotated[
        int | None, typer.Option(min=1, help="Tokens in a block, and in a sample.", show_default="the model's context")
    ] = None,
    judge: Annotated[
        str | None, _judging("A causal language model that scores samples, such as gpt2.", metavar="NAME_OR_DIR")
    ] = None,
    samples: Annotated[
        int | None, _judging("How many samples the model writes.", min=1, show_default=str(SAMPLES))
    ] = None,
    steps: Annotated[int | None, _judging("The sampler's steps.", min=1, show_default="the model's")] = None,
) -> None:
    """Measure the upper bound on bits per token and perplexity of a text, or have the model's samples judged."""
    if judge is None and text_file is None:
        raise ValueError("Give a text to measure the bound on, or --judge gpt2 to have the model's samples judged.")
    if judge is None and (samples or steps):
        raise ValueError("--samples and --steps are for the samples that a judge scores. Add --judge gpt2.")

    from hf_sedd.corpus import read_data
    from hf_sedd.data_files import select_files
    from hf_sedd.judging import Judge, write_samples

    corpus = None
    if text_file is not None:
        selection = select_files(text_file, include or ())
        for line in selection.describe():
            stderr.print(line, soft_wrap=True)
        corpus = read_data(selection, encoding).corpus
    loaded = load_model(model, device, dtype, revision, compile)
    scorer = None if judge is None else Judge(judge, device)  # a misspelt name fails before the slow work
    options = given(length=length, batch_size=batch_size, seed=seed)
    facts, lines = dict[str, Any](), []
    if corpus is not None:
        with terminal_bar("Evaluating", "draw") as count:
            bound = hf_sedd.evaluate(loaded, corpus, draws=draws, progress=count, **options)
        facts |= asdict(bound)
        lines.append(str(bound))
    if scorer is not None:
        with terminal_bar("Sampling", "sample") as count:
            texts = write_samples(loaded, samples or SAMPLES, progress=count, **options, **given(steps=steps))
        verdict = scorer.score(texts)
        facts["judge"] = {"name": judge, **asdict(verdict)}
        lines.append(str(verdict))
    if as_json:
        print_json(facts)
    else:
        print(*lines, sep="\n")
