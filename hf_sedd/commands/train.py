"""`hf-sedd train`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import hf_sedd
from hf_sedd.commands.common import Compile, Include, Tokenizer
from hf_sedd.training.recipe import FROM_SCRATCH, NEW_MODEL, VALIDATION_TOKENS, WITH_LORA, DiffusionRecipe
from hub_audit.common.model_options import (
    Encoding,
    GradientCheckpointing,
    SaveEvery,
    TrainingDevice,
    given,
    report_saved,
)
from hub_audit.common.terminal import JsonFlag, OverwriteFlag

NOISE_DEFAULTS = {"graph": "absorb", "noise": "loglinear"}


def _size(name: str, help: str) -> Any:
    return typer.Option(help=help, show_default=str((NEW_MODEL | NOISE_DEFAULTS)[name]), rich_help_panel="A new model")


def _setting(name: str, help: str) -> Any:
    cases = {"": vars(DiffusionRecipe), " for a new model": FROM_SCRATCH, " with LoRA": WITH_LORA}
    defaults = ", ".join(f"{values[name]}{case}" for case, values in cases.items() if name in values)
    return typer.Option(help=help, show_default=defaults, rich_help_panel="Recipe")


def _of_hub_data(help: str, **options: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="A data set on the Hub", **options)


def _following(help: str, **options: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Following the run", **options)


def train(
    data: Annotated[
        str,
        typer.Argument(
            help="Plain text, rows (text, prompt and completion, messages), a folder, or hf://datasets/OWNER/NAME."
        ),
    ],
    out: Annotated[Path, typer.Argument(help="The artifact's folder. It holds the log and the checkpoints too.")],
    base: Annotated[str | None, typer.Option("--from", metavar="MODEL", help="Fine-tune this artifact.")] = None,
    revision: Annotated[str | None, typer.Option(help="The --from repo's branch, tag or commit.")] = None,
    tokenizer: Tokenizer = None,
    validation: Annotated[str | None, typer.Option(metavar="DATA", help="Measure the bound on this.")] = None,
    include: Include = None,
    base_data: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DATA", help="What the --from model was trained on, to keep it out of the bound. Repeatable."
        ),
    ] = None,
    data_name: Annotated[
        str | None, typer.Option(help="What the card and the manifest call the data.", show_default="no name")
    ] = None,
    license: Annotated[
        str | None, typer.Option(help="The model's licence, such as mit.", show_default="that of --from")
    ] = None,
    subset: Annotated[str | None, _of_hub_data("Its subset, if it has several.")] = None,
    split: Annotated[str | None, _of_hub_data("The split to train on.", show_default="train")] = None,
    validation_split: Annotated[str | None, _of_hub_data("The split to measure the bound on.")] = None,
    method: Annotated[
        Literal["sedd", "mdlm"] | None,
        typer.Option(
            help="Learn scores by score entropy, or the masked tokens by MDLM's loss.",
            show_default="sedd",
            rich_help_panel="A new model",
        ),
    ] = None,
    hidden_size: Annotated[int | None, _size("hidden_size", "The width of the network.")] = None,
    blocks: Annotated[int | None, _size("num_hidden_layers", "The number of transformer blocks.")] = None,
    heads: Annotated[int | None, _size("num_attention_heads", "Attention heads in a block.")] = None,
    cond_dim: Annotated[int | None, _size("cond_dim", "The width of the noise level's embedding.")] = None,
    length: Annotated[
        int | None,
        _size("max_position_embeddings", "The context in tokens. With --from, the length of a training example."),
    ] = None,
    dropout: Annotated[float | None, _size("dropout", "The dropout rate.")] = None,
    graph: Annotated[
        Literal["absorb", "uniform"] | None,
        _size("graph", "Whether noise masks a token (absorb) or replaces it (uniform)."),
    ] = None,
    noise: Annotated[Literal["loglinear", "geometric"] | None, _size("noise", "The noise schedule.")] = None,
    steps: Annotated[int | None, _setting("steps", "Optimiser steps.")] = None,
    batch_size: Annotated[int | None, _setting("batch_size", "Rows in a batch, on each process.")] = None,
    gradient_accumulation: Annotated[
        int | None, _setting("gradient_accumulation", "How many batches to add up for one optimiser step.")
    ] = None,
    optimizer: Annotated[
        Literal["adamw", "muon"] | None, _setting("optimizer", "The optimiser for the blocks' weight matrices.")
    ] = None,
    learning_rate: Annotated[
        float | None, _setting("learning_rate", "The peak learning rate. It then falls to zero.")
    ] = None,
    warmup: Annotated[
        float | None, _setting("warmup", "The share of the steps over which the learning rate rises.")
    ] = None,
    weight_decay: Annotated[
        float | None, _setting("weight_decay", "Weight decay, on the blocks' weight matrices.")
    ] = None,
    taper: Annotated[
        float | None, _setting("taper", "Give noise levels below this less weight, for steadier gradients.")
    ] = None,
    ema_decay: Annotated[
        float | None, _setting("ema_decay", "The decay of the weights' moving average. 0 saves the last weights.")
    ] = None,
    lora_rank: Annotated[int | None, _setting("lora_rank", "Train adapters of this rank, then merge them.")] = None,
    precision: Annotated[
        Literal["float32", "bfloat16"] | None,
        _setting("precision", "The type to compute in. The weights stay in float32."),
    ] = None,
    validation_fraction: Annotated[
        float | None, _setting("validation_fraction", "The share at the end of DATA that is kept for validation.")
    ] = None,
    seed: Annotated[int | None, _setting("seed", "The random seed.")] = None,
    validate_every: Annotated[
        int | None, _following("Steps between checks of the bound.", show_default="50 at the default batch size")
    ] = None,
    validation_tokens: Annotated[
        int, _following("About the most tokens that the closing bound is measured on.")
    ] = VALIDATION_TOKENS,
    report_to: Annotated[
        list[str] | None, _following("A tracker, such as tensorboard or wandb. Repeatable.", metavar="TRACKER")
    ] = None,
    keep_checkpoints: Annotated[
        int | None, _following("How many of the latest checkpoints stay.", show_default="2, and 1 at the end")
    ] = None,
    save_every: SaveEvery = 500,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue from OUT's last checkpoint, if any. More --steps extend the run.")
    ] = False,
    device: TrainingDevice = None,
    gradient_checkpointing: GradientCheckpointing = False,
    compile: Compile = False,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
    encoding: Encoding = None,
) -> None:
    """Train a new model or fine-tune one. Without --tokenizer, a new model reads characters."""
    options = given(**locals())
    del options["as_json"]
    trained = hf_sedd.train(**options)
    if trained.manifest_sha256 is None:
        return
    report_saved(
        out,
        trained.manifest_sha256,
        as_json,
        bound=trained.bound and asdict(trained.bound),
        held_out=trained.bound is not None,
        files=trained.files,
        checks=list(map(asdict, trained.checks)),
        ended_worse=trained.ended_worse,
        best=trained.best,
    )
    if trained.bound and not as_json:
        print(f"Held-out text: {trained.bound}")
