"""A training run, from a text file to an audited artifact whose card has its measured bound."""

import hashlib
import math
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult
from transformers import set_seed

from hf_sedd.corpus import Examples, Slices, TokenSequence, collate, end_token_id, split_corpus, to_examples
from hf_sedd.data_files import is_pipe
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.likelihood import Bound, estimate_bound
from hf_sedd.training.held_out import EARLIER_RUNS, EarlierRun, choose_held_out, earlier_runs
from hf_sedd.training.inputs import Tell, TrainingJob, read_inputs
from hf_sedd.training.optimizer import block_layers, build_optimizer
from hf_sedd.training.start import example_length, new_model, trained_model
from hub_audit.artifact.manifest import Manifest
from hub_audit.common.training.checkpoints import Checkpoints
from hub_audit.common.training.trainer import (
    Progress,
    checkpoint_activations,
    finish_if_saved,
    run_trainer,
    sole_run,
    training_arguments,
    with_lora,
)
from hub_audit.hub.data_names import data_record
from hub_audit.hub.provenance import derived_from
from hub_audit.modeling.output import save_artifact


@dataclass(frozen=True)
class TrainingResult:
    manifest_sha256: str
    bound: Bound | None  # on text that the model was not trained on, if there is any
    files: list[str]  # that the training data was read from


def train(job: TrainingJob, progress: Progress | None = None, tell: Tell = lambda line: None) -> TrainingResult | None:
    """Trains a model and saves it. `tell` hears which files are read, and what text the bound leaves out.

    Of the processes that `accelerate launch` starts, the first saves the artifact and the others return None.
    """
    arguments = _arguments(job)
    for data in filter(None, (job.data, job.validation, *job.base_data)):
        if data.is_dir() and job.out.resolve().is_relative_to(data.resolve()):
            raise ValueError(f"{job.out} lies in {data}, so its checkpoints would be read as data. Put it elsewhere.")
        if is_pipe(data) and arguments.world_size > 1:
            raise ValueError(f"{data} is a pipe, of which each process would get a part. Save it as a file.")
    if job.base_data and job.base is None:
        raise ValueError("--base-data names what a base was trained on. Name the base with --from.")
    with sole_run(job.out, arguments):
        return _train(job, arguments, progress, tell if arguments.should_save else lambda line: None)


def _train(job: TrainingJob, arguments: Any, progress: Progress | None, tell: Tell) -> TrainingResult | None:
    recipe = job.recipe
    inputs = read_inputs(job, tell)
    if inputs.validation is None:
        training, validation = split_corpus(inputs.data.corpus, recipe.validation_fraction)
    else:
        training, validation = inputs.data.corpus, inputs.validation.corpus

    set_seed(recipe.seed % 2**32)
    model: DiffusionModel
    runs: list[EarlierRun] = []
    if job.base is None:
        model = new_model([training, validation], job.tokenizer, job.architecture)
    else:
        model = trained_model(job.base, job.tokenizer, job.architecture)
        runs = earlier_runs(model.provenance)
        model.provenance = derived_from(job.base, model)
    context = example_length(model, training, job.architecture)
    examples = to_examples(training, model.tokenizer, context, overlapping=True)
    _set_stopping(model, examples)

    held_out = choose_held_out(validation, training, runs, inputs)
    if held_out.remark:
        tell(held_out.remark)
    test_examples = to_examples(held_out.corpus, model.tokenizer, context) if held_out.corpus else None

    record = {
        "data_sha256": inputs.data.sha256,
        "validation_sha256": inputs.validation and inputs.validation.sha256,
        "processes": arguments.world_size,
        **asdict(recipe),
    }
    start = {
        "base": model.manifest_sha256,
        "tokens": model.config.tokens,
        "architecture": job.architecture,
        "validation_file": job.validation is not None,
        "token_ids_sha256": _token_ids_sha256(examples),
    }
    checkpoints = Checkpoints(job.out, record | start, job.resume, job.overwrite)
    is_saved = finish_if_saved(checkpoints, arguments)
    if not is_saved:
        model = _fit(model, examples, job, arguments, checkpoints, progress)
    if not arguments.should_save:
        return None
    model.eval()
    bound = None if test_examples is None else estimate_bound(model, test_examples)
    if is_saved:
        return TrainingResult(str(model.manifest_sha256), bound, inputs.files)

    record[EARLIER_RUNS] = list(map(asdict, runs))
    if job.validation is not None:
        record["validation_fraction"] = 0.0
    record |= data_record(job.data_name, inputs.data.sha256)
    model._record_training(record)
    model.weights_variant = "ema" if recipe.ema_decay else "online"
    manifest = save_trained(model, job.out, bound)
    checkpoints.remove()
    return TrainingResult(manifest.sha256, bound, inputs.files)


def save_trained(model: DiffusionModel, out: Path, bound: Bound | None) -> Manifest:
    if bound is None:
        return save_artifact(model, out, overwrite=True)
    result = EvalResult(
        task_type="text-generation",
        dataset_type="text",
        dataset_name="Held-out text",
        metric_type="perplexity",
        metric_name="Perplexity (upper bound)",
        metric_value=round(bound.perplexity, 3),
    )
    return save_artifact(model, out, overwrite=True, eval_results=[result], bound=bound)


def _token_ids_sha256(examples: Examples) -> str:
    """Another encoding or tokenizer makes other text of the same bytes."""
    digest = hashlib.sha256()
    for ids in [examples.ids] if isinstance(examples, Slices) else (example.ids for example in examples):
        digest.update(ids.numpy().data)
    return digest.hexdigest()


def _fit(
    model: DiffusionModel,
    examples: Examples,
    job: TrainingJob,
    arguments: Any,
    checkpoints: Checkpoints,
    progress: Progress | None,
) -> DiffusionModel:
    recipe = job.recipe
    learner = with_lora(model, recipe.lora_rank, block_layers(model)) if recipe.lora_rank else model
    if job.gradient_checkpointing:
        checkpoint_activations(model)
    if job.compile:
        model.compile()
    optimizer = build_optimizer(learner, recipe)
    filler = end_token_id(model.tokenizer) if isinstance(examples, list) else None
    collator = partial(_batch, filler=filler, taper=recipe.taper)
    parts = {"data_collator": collator, "train_dataset": examples, "optimizers": (optimizer, None)}
    run_trainer(learner, arguments, checkpoints, progress, **parts)
    optimizer.adopt_average()
    return learner.merge_and_unload() if recipe.lora_rank else model


def _arguments(job: TrainingJob) -> Any:
    recipe = job.recipe
    return training_arguments(
        seed=recipe.seed,
        save_every=job.save_every,
        precision=recipe.precision,
        max_steps=recipe.steps,
        per_device_train_batch_size=recipe.batch_size,
        gradient_accumulation_steps=recipe.gradient_accumulation,
        warmup_steps=math.ceil(recipe.warmup * recipe.steps),
        ddp_find_unused_parameters=False,
    )


def _batch(examples: list[TokenSequence], filler: int | None, taper: float) -> dict[str, Any]:
    return {**collate(examples, filler), "taper": taper}


def _set_stopping(model: DiffusionModel, examples: Examples) -> None:
    """A model that learns completions should write as much as the longest, and stop at its end token."""
    if isinstance(examples, list):
        model.generation_config.max_new_tokens = max(len(example.ids) - example.given for example in examples)
        model.generation_config.eos_token_id = end_token_id(model.tokenizer)
