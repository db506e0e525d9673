"""The Trainer of a run, which counts its tokens and lets the follower evaluate."""

import time
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import Sampler

from hf_sedd.training.following import Follower
from hub_audit.common.training.trainer import SavingTrainer


class Shuffled(Sampler[int]):
    """The order that the Trainer's own sampler gives, without its list of some forty bytes for each example."""

    def __init__(self, count: int, seed: int) -> None:
        self.count, self.seed, self.epoch = count, seed, 0

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[int]:
        generator = torch.Generator().manual_seed(self.seed + self.epoch)
        for part in torch.randperm(self.count, generator=generator, dtype=torch.int32).split(4096):
            yield from part.tolist()

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch


class FollowedTrainer(SavingTrainer):
    """Its evaluation is the follower's check, so that every tracker hears of it."""

    control: Any

    def __init__(self, *args: Any, follower: Follower, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.follower, self.tokens_read, self.reading_since = follower, 0, 0.0

    def train(self, resume_from_checkpoint: str | None = None) -> Any:
        self.args.eval_on_start = resume_from_checkpoint is None
        return super().train(resume_from_checkpoint=resume_from_checkpoint)

    def training_step(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if not self.tokens_read:
            self.reading_since = time.perf_counter()
        self.tokens_read += inputs["input_ids"].numel() * self.args.world_size
        return super().training_step(model, inputs, *args, **kwargs)

    def log(self, logs: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs:
            logs["tokens_per_second"] = round(self.tokens_read / (time.perf_counter() - self.reading_since))
            self.tokens_read = 0
        super().log(logs, *args, **kwargs)

    def evaluate(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        metrics = {}
        if self.args.should_save:
            with self.accelerator.autocast():
                metrics = self.follower.check(self.state)
            self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def _get_train_sampler(self, *args: Any, **kwargs: Any) -> Shuffled:
        return Shuffled(len(self.train_dataset), self.args.seed)
