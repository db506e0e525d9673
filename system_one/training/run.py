"""A training run, from labelled rows to a calibrated, audited artifact."""

import copy
import hashlib
import json
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from transformers import set_seed

from hub_audit.common.placement import AUTO, usable_device
from hub_audit.common.training.checkpoints import FIRST_RUN_SCHEMA, Checkpoints, unfinished_schema
from hub_audit.common.training.trainer import (
    Progress,
    checkpoint_activations,
    finish_if_saved,
    run_trainer,
    sole_run,
    training_arguments,
    with_lora,
)
from hub_audit.hub.data_names import data_record, without_file_names
from hub_audit.hub.provenance import derived_from
from hub_audit.modeling.graphs import is_exported
from system_one.backends.embedding.backend import EmbeddingBackend
from system_one.backends.job import Job
from system_one.backends.legibility import Gap
from system_one.calibration import Calibration, SeenRows
from system_one.data.labels import Example, check_examples, mostly_picked, read_examples
from system_one.data.requests import Rows
from system_one.engine import settings_for
from system_one.evaluation.calibrate import TrainedOnEveryRow, calibrate
from system_one.evaluation.cards import save_with_results
from system_one.evaluation.legible import Legible, with_gaps
from system_one.evaluation.report import Report
from system_one.fitting.copies import copies
from system_one.fitting.fit import MIN_ROWS, require_fittable
from system_one.fitting.seen import seen_by, with_rows
from system_one.fitting.stored_questions import with_first_uses, with_questions
from system_one.modeling_system_one import SystemOneModel
from system_one.prompting.states import render_state
from system_one.questions.base import QuestionError
from system_one.questions.registry import BUILT_IN, in_words
from system_one.settings import Settings
from system_one.training.encoders import EncoderLearner, admit_yes_or_no, labelled_questions, wrapped_to_train
from system_one.training.learner import Batch, Learner, lora_targets
from system_one.training.recipe import Recipe
from system_one.training.splitting import Split, split
from system_one.values.words import to_whole_words
from system_one.wrapping.loading import is_artifact, load_model

WARMUP = 0.1
STRAY_LABELS = 0.02  # this share of span labels may cut a word by accident


@dataclass(frozen=True)
class TrainingJob:
    """`settings` are fields of `Settings` that the trained model is to have, such as `attention`."""

    model: str | SystemOneModel
    rows: Rows
    out: Path
    recipe: Recipe = field(default_factory=Recipe)
    settings: dict[str, Any] = field(default_factory=dict)
    save_every: int = 100
    resume: bool = False
    overwrite: bool = False
    gradient_checkpointing: bool = False
    dataset: str | None = None
    device: str | None = None
    parted: Split | None = None
    """For a distillation: the rows, already read and split, with the teacher's probabilities among their labels."""
    record: dict[str, Any] = field(default_factory=dict)
    """What else the manifest should say of the run."""


@dataclass(frozen=True)
class TrainingResult:
    manifest_sha256: str
    report: Report | None  # on the held-out rows, if there were any


def train(job: TrainingJob, progress: Progress | None = None) -> TrainingResult | None:
    """Of the processes that `accelerate launch` starts, the first saves the artifact and the others return None."""
    recipe = job.recipe
    arguments = training_arguments(
        seed=recipe.seed,
        save_every=job.save_every,
        precision=recipe.precision,
        device=job.device,
        warmup_steps=WARMUP,
        ddp_find_unused_parameters=True,  # a batch without media leaves their encoder out
    )
    with sole_run(job.out, arguments):
        return _train(job, arguments, progress)


