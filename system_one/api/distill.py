"""`system_one.distill`."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Unpack

from rich.table import Table

from hub_audit.common.progress import Progress, progress_bar
from hub_audit.modeling.output import reserved_output
from system_one.api.defaults import open_with_questions
from system_one.api.models import Model, model_of, name_or_model
from system_one.data.opening import Data, RowOptions
from system_one.distilling.report import QuestionReport, report_parts
from system_one.distilling.run import Distillation, DistillationJob
from system_one.evaluation.display import Displayed
from system_one.modeling_system_one import SystemOneModel
from system_one.questions.forms.any_form import Questions
from system_one.settings import require_count
from system_one.training.recipe import TEACHER_CALLS, Recipe
from system_one.wrapping.loading import is_artifact, load_backbone, load_model


@dataclass(frozen=True, repr=False)
class Distilled(Displayed):
    """What `distill` gives: the artifact at `path`, and what is known of it. It prints as tables."""

    path: Path
    manifest_sha256: str
    calls: int
    """How many rows the teacher was asked about."""
    questions: dict[str, QuestionReport]
    """For each one, its `agreement` with the teacher and, if there were labels to check on, its `accuracy`."""
    notes: list[str]

    @cached_property
    def model(self) -> SystemOneModel:
        """The artifact, loaded when it is first asked for."""
        return load_model(str(self.path), manifest_sha256=self.manifest_sha256)

    def parts(self) -> list[Table | str]:
        return list(report_parts(self.questions, self.notes))


def distill(
    teacher: Model,
    rows: Data,
    questions: Questions | None,
    out: str | os.PathLike[str],
    *,
    student: Model,
    calls: int = TEACHER_CALLS,
    epochs: float | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    windows: bool | None = None,
    dataset: str | None = None,
    device: str | None = None,
    overwrite: bool = False,
    progress: Progress = True,
    **options: Unpack[RowOptions],
) -> Distilled:
    """Trains a small encoder on a larger model's answers to your rows, and writes it as a new artifact.

    If it is killed, the same call goes on where it was.

    Args:
        teacher: A loaded model, or the folder or Hub repo id of an artifact or a plain backbone.
        rows: A frame, an iterable of records or a file's path. Any labels are in the column of a question's name.
        questions: In any form that `as_questions` takes, or None for the teacher's own.
        out: The new artifact's folder.
        student: A sentence encoder or a plain BERT, given as the teacher is. A loaded one stays as it is.
        calls: The most rows that the teacher is asked about.
        epochs: How often the student sees each row.
        learning_rate: By default as in `train`.
        seed: Decides the order of the rows, and which are held out.
        windows: Whether to read a state past the context in overlapping windows. That becomes the new model's default.
        dataset: The rows' name in the manifest. By default they have none.
        device: Where to run, such as "cpu", or "auto" for every GPU. By default on a GPU, if there is one.
        overwrite: Whether to replace what is in `out`, or an unfinished run that had other arguments.
        progress: Whether to show bars, or a function of the work done and the work in all, for each step in turn.
        **options: What the columns mean, such as `text_column="body"`. See `RowOptions`.

    Returns:
        The new `model`, and a report on each of the `questions`.

    Raises:
        ValueError: If a row or a question cannot be used. That is found before the teacher is asked.
        FileExistsError: If `out` is not empty.
    """
    require_count("calls", calls)
    recipe, folder = Recipe(epochs, learning_rate=learning_rate, seed=seed), Path(out).expanduser()
    start = name_or_model(student)
    with reserved_output(folder, overwrite):
        opened = open_with_questions(rows, questions, options, teacher)
        job = DistillationJob(start, opened, folder, calls, recipe, windows, device, dataset, overwrite)
        run = Distillation(job, lambda what, unit: progress_bar(what, progress, unit))
        run.ask(_loaded(teacher, device))
        result = run.finish()
    return Distilled(folder, **vars(result))


def _loaded(teacher: Model, device: str | None) -> SystemOneModel:
    if not isinstance(teacher, str | os.PathLike):
        return model_of(teacher)
    load = load_model if is_artifact(teacher) else load_backbone
    return load(os.fspath(teacher), device)
