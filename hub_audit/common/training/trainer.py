"""The stock Trainer, set up to be quiet, to resume, to save when it is told to end, and to stop when it diverges."""

import logging
import math
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments
from transformers.integrations import get_available_reporting_integrations

from hub_audit.artifact.errors import first_line
from hub_audit.common.attention import without_cudnn_attention
from hub_audit.common.model_options import launched_on_cpu
from hub_audit.common.placement import AUTO, usable_device
from hub_audit.common.training.checkpoints import Checkpoints
from hub_audit.modeling.notices import without_notices
from hub_audit.modeling.staging import sole_artifact_writer

logger = logging.getLogger("hub_audit")

LOSS_REPORTS = 50

Progress = Callable[[int, int, float | None], object]  # steps done, steps in all, and now and then the recent loss


def training_arguments(
    *,
    seed: int,
    save_every: int,
    precision: str,
    device: str | None = None,
    report_to: Sequence[str] = (),
    **settings: Any,
) -> Any:
    """Without a `device`, or with "auto", each process takes a GPU if there is one."""
    wanted = None if device in (None, AUTO) else usable_device(device)
    if wanted and wanted.index:
        raise ValueError(f"Training takes the first GPU that it sees. Set CUDA_VISIBLE_DEVICES={wanted.index} instead.")
    for tracker in report_to:
        if tracker not in get_available_reporting_integrations():
            raise ValueError(f"{tracker} is not installed, or is no tracker that the transformers Trainer reports to.")
    arguments = TrainingArguments(
        bf16=precision == "bfloat16",
        seed=seed % 2**32,
        save_steps=save_every,
        logging_steps=1 / LOSS_REPORTS,
        logging_nan_inf_filter=False,
        use_cpu=not torch.accelerator.is_available() or launched_on_cpu() or wanted == torch.device("cpu"),
        dataloader_pin_memory=False,
        remove_unused_columns=False,
        disable_tqdm=True,
        report_to=list(report_to),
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
        end_without_training(arguments)
        if arguments.should_save:
            checkpoints.remove()
    return saved


def end_without_training(arguments: Any) -> None:
    arguments.distributed_state.wait_for_everyone()
    arguments.distributed_state.destroy_process_group()


def run_trainer(
    model: torch.nn.Module,
    arguments: Any,
    checkpoints: Checkpoints,
    progress: Progress | None,
    trainer_class: Any = None,
    **parts: Any,
) -> None:
    """Trains `model` in place, from the last of `checkpoints` if they are to be resumed. `parts` go to the Trainer.

    Raises:
        SystemExit: After SIGTERM, once the step is done and its checkpoint is written.
    """
    checkpoints.check()
    arguments.distributed_state.wait_for_everyone()
    with arguments.main_process_first():
        if arguments.should_save:
            checkpoints.begin()
    arguments.output_dir = str(checkpoints.folder)
    saver = Saver(checkpoints)
    callbacks = [
        *parts.pop("callbacks", ()),
        saver,
        Reporter(progress if arguments.should_save else None),
        NoExtraStep(),
    ]
    trainer = (trainer_class or SavingTrainer)(model, arguments, callbacks=callbacks, **parts)
    trainer.remove_callback(PrinterCallback)
    with suppress(Halt), saver.listening(), without_cudnn_attention(), _naming_lack_of_memory(), _without_notes():
        trainer.train(resume_from_checkpoint=checkpoints.latest())
    trainer.accelerator.unwrap_model(trainer.model_wrapped, keep_fp32_wrapper=False)
    # If the trainer outlived the process group, it would join Gloo's threads while holding the GIL that they need.
    del trainer
    arguments.distributed_state.destroy_process_group()
    if saver.stopped_at is not None:
        if arguments.should_save:
            logger.warning("Stopped and saved at step %d. Repeat the command with --resume.", saver.stopped_at)
        raise SystemExit(128 + signal.SIGTERM)


@contextmanager
def _naming_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and "can't allocate memory" not in str(error):
            raise
        raise ValueError(
            "Training ran out of memory. Start again with --overwrite, and a lower --batch-size or "
            "--gradient-checkpointing."
        ) from error


def _without_notes() -> AbstractContextManager[None]:
    """On resuming, the Trainer takes each interval that is a share of the steps for a changed setting, and warns."""
    return without_notices("transformers.trainer_utils", "do not match the ones in the `trainer_state.json`")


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
            cause = first_line(error)
            raise OSError(
                f"The checkpoint of step {self.state.global_step:,} could not be written to {self.args.output_dir} "
                f"({cause}). If the disk is full, make room. Then repeat the command with --resume."
            ) from error


class Halt(Exception):
    """Leaves the Trainer's loop at once."""


class Saver(TrainerCallback):
    """Drops old checkpoints, and turns SIGTERM into one more.

    The Trainer's own pruning would take a user's copies too, and its own handler saves in the middle of a step, from
    where a run does not end as an unbroken one.
    """

    def __init__(self, checkpoints: Checkpoints) -> None:
        self.checkpoints = checkpoints
        self.is_signalled = False
        self.stopped_at: int | None = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():  # no other gets signals
            yield
            return
        earlier = signal.signal(signal.SIGTERM, lambda *_: setattr(self, "is_signalled", True))
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, earlier or signal.SIG_DFL)

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        state.compute_steps(args, state.max_steps)  # or the checkpoint's intervals would overrule the command's

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        is_signalled = self.is_signalled
        if args.world_size > 1:  # the signal reaches each process at another moment
            votes = torch.tensor(int(is_signalled), device=args.device)
            torch.distributed.all_reduce(votes)
            is_signalled = bool(votes)
        if is_signalled:
            self.stopped_at, control.should_save = state.global_step, True

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        args.distributed_state.wait_for_everyone()
        if args.should_save:
            self.checkpoints.prune()
        if self.stopped_at is not None:
            raise Halt


class NoExtraStep(TrainerCallback):
    """The Trainer asks whether it is done only after a step, so it would take one more from its last checkpoint."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.global_step >= state.max_steps:
            raise Halt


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
