"""What the subcommands share: their options, and loading a model."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hub_audit.model_options import DtypeName, given, quieten_transformers, usable_device
from system_one.files.rows import RowFile
from system_one.intake.files import read_questions

if TYPE_CHECKING:
    from system_one.files.labels import Example
    from system_one.modeling_system_one import SystemOneModel

Model = Annotated[str, typer.Argument(help="An artifact's folder or Hub repo id.")]
Dtype = Annotated[DtypeName | None, typer.Option(show_default="as stored, or float32 on a CPU that is slow in that")]
QuestionsFile = Annotated[Path | None, typer.Option("--questions", "-q", help="A JSON or YAML file of questions.")]
ScoreReadout = Annotated[Literal["median", "mean", "argmax"], typer.Option(help="Which level a score reports.")]
AbstainBelow = Annotated[
    float | None, typer.Option(help="Mark an answer as abstained when its confidence is below this.")
]
Compile = Annotated[bool, typer.Option("--compile", help="torch.compile the backbone. It pays on long runs.")]
MediaFlag = Annotated[bool, typer.Option(help="Whether a column named media may hold files.")]
Out = Annotated[Path, typer.Argument(help="The new artifact's folder.")]
Rows = Annotated[Path, typer.Argument(help="JSON Lines, JSON, CSV, Parquet, xlsx, or a .txt of one text a line.")]
StateColumns = Annotated[
    list[str] | None,
    typer.Option(help="A column or key that holds the state. Repeatable.", show_default="state or text"),
]


def open_rows(
    rows: Path, questions: Path | None, state_columns: list[str] | None, encoding: str | None = None, media: bool = True
) -> RowFile:
    from system_one.questions.kinds import parse_questions

    asked = read_questions(questions) if questions else {}
    if asked:
        parse_questions(asked)  # a bad question fails the command, not every row
    if not rows.is_file():
        raise FileNotFoundError(f"{rows} is not a file. Give the file that holds the rows.")
    return RowFile(rows, asked, state_columns or (), encoding, media)


def load_model(
    model: str,
    device: str | None = None,
    dtype: str | None = None,
    revision: str | None = None,
    manifest_sha256: str | None = None,
    compiled: bool = False,
) -> "SystemOneModel":
    """Audited, then loaded. `device` "auto" spreads it over every GPU."""
    from system_one.modeling_system_one import SystemOneModel

    quieten_transformers()
    place = usable_device(None if device == "auto" else device)
    options = given(revision=revision, manifest_sha256=manifest_sha256, device_map="auto" if device == "auto" else None)
    loaded = _in_dtype(lambda dtype: SystemOneModel.from_pretrained(model, dtype=dtype, **options), dtype, place.type)
    if device != "auto":
        loaded.to(place)
    if compiled:
        loaded.compile()
    return loaded


def load_backbone(backbone: str, device: str | None = None, dtype: str | None = None) -> "SystemOneModel":
    """Wrapped in memory, as `wrap` would store it."""
    from system_one.wrapping import wrapped

    quieten_transformers()
    place = usable_device(None if device == "auto" else device)
    return _in_dtype(lambda dtype: wrapped(backbone, dtype=dtype), dtype, place.type).to(place)


def _in_dtype(load: Callable[[str], "SystemOneModel"], dtype: str | None, device_type: str) -> "SystemOneModel":
    """By default, a CPU keeps stored bfloat16 only if it has instructions for it. Without, it is many times slower."""
    import torch

    if dtype or device_type != "cpu":
        return load(dtype or "auto")
    if torch.cpu._is_avx512_bf16_supported() and (stored := load("auto")).dtype in (torch.bfloat16, torch.float32):
        return stored
    return load("float32")


def load_examples(
    model: str,
    rows: Path,
    questions: Path | None,
    state_columns: list[str] | None,
    *placement: str | None,
    **reading: Any,
) -> tuple["SystemOneModel", list["Example"]]:
    """`placement` is the device, dtype and revision, and `reading` is for `open_rows`. Every row is checked first."""
    from system_one.files.labels import check_examples, read_examples

    file = open_rows(rows, questions, state_columns, **reading)
    device, dtype, revision = placement
    loaded = load_model(model, device, dtype, revision)
    examples = read_examples(file, loaded.engine.settings.state_style, loaded.engine.settings.locale)
    check_examples(loaded.engine, examples)
    return loaded, examples
