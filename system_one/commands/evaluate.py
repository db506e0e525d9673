"""`system-one evaluate`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from hub_audit.common.model_options import Device, Encoding, Revision
from hub_audit.common.plotting import require_plotting
from hub_audit.common.progress import terminal_bar
from hub_audit.common.terminal import JsonFlag, print_json, printable, stderr, stdout
from system_one.commands.opening import open_rows
from system_one.commands.options import (
    Dataset,
    Dtype,
    IdColumn,
    LabelColumns,
    Locale,
    MediaFlag,
    Model,
    QuestionsFile,
    Rows,
    Sheet,
    StateColumns,
    StdinFormat,
    Uncalibrated,
    Windows,
)
from system_one.evaluation.display import show
from system_one.wrapping.loading import load_model


def evaluate(
    model: Model,
    rows: Rows,
    questions: QuestionsFile = None,
    state_column: StateColumns = None,
    diagram: Annotated[Path | None, typer.Option(help="Draw the reliability diagram to this PNG, SVG or PDF.")] = None,
    card: Annotated[
        bool | None,
        typer.Option(
            help="Record the results in the card, if MODEL is a folder.",
            show_default="if the model can tell which rows it was fitted on",
        ),
    ] = None,
    dataset: Dataset = None,
    device: Device = None,
    dtype: Dtype = None,
    revision: Revision = None,
    as_json: JsonFlag = False,
    encoding: Encoding = None,
    media: MediaFlag = True,
    id_column: IdColumn = None,
    label_column: LabelColumns = None,
    stdin_format: StdinFormat = None,
    sheet: Sheet = None,
    mistakes: Annotated[int, typer.Option(min=0, help="How many of the most confident mistakes to list.")] = 10,
    windows: Windows = False,
    uncalibrated: Uncalibrated = False,
    locale: Locale = None,
) -> None:
    """Measure accuracy, F1, NLL and calibration on labelled rows, and list the mistakes."""
    from hub_audit.hub.data_names import dataset_name
    from system_one.api import labelled
    from system_one.evaluation import cards

    if diagram:
        require_plotting()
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
    loaded = load_model(model, device, dtype, revision)
    with terminal_bar("Evaluating") as count:
        report = labelled.evaluate(loaded, file, calibrated=not uncalibrated, windows=windows or None, progress=count)
    if as_json:
        print_json(asdict(replace(report, mistakes=report.mistakes[:mistakes])))
    else:
        show(stdout, report.parts(printable(file.name), mistakes))
    folder = Path(model).expanduser()
    if card is not False and not uncalibrated and folder.is_dir():
        objection = cards.objection_to_card(loaded, file, report, vouched=bool(card))
        if objection or not report.unseen:
            stderr.print(f"The card stays as it is: {objection}.", soft_wrap=True)
        else:
            cards.record_in_card(folder, report.unseen, dataset_name(dataset, file.sha256))
            left_out = report.overall.count - report.unseen.overall.count
            but = (
                f", without {left_out:,} whose rows it may have been fitted on, or are not typical" if left_out else ""
            )
            stderr.print(f"The results are in the card of {model}{but}.", soft_wrap=True)
    if diagram:
        cards.draw_diagram(report, diagram)
