"""The engine's own readings as a loss."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from system_one.backends.job import Job
from system_one.data.labels import Example
from system_one.engine import SystemOne
from system_one.questions.base import Question
from system_one.runtime.modules import evaluating
from system_one.training.lessons import Lesson, label_of, lessons
from system_one.windows import WindowedReading


@dataclass(frozen=True)
class Batch:
    """Opaque to the Trainer, which would otherwise look inside each state for tensors."""

    examples: Sequence[Example]


class Learner(nn.Module):
    """It holds only the weights that are trained, so that they are all that a checkpoint has to store."""

    shuffles = True
    """Whether the backbone sees where an option stands, so that it could memorise a code or a place."""

    def __init__(self, engine: SystemOne) -> None:
        super().__init__()
        self.engine = engine
        self.weights = nn.ParameterList(weight for weight in engine.model.parameters() if weight.requires_grad)

    def finish(self) -> None:
        """Puts what it has learnt beside the backbone's weights into the model."""

    def train(self, mode: bool = True) -> "Learner":
        self.engine.model.train(mode)
        return super().train(mode)

    def forward(self, batch: Batch) -> dict[str, torch.Tensor]:
        jobs = [
            self.engine.prepare(example.state, self._asked(example), example.media, locale=example.locale)
            for example in batch.examples
        ]
        long = [job for job in jobs if job.in_windows]
        if long:
            with evaluating(self.engine.model):
                self.engine.backend.fill(long)
            torch.clear_autocast_cache()  # its copies of the weights were made without gradients
        taught = [
            self._taught(job, name, example.labels[name])
            for example, job in zip(batch.examples, jobs, strict=True)
            for name in job.questions
        ]
        self.engine.backend.fill(list({id(job): job for parts in taught for job, _ in parts.lessons}.values()))
        return {"loss": torch.stack([parts.loss() for parts in taught]).mean().to(self.weights[0].device)}

    def _asked(self, example: Example) -> dict[str, Question]:
        if not self.shuffles:
            return {name: example.questions[name] for name in example.labels}
        names = random.sample(list(example.labels), len(example.labels))
        return {name: example.questions[name].shuffled() for name in names}

    def _taught(self, job: Job, name: str, given: Any) -> "_Taught":
        question, reading = job.questions[name], job.readings.get(name)
        if not isinstance(reading, WindowedReading):
            return _Taught(name, [(job, Lesson(job.state, label_of(question, given, job.state)))])
        parts = lessons(question, given, job.state, reading)
        return _Taught(name, [(self.engine.backend.prepare(each.state, {name: question}), each) for each in parts])


@dataclass(frozen=True)
class _Taught:
    """One question of one row, which counts the same however many lessons it takes."""

    name: str
    lessons: list[tuple[Job, Lesson]]

    def loss(self) -> torch.Tensor:
        losses = [lesson.loss(job.questions[self.name], job.readings[self.name]) for job, lesson in self.lessons]
        return torch.stack(losses).mean()


def lora_targets(backbone: Any) -> list[str]:
    """The language model's linear layers. Media encoders and the output layer stay as they are."""
    language_model = backbone if backbone.config.is_encoder_decoder else backbone.get_decoder()
    inside = set(language_model.modules()) - {backbone.get_output_embeddings()}
    return [
        name for name, layer in backbone.named_modules() if layer in inside and isinstance(layer, nn.Linear | Conv1D)
    ]
