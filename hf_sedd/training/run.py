"""A training run, from a text file to an audited artifact whose card has its measured bound."""

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from hf_sedd.data_files import is_pipe
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.examples import TokenSequence, collate
from hf_sedd.likelihood import Bound, bound_results, estimate_bound, with_bytes
from hf_sedd.loading import load
from hf_sedd.training.averages import record_training
from hf_sedd.training.following import Follower
from hf_sedd.training.history import CURVES, Check, History, draw_curves
from hf_sedd.training.inputs import Tell, TrainingJob
from hf_sedd.training.optimizer import block_layers, build_optimizer
from hf_sedd.training.preparation import Material, Prepared, TokenCache, prepare
from hf_sedd.training.trainer import FollowedTrainer
from hub_audit.artifact.manifest import Manifest, read_manifest
from hub_audit.common.plotting import INSTALL_PLOTTING, can_plot
from hub_audit.common.progress import Progress as Bar
from hub_audit.common.progress import progress_bar
from hub_audit.common.training.checkpoints import BEST
from hub_audit.common.training.trainer import (
    Progress,
    checkpoint_activations,
    end_without_training,
    run_trainer,
    sole_run,
    training_arguments,
    with_lora,
)
from hub_audit.modeling.output import save_artifact


@dataclass(frozen=True)
class Trained:
    """What `train` gives: the artifact at `path`, and how the run went."""

    path: Path
    manifest_sha256: str | None = None
    """Of the processes that `accelerate launch` starts, only the first saves the artifact and has this."""
    bound: Bound | None = None
    """On text that the model was not trained on, if there is any."""
    best: Path | None = None
    """The artifact with the lowest bound among the checks, if an earlier one beat the last."""
    files: list[str] = field(default_factory=list)
    """Those that the training data was read from."""
    _history: History = field(default_factory=History, repr=False)

    @cached_property
    def model(self) -> DiffusionModel:
        """The artifact, loaded when it is first asked for."""
        return load(self.path, manifest_sha256=self.manifest_sha256)

    @property
    def checks(self) -> list[Check]:
        """From step 0 on, each with its `step`, `bits_per_token`, `standard_error`, `sample` and `is_held_out`."""
        return self._history.checks

    @property
    def ended_worse(self) -> bool:
        """Whether the last check's bound is above that of the first."""
        return self._history.ended_worse

    def plot(self) -> Any:
        """The bound, the loss, the learning rate and the speed, as a matplotlib figure."""
        return self._history.plot()


def _nothing(line: str) -> None:
    pass


@dataclass(frozen=True)
class Reporting:
    progress: Progress | None = None
    tell: Tell = _nothing  # hears which files are read, what the bound leaves out, and how the run ended
    show: Tell = _nothing  # hears each check
    bar: Bar = False  # for the closing bound


def run_job(job: TrainingJob, reporting: Reporting) -> Trained:
    arguments = _arguments(job)
    for data in (job.data, job.validation, *job.base_data):
        if not isinstance(data, Path):
            continue
        if data.is_dir() and job.out.resolve().is_relative_to(data.resolve()):
            raise ValueError(f"{job.out} lies in {data}, so its checkpoints would be read as data. Put it elsewhere.")
        if is_pipe(data) and arguments.world_size > 1:
            raise ValueError(f"{data} is a pipe, of which each process would get a part. Save it as a file.")
    with sole_run(job.out, arguments):
        return _run(job, arguments, reporting if arguments.should_save else Reporting())


