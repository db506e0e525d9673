"""A training run, from a text file to an audited artifact whose card has its measured bound."""

import math
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import EvalResult
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments, set_seed

from hf_sedd.checks import require_count
from hf_sedd.corpus import Corpus, Example, Examples, collate, read_corpus, to_examples
from hf_sedd.likelihood import Bound, estimate_bound
from hf_sedd.modeling_sedd import SEDDModel
from hf_sedd.training.checkpoints import Checkpoints
from hf_sedd.training.optimizer import build_optimizer
from hf_sedd.training.recipe import Recipe
from hf_sedd.training.start import new_model, trained_model, with_lora
from hub_audit.cards import save_artifact
from hub_audit.weights import sha256_file

LOSS_REPORTS = 50

Progress = Callable[[int, float | None], object]  # steps done, and now and then the mean loss since the last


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


@dataclass(frozen=True)
class Outcome:
    manifest_sha256: str
    bound: Bound
    held_out: bool  # whether the bound is on text that the model did not train on


def train(job: Job, progress: Progress | None = None) -> Outcome | None:
    """Of the processes that `accelerate launch` starts, the first saves the artifact and the others return None."""
    recipe, arguments = job.recipe, _arguments(job)
    corpus = read_corpus(job.data)
    training, validation = (corpus, read_corpus(job.validation)) if job.validation else _split(corpus, recipe)

    set_seed(recipe.seed % 2**32)
    if job.base is None:
        model = new_model(
            training + validation if type(training) is type(validation) else training, job.tokenizer, job.architecture
        )
    else:
        model = trained_model(job.base, job.tokenizer, job.architecture)
    context = model.config.max_position_embeddings
    examples = to_examples(training, model.tokenizer, context, overlapping=True)
    test_examples = to_examples(validation or training, model.tokenizer, context)
    _set_stopping(model, examples)

    record = {"data": job.data.name, "data_sha256": sha256_file(job.data), "processes": arguments.world_size}
    record |= asdict(recipe)
    start = {"base": model.manifest_sha256, "tokens": model.config.tokens, "architecture": job.architecture}
    checkpoints = Checkpoints(job.out, record | start | {"validation_file": job.validation is not None})
    checkpoints.check(job.resume, job.overwrite)
    arguments.distributed_state.wait_for_everyone()
    with arguments.main_process_first():
        if arguments.should_save:
            checkpoints.begin(job.resume)
    arguments.output_dir = str(checkpoints.folder)

    model = _fit(model, examples, job, arguments, checkpoints.latest(), progress)
    if not arguments.should_save:
        return None
    model.provenance |= {"training": record}
    model.weights_variant = "ema" if recipe.ema_decay else "online"
    outcome = save_trained(model, job.out, estimate_bound(model.eval(), test_examples), held_out=bool(validation))
    checkpoints.remove()
    return outcome


def save_trained(model: SEDDModel, out: Path, bound: Bound, held_out: bool) -> Outcome:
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
    model: SEDDModel, examples: Examples, job: Job, arguments: Any, checkpoint: str | None, progress: Progress | None
) -> SEDDModel:
    recipe = job.recipe
    learner = with_lora(model, recipe.lora_rank) if recipe.lora_rank else model
    if job.gradient_checkpointing:
        # Newer transformers has renamed the method.
        getattr(model, "activation_checkpointing_enable", model.gradient_checkpointing_enable)()
    if job.compile:
        model.compile()
    optimizer = build_optimizer(learner, recipe)
    filler = model.tokenizer.eos_token_id if isinstance(examples, list) else None
    trainer = Trainer(
        learner,
        arguments,
        data_collator=partial(_batch, filler=filler, taper=recipe.taper),
        train_dataset=examples,
        optimizers=(optimizer, None),
        callbacks=[Reporter(progress if arguments.should_save else None)],
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train(resume_from_checkpoint=checkpoint)
    optimizer.adopt_average()
    trainer.accelerator.unwrap_model(trainer.model_wrapped, keep_fp32_wrapper=False)
    trainer.accelerator.end_training()
    return learner.merge_and_unload() if recipe.lora_rank else model


def _arguments(job: Job) -> Any:
    recipe = job.recipe
    require_count("save_every", job.save_every)
    on_cpu = not torch.accelerator.is_available() or os.environ.get("ACCELERATE_USE_CPU", "").lower() == "true"
    return TrainingArguments(
        max_steps=recipe.steps,
        per_device_train_batch_size=recipe.batch_size,
        gradient_accumulation_steps=recipe.gradient_accumulation,
        warmup_steps=math.ceil(recipe.warmup * recipe.steps),
        bf16=recipe.precision == "bfloat16",
        seed=recipe.seed % 2**32,
        save_steps=job.save_every,
        save_total_limit=2,
        logging_steps=max(1, recipe.steps // LOSS_REPORTS),
        logging_nan_inf_filter=False,
        use_cpu=on_cpu,
        ddp_find_unused_parameters=False,
        remove_unused_columns=False,
        disable_tqdm=True,
        report_to="none",
    )


def _split(corpus: Corpus, recipe: Recipe) -> tuple[Any, Any]:
    """The end of the corpus is held out."""
    cut = max(1, int(len(corpus) * (1 - recipe.validation_fraction)))
    return corpus[:cut], corpus[cut:]


def _batch(examples: list[Example], filler: int | None, taper: float) -> dict[str, Any]:
    return {**collate(examples, filler), "taper": taper}


def _set_stopping(model: SEDDModel, examples: Examples) -> None:
    """A model that learns completions should write as much as the longest, and stop at its end token."""
    if isinstance(examples, list):
        model.generation_config.max_new_tokens = max(len(example.ids) - example.given for example in examples)
        model.generation_config.eos_token_id = model.tokenizer.eos_token_id


class Reporter(TrainerCallback):
    def __init__(self, progress: Progress | None) -> None:
        self.progress = progress or (lambda step, loss: None)

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.progress(state.global_step, None)
        control.should_log |= control.should_save  # so that a diverged run stops before it is saved

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **kwargs: Any) -> None:
        if not all(math.isfinite(logs.get(name, 0.0)) for name in ("loss", "grad_norm")):
            raise ValueError(f"Training diverged by step {state.global_step:,}. Lower --learning-rate.")
        self.progress(state.global_step, logs.get("loss"))
