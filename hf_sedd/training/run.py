"""A training run, from a text file to an audited artifact whose card has its measured bound."""

import math
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult
from transformers import set_seed

from hf_sedd.corpus import Example, Examples, collate, end_token_id, read_corpus, split_corpus, to_examples
from hf_sedd.data_files import data_sha256
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.likelihood import Bound, estimate_bound
from hf_sedd.training.optimizer import block_layers, build_optimizer
from hf_sedd.training.recipe import Recipe
from hf_sedd.training.start import example_length, new_model, trained_model
from hub_audit.modeling.output import save_artifact
from hub_audit.training.checkpoints import Checkpoints
from hub_audit.training.trainer import (
    Progress,
    checkpoint_activations,
    finish_if_saved,
    run_trainer,
    sole_run,
    training_arguments,
    with_lora,
)


@dataclass(frozen=True)
class Job:
    """What to train, on what, and how to run it. `architecture` holds fields of a new model's `SEDDConfig`."""

    data: Path
    out: Path
    recipe: Recipe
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


@dataclass(frozen=True)
class Outcome:
    manifest_sha256: str
    bound: Bound
    held_out: bool  # whether the bound is on text that the model did not train on


def train(job: Job, progress: Progress | None = None) -> Outcome | None:
    """Of the processes that `accelerate launch` starts, the first saves the artifact and the others return None."""
    for data in filter(None, (job.data, job.validation)):
        if data.is_dir() and job.out.resolve().is_relative_to(data.resolve()):
            raise ValueError(f"{job.out} lies in {data}, so its checkpoints would be read as data. Put it elsewhere.")
    arguments = _arguments(job)
    with sole_run(job.out, arguments):
        return _train(job, arguments, progress)


def _train(job: Job, arguments: Any, progress: Progress | None) -> Outcome | None:
    recipe = job.recipe
    corpus = read_corpus(job.data, job.encoding)
    if job.validation:
        training, validation = corpus, read_corpus(job.validation, job.encoding)
    else:
        training, validation = split_corpus(corpus, recipe.validation_fraction)

    set_seed(recipe.seed % 2**32)
    model: DiffusionModel
    if job.base is None:
        model = new_model([training, validation], job.tokenizer, job.architecture)
    else:
        model = trained_model(job.base, job.tokenizer, job.architecture)
    context = example_length(model, training, job.architecture)
    examples = to_examples(training, model.tokenizer, context, overlapping=True)
    test_examples = to_examples(validation or training, model.tokenizer, context)
    _set_stopping(model, examples)

    record = {"data": job.data.absolute().name, "data_sha256": data_sha256(job.data), "processes": arguments.world_size}
    record |= asdict(recipe)
    start: dict[str, Any] = {
        "base": model.manifest_sha256,
        "tokens": model.config.tokens,
        "architecture": job.architecture,
    }
    start["validation_file"] = job.validation is not None
    checkpoints = Checkpoints(job.out, record | start, job.resume, job.overwrite)
    if finish_if_saved(checkpoints, arguments):
        bound = estimate_bound(model.eval(), test_examples)
        return Outcome(str(model.manifest_sha256), bound, bool(validation)) if arguments.should_save else None
    model = _fit(model, examples, job, arguments, checkpoints, progress)
    if not arguments.should_save:
        return None
    model.provenance |= {"training": record}
    model.weights_variant = "ema" if recipe.ema_decay else "online"
    outcome = save_trained(model, job.out, estimate_bound(model.eval(), test_examples), held_out=bool(validation))
    checkpoints.remove()
    return outcome


def save_trained(model: DiffusionModel, out: Path, bound: Bound, held_out: bool) -> Outcome:
    result = EvalResult(
        task_type="text-generation",
        dataset_type="text",
        dataset_name="Held-out text" if held_out else "Training text",
        metric_type="perplexity",
        metric_name="Perplexity (upper bound)",
        metric_value=round(bound.perplexity, 3),
    )
    manifest = save_artifact(model, out, overwrite=True, eval_results=[result], bound=bound, held_out=held_out)
    return Outcome(manifest.sha256, bound, held_out)


def _fit(
    model: DiffusionModel,
    examples: Examples,
    job: Job,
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


def _arguments(job: Job) -> Any:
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


def _batch(examples: list[Example], filler: int | None, taper: float) -> dict[str, Any]:
    return {**collate(examples, filler), "taper": taper}


def _set_stopping(model: DiffusionModel, examples: Examples) -> None:
    """A model that learns completions should write as much as the longest, and stop at its end token."""
    if isinstance(examples, list):
        model.generation_config.max_new_tokens = max(len(example.ids) - example.given for example in examples)
        model.generation_config.eos_token_id = end_token_id(model.tokenizer)
