"""`system-one distill`."""

from dataclasses import asdict
from typing import Annotated

import typer

from hub_audit.common.model_options import Device, Encoding, quieten_transformers, report_saved
from hub_audit.common.terminal import JsonFlag, OverwriteFlag, stderr, stdout
from system_one.commands.opening import open_rows
from system_one.commands.options import (
    Dataset,
    IdColumn,
    LabelColumns,
    Out,
    QuestionsFile,
    Rows,
    Sheet,
    StateColumns,
    StdinFormat,
    Windows,
)
from system_one.evaluation.display import show
from system_one.training.recipe import ENCODER, TEACHER_CALLS


def distill(
    teacher: Annotated[str, typer.Argument(help="An artifact or a plain backbone, as a folder or a Hub repo id.")],
    rows: Rows,
    out: Out,
    student: Annotated[str, typer.Option(help="A sentence encoder or a plain BERT, given as the teacher is.")],
    questions: QuestionsFile = None,
    state_column: StateColumns = None,
    calls: Annotated[int, typer.Option(min=1, help="The most rows that the teacher is asked about.")] = TEACHER_CALLS,
    epochs: Annotated[
        float | None, typer.Option(help="How often the student sees each row.", show_default=f"{ENCODER['epochs']:g}")
    ] = None,
    learning_rate: Annotated[
        float | None, typer.Option(help="The peak learning rate.", show_default="as in train")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The random seed.")] = 0,
    device: Device = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
    encoding: Encoding = None,
    id_column: IdColumn = None,
    label_column: LabelColumns = None,
    stdin_format: StdinFormat = None,
    sheet: Sheet = None,
    dataset: Dataset = None,
    windows: Windows = False,
) -> None:
    """Train a small, fast encoder on a larger model's answers to your rows. After a kill, repeat the command."""
    from system_one.api.distill import distill as distill_model

    file = open_rows(
        rows,
        questions,
        state_columns=state_column,
        id_column=id_column,
        label_columns=label_column,
        encoding=encoding,
        stdin_format=stdin_format,
        sheet=sheet,
        media=False,
        model=teacher,
    )
    quieten_transformers()
    result = distill_model(
        teacher,
        file,
        None,
        out,
        student=student,
        calls=calls,
        epochs=epochs,
        learning_rate=learning_rate,
        seed=seed,
        windows=windows or None,
        dataset=dataset,
        device=device,
        overwrite=overwrite,
        progress=stderr.is_terminal,
    )
    if not as_json:
        show(stdout, result.parts())
    reports = {name: asdict(report) for name, report in result.questions.items()}
    report_saved(out, result.manifest_sha256, as_json, calls=result.calls, questions=reports, notes=result.notes)
