"""The engine's own readings as a loss."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from system_one.data.labels import Example
from system_one.engine import SystemOne
from system_one.questions.base import Question


@dataclass(frozen=True)
class Batch:
    """Opaque to the Trainer, which would otherwise look inside each state for tensors."""

    examples: Sequence[Example]


class Learner(nn.Module):
    """It holds only the weights that are trained, so that they are all that a checkpoint has to store."""

    def __init__(self, engine: SystemOne) -> None:
        super().__init__()
        self.engine = engine
        self.weights = nn.ParameterList(weight for weight in engine.model.parameters() if weight.requires_grad)

    def train(self, mode: bool = True) -> "Learner":
        self.engine.model.train(mode)
        return super().train(mode)

    def forward(self, batch: Batch) -> dict[str, torch.Tensor]:
        jobs = [
            self.engine.prepare(example.state, _shuffled(example), example.media, windows=False, locale=example.locale)
            for example in batch.examples
        ]
        self.engine.backend.fill(jobs)
        losses = [
            question.loss(job.readings[name], question.label(example.labels[name], job.state))
            for example, job in zip(batch.examples, jobs, strict=True)
            for name, question in job.questions.items()
        ]
        return {"loss": torch.stack(losses).mean().to(self.weights[0].device)}


def _shuffled(example: Example) -> dict[str, Question]:
    """Its labelled questions and their options in a new order, so that neither a code nor a place can be memorised."""
    names = random.sample(list(example.labels), len(example.labels))
    return {name: example.questions[name].shuffled() for name in names}


def lora_targets(backbone: Any) -> list[str]:
    """The language model's linear layers. Media encoders and the output layer stay as they are."""
    language_model = backbone if backbone.config.is_encoder_decoder else backbone.get_decoder()
    inside = set(language_model.modules()) - {backbone.get_output_embeddings()}
    return [
        name for name, layer in backbone.named_modules() if layer in inside and isinstance(layer, nn.Linear | Conv1D)
    ]
