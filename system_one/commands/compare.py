"""`system-one compare`."""

import gc
from dataclasses import asdict
from typing import Annotated

import typer

from hub_audit.common.model_options import Device, Encoding, given
from hub_audit.common.progress import terminal_bar
from hub_audit.common.terminal import JsonFlag, print_json, printable, stderr, stdout
from system_one.commands.opening import open_rows
from system_one.commands.options import (
    Dtype,
    IdColumn,
    LabelColumns,
    Locale,
    MediaFlag,
    QuestionsFile,
    Rows,
    Sheet,
    StateColumns,
    StdinFormat,
    Windows,
)
from system_one.wrapping.loading import is_artifact, load_backbone, load_model


def compare(
    rows: Rows,
    models: Annotated[list[str], typer.Argument(help="Artifacts or plain backbones, as folders or Hub repo ids.")],
    questions: QuestionsFile = None,
    state_column: StateColumns = None,
    device: Device = None,
    dtype: Dtype = None,
    as_json: JsonFlag = False,
    encoding: Encoding = None,
    media: MediaFlag = True,
    locale: Locale = None,
    id_column: IdColumn = None,
    label_column: LabelColumns = None,
    stdin_format: StdinFormat = None,
    sheet: Sheet = None,
    windows: Windows = False,
) -> None:
    """Measure several models on your labelled rows, in one table."""
    from system_one.data.labels import read_examples
    from system_one.engine import SystemOne
    from system_one.evaluation.compare import comparison_table, trial
    from system_one.evaluation.evaluate import labelled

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
        model=models[0],
    )
    examples = labelled(read_examples(file))
    loaders = {name: load_model if is_artifact(name) else load_backbone for name in models}  # finds a misspelt one now
    trials = []
    for name, load in loaders.items():
        loaded = load(name, device, dtype)
        engine = SystemOne(loaded, **given(windows=windows or None))
        with terminal_bar(printable(name)) as count:
            trials.append(trial(name, engine, examples, count))
        del loaded, engine
        gc.collect()  # one model in memory at a time
    if as_json:
        print_json({"models": [asdict(each) for each in trials]})
    else:
        stdout.print(comparison_table(trials))
    for each in trials:
        for reason in dict.fromkeys(each.refused.values()):
            stderr.print(printable(f"{each.model} leaves out a question. {reason}"), soft_wrap=True)
