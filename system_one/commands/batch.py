"""`system-one batch`."""

from typing import Annotated, Literal

import typer

from hub_audit.common.model_options import Device, Encoding, Revision
from hub_audit.common.terminal import BAD_INPUT, JsonFlag, OverwriteFlag
from system_one.commands.batch_file import batch_file
from system_one.commands.batch_lake import batch_lake, is_lake
from system_one.commands.batch_request import BatchRequest
from system_one.commands.options import (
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
)
from system_one.commands.summaries import print_summary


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
    request = BatchRequest(
        model=model,
        revision=revision,
        device=device,
        dtype=dtype,
        compile=compile,
        rows=rows,
        state_columns=state_column,
        id_column=id_column,
        encoding=encoding,
        stdin_format=stdin_format,
        sheet=sheet,
        media=media,
        locale=locale,
        questions=questions,
        score_readout=score_readout,
        abstain_below=abstain_below,
        windows=windows or None,
        calibrated=not uncalibrated,
        chunk_rows=chunk_rows,
        out=out,
        keep_columns=keep_columns,
        probabilities=probabilities,
        write_as=write_as,
        overwrite=overwrite,
        workers=workers,
        scheduler=scheduler,
    )
    report = batch_lake(request) if is_lake(request) else batch_file(request)
    if report is None:  # of several launched processes, only the first has it
        return
    print_summary(report, as_json)
    if report.get("failed"):
        raise typer.Exit(BAD_INPUT)
