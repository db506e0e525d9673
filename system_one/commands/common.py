"""What the subcommands share: their options, and loading a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hub_audit.model_options import DtypeName, given, quieten_transformers, usable_device

if TYPE_CHECKING:
    from system_one.modeling_system_one import SystemOneModel

Model = Annotated[str, typer.Argument(help="An artifact's folder or Hub repo id.")]
Dtype = Annotated[DtypeName | None, typer.Option(show_default="float32 on a CPU, else as stored")]
QuestionsFile = Annotated[Path | None, typer.Option("--questions", "-q", help="A JSON or YAML file of questions.")]
ScoreReadout = Annotated[Literal["median", "mean", "argmax"], typer.Option(help="Which level a score reports.")]
AbstainBelow = Annotated[
    float | None, typer.Option(help='Choose "I don\'t know" when the best other option has less than this share.')
]


def load_model(
    model: str,
    device: str | None = None,
    dtype: str | None = None,
    revision: str | None = None,
    manifest_sha256: str | None = None,
) -> "SystemOneModel":
    """Audited, then loaded. `device` "auto" spreads it over every GPU."""
    from system_one.modeling_system_one import SystemOneModel

    quieten_transformers()
    place = usable_device(None if device == "auto" else device)
    # Most processors run bfloat16 several times slower than float32.
    dtype = dtype or ("float32" if place.type == "cpu" else "auto")
    options = given(revision=revision, manifest_sha256=manifest_sha256)
    if device == "auto":
        return SystemOneModel.from_pretrained(model, dtype=dtype, device_map="auto", **options)
    return SystemOneModel.from_pretrained(model, dtype=dtype, **options).to(place)
