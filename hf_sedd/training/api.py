"""`hf_sedd.train`."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from tqdm.auto import tqdm
from transformers.utils import logging

from hf_sedd.checks import require_count
from hf_sedd.demo import locate
from hf_sedd.training.hub_data import PREFIX, HubDataset
from hf_sedd.training.inputs import DataSource, TrainingJob
from hf_sedd.training.recipe import SIZES, VALIDATION_TOKENS, DiffusionRecipe
from hf_sedd.training.run import Reporting, Trained, run_job
from hub_audit.common.model_options import given
from hub_audit.common.progress import training_progress
from hub_audit.common.terminal import stderr
from hub_audit.common.training.trainer import Progress

PathName = str | os.PathLike[str]
Data = PathName | Iterable[Mapping[str, Any] | str]
LICENCE_ID = re.compile(r"[a-z0-9][a-z0-9.-]*")


class TrainingSettings(TypedDict, total=False):
    """A new model's sizes and the recipe, under the names of `hf-sedd train`'s options."""

    method: Literal["sedd", "mdlm"]
    hidden_size: int
    blocks: int
    heads: int
    cond_dim: int
    length: int
    dropout: float
    graph: Literal["absorb", "uniform"]
    noise: Literal["loglinear", "geometric"]
    steps: int
    batch_size: int
    gradient_accumulation: int
    optimizer: Literal["adamw", "muon"]
    learning_rate: float
    warmup: float
    weight_decay: float
    taper: float
    ema_decay: float
    lora_rank: int
    precision: Literal["float32", "bfloat16"]
    validation_fraction: float
    seed: int


def train(
    data: Data,
    out: PathName,
    *,
    base: PathName | None = None,
    revision: str | None = None,
    tokenizer: str | None = None,
    validation: Data | None = None,
    subset: str | None = None,
    split: str | None = None,
    validation_split: str | None = None,
    include: Sequence[str] = (),
    encoding: str | None = None,
    base_data: Sequence[Data] = (),
    data_name: str | None = None,
    license: str | None = None,
    validate_every: int | None = None,
    validation_tokens: int = VALIDATION_TOKENS,
    report_to: Sequence[str] = (),
    save_every: int = 500,
    keep_checkpoints: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    device: str | None = None,
    gradient_checkpointing: bool = False,
    compile: bool = False,
    progress: bool | Progress = True,
    **settings: Unpack[TrainingSettings],
) -> Trained:
    """Trains a new model or fine-tunes one, and writes it as an artifact. This is `hf-sedd train`.

    Args:
        data: The path of a file or folder, "hf://datasets/OWNER/NAME", or rows, such as a `Dataset` or a list of texts.
        out: The artifact's folder. It holds the log and the checkpoints too.
        base: The folder or Hub repo id of an artifact to fine-tune.
        revision: The base's branch, tag or commit.
        tokenizer: A tokenizer's folder or Hub repo id. Without one, a new model reads characters.
        validation: Data to measure the bound on, in place of the end of `data`.
        subset: Of a Hub data set that has several.
        split: Of a Hub data set. By default "train".
        validation_split: The split of a Hub data set to measure the bound on.
        include: Patterns, such as "*.py", of further files to read from a folder.
        encoding: Of text files. By default UTF-8.
        base_data: What the base was trained on, to keep it out of the bound.
        data_name: What the card and the manifest call the data.
        license: The Hub's id of the model's licence, such as "mit". By default the base's.
        validate_every: Steps between checks. By default so many that they take about a twentieth of the time.
        validation_tokens: About the most tokens that the closing bound is measured on.
        report_to: Trackers of the transformers Trainer, such as "tensorboard".
        save_every: Steps between checkpoints.
        keep_checkpoints: How many of the latest stay. By default two, and one once the run has finished.
        resume: Whether to go on from the last checkpoint in `out`. With more `steps`, the run is extended.
        overwrite: Whether to replace what is in `out`.
        device: "cpu", or by default a GPU if there is one.
        gradient_checkpointing: Whether to recompute activations, to use less memory.
        compile: Whether to `torch.compile` the blocks.
        progress: Whether to show the loss and the checks, or a function of the steps done, the steps in all, and a
            recent loss or None.
        **settings: The command's other options, such as `method="mdlm"`, `blocks=8` and `steps=3000`.

    Returns:
        The trained `model`, its `bound`, and the run's `checks` and `plot()`.

    Raises:
        ValueError: If the data or a setting cannot be used, or training diverges.
        FileExistsError: If `out` is not empty.
    """
    if unknown := sorted(settings.keys() - TrainingSettings.__annotations__.keys()):
        raise TypeError(f"train has no setting {', '.join(unknown)}.")
    chosen = given(**settings)
    architecture = {field: chosen.pop(name) for name, field in SIZES.items() if name in chosen}
    counts = given(validate_every=validate_every, keep_checkpoints=keep_checkpoints)
    for name, count in (counts | {"save_every": save_every, "validation_tokens": validation_tokens}).items():
        require_count(name, count)
    if base is None and (revision or base_data):
        raise ValueError("--revision and --base-data are about a base. Name it with --from.")
    if license is not None and not LICENCE_ID.fullmatch(license.lower()):
        raise ValueError(f"{license!r} is not the Hub's id of a licence, such as mit, apache-2.0 or cc-by-4.0.")
    if validation is None and validation_split:
        validation = data
    earlier = _several(base_data)
    if validation_split and not _is_on_hub(validation):
        raise ValueError(f"--validation-split is for a data set on the Hub, which is named as {PREFIX}OWNER/NAME.")
    if (subset or split) and not any(map(_is_on_hub, (data, validation, *earlier))):
        raise ValueError(f"--subset and --split are for a data set on the Hub, which is named as {PREFIX}OWNER/NAME.")

    job = TrainingJob(
        recipe=DiffusionRecipe.choose(new_model=base is None, **chosen),
        data=_source(data, subset, split or "train"),
        out=Path(out).expanduser(),
        base=None if base is None else locate(os.fspath(base)),
        revision=revision,
        tokenizer=tokenizer,
        architecture=architecture,
        validation=None if validation is None else _source(validation, subset, validation_split or "validation"),
        include=_several(include),
        encoding=encoding,
        base_data=[_source(each, subset, split or "train") for each in earlier],
        data_name=data_name,
        license=license and license.lower(),
        validate_every=validate_every,
        validation_tokens=validation_tokens,
        report_to=_several(report_to),
        save_every=save_every,
        keep_checkpoints=keep_checkpoints,
        resume=resume,
        overwrite=overwrite,
        device=device,
        gradient_checkpointing=gradient_checkpointing,
        compile=compile,
    )
    with _without_bars_of_transformers():
        if progress is not True:
            return run_job(job, Reporting(progress or None, _print))
        with training_progress() as report:
            return run_job(job, Reporting(report, _print, _print, stderr.is_terminal))


@contextmanager
def _without_bars_of_transformers() -> Iterator[None]:
    """It would show one for each model that is saved on the way."""
    was_enabled = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if was_enabled:
            logging.enable_progress_bar()


def _several(one_or_more: Any) -> list[Any]:
    return [one_or_more] if isinstance(one_or_more, str | os.PathLike) else list(one_or_more)


def _is_on_hub(data: Data | None) -> bool:
    return isinstance(data, str) and data.startswith(PREFIX)


def _source(data: Data, subset: str | None, split: str) -> DataSource:
    if _is_on_hub(data):
        return HubDataset.find(str(data), subset, split)
    return Path(data).expanduser() if isinstance(data, str | os.PathLike) else data


def _print(line: str) -> None:
    with tqdm.external_write_mode():
        stderr.print(line, soft_wrap=True)
