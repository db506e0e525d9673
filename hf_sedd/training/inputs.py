"""What a training run is given, and reading its data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hf_sedd.corpus import Data, read_data
from hf_sedd.data_files import Selection, select_files
from hf_sedd.training.recipe import DiffusionRecipe
from hub_audit.common.training.checkpoints import FIRST_RUN_SCHEMA, unfinished_schema

Tell = Callable[[str], object]


@dataclass(frozen=True)
class TrainingJob:
    """What to train, on what, and how to run it. `architecture` holds fields of a new model's `SEDDConfig`."""

    data: Path
    out: Path
    recipe: DiffusionRecipe
    base: str | None = None
    tokenizer: str | None = None
    architecture: dict[str, Any] = field(default_factory=dict)
    validation: Path | None = None
    save_every: int = 500
    resume: bool = False
    overwrite: bool = False
    gradient_checkpointing: bool = False
    compile: bool = False
    encoding: str | None = None
    include: Sequence[str] = ()  # patterns of further files to read from a folder
    base_data: Sequence[Path] = ()  # what the base was trained on
    data_name: str | None = None  # for the manifest and the card


@dataclass(frozen=True)
class TrainingData:
    data: Data
    files: list[str]
    validation: Data | None
    base_data: list[Data]

    @property
    def everything(self) -> list[Data]:
        return list(filter(None, [self.data, self.validation, *self.base_data]))


def read_inputs(job: TrainingJob, tell: Tell) -> TrainingData:
    """`tell` hears which of a folder's files are read."""

    def read(selection: Selection) -> Data:
        for line in selection.describe():
            tell(line)
        return read_data(selection, job.encoding)

    if job.resume and unfinished_schema(job.out) == FIRST_RUN_SCHEMA:
        include: Sequence[str] = ["*"]  # a run can only end on the text that it began with
        selection = select_files(job.data, include)
    else:
        include = job.include
        selection = select_files(job.data, include, for_training=True, validation=job.validation)
    return TrainingData(
        data=read(selection),
        files=list(selection.files),
        validation=None if job.validation is None else read(select_files(job.validation, include)),
        base_data=[read(select_files(path, include, for_training=True)) for path in job.base_data],
    )