def _train(job: TrainingJob, arguments: Any, progress: Progress | None) -> TrainingResult | None:
    model = starting_model(job.model, job.device if job.device == AUTO else str(arguments.device))
    if not getattr(model, "hf_device_map", None):
        model.to(arguments.device)
    seen, recipe = seen_by(model.calibration, model.provenance), _recipe_for(model, job.recipe)
    arguments.num_train_epochs, arguments.learning_rate = recipe.epochs, recipe.learning_rate
    arguments.per_device_train_batch_size = recipe.batch_size
    examples = job.parted.training if job.parted else _labelled_rows(model, job.rows)
    _require_trainable(model, examples)
    _retune(model, examples, job.settings)
    is_encoder = isinstance(model.engine.backend, EmbeddingBackend)
    if is_encoder:
        admit_yes_or_no(model, labelled_questions(examples))
        examples = [_labelled_part(example) for example in examples]
    check_examples(model.engine, examples)
    by_position = job.resume and unfinished_schema(job.out) == FIRST_RUN_SCHEMA
    parted = job.parted or split(examples, recipe, by_position)

    record = data_record(job.dataset, job.rows.sha256) | {"rows": len(parted.training)}
    record |= asdict(recipe) | {"processes": arguments.world_size} | job.record
    base = model.manifest_sha256 if isinstance(job.model, SystemOneModel) else identity_of(model)
    start = {"base": base, "settings": job.settings, "questions": job.rows.digest}
    checkpoints = Checkpoints(job.out, record | start, job.resume, job.overwrite)
    if finish_if_saved(checkpoints, arguments):
        return TrainingResult(identity_of(model), None) if arguments.should_save else None
    set_seed(arguments.seed)
    if job.gradient_checkpointing:
        checkpoint_activations(model.backbone)
    adapted = with_lora(model.backbone, recipe.lora_rank, lora_targets(model.backbone)) if recipe.lora_rank else None
    parts = {"train_dataset": parted.training, "data_collator": lambda examples: {"batch": Batch(examples)}}
    learner = EncoderLearner(model, parted.training, examples) if is_encoder else Learner(model.engine)
    if getattr(model, "hf_device_map", None):
        learner.hf_device_map = model.hf_device_map  # by which the Trainer knows to leave each layer where it is
    run_trainer(learner, arguments, checkpoints, progress, **parts)
    if not arguments.should_save:
        return None

    if adapted:
        adapted.merge_and_unload()
    learner.finish()
    model.eval()._engine = None  # it remembers what it measured on the earlier weights
    model.provenance = without_file_names(origin_of(job.model, model))
    model._record_training(record)
    model.provenance.pop("calibration", None)
    report = _calibrate(model, parted, seen)
    is_typical = "training" not in seen.unrecorded and not mostly_picked(parted.held_out)
    title = f"{job.dataset}, held out from training" if job.dataset else "Held-out rows"
    manifest = save_with_results(model, job.out, report if is_typical else None, title)
    checkpoints.remove()
    return TrainingResult(manifest.sha256, report)


def _calibrate(model: SystemOneModel, parted: Split, earlier: SeenRows) -> Report | None:
    """Calibrates on the held-out rows, and records all the rows and their questions."""
    inherited = SeenRows(earlier.trained, unrecorded=[kind for kind in earlier.unrecorded if kind == "training"])
    model.calibration, report = Calibration(seen=inherited, legible=_taught_writing(model, parted.training)), None
    if parted.held_out:
        with suppress(TrainedOnEveryRow):  # by the run that made the model which this one started from
            report = calibrate(model, parted.held_out, choose_readout=False, is_trained=True).after
    examples = [*parted.held_out, *parted.training]
    fitted = with_questions(replace(model.calibration, questions=()), examples)
    fitted = with_first_uses(model.engine, fitted, examples)
    seen = replace(fitted.seen or inherited, trained=with_rows(inherited.trained, copies(parted.training)))
    model.calibration = replace(fitted, seen=seen)
    return report


def _taught_writing(model: SystemOneModel, examples: list[Example]) -> Legible:
    """From rows that it cannot read, a backbone learns to read them or else to be unsure of them."""
    engine, rows = model.engine, Counter[tuple[str, Gap]]()
    for example in examples:
        asked = {name: example.questions[name] for name in example.labels}
        job = Job(render_state(example.state, engine.settings.state_style), asked)
        for name, gaps in engine.backend.legibility.gaps(job).items():
            rows.update((asked[name].fingerprint, gap) for gap in gaps)
    return with_gaps({}, [key for key, count in rows.items() if count >= MIN_ROWS])


