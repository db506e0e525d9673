"""`system-one batch`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from hub_audit.common.model_options import Device, Encoding, Revision, given, launched_on_cpu
from hub_audit.common.progress import terminal_bar
from hub_audit.common.terminal import BAD_INPUT, JsonFlag, OverwriteFlag
from system_one.commands.common import (
    AbstainBelow,
    Compile,
    Dtype,
    IdColumn,
    Locale,
    MediaFlag,
    Model,
    QuestionsFile,
    ScoreReadout,
    Sheet,
    StateColumns,
    StdinFormat,
    Uncalibrated,
    Windows,
    open_rows,
)
from system_one.commands.lake import Place, batch_lake, check_lake_options, is_lake
from system_one.commands.summaries import print_summary
from system_one.questions.forms.files import read_questions
from system_one.wrapping.loading import load_model


def batch(
    model: Model,
    rows: Annotated[
        str,
        typer.Argument(
            help="JSON Lines, JSON, CSV, Parquet, xlsx, a .txt of one text a line, or - for stdin. "
            "Or a folder, a quoted glob or a URL of such files."
        ),
    ],
    out: Annotated[
        str,
        typer.Argument(
            help="The file to write: .jsonl, .csv, .tsv, .parquet or .xlsx, and text may add .gz. "
            "For a folder, a glob, a URL or workers, the folder to write Parquet files in."
        ),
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
    workers: Annotated[int | None, typer.Option(min=1, help="Share the files among this many processes.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Share the files among the workers of your Dask cluster.")
    ] = None,
) -> None:
    """Answer every row of a file or a folder. After a kill, the same command goes on where it stopped."""
    if workers and scheduler:
        raise ValueError("Give --workers for a cluster on this machine, or --scheduler for your own, and not both.")
    if workers or scheduler or is_lake(rows, out):
        check_lake_options(rows, out, write_as, stdin_format)
        predicting = {
            "probabilities": probabilities,
            "abstain_below": abstain_below,
            "calibrated": not uncalibrated,
            "windows": windows or None,
            "score_readout": score_readout,
            "batch_size": chunk_rows,
            "revision": revision,
            "dtype": dtype,
            "compile": compile,
            "media": media,
        }
        predicting |= given(
            text_column=state_column, id_column=id_column, locale=locale, encoding=encoding, sheet=sheet
        )
        asked = read_questions(questions) if questions else None
        place = Place(workers, scheduler, device)
        report = batch_lake(model, rows, out, asked, predicting, place, keep_columns, overwrite)
        if report:
            print_summary(report, as_json)
            if report["failed"]:
                raise typer.Exit(BAD_INPUT)
        return

    from accelerate import PartialState

    from system_one.batch.outputs import OutputOptions, check_cells, check_output
    from system_one.batch.progress import unfinished_dtype
    from system_one.batch.run import run_batch
    from system_one.batch.summary import report_on
    from system_one.calibration import Calibration
    from system_one.engine import check_options
    from system_one.questions.written import WrittenQuestion

    check_options(score_readout, abstain_below)
    target = Path(out).expanduser()
    file = open_rows(
        Path(rows),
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
        check_cells(target, file.place(row.line), [row.id, *(row.record.values() if keep_columns else ())])
        total, asking = total + 1, asking + bool(row.questions)
    if not asking:
        problem = next((row.problem for row in file), "It has no rows.") or "No row has a question. Give --questions."
        raise ValueError(f"Nothing in {file.name} can be answered. {problem}")
    check_output(target, bool(file.questions), contents, total)

    processes = PartialState(cpu=device == "cpu" or launched_on_cpu())
    begun_in = None if overwrite else unfinished_dtype(target)
    loaded = load_model(model, device or str(processes.device), dtype or begun_in, revision, compiled=compile)
    if uncalibrated:
        loaded.calibration = Calibration()
    if file.questions:
        loaded.engine.check(file.questions, abstain_below)
    with terminal_bar("Answering") as count:
        summary = run_batch(
            loaded,
            file,
            target,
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
    if summary:
        written = WrittenQuestion.each(file.questions) if file.questions else {}
        print_summary({"path": out, **report_on(summary, written, loaded.calibration)}, as_json)
