"""`hf-sedd evaluate`."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import hf_sedd
from hf_sedd.commands.common import Compile, Include, Model, load_model
from hub_audit.common.model_options import Device, Dtype, Encoding, Revision, given
from hub_audit.common.plotting import require_plotting
from hub_audit.common.progress import terminal_bar
from hub_audit.common.terminal import JsonFlag, print_json, stderr

if TYPE_CHECKING:
    from hf_sedd.comparison import Comparison

SAMPLES = 16
DEFAULT = "default"
BEFORE_A_SETTING = re.compile(r"[,\s]+(?=[\w-]+\s*=)")  # a list's own commas have no name after them


def _judging(help: str, **options: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Comparing samplers", **options)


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
        int | None, _judging("How many samples each row of the table has.", min=1, show_default=str(SAMPLES))
    ] = None,
    steps: Annotated[
        list[str] | None, _judging("Step counts, such as 16,64,256.", metavar="N,...", show_default="the model's")
    ] = None,
    sampler: Annotated[
        list[str] | None,
        _judging(
            f"A sampler's settings, such as unmasking=confidence,temperature=0.8, or '{DEFAULT}'. Repeatable.",
            metavar="NAME=VALUE,...",
            show_default="the model's",
        ),
    ] = None,
    plot: Annotated[Path | None, _judging("Draw the table in this PNG, SVG or PDF file.")] = None,
    card: Annotated[bool, typer.Option("--card", help="Write the bound into the card of MODEL, a folder.")] = False,
    dataset: Annotated[
        str | None, typer.Option(help="The text's name in the card. The file's own name is never published.")
    ] = None,
) -> None:
    """Measure the upper bound on a text's bits and perplexity, or compare samplers by what a judge makes of them."""
    if judge is None and text_file is None:
        raise ValueError("Give a text to measure the bound on, or --judge gpt2 to have the model's samples judged.")
    if judge is None and (samples or steps or sampler or plot):
        raise ValueError("--samples, --steps, --sampler and --plot are for judged samples. Add --judge gpt2.")
    if card and (text_file is None or not Path(model).expanduser().is_dir()):
        raise ValueError("--card writes the bound on a text into the card of a folder. Give a folder and a text.")
    if dataset and not card:
        raise ValueError("--dataset names the text in the card. Add --card.")
    step_counts, samplers = _step_counts(steps or []), list(map(_settings, sampler or []))
    if plot:
        _check_plot(plot)

    from hf_sedd.corpus import read_data
    from hf_sedd.data_files import select_files
    from hf_sedd.judging import Judge
    from hf_sedd.likelihood import block_length, bound_results
    from hub_audit.hub.card_results import record_results
    from hub_audit.hub.data_names import dataset_name

    data = None
    if text_file is not None:
        selection = select_files(text_file, include or ())
        for line in selection.describe():
            stderr.print(line, soft_wrap=True)
        data = read_data(selection, encoding)
    loaded = load_model(model, device, dtype, revision, compile)
    if card and data and data.sha256 in _trained_on(loaded.provenance):
        raise ValueError(f"The model was trained on {text_file}, so its bound there would mislead in the card.")
    options = given(length=length, batch_size=batch_size, seed=seed)

    corpus = bound = comparison = None
    if data is not None:
        block_length(loaded, length)  # refused before the sampling
        corpus = [data.corpus] if isinstance(data.corpus, str) else data.corpus  # in a list, it is never a file's name
    if judge is not None:
        scorer = Judge(judge, device)
        table = given(steps=step_counts, samplers=samplers, text=corpus, samples=samples or SAMPLES)
        with terminal_bar("Sampling", "sample") as count:
            comparison = hf_sedd.compare_samplers(loaded, scorer, progress=count, **table, **options)
    if corpus is not None:
        with terminal_bar("Evaluating", "draw") as count:
            bound = hf_sedd.evaluate(loaded, corpus, draws=draws, progress=count, **options)

    if as_json:
        print_json((asdict(bound) if bound else {}) | (_facts(comparison) if comparison else {}))
    else:
        print(*filter(None, (bound, comparison)), sep="\n\n")
    if comparison and plot:
        comparison.plot().savefig(plot.expanduser())
    if bound and data and card:
        record_results(Path(model).expanduser(), bound_results(bound, dataset_name(dataset, data.sha256)))
        stderr.print(f"The bound is in the card of {model}.", soft_wrap=True)


def _step_counts(lists: list[str]) -> list[int]:
    counts = [count for each in lists for count in each.replace(",", " ").split()]
    if not all(count.isdecimal() and int(count) for count in counts):
        raise ValueError(f"--steps takes whole numbers from 1, such as 16,64,256, and not {','.join(lists)}.")
    return list(dict.fromkeys(map(int, counts)))


def _settings(sampler: str) -> dict[str, Any]:
    """Values are read as JSON, or else as words. Names may be spelt as the flags of `generate` are."""
    settings: dict[str, Any] = {}
    if sampler.strip() == DEFAULT:
        return settings
    for setting in BEFORE_A_SETTING.split(sampler.strip()):
        name, _, value = map(str.strip, setting.partition("="))
        if not name or not value:
            raise ValueError(f"--sampler takes '{DEFAULT}' or settings such as top_p=0.9,steps=8, not {sampler!r}.")
        try:
            settings[name.replace("-", "_")] = json.loads(value.lower())
        except ValueError:
            settings[name.replace("-", "_")] = value
    return settings


def _check_plot(plot: Path) -> None:
    require_plotting()
    if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot takes a .png, .svg or .pdf file, and not {plot}.")
    if not plot.expanduser().parent.is_dir():
        raise FileNotFoundError(f"{plot} cannot be written, since {plot.parent} is no folder.")


def _trained_on(provenance: dict[str, Any]) -> set[str | None]:
    from hf_sedd.training.held_out import earlier_runs

    return {run.data_sha256 for run in earlier_runs(provenance)}


def _facts(comparison: "Comparison") -> dict[str, Any]:
    judge = {"name": comparison.judge}
    if len(comparison.rows) == 1:
        judge |= asdict(comparison.rows[0].verdict)
    real_text = comparison.real_text and asdict(comparison.real_text)
    return {"judge": judge, "samplers": list(map(asdict, comparison.rows)), "real_text": real_text}
