"""The vectors that `train` gave a question's options. The backbone's config holds them, so an export does too."""

import hashlib
import json
from base64 import b64decode, b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from system_one.questions.options import OptionQuestion
from system_one.questions.stored import folded


@dataclass(frozen=True)
class Scoring:
    """A state's scores are `scale` times its vector's cosines with the `options`, plus the `offsets`."""

    options: Tensor
    scale: float
    offsets: Tensor

    @classmethod
    def without_offsets(cls, options: Tensor, scale: float) -> "Scoring":
        return cls(options, scale, torch.zeros(len(options)))


def trained_options(config: Any) -> Mapping[str, Mapping[str, Any]]:
    return getattr(config, "trained_options", None) or {}


def trained_scoring(config: Any, question: OptionQuestion) -> Scoring | None:
    """If it was trained on this question, in any case, spacing and final punctuation."""
    stored = trained_options(config).get(trained_key(question))
    if stored is None:
        return None
    vectors = torch.tensor(np.frombuffer(b64decode(stored["vectors"]), "<f4")).view(len(question.options), -1)
    return Scoring.without_offsets(vectors[_stored_order(question).argsort()], stored["scale"])


def store_scorings(config: Any, scorings: Mapping[OptionQuestion, Scoring]) -> None:
    """In place of any earlier ones, which belong to earlier weights."""
    config.trained_options = {}
    for question, scoring in scorings.items():
        values = scoring.options.detach().cpu()[_stored_order(question)].numpy().astype("<f4")
        stored = {"kind": question.kind, "scale": scoring.scale, "vectors": b64encode(values.tobytes()).decode()}
        config.trained_options[trained_key(question)] = stored


def trained_key(question: OptionQuestion) -> str:
    """Artifacts find their vectors by this, so it must never change."""
    options = sorted(folded([each.name, each.description or "", each.words or ""]) for each in question.options)
    return hashlib.sha256(json.dumps([question.kind, folded(question.instructions), options]).encode()).hexdigest()


def _stored_order(question: OptionQuestion) -> Tensor:
    names = [(folded(option.name), option.name) for option in question.options]
    return torch.tensor(sorted(range(len(names)), key=names.__getitem__))
