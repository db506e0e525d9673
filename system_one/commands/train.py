"""`system-one train`."""

from dataclasses import asdict
from typing import Annotated, Literal

import typer

from hub_audit.common.model_options import (
    Device,
    DtypeName,
    Encoding,
    GradientCheckpointing,
    Resume,
    SaveEvery,
    quieten_transformers,
    report_saved,
)
from hub_audit.common.progress import training_progress
from hub_audit.common.terminal import JsonFlag, OverwriteFlag, stdout
from system_one.commands.opening import open_rows
from system_one.commands.options import (
    Dataset,
    IdColumn,
    LabelColumns,
    Locale,
    MediaFlag,
    Out,
    QuestionsFile,
    Rows,
    Sheet,
    StateColumns,
    StdinFormat,
    Windows,
)
from system_one.evaluation.display import show
from system_one.training.recipe import ENCODER, ENCODER_RATE, FULL_RATE, LANGUAGE_MODEL, LORA_RATE, Recipe


def _by_backbone(name: str) -> str:
    return f"{LANGUAGE_MODEL[name]:g}, or {ENCODER[name]:g} for an encoder"


def train(
    model: Annotated[str, typer.Argument(help="An artifact or a plain backbone, as a folder or a Hub repo id.")],
    rows: Rows,
    out: Out,
    questions: QuestionsFile = None,
    state_column: StateColumns = None,
    attention: Annotated[
        Literal["causal", "state", "prompt", "set"] | None,
        typer.Option(help="Which tokens may attend to later ones: none, the state, the prompt, or a set."),
    ] = None,
    set_size: Annotated[
        int | None, typer.Option(min=2, max=128, help="How many questions share a row under --attention set.")
    ] = None,
    readout: Annotated[
        Literal["names", "codes"] | None,
        typer.Option(help="Score options by their own words (names) or by letters (codes)."),
    ] = None,
    epochs: Annotated[
        float | None, typer.Option(help="How often each row is seen.", show_default=_by_backbone("epochs"))
    ] = None,
    batch_size: Annotated[
        int | None, typer.Option(help="Rows in a batch, on each process.", show_default=_by_backbone("batch_size"))
    ] = None,
    learning_rate: Annotated[
        float | None,
        typer.Option(
            help="The peak learning rate.",
            show_default=f"{LORA_RATE}; {FULL_RATE} with --full; up to {ENCODER_RATE} for an encoder",
        ),
    ] = None,
    lora_rank: Annotated[
        int | None, typer.Option(min=1, help="The rank of the adapters.", show_default="16, or none for an encoder")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Train every weight, in place of adapters.")] = False,
    precision: Annotated[
        DtypeName, typer.Option(help="The type to compute in. The weights stay in float32.")
    ] = "float32",
    held_out: Annotated[float, typer.Option(help="The share of the rows kept for calibration.")] = Recipe.held_out,
    seed: Annotated[int, typer.Option(min=0, help="The random seed.")] = Recipe.seed,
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
    sheet: Sheet = None,
    dataset: Dataset = None,
    locale: Locale = None,
    windows: Windows = False,
    device: Device = None,
) -> None:
    """Teach a model from labelled rows, calibrate it, and write it as a new artifact."""
    from system_one.api.train import train as train_model
    from system_one.evaluation.report import report_tables

    file = open_rows(
        rows,
        questions,
        state_columns=state_column,
        id_column=id_column,
        label_columns=label_column,
        encoding=encoding,
        stdin_format=stdin_format,
        sheet=sheet,
        media=media,
        locale=locale,
        model=model,
    )
    quieten_transformers()
    with training_progress() as progress:
        result = train_model(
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
            windows=windows or None,
            dataset=dataset,
            save_every=save_every,
            resume=resume,
            overwrite=overwrite,
            gradient_checkpointing=gradient_checkpointing,
            progress=progress,
            device=device,
        )
    if result.manifest_sha256 is None:
        return
    if result.report and not as_json:
        show(stdout, report_tables("Held-out rows", result.report))
    report_saved(out, result.manifest_sha256, as_json, held_out=result.report and asdict(result.report))
