"""`system-one evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from hub_audit.model_options import Device, Encoding, Revision, counting
from hub_audit.terminal import JsonFlag, print_json, stderr, stdout
from system_one.commands.common import Dtype, MediaFlag, Model, QuestionsFile, Rows, StateColumns, load_examples
from system_one.commands.tables import report_table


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
) -> None:
    """Measure accuracy, F1, NLL and calibration on labelled rows."""
    from system_one.fitting import evaluate, results

    if diagram:
        results.require_plotting()
    loaded, examples = load_examples(
        model, rows, questions, state_column, device, dtype, revision, encoding=encoding, media=media
    )
    with counting("Evaluating") as count:
        report = evaluate.evaluate(loaded.engine, examples, count)
    if as_json:
        print_json(asdict(report))
    else:
        stdout.print(report_table(rows.name, report))
    if card and (folder := Path(model).expanduser()).is_dir():
        results.record_in_card(folder, report, dataset or rows.stem)
        stderr.print(f"The results are in the card of {model}.", soft_wrap=True)
    if diagram:
        results.draw_diagram(report, diagram)
