"""`system-one evaluate`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from hub_audit.model_options import Device, Encoding, Revision, counting
from hub_audit.terminal import JsonFlag, print_json, printable, stderr, stdout
from system_one.commands.common import (
    Dtype,
    IdColumn,
    LabelColumns,
    MediaFlag,
    Model,
    QuestionsFile,
    Rows,
    Sheet,
    StateColumns,
    StdinFormat,
    Windows,
    load_model,
    open_rows,
)
from system_one.fitting.display import show


def evaluate(
    model: Model,
    rows: Rows,
    questions: QuestionsFile = None,
    state_column: StateColumns = None,
    diagram: Annotated[Path | None, typer.Option(help="Draw the reliability diagram to this PNG, SVG or PDF.")] = None,
    card: Annotated[bool, typer.Option(help="Record the results in the card, if MODEL is a folder.")] = True,
    dataset: Annotated[str | None, typer.Option(help="The rows' name in the card.", show_default="the file's")] = None,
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
) -> None:
    """Measure accuracy, F1, NLL and calibration on labelled rows, and list the mistakes."""
    from system_one.api import labelled
    from system_one.fitting import results

    if diagram:
        results.require_plotting()
    file = open_rows(rows, questions, state_column, encoding, media, id_column, label_column, stdin_format, sheet)
    loaded = load_model(model, device, dtype, revision)
    with counting("Evaluating") as count:
        report = labelled.evaluate(loaded, file, windows=windows or None, progress=count)
    if as_json:
        print_json(asdict(replace(report, mistakes=report.mistakes[:mistakes])))
    else:
        show(stdout, report.parts(printable(file.name), mistakes))
    if card and (folder := Path(model).expanduser()).is_dir():
        results.record_in_card(folder, report, dataset or Path(file.name).stem)
        stderr.print(f"The results are in the card of {model}.", soft_wrap=True)
    if diagram:
        results.draw_diagram(report, diagram)