def _run(job: TrainingJob, arguments: Any, reporting: Reporting) -> Trained:
    prepared = prepare(job, arguments.world_size, reporting.tell)
    material, checkpoints = prepared.material, prepared.checkpoints
    is_saved = checkpoints.became_own_base()  # to train again would train that model twice
    if material is None or is_saved:
        end_without_training(arguments)
    else:
        _fit(job, prepared, material, arguments, reporting)
    if not arguments.should_save:
        return Trained(job.out)

    if material is None:
        reporting.tell(f"The run in {job.out} has finished already. To extend it, give more --steps.")
        stored = (checkpoints.outcome() or {}).get("bound")
        return _outcome(job, prepared, stored and Bound(**stored), reporting.tell)
    model, bound = prepared.model.eval(), None
    if material.held_out:
        with progress_bar("Measuring the bound", reporting.bar, "draw") as count:
            bound = estimate_bound(model, material.held_out, max_tokens=job.validation_tokens, progress=count)
        bound = with_bytes(bound, material.held_out, material.held_out_bytes)
    if not is_saved:
        draw_curves(job.out)
        extended = {"extended_from": checkpoints.earlier_steps} if checkpoints.earlier_steps else {}
        record_training(model, prepared.record | extended)
        save_trained(model, job.out, bound)
    checkpoints.finish(read_manifest(job.out), {"bound": bound and asdict(bound)})
    return _outcome(job, prepared, bound, reporting.tell)


def save_trained(model: DiffusionModel, out: Path, bound: Bound | None) -> Manifest:
    facts: dict[str, Any] = {"history": History.read(out), "curves": CURVES if can_plot() else None}
    if bound is not None:
        facts |= {"eval_results": bound_results(bound, "Held-out text"), "bound": bound}
    return save_artifact(model, out, overwrite=True, **facts)


def _outcome(job: TrainingJob, prepared: Prepared, bound: Bound | None, tell: Tell) -> Trained:
    history, folder = History.read(job.out), prepared.checkpoints.folder / BEST
    start, best, better = history.start, history.best, None
    if start:
        last = history.checks[-1]
        course = f"{last.figure} on {last.text}, from {start.bits_per_token:.3f}"
        if history.ended_worse:
            tell(f"The run ended worse than it began: at {course}. Try a lower --learning-rate, or fewer --steps.")
        else:
            tell(f"The run ended at {course}.")
    if best and best != history.checks[-1] and folder.is_dir():
        tell(f"Of the steps, {best.step:,} had the lowest bound, {best.bits_per_token:.3f}. Its model is in {folder}.")
        better = folder
    if not can_plot():
        tell(f"To have the curves drawn: {INSTALL_PLOTTING}")
    return Trained(job.out, read_manifest(job.out).sha256, bound, better, prepared.files, history)


def _fit(job: TrainingJob, prepared: Prepared, material: Material, arguments: Any, reporting: Reporting) -> None:
    """Leaves the average of the weights in the model, with any adapters merged."""
    recipe, model = job.recipe, prepared.model
    learner = with_lora(model, recipe.lora_rank, block_layers(model)) if recipe.lora_rank else model
    if job.gradient_checkpointing:
        checkpoint_activations(model)
    if job.compile:
        model.compile()
    optimizer = build_optimizer(learner, recipe)
    follower = Follower(job, prepared, material, optimizer, reporting.show)
    run_trainer(
        learner,
        arguments,
        prepared.checkpoints,
        reporting.progress,
        trainer_class=FollowedTrainer,
        callbacks=[TokenCache(material.tokens), follower],
        follower=follower,
        data_collator=partial(_batch, taper=recipe.taper),
        train_dataset=material.examples,
        optimizers=(optimizer, None),
    )
    optimizer.adopt_average()
    if recipe.lora_rank:
        learner.merge_and_unload()


def _arguments(job: TrainingJob) -> Any:
    recipe = job.recipe
    return training_arguments(
        seed=recipe.seed,
        save_every=job.save_every,
        precision=recipe.precision,
        device=job.device,
        report_to=job.report_to,
        max_steps=recipe.steps,
        per_device_train_batch_size=recipe.batch_size,
        gradient_accumulation_steps=recipe.gradient_accumulation,
        warmup_steps=math.ceil(recipe.warmup * recipe.steps),
        ddp_find_unused_parameters=False,
    )


def _batch(examples: list[TokenSequence], taper: float) -> dict[str, Any]:
    return {**collate(examples), "taper": taper}
