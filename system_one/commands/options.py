"""The arguments and options that several subcommands take."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from hub_audit.common.model_options import DtypeName

Model = Annotated[str, typer.Argument(help="An artifact's folder or Hub repo id.")]
Dtype = Annotated[
    DtypeName | None,
    typer.Option(help="The type to compute in.", show_default="as calibrated, or the fast one for the device"),
]
QuestionsFile = Annotated[
    Path | None,
    typer.Option(
        "--questions",
        "-q",
        help="A JSON or YAML file of questions, or a JSON Schema.",
        show_default="those that the model was calibrated on",
    ),
]
ScoreReadout = Annotated[Literal["median", "mean", "argmax"], typer.Option(help="Which level a score reports.")]
AbstainBelow = Annotated[
    float | None, typer.Option(help="Mark an answer as abstained when its confidence is below this.")
]
Uncalibrated = Annotated[bool, typer.Option("--uncalibrated", help="Answer as if the model had no calibration.")]
Dataset = Annotated[
    str | None, typer.Option(help="The rows' name in the model's card. The file's own name is never published.")
]
Windows = Annotated[
    bool, typer.Option("--windows", help="Read a state that is too long for the model in overlapping windows.")
]
Locale = Annotated[
    str | None,
    typer.Option(
        help="How numbers and dates are written, such as de-DE. A row's own column locale comes first.",
        show_default="the model's",
    ),
]
Compile = Annotated[bool, typer.Option("--compile", help="torch.compile the backbone. It pays on long runs.")]
MediaFlag = Annotated[bool, typer.Option(help="Whether a column named media may hold files.")]
Out = Annotated[Path, typer.Argument(help="The new artifact's folder.")]
Rows = Annotated[
    Path, typer.Argument(help="JSON Lines, JSON, CSV, Parquet, xlsx, a .txt of one text a line, or - for stdin.")
]
IdColumn = Annotated[str | None, typer.Option(help="The column that identifies a row.", show_default="id")]
LabelColumns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="QUESTION=COLUMN",
        help="The column that holds a question's labels. Repeatable.",
        show_default="the question's name",
    ),
]
Sheet = Annotated[
    str | None, typer.Option(help="A workbook's sheet.", show_default="the visible one that has the state's column")
]
StdinFormat = Annotated[
    str | None,
    typer.Option(
        help="The format of the standard input, such as csv, parquet or jsonl.gz.",
        show_default="read as a .txt file is",
    ),
]
StateColumns = Annotated[
    list[str] | None,
    typer.Option(
        "--state-column",
        "--text-column",
        help="A column or key that holds the state. Repeatable.",
        show_default="state or text",
    ),
]
