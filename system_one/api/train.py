"""`system_one.train`."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Unpack

from rich.table import Table

from hub_audit.common.model_options import DtypeName, given
from hub_audit.common.progress import progress_bar
from hub_audit.common.training.trainer import Progress
from system_one.api.defaults import open_with_questions
from system_one.api.models import Model, name_or_model
from system_one.data.opening import Data, RowOptions
from system_one.evaluation.display import Displayed
from system_one.evaluation.report import Report, report_tables
from system_one.modeling_system_one import SystemOneModel
from system_one.questions.forms.any_form import Questions
from system_one.training import run
from system_one.training.recipe import Recipe
from system_one.wrapping.loading import load_model


@dataclass(frozen=True, repr=False)
class Trained(Displayed):
    """What `train` gives: the artifact at `path`, and its `report`. It prints as tables."""

    path: Path
    manifest_sha256: str | None
    """Of the processes that `accelerate launch` starts, only the first saves the artifact and has this."""
    report: Report | None
    """On the held-out rows, if there were any."""

    @cached_property
    def model(self) -> SystemOneModel:
        """The artifact, loaded when it is first asked for."""
        return load_model(str(self.path), manifest_sha256=self.manifest_sha256)

    def parts(self) -> list[Table | str]:
        return [*(report_tables("Held-out rows", self.report) if self.report else []), f"Wrote {self.path}."]

    def plot(self) -> Any:
        return self.report and self.report.plot()


def train(
    model: Model,
    rows: Data,
    questions: Questions | None,
    out: str | os.PathLike[str],
    *,
    epochs: float | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    lora_rank: int | None = None,
    precision: DtypeName = "float32",
    held_out: float = Recipe.held_out,
    seed: int = Recipe.seed,
    attention: Literal["causal", "state", "prompt", "set"] | None = None,
    set_size: int | None = None,
    readout: Literal["names", "codes"] | None = None,
    windows: bool | None = None,
    dataset: str | None = None,
    save_every: int = 100,
    resume: bool = False,
    overwrite: bool = False,
    gradient_checkpointing: bool = False,
    progress: bool | Progress = True,
    device: str | None = None,
    **options: Unpack[RowOptions],
) -> Trained:
    """Teaches a model from labelled rows, calibrates it on some that it held out, and writes it as a new artifact.

    Args:
        model: A loaded model, of which a copy is trained, or the folder or Hub repo id of an artifact or a plain
            backbone. BERT and its like become sentence encoders.
        rows: A frame, an iterable of records or a file's path. A question's labels are in the column of its name.
        questions: In any form that `as_questions` takes, or None for the rows' own, or else the model's.
        out: The new artifact's folder. It holds the checkpoints meanwhile.
        epochs: How often each row is seen. By default twice, and 3 times by an encoder.
        batch_size: Rows for each process at once. By default 8, and 16 for an encoder.
        learning_rate: By default 5e-4 for adapters, and 5e-5 for all the weights, or up to 1e-4 for an encoder's.
        lora_rank: That of the adapters. 0 trains the weights themselves. By default 16, and 0 for an encoder.
        precision: Of the products. The weights stay in float32.
        held_out: The share of the rows that calibrates the result and is not trained on.
        seed: Decides the order of the rows, and which are held out.
        attention: Which tokens see which.
        set_size: Questions a row, under set attention.
        readout: How options are scored.
        windows: Whether to read a state past the context in overlapping windows. That becomes the new model's default.
        dataset: The rows' name in the manifest and the card. By default they have none.
        save_every: Steps between checkpoints.
        resume: Whether to go on from the last checkpoint in `out`.
        overwrite: Whether to replace what is in `out`.
        gradient_checkpointing: Whether to recompute activations, to use less memory.
        progress: Whether to show a bar, or a function of the steps done, the steps in all, and a recent loss or None.
        device: Where to train, such as "cpu", or "auto" to spread the layers over every GPU. By default a GPU, if any.
        **options: What the columns mean, such as `text_column="body"`. See `RowOptions`.

    Returns:
        The trained `model`, and a `report` on the held-out rows. A notebook shows it as tables and a plot.

    Raises:
        ValueError: If a row cannot be used, the backbone cannot learn a question's type, or training diverges.
        FileExistsError: If `out` is not empty.
    """
    recipe = Recipe(epochs, batch_size, learning_rate, lora_rank, precision, held_out, seed)
    opened, folder = open_with_questions(rows, questions, options, model), Path(out).expanduser()
    start = name_or_model(model)
    settings = given(attention=attention, set_size=set_size, readout=readout, windows=windows)
    job = run.TrainingJob(
        start, opened, folder, recipe, settings, save_every, resume, overwrite, gradient_checkpointing, dataset, device
    )
    with progress_bar("Training", progress is True, "step") as count:
        outcome = run.train(job, progress if callable(progress) else lambda step, steps, loss: count(step, steps))
    return Trained(folder, outcome.manifest_sha256, outcome.report) if outcome else Trained(folder, None, None)
