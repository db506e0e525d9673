"""`system-one calibrate`."""

from dataclasses import asdict, replace
from typing import Annotated

import typer

from hub_audit.common.model_options import Device, Encoding, Revision, report_saved
from hub_audit.common.progress import terminal_bar
from hub_audit.common.terminal import JsonFlag, OverwriteFlag, stderr, stdout
from system_one.commands.opening import open_rows
from system_one.commands.options import (
    Dataset,
    Dtype,
    IdColumn,
    LabelColumns,
    Locale,
    MediaFlag,
    Model,
    Out,
    QuestionsFile,
    Rows,
    Sheet,
    StateColumns,
    StdinFormat,
    Windows,
)
from system_one.evaluation.display import show


def calibrate(
    model: Model,
    rows: Rows,
    out: Out,
    questions: QuestionsFile = None,
    state_column: StateColumns = None,
    choose_readout: Annotated[
        bool, typer.Option(help="Try the other ways of scoring options, and keep the best.")
    ] = True,
    device: Device = None,
    dtype: Dtype = None,
    revision: Revision = None,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
    encoding: Encoding = None,
    media: MediaFlag = True,
    id_column: IdColumn = None,
    label_column: LabelColumns = None,
    stdin_format: StdinFormat = None,
    sheet: Sheet = None,
    max_error: Annotated[
        float | None, typer.Option(help="Abstain so that at most this share of the answers is wrong, such as 0.05.")
    ] = None,
    coverage: Annotated[
        float | None, typer.Option(help="Give each choice a set of options that is right this often, such as 0.9.")
    ] = None,
    dataset: Dataset = None,
    locale: Locale = None,
    windows: Windows = False,
) -> None:
    """Fit a model's probabilities to your rows. Labels help most, and allow a promised error rate."""
    from system_one.api import labelled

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
        revision=revision,
    )
    with terminal_bar("Reading") as count:
        result = labelled.calibrate(
            model,
            file,
            out=out,
            max_error=max_error,
            coverage=coverage,
            choose_readout=choose_readout,
            windows=windows or None,
            dataset=dataset,
            overwrite=overwrite,
            device=device,
            dtype=dtype,
            revision=revision,
            progress=count,
        )
    if not as_json:
        show(stdout, replace(result, caveat=None).parts())
    if result.caveat:
        stderr.print(result.caveat)
    report_saved(out, str(result.manifest_sha256), as_json, **asdict(result.fit))
