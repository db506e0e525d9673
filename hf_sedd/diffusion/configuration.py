"""The diffusion that a network was trained to reverse, and what its output means."""

from collections.abc import Sized
from typing import Any

from transformers import PreTrainedConfig

from hf_sedd.checks import require_choice, require_count, require_number
from hf_sedd.diffusion.absorbing import AbsorbingGraph
from hf_sedd.diffusion.graph import Graph
from hf_sedd.diffusion.noise import GeometricNoise, LogLinearNoise, Noise
from hf_sedd.diffusion.uniform import UniformGraph

GRAPHS: dict[str, type[Graph]] = {"absorb": AbsorbingGraph, "uniform": UniformGraph}
NOISES: dict[str, type[Noise]] = {"loglinear": LogLinearNoise, "geometric": GeometricNoise}


class DiffusionConfig(PreTrainedConfig):
    """`vocab_size` counts the states: the tokenizer's tokens, plus a mask if `graph` is "absorb" and they hold none.

    `mask_id` names a mask that is one of the tokenizer's own tokens. `predicts` is "scores", the ratios of SEDD, or
    "probabilities" of the clean token. Without `time_conditioning` the network is not told the noise level.
    """

    vocab_size: int = 50258
    max_position_embeddings: int = 1024
    graph: str = "absorb"
    noise: str = "loglinear"
    sigma_min: float = 1e-4
    sigma_max: float = 20.0
    predicts: str = "scores"
    time_conditioning: bool = True
    mask_id: int | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self._check()

    @property
    def tokens(self) -> int:
        """How many tokens the tokenizer has."""
        return self.vocab_size - (GRAPHS[self.graph].extra_states if self.mask_id is None else 0)

    @property
    def mask_token_id(self) -> int:
        """The id that marks a gap. A uniform model has no such state: its gaps start as random tokens."""
        return self.tokens if self.mask_id is None else self.mask_id

    @property
    def id_limit(self) -> int:
        """The ids of a text with gaps are below it."""
        return max(self.tokens, self.mask_token_id + 1)

    def build_graph(self) -> Graph:
        return GRAPHS[self.graph](self.tokens) if self.mask_id is None else AbsorbingGraph(self.tokens, self.mask_id)

    def build_noise(self) -> Noise:
        return NOISES[self.noise](self.sigma_min, self.sigma_max)

    def check_tokenizer(self, tokenizer: Sized) -> None:
        if len(tokenizer) != self.tokens:
            raise ValueError(
                f"The tokenizer has {len(tokenizer):,} tokens, but the model has {self.tokens:,}. "
                "Use the tokenizer that it was trained with, and add no tokens to it."
            )

    def _check(self) -> None:
        require_count("vocab_size", self.vocab_size)
        require_count("max_position_embeddings", self.max_position_embeddings)
        require_choice("graph", self.graph, GRAPHS)
        require_choice("noise", self.noise, NOISES)
        require_choice("predicts", self.predicts, ("scores", "probabilities"))
        require_choice("time_conditioning", self.time_conditioning, (True, False))
        require_number("sigma_min", self.sigma_min, "above 0", lambda value: value > 0)
        require_number("sigma_max", self.sigma_max, "above sigma_min", lambda value: value > self.sigma_min)
        if self.mask_id is not None:
            require_count("mask_id", self.mask_id, least=0)
            if self.graph != "absorb" or self.mask_id >= self.vocab_size:
                raise ValueError(
                    f"mask_id needs the absorbing graph, and must be below vocab_size, not {self.mask_id}."
                )
