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
    given,
    quieten_transformers,
    report_saved,
    training_progress,
)
from hub_audit.terminal import JsonFlag, OverwriteFlag, stdout
from system_one.commands.common import MediaFlag, Model, Out, QuestionsFile, Rows, StateColumns, open_rows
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
) -> None:
    """Teach a model from labelled rows, calibrate it, and write it as a new artifact."""
    recipe = Recipe(epochs, batch_size, learning_rate, 0 if full else lora_rank, precision, held_out, seed)
    file = open_rows(rows, questions, state_column, encoding, media)

    from system_one.training import run

    quieten_transformers()
    settings = given(attention=attention, set_size=set_size, readout=readout)
    job = run.Job(
        model, file, out.expanduser(), recipe, settings, save_every, resume, overwrite, gradient_checkpointing
    )
    with training_progress() as progress:
        outcome = run.train(job, progress)
    if outcome is None:
        return
    if outcome.report and not as_json:
        stdout.print(report_table("Held-out rows", outcome.report))
    report_saved(out, outcome.manifest_sha256, as_json, held_out=outcome.report and asdict(outcome.report))
