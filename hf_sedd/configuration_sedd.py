"""The sizes of a SEDD network and the diffusion that it was trained to reverse."""

from collections.abc import Sized
from typing import Any, ClassVar

from transformers import PreTrainedConfig

from hf_sedd.checks import require_choice, require_count, require_number
from hf_sedd.diffusion.absorbing import AbsorbingGraph
from hf_sedd.diffusion.graph import Graph
from hf_sedd.diffusion.noise import GeometricNoise, LogLinearNoise, Noise
from hf_sedd.diffusion.uniform import UniformGraph

GRAPHS: dict[str, type[Graph]] = {"absorb": AbsorbingGraph, "uniform": UniformGraph}
NOISES: dict[str, type[Noise]] = {"loglinear": LogLinearNoise, "geometric": GeometricNoise}
SIZES = ("vocab_size", "hidden_size", "cond_dim", "num_hidden_layers", "num_attention_heads", "max_position_embeddings")


class SEDDConfig(PreTrainedConfig):
    """The defaults describe SEDD small.

    `vocab_size` counts the states of the diffusion: the tokenizer's tokens, plus the mask if `graph` is "absorb".
    `scale_by_sigma` exists only for that graph, where it is on unless turned off.
    """

    model_type = "sedd"
    attribute_map: ClassVar[dict[str, str]] = {
        "n_blocks": "num_hidden_layers",
        "n_heads": "num_attention_heads",
        "length": "max_position_embeddings",
    }

    vocab_size: int = 50258
    hidden_size: int = 768
    cond_dim: int = 128
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    max_position_embeddings: int = 1024
    dropout: float = 0.1
    graph: str = "absorb"
    noise: str = "loglinear"
    sigma_min: float = 1e-4
    sigma_max: float = 20.0
    scale_by_sigma: bool | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        if self.scale_by_sigma is None:
            self.scale_by_sigma = self.graph == "absorb"
        self._check()

    @property
    def tokens(self) -> int:
        """How many tokens the tokenizer has."""
        return self.vocab_size - GRAPHS[self.graph].extra_states

    @property
    def mask_token_id(self) -> int:
        """The id that marks a gap. A uniform model has no such state: its gaps start as random tokens."""
        return self.tokens

    def build_graph(self) -> Graph:
        return GRAPHS[self.graph](self.tokens)

    def build_noise(self) -> Noise:
        return NOISES[self.noise](self.sigma_min, self.sigma_max)

    def check_tokenizer(self, tokenizer: Sized) -> None:
        if len(tokenizer) != self.tokens:
            raise ValueError(
                f"The tokenizer has {len(tokenizer):,} tokens, but the model has {self.tokens:,}. "
                "Use the tokenizer that it was trained with, and add no tokens to it."
            )

    def _check(self) -> None:
        for name in SIZES:
            require_count(name, getattr(self, name))
        require_choice("graph", self.graph, GRAPHS)
        require_choice("noise", self.noise, NOISES)
        require_choice("scale_by_sigma", self.scale_by_sigma, (True, False))
        require_number("dropout", self.dropout, "at least 0 and below 1", lambda value: 0 <= value < 1)
        require_number("sigma_min", self.sigma_min, "above 0", lambda value: value > 0)
        require_number("sigma_max", self.sigma_max, "above sigma_min", lambda value: value > self.sigma_min)
        if self.hidden_size % (2 * self.num_attention_heads):
            raise ValueError(
                f"hidden_size ({self.hidden_size}) must be an even multiple of num_attention_heads "
                f"({self.num_attention_heads}), because rotary embedding pairs the channels of each head."
            )
        if self.scale_by_sigma and self.graph != "absorb":
            raise ValueError(f"scale_by_sigma needs the absorbing graph, but the graph is {self.graph!r}.")
