"""`system-one batch`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from hub_audit.common.model_options import Device, Encoding, Revision, given, launched_on_cpu
from hub_audit.common.progress import terminal_bar
from hub_audit.common.terminal import JsonFlag, OverwriteFlag, print_json, stderr
from system_one.commands.common import (
    AbstainBelow,
    Compile,
    Dtype,
    IdColumn,
    Locale,
    MediaFlag,
    Model,
    QuestionsFile,
    Rows,
    ScoreReadout,
    Sheet,
    StateColumns,
    StdinFormat,
    Uncalibrated,
    Windows,
    open_rows,
)
from system_one.wrapping.loading import load_model


def batch(
    model: Model,
    rows: Rows,
    out: Annotated[
        Path, typer.Argument(help="The file to write: .jsonl, .csv, .tsv, .parquet or .xlsx. Text may add .gz.")
    ],
    questions: QuestionsFile = None,
    state_column: StateColumns = None,
    score_readout: ScoreReadout = "median",
    abstain_below: AbstainBelow = None,
    chunk_rows: Annotated[
        int | None,
        typer.Option(min=1, help="Rows that are read, and saved, at once. By default 64, or more for a small model."),
    ] = None,
    device: Device = None,
    dtype: Dtype = None,
    revision: Revision = None,
    compile: Compile = False,
    overwrite: OverwriteFlag = False,
    as_json: JsonFlag = False,
    encoding: Encoding = None,
    media: MediaFlag = True,
    id_column: IdColumn = None,
    stdin_format: StdinFormat = None,
    sheet: Sheet = None,
    keep_columns: Annotated[bool, typer.Option("--keep-columns", help="Write the rows' own columns too.")] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Write each option's probability in a column of its own.")
    ] = False,
    write_as: Annotated[
        Literal["array", "lines"] | None, typer.Option(help="One JSON array, or only the answers, a row a line.")
    ] = None,
    windows: Windows = False,
    uncalibrated: Uncalibrated = False,
    locale: Locale = None,
) -> None:
    """Answer every row of a file. After a kill, the same command goes on where it stopped."""
    from accelerate import PartialState

    from system_one.batch.outputs import OutputOptions, check_cells, check_output
    from system_one.batch.progress import unfinished_dtype
    from system_one.batch.run import run_batch
    from system_one.calibration import Calibration
    from system_one.engine import check_options

    check_options(score_readout, abstain_below)
    file = open_rows(
        rows,
        questions,
        state_column,
        encoding,
        media,
        id_column,
        stdin_format=stdin_format,
        sheet=sheet,
        locale=locale,
        model=model,
        revision=revision,
    )
    contents = OutputOptions(keep_columns, probabilities, write_as)
    total = asking = 0
    file = replace(file, keep_blank=write_as == "lines")  # there, only its position ties an answer to its row
    for row in file:
        check_cells(out, file.place(row.line), [row.id, *(row.record.values() if keep_columns else ())])
        total, asking = total + 1, asking + bool(row.questions)
    if not asking:
        problem = next((row.problem for row in file), "It has no rows.") or "No row has a question. Give --questions."
        raise ValueError(f"Nothing in {file.name} can be answered. {problem}")
    check_output(out, bool(file.questions), contents, total)

    processes = PartialState(cpu=device == "cpu" or launched_on_cpu())
    begun_in = None if overwrite else unfinished_dtype(out.expanduser())
    loaded = load_model(model, device or str(processes.device), dtype or begun_in, revision, compiled=compile)
    if uncalibrated:
        loaded.calibration = Calibration()
    if file.questions:
        loaded.engine.check(file.questions, abstain_below)
    with terminal_bar("Answering") as count:
        tally = run_batch(
            loaded,
            file,
            out.expanduser(),
            processes,
            chunk_rows=chunk_rows,
            overwrite=overwrite,
            report=lambda done: count(done, total),
            contents=contents,
            score_readout=score_readout,
            abstain_below=abstain_below,
            **given(windows=windows or None, uncalibrated=uncalibrated or None),
        )
    processes.destroy_process_group()
    if tally is None:
        return
    if as_json:
        print_json({"path": str(out), "rows": tally.rows, "errors": tally.errors})
    else:
        print(f"Wrote {tally.rows:,} rows to {out}.")
    if tally.errors:
        stderr.print(f"{tally.errors:,} of them could not be answered. Each has an 'error' or 'warnings' that say why.")
