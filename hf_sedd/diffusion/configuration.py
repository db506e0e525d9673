"""The diffusion that a network was trained to reverse, and what its output means."""

from typing import Any, ClassVar

from transformers import PreTrainedConfig

from hf_sedd.checks import require_choice, require_count, require_number
from hf_sedd.diffusion.absorbing import AbsorbingGraph
from hf_sedd.diffusion.adapters import introduce_to_peft
from hf_sedd.diffusion.graph import Graph
from hf_sedd.diffusion.noise import GeometricNoise, LogLinearNoise, Noise
from hf_sedd.diffusion.uniform import UniformGraph

GRAPHS: dict[str, type[Graph]] = {"absorb": AbsorbingGraph, "uniform": UniformGraph}
NOISES: dict[str, type[Noise]] = {"loglinear": LogLinearNoise, "geometric": GeometricNoise}
SPARE_PAD = "<|pad|>"  # for a tokenizer with nothing to pad with. No network reads padding, so it needs no embedding.


class DiffusionConfig(PreTrainedConfig):
    """`vocab_size` counts the states: the tokenizer's tokens, plus a mask if `graph` is "absorb" and they hold none.

    `mask_id` names a mask that is one of the tokenizer's own tokens. `predicts` is "scores", the ratios of SEDD, or
    "probabilities" of the clean token. Without `time_conditioning` the network is not told the noise level.
    `dropout` is the rate of every dropout in the network. None leaves a backbone the rates of its own config.
    With `attention_block`, a text is cut into blocks of that many tokens, and each sees itself and those before it.
    With `shifts_logits`, a token is predicted from the place before its own.
    """

    lora_targets: ClassVar[str] = "all-linear"

    vocab_size: int = 50258
    max_position_embeddings: int = 1024
    graph: str = "absorb"
    noise: str = "loglinear"
    sigma_min: float = 1e-4
    sigma_max: float = 20.0
    predicts: str = "scores"
    time_conditioning: bool = True
    mask_id: int | None = None
    dropout: float | None = None
    attention_block: int | None = None
    shifts_logits: bool = False

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self._check()

    @property
    def tokens(self) -> int:
        """How many tokens a clean text may hold, counting a `mask_id` among them."""
        return self.vocab_size - (GRAPHS[self.graph].extra_states if self.mask_id is None else 0)

    @property
    def mask_token_id(self) -> int:
        """The id that marks a gap. A uniform model has no such state: its gaps start as random tokens."""
        return self.tokens if self.mask_id is None else self.mask_id

    @property
    def id_limit(self) -> int:
        """The ids of a text with gaps are below it."""
        return max(self.tokens, self.mask_token_id + 1)

    @property
    def longest_row(self) -> int:
        """The most ids that a tokenizer may give for one text."""
        return self.max_position_embeddings

    def build_graph(self) -> Graph:
        return GRAPHS[self.graph](self.tokens) if self.mask_id is None else AbsorbingGraph(self.tokens, self.mask_id)

    def build_noise(self) -> Noise:
        return NOISES[self.noise](self.sigma_min, self.sigma_max)

    def fits_tokenizer(self, tokenizer: Any) -> bool:
        """Some embeddings may have no token, if the mask shows that it is the right tokenizer."""
        size = len(tokenizer)
        if size > self.vocab_size and tokenizer.convert_ids_to_tokens(size - 1) == SPARE_PAD:
            size -= 1
        knows_mask = self.graph == "absorb" and tokenizer.mask_token_id == self.mask_token_id
        if knows_mask or (self.graph != "absorb" and getattr(self, "resized", False)):
            return size <= self.vocab_size
        return size == self.tokens

    def check_tokenizer(self, tokenizer: Any) -> None:
        if not self.fits_tokenizer(tokenizer):
            raise ValueError(
                f"The tokenizer has {len(tokenizer):,} tokens, but the model has {self.tokens:,}. "
                "Use the tokenizer that it was trained with. To add tokens, add them to model.tokenizer, "
                "and call model.resize_token_embeddings(len(model.tokenizer))."
            )

    def to_dict(self) -> dict[str, Any]:
        """peft calls this before it looks a model up, whenever it was imported."""
        introduce_to_peft(self.model_type, self.lora_targets)
        return super().to_dict()

    def _check(self) -> None:
        require_count("vocab_size", self.vocab_size)
        require_count("max_position_embeddings", self.max_position_embeddings)
        require_choice("graph", self.graph, GRAPHS)
        require_choice("noise", self.noise, NOISES)
        require_choice("predicts", self.predicts, ("scores", "probabilities"))
        require_choice("time_conditioning", self.time_conditioning, (True, False))
        require_number("sigma_min", self.sigma_min, "above 0", lambda value: value > 0)
        require_number("sigma_max", self.sigma_max, "above sigma_min", lambda value: value > self.sigma_min)
        require_choice("shifts_logits", self.shifts_logits, (True, False))
        if self.attention_block is not None:
            require_count("attention_block", self.attention_block)
        if self.dropout is not None:
            require_number("dropout", self.dropout, "at least 0 and below 1", lambda value: 0 <= value < 1)
        if self.mask_id is not None:
            require_count("mask_id", self.mask_id, least=0)
            if self.graph != "absorb" or self.mask_id >= self.vocab_size:
                raise ValueError(
                    f"mask_id needs the absorbing graph, and must be below vocab_size, not {self.mask_id}."
                )
