"""The sizes of a DDiT, the network of SEDD and its successors."""

from typing import Any, ClassVar

from hf_sedd.checks import require_choice, require_count
from hf_sedd.diffusion.configuration import DiffusionConfig

SIZES = ("vocab_size", "hidden_size", "cond_dim", "num_hidden_layers", "num_attention_heads", "max_position_embeddings")


class SEDDConfig(DiffusionConfig):
    """The sizes of a diffusion transformer. The defaults describe SEDD small.

    Attributes:
        hidden_size: The width, an even multiple of `num_attention_heads`.
        cond_dim: The width of the noise level's embedding.
        scale_by_sigma: Whether scores are divided by expm1(σ). It is only for absorbing scores, and on by default.
    """

    model_type = "sedd"
    lora_targets: ClassVar[str] = r"(.*\.)?blocks\.\d+\.(attn_qkv|attn_out|mlp\.0|mlp\.2)"
    attribute_map: ClassVar[dict[str, str]] = {
        "n_blocks": "num_hidden_layers",
        "n_heads": "num_attention_heads",
        "length": "max_position_embeddings",
    }

    hidden_size: int = 768
    cond_dim: int = 128
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    dropout: float = 0.1
    scale_by_sigma: bool | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        if self.scale_by_sigma is None:
            self.scale_by_sigma = self.graph == "absorb" and self.predicts == "scores"
        super().__post_init__(**kwargs)

    def _check(self) -> None:
        super()._check()
        for name in SIZES:
            require_count(name, getattr(self, name))
        require_choice("scale_by_sigma", self.scale_by_sigma, (True, False))
        require_choice("shifts_logits", self.shifts_logits, (False,))
        if self.hidden_size % (2 * self.num_attention_heads):
            raise ValueError(
                f"hidden_size ({self.hidden_size}) must be an even multiple of num_attention_heads "
                f"({self.num_attention_heads}), because rotary embedding pairs the channels of each head."
            )
        if self.scale_by_sigma and self.graph != "absorb":
            raise ValueError(f"scale_by_sigma needs the absorbing graph, but the graph is {self.graph!r}.")
        if self.scale_by_sigma and self.predicts != "scores":
            raise ValueError("scale_by_sigma scales scores, but this network predicts probabilities.")
