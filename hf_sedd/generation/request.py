"""What a caller asks of the sampler, and what it is told on the way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from hf_sedd.diffusion.draws import Generators, seeded
from hf_sedd.generation.settings import SamplingSettings


@dataclass(frozen=True)
class GenerationStep:
    """What a callback gets after each pass of the network. Steps that need none are skipped."""

    step: int
    steps: int
    sequences: Tensor  # with `mask_token_id` where nothing is decided yet


Callback = Callable[[GenerationStep], object]


@dataclass(frozen=True)
class Request:
    settings: SamplingSettings
    generator: Generators = None
    callback: Callback | None = None
    streamer: Any = None
    stopping_criteria: Sequence[Callable[..., Any]] = ()

    def generators(self, sequences: int) -> Generators:
        """Greedy decoding may still lift its masks at random, so each row gets the same draws at every call."""
        if self.generator is None and self.settings.is_greedy:
            return [seeded(0) for _ in range(sequences)]
        if isinstance(self.generator, Sequence) and len(self.generator) != sequences:
            raise ValueError(
                f"There are {len(self.generator)} generators for {sequences} sequences. Give one for each."
            )
        return self.generator
