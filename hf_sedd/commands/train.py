"""`hf-sedd train`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from hf_sedd.commands.common import Compile, Include, Tokenizer
from hf_sedd.training.recipe import FROM_SCRATCH, NEW_MODEL, WITH_LORA, DiffusionRecipe
from hub_audit.common.model_options import (
    Encoding,
    GradientCheckpointing,
    Resume,
    SaveEvery,
    given,
    quieten_transformers,
    report_saved,
)
from hub_audit.common.progress import training_progress
from hub_audit.common.terminal import JsonFlag, OverwriteFlag, stderr


def _size(name: str, help: str) -> Any:
    return typer.Option(help=help, show_default=str(NEW_MODEL.get(name, False) or False), rich_help_panel="A new model")


def _setting(name: str, help: str) -> Any:
    cases = {"": vars(DiffusionRecipe), " for a new model": FROM_SCRATCH, " with LoRA": WITH_LORA}
    defaults = ", ".join(f"{values[name]}{case}" for case, values in cases.items() if name in values)
    return typer.Option(help=help, show_default=defaults, rich_help_panel="Recipe")


def train(
    data: Annotated[Path, typer.Argument(help="Plain text, rows (text, prompt and completion, messages) or a folder.")],
    out: Annotated[Path, typer.Argument(help="The artifact's folder. It holds the checkpoints meanwhile.")],
    base: Annotated[str | None, typer.Option("--from", metavar="MODEL", help="Fine-tune this artifact.")] = None,
    tokenizer: Tokenizer = None,
    validation: Annotated[Path | None, typer.Option(help="Measure the bound on this file or folder.")] = None,
    include: Include = None,
    base_data: Annotated[
        list[Path] | None,
        typer.Option(help="What the --from model was trained on, to keep it out of the bound. Repeatable."),
    ] = None,
    data_name: Annotated[
        str | None, typer.Option(help="What the card and the manifest call the data.", show_default="no name")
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
    save_every: SaveEvery = 500,
    resume: Resume = False,
    gradient_checkpointing: GradientCheckpointing = False,
    compile: Compile = False,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
    encoding: Encoding = None,
) -> None:
    """Train a new model or fine-tune one. Without --tokenizer, a new model reads characters."""
    settings = {name: value for name, value in locals().items() if name in DiffusionRecipe.__dataclass_fields__}
    recipe = DiffusionRecipe.choose(new_model=base is None, **given(**settings))
    architecture = given(
        hidden_size=hidden_size,
        num_hidden_layers=blocks,
        num_attention_heads=heads,
        cond_dim=cond_dim,
        max_position_embeddings=length,
        dropout=dropout,
        graph=graph,
        noise=noise,
    )

    from hf_sedd.demo import locate
    from hf_sedd.training import run
    from hf_sedd.training.inputs import TrainingJob

    quieten_transformers()
    job = TrainingJob(
        data=data,
        out=out.expanduser(),
        recipe=recipe,
        base=base and locate(base),
        tokenizer=tokenizer,
        architecture=architecture,
        validation=validation,
        save_every=save_every,
        resume=resume,
        overwrite=overwrite,
        gradient_checkpointing=gradient_checkpointing,
        compile=compile,
        encoding=encoding,
        include=include or (),
        base_data=base_data or (),
        data_name=data_name,
    )
    with training_progress() as report:
        outcome = run.train(job, report, partial(stderr.print, soft_wrap=True))
    if outcome is None:
        return
    bound = outcome.bound and asdict(outcome.bound)
    report_saved(out, outcome.manifest_sha256, as_json, bound=bound, held_out=bound is not None, files=outcome.files)
    if outcome.bound and not as_json:
        print(f"Held-out text: {outcome.bound}")
