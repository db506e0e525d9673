"""The stock Trainer, set up to be quiet, to resume, and to stop when it diverges."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from hub_audit.common.attention import without_cudnn_attention
from hub_audit.common.model_options import launched_on_cpu
from hub_audit.common.training.checkpoints import Checkpoints
from hub_audit.modeling.staging import sole_artifact_writer

logger = logging.getLogger("hub_audit")

LOSS_REPORTS = 50

Progress = Callable[[int, int, float | None], object]  # steps done, steps in all, and now and then the recent loss


def training_arguments(*, seed: int, save_every: int, precision: str, **settings: Any) -> Any:
    arguments = TrainingArguments(
        bf16=precision == "bfloat16",
        seed=seed % 2**32,
        save_steps=save_every,
        save_total_limit=2,
        logging_steps=1 / LOSS_REPORTS,
        logging_nan_inf_filter=False,
        use_cpu=not torch.accelerator.is_available() or launched_on_cpu(),
        dataloader_pin_memory=False,
        remove_unused_columns=False,
        disable_tqdm=True,
        report_to="none",
        **settings,
    )
    if arguments.n_gpu > 1:
        logger.warning("Training on 1 of %d GPUs. To use them all, start it with `accelerate launch`.", arguments.n_gpu)
        arguments._n_gpu = 1  # or the Trainer would use nn.DataParallel, and multiply the recipe's batch
    return arguments


@contextmanager
def sole_run(out: Path, arguments: Any) -> Iterator[None]:
    """Keeps other runs out of `out`. The first process holds it for all, and none reads its input before that."""
    with sole_artifact_writer(out) if arguments.should_save else nullcontext():
        arguments.distributed_state.wait_for_everyone()
        yield


def finish_if_saved(checkpoints: Checkpoints, arguments: Any) -> bool:
    """Ends a run that has replaced its own base already. To train again would train that model twice."""
    saved = checkpoints.became_own_base()
    if saved:
        arguments.distributed_state.wait_for_everyone()
        arguments.distributed_state.destroy_process_group()
        if arguments.should_save:
            checkpoints.remove()
    return saved


def run_trainer(
    model: torch.nn.Module, arguments: Any, checkpoints: Checkpoints, progress: Progress | None, **parts: Any
) -> None:
    """Trains `model` in place, from the last of `checkpoints` if they are to be resumed. `parts` go to the Trainer."""
    checkpoints.check()
    arguments.distributed_state.wait_for_everyone()
    with arguments.main_process_first():
        if arguments.should_save:
            checkpoints.begin()
    arguments.output_dir = str(checkpoints.folder)
    callbacks = [Reporter(progress if arguments.should_save else None), NoExtraStep()]
    trainer = SavingTrainer(model, arguments, callbacks=callbacks, **parts)
    trainer.remove_callback(PrinterCallback)
    with suppress(NoStepsLeft), without_cudnn_attention():
        trainer.train(resume_from_checkpoint=checkpoints.latest())
    trainer.accelerator.unwrap_model(trainer.model_wrapped, keep_fp32_wrapper=False)
    # If the trainer outlived the process group, it would join Gloo's threads while holding the GIL that they need.
    del trainer
    arguments.distributed_state.destroy_process_group()


def checkpoint_activations(model: Any) -> None:
    getattr(model, "activation_checkpointing_enable", model.gradient_checkpointing_enable)()  # its newer name first


def with_lora(model: torch.nn.Module, rank: int, targets: str | list[str]) -> Any:
    try:
        from peft import LoraConfig, get_peft_model
    except ImportError as error:
        raise ImportError("LoRA needs peft. Install it with: pip install 'hf-sedd[train]'") from error
    return get_peft_model(model, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets))


class SavingTrainer(Trainer):
    def _save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        try:
            super()._save_checkpoint(*args, **kwargs)
        except (OSError, RuntimeError, SafetensorError) as error:  # each library's way to report a full disk
            cause = str(error).partition("\n")[0]
            raise OSError(
                f"The checkpoint of step {self.state.global_step:,} could not be written to {self.args.output_dir} "
                f"({cause}). If the disk is full, make room. Then repeat the command with --resume."
            ) from error


class NoStepsLeft(Exception):
    """The checkpoint that was just loaded is that of the last step."""


class NoExtraStep(TrainerCallback):
    """The Trainer asks whether it is done only after a step, so it would take one more from its last checkpoint."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.global_step >= state.max_steps:
            raise NoStepsLeft


class Reporter(TrainerCallback):
    def __init__(self, progress: Progress | None) -> None:
        self.progress = progress or (lambda step, steps, loss: None)

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.progress(state.global_step, state.max_steps, None)
        control.should_log |= control.should_save  # so that a diverged run stops before it is saved

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **kwargs: Any) -> None:
        if not all(math.isfinite(logs.get(name, 0.0)) for name in ("loss", "grad_norm")):
            raise ValueError(f"Training diverged by step {state.global_step:,}. Lower --learning-rate.")
        self.progress(state.global_step, state.max_steps, logs.get("loss"))
