"""`system-one train`."""

from dataclasses import asdict
from typing import Annotated, Literal

import typer

from hub_audit.model_options import (
    DtypeName,
    Encoding,
    GradientCheckpointing,
    Resume,
    SaveEvery,
    quieten_transformers,
    report_saved,
    training_progress,
)
from hub_audit.terminal import JsonFlag, OverwriteFlag, stdout
from system_one.commands.common import (
    IdColumn,
    LabelColumns,
    MediaFlag,
    Model,
    Out,
    QuestionsFile,
    Rows,
    StateColumns,
    StdinFormat,
    open_rows,
)
from system_one.commands.tables import report_table
from system_one.training.recipe import FULL_RATE, LORA_RATE, Recipe


def train(
    model: Model,
    rows: Rows,
    out: Out,
    questions: QuestionsFile = None,
    state_column: StateColumns = None,
    attention: Annotated[
        Literal["causal", "state", "prompt", "set"] | None, typer.Option(help="Who sees whom.")
    ] = None,
    set_size: Annotated[int | None, typer.Option(min=2, max=128, help="Questions a row, under set attention.")] = None,
    readout: Annotated[Literal["names", "codes"] | None, typer.Option(help="How options are scored.")] = None,
    epochs: float = Recipe.epochs,
    batch_size: Annotated[int, typer.Option(help="Rows for each process at once.")] = Recipe.batch_size,
    learning_rate: Annotated[
        float | None, typer.Option(show_default=f"{LORA_RATE}, or {FULL_RATE} with --full")
    ] = None,
    lora_rank: Annotated[int, typer.Option(min=1)] = Recipe.lora_rank,
    full: Annotated[bool, typer.Option("--full", help="Train every weight, in place of adapters.")] = False,
    precision: Annotated[DtypeName, typer.Option(help="Of the products.")] = "float32",
    held_out: Annotated[float, typer.Option(help="The share of the rows kept for calibration.")] = Recipe.held_out,
    seed: Annotated[int, typer.Option(min=0)] = Recipe.seed,
    save_every: SaveEvery = 100,
    resume: Resume = False,
    gradient_checkpointing: GradientCheckpointing = False,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
    encoding: Encoding = None,
    media: MediaFlag = True,
    id_column: IdColumn = None,
    label_column: LabelColumns = None,
    stdin_format: StdinFormat = None,
) -> None:
    """Teach a model from labelled rows, calibrate it, and write it as a new artifact."""
    from system_one.api import teaching

    file = open_rows(rows, questions, state_column, encoding, media, id_column, label_column, stdin_format)
    quieten_transformers()
    with training_progress() as progress:
        result = teaching.train(
            model,
            file,
            None,
            out,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            lora_rank=0 if full else lora_rank,
            precision=precision,
            held_out=held_out,
            seed=seed,
            attention=attention,
            set_size=set_size,
            readout=readout,
            save_every=save_every,
            resume=resume,
            overwrite=overwrite,
            gradient_checkpointing=gradient_checkpointing,
            progress=progress,
        )
    if result.manifest_sha256 is None:
        return
    if result.report and not as_json:
        stdout.print(report_table("Held-out rows", result.report))
    report_saved(out, result.manifest_sha256, as_json, held_out=result.report and asdict(result.report))