def starting_model(given: str | SystemOneModel, device: str | None) -> SystemOneModel:
    """In float32, from an artifact or a plain backbone. A loaded model is copied, so that the caller's stays."""
    if isinstance(given, SystemOneModel):
        model = given
    elif is_artifact(given):
        model = load_model(given, device, "float32")
    else:
        model = wrapped_to_train(given).to(usable_device(None if device == AUTO else device))
    if getattr(model, "is_quantized", False):
        raise ValueError("int8 weights cannot be trained. Train an artifact that was wrapped without --quantize.")
    if is_exported(model.config):
        raise ValueError("An export cannot be trained. Train the model that it was made from, and export the result.")
    if any(weight.is_meta for weight in model.parameters()):
        raise ValueError(
            "The model does not fit the GPUs in float32, and weights that are offloaded cannot be trained."
        )
    return copy.deepcopy(model).float() if isinstance(given, SystemOneModel) else model


def identity_of(model: SystemOneModel) -> str:
    """Its manifest's digest. One that was wrapped in memory has none, and is known by its source."""
    return model.manifest_sha256 or hashlib.sha256(json.dumps(model.provenance, sort_keys=True).encode()).hexdigest()


def origin_of(given: str | SystemOneModel, model: SystemOneModel) -> dict[str, Any]:
    if not model.manifest_sha256:
        return model.provenance
    return derived_from(None if isinstance(given, SystemOneModel) else given, model)


def _recipe_for(model: SystemOneModel, recipe: Recipe) -> Recipe:
    if isinstance(model.engine.backend, EmbeddingBackend):
        return recipe.for_encoder(model.get_input_embeddings().weight.shape[1])
    return recipe.for_language_model()


def _labelled_rows(model: SystemOneModel, rows: Rows) -> list[Example]:
    settings = model.engine.settings
    examples = [example for example in read_examples(rows, settings.state_style, settings.locale) if example.labels]
    if not examples:
        raise ValueError(
            f"{rows.name}: no row has a label, so there is nothing to learn from. `system-one distill` takes a "
            "teacher's answers in their place."
        )
    return examples


def _labelled_part(example: Example) -> Example:
    """Without the questions that it has no label for, which an encoder may never learn to answer."""
    return replace(example, questions={name: example.questions[name] for name in example.labels})


def _require_trainable(model: SystemOneModel, examples: list[Example]) -> None:
    backend = model.engine.backend
    if not backend.learns:
        raise ValueError(
            f"`train` does not teach {backend.description}. `system-one calibrate` fits it to your labels."
        )
    learnt = {each.kind for each in backend.learns}
    for example in examples:
        for name in example.labels:
            kind = example.questions[name].kind
            if kind in BUILT_IN and kind not in learnt:
                problem = f"{backend.description} learns only {in_words(backend.learns)} questions, not {kind} ones."
                afterwards = ": it is still answered afterwards" if backend.can_answer(kind) else ""
                raise QuestionError(name, f"{problem} Leave out its labels{afterwards}.")
    require_fittable(examples, model.engine.settings)


def _retune(model: SystemOneModel, examples: list[Example], changes: dict[str, Any]) -> None:
    """Training reads spans by pointer, and itself corrects the biases that a prior would divide out."""
    kinds = {example.questions[name].type for example in examples for name in example.labels}
    changes = {"trained_for": sorted({*kinds, *model.engine.settings.trained_for}), **changes}
    if "content_free" in model.engine.backend.settings_read:
        changes = {"content_free": False, **changes}
    if any(example.questions[name].quotes_state for example in examples for name in example.labels):
        whole_words = _labels_are_whole_words(examples, model.engine.settings)
        changes = {"whole_words": whole_words, **changes, "spans": "pointer"}
    model.config.settings = settings_for(model, **changes).to_dict()
    model.calibration = Calibration()


def _labels_are_whole_words(examples: list[Example], settings: Settings) -> bool:
    cut = []
    for example in examples:
        state = render_state(example.state, settings.state_style, example.locale)
        for name, label in example.labels.items():
            question = example.questions[name]
            if question.quotes_state and (span := question.label(label, state)):
                cut.append(to_whole_words(state.text, span) != span)
    return sum(cut) <= STRAY_LABELS * len(cut)
