"""Following a run: checks on fixed noise, the log, the curves, and the best and the average weights."""

import math
import time
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

import torch
from transformers import TrainerCallback

from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.examples import Replies, TokenSequence
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.text import decode
from hf_sedd.likelihood import estimate_bound, spread_evenly
from hf_sedd.training.averages import save_interim
from hf_sedd.training.history import CURVES, Check, History, draw_curves, write_log
from hf_sedd.training.inputs import Tell, TrainingJob
from hf_sedd.training.optimizer import AveragingOptimizer
from hf_sedd.training.preparation import Material, Prepared
from hub_audit.common.training.checkpoints import BEST

AVERAGE = "average"  # in each checkpoint
FEWEST_ROWS, BATCHES = 64, 4  # that a check reads
TRAINED_PER_CHECKED = 12.5  # rows. To read one takes a third of the time that it takes to train on it.
MOST_CHECKS = 50
SAMPLE_TOKENS, SAMPLE_STEPS = 64, 32
SECONDS_BETWEEN_CURVES = 300


@dataclass(frozen=True)
class Probe:
    """What every check of a run reads. Its size does not depend on the steps, so an extended run keeps it."""

    examples: list[TokenSequence]
    draws: int
    is_held_out: bool
    has_prompts: bool

    @classmethod
    def of(cls, material: Material, rows: int) -> Self:
        source = material.held_out or material.examples
        examples = spread_evenly(source, rows // 2)
        return cls(examples, rows // len(examples), material.held_out is not None, isinstance(source, Replies))

    def check(self, model: DiffusionModel, step: int) -> Check:
        with torch.compiler.set_stance("force_eager"):  # each new shape would be compiled
            try:
                bound = estimate_bound(model, self.examples, draws=self.draws)
            except ValueError as error:
                if not step:
                    raise
                raise ValueError(f"Training diverged by step {step:,}. Lower --learning-rate.") from error
            return Check(step, bound.bits_per_token, bound.standard_error, self._sample(model), self.is_held_out)

    def _sample(self, model: DiffusionModel) -> str:
        first = self.examples[0]
        size = len(first.ids) - first.given
        if not self.has_prompts:
            size = min(size, SAMPLE_TOKENS)
        prompt = first.ids[None, : first.given]
        steps = min(size, SAMPLE_STEPS)
        written = model.generate(prompt, max_new_tokens=size, steps=steps, num_return_sequences=1, seed=0)
        stops = SamplingSettings.resolve(model.generation_config).stop_tokens
        ids = takewhile(lambda token: token not in stops, written[0, first.given :].tolist())
        return decode(model.tokenizer, list(ids), model.config.mask_token_id)


class Follower(TrainerCallback):
    """Only the first process checks and writes. `show` hears each check."""

    def __init__(
        self, job: TrainingJob, prepared: Prepared, material: Material, optimizer: AveragingOptimizer, show: Tell
    ) -> None:
        self.job, self.prepared, self.optimizer, self.show = job, prepared, optimizer, show
        rows_per_step = job.recipe.batch_size * job.recipe.gradient_accumulation
        rows = max(FEWEST_ROWS, BATCHES * rows_per_step)
        self.probe = Probe.of(material, rows)
        affordable = math.ceil(TRAINED_PER_CHECKED * rows / rows_per_step)
        self.every = job.validate_every or max(affordable, job.recipe.steps // MOST_CHECKS)
        self.drawn_at = time.monotonic()

    def check(self, state: Any) -> dict[str, Any]:
        """What to log. The model is left in evaluation mode, which the Trainer's next step undoes."""
        model, step = self.prepared.model.eval(), state.global_step
        with self.optimizer.averaged():
            check = self.probe.check(model, step)
            best = History([*state.log_history, {"step": step, **check.logged}]).best
            if best and best.step == step:
                self._save(self.prepared.checkpoints.folder / BEST, step)
        self.show(str(check))
        return check.logged | ({} if step else {"started_from": self._origin()})

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if args.should_save:
            write_log(self.job.out, state.log_history, "w")  # without the steps that were lost after the checkpoint
            if not state.global_step:
                (self.job.out / CURVES).unlink(missing_ok=True)

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.global_step % self.every == 0 or state.global_step >= state.max_steps:
            control.should_evaluate = control.should_log = True

    def on_log(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if args.should_save:
            write_log(self.job.out, state.log_history[-1:], "a")
            if time.monotonic() - self.drawn_at > SECONDS_BETWEEN_CURVES:
                draw_curves(self.job.out)
                self.drawn_at = time.monotonic()

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if args.should_save:
            with self.optimizer.averaged():
                self._save(Path(args.output_dir, f"checkpoint-{state.global_step}", AVERAGE), state.global_step)

    def _save(self, folder: Path, step: int) -> None:
        try:
            save_interim(self.prepared.model, folder, self.prepared.record | {"saved_at_step": step})
        except OSError as error:
            raise OSError(f"{error} If the disk is full, make room. Then repeat the command with --resume.") from error

    def _origin(self) -> str:
        base = self.prepared.checkpoints.settings["base"]
        return (
            f"the artifact whose manifest's SHA-256 is {base}"
            if base
            else f"random weights of seed {self.job.recipe.seed}"
        )
