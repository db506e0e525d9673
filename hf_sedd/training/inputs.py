"""What a training run is given, and reading its data."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hf_sedd.corpus import Data, corpus_sha256, read_data
from hf_sedd.data_files import select_files
from hf_sedd.scored_text import as_corpus
from hf_sedd.training.hub_data import HubDataset
from hf_sedd.training.recipe import VALIDATION_TOKENS, DiffusionRecipe
from hub_audit.common.training.checkpoints import FIRST_RUN_SCHEMA, unfinished_schema

Tell = Callable[[str], object]
DataSource = Path | HubDataset | Iterable[Mapping[str, Any] | str]


@dataclass(frozen=True)
class TrainingJob:
    """What to train, on what, and how to run it. `architecture` holds fields of a new model's `SEDDConfig`."""

    data: DataSource
    out: Path
    recipe: DiffusionRecipe
    base: str | None = None
    tokenizer: str | None = None
    architecture: dict[str, Any] = field(default_factory=dict)
    validation: DataSource | None = None
    save_every: int = 500
    resume: bool = False
    overwrite: bool = False
    gradient_checkpointing: bool = False
    compile: bool = False
    encoding: str | None = None
    include: Sequence[str] = ()  # patterns of further files to read from a folder
    base_data: Sequence[DataSource] = ()  # what the base was trained on
    data_name: str | None = None  # for the manifest and the card
    revision: str | None = None  # the base's
    license: str | None = None
    device: str | None = None
    validate_every: int | None = None
    validation_tokens: int = VALIDATION_TOKENS
    keep_checkpoints: int | None = None
    report_to: Sequence[str] = ()

    @property
    def resumes_first_format(self) -> bool:
        return self.resume and unfinished_schema(self.out) == FIRST_RUN_SCHEMA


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
    first_format = job.resumes_first_format  # a run can only end on the text that it began with
    include = ["*"] if first_format else job.include

    def read(source: DataSource, **choice: Any) -> tuple[Data, list[str]]:
        if isinstance(source, HubDataset):
            return read_rows(source.rows(), source.repo_id), []
        if not isinstance(source, Path):
            return read_rows(source, "The data"), []
        selection = select_files(source, include, **choice)
        for line in selection.describe():
            tell(line)
        return read_data(selection, job.encoding, first_format), list(selection.files)

    apart = job.validation if isinstance(job.validation, Path) and not first_format else None
    data, files = read(job.data, for_training=True, validation=apart)
    return TrainingData(
        data=data,
        files=files,
        validation=None if job.validation is None else read(job.validation)[0],
        base_data=[read(source, for_training=True)[0] for source in job.base_data],
    )


def read_rows(rows: Iterable[Mapping[str, Any] | str], name: str) -> Data:
    """Rows that come from no file have the SHA-256 of what they say."""
    if isinstance(rows, Mapping) or hasattr(rows, "columns"):  # to iterate would give the names of splits or columns
        raise ValueError(f'{name} is a {type(rows).__name__}. Give its rows, such as one split or to_dict("records").')
    corpus = as_corpus(rows)
    if not corpus:
        raise ValueError(f"{name} has nothing to learn.")
    return Data(corpus, corpus_sha256(corpus))
