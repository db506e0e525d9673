"""What a format must tell of a checkpoint for it to become an artifact."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import torch
from transformers import GenerationConfig

from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.formats.checkpoint import Checkpoint
from hf_sedd.formats.weights import Weight, stored_dtype, write_shards


class Format(ABC):
    """One outside layout. Nothing is read before it is asked for, and no tensor's values before they are written."""

    variant = "online"
    """Which of a training run's sets of weights `tensors` gives."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint

    @classmethod
    @abstractmethod
    def detect(cls, checkpoint: Checkpoint) -> bool:
        """Whether the checkpoint is in this format. Raises a ValueError for a relative that would convert wrongly."""

    @property
    @abstractmethod
    def config(self) -> DiffusionConfig:
        """Its class decides the artifact's."""

    @property
    @abstractmethod
    def tokenizer(self) -> Any: ...

    @abstractmethod
    def generation_config(self) -> GenerationConfig:
        """The sampler of the model's authors."""

    @abstractmethod
    def tensors(self) -> Iterator[tuple[str, Weight]]:
        """Under the artifact's names, and checked against `config`."""

    @abstractmethod
    def provenance(self) -> dict[str, Any]: ...

    @cached_property
    def weights(self) -> dict[str, Weight]:
        return dict(self.tensors())

    def dtype(self) -> torch.dtype:
        """The narrowest type that holds all the weights. Rotary frequencies are always kept apart, in float32."""
        types = (stored_dtype(weight) for name, weight in self.weights.items() if not name.endswith("inv_freq"))
        return reduce(torch.promote_types, types)

    def write_weights(self, folder: Path) -> None:
        write_shards(folder, self.weights)
