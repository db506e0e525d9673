"""The config of a decoder that denoises: the stock decoder's own, and the diffusion that it was trained for."""

from typing import Any, ClassVar

from transformers import AutoConfig

from hf_sedd.checks import require_choice
from hf_sedd.diffusion.configuration import DiffusionConfig
from hub_audit.modeling.backbones import copied_config

BACKBONES = ("llama", "qwen2", "qwen3")  # each layer of these attends to all that its mask shows, by rotary positions


class DecoderConfig(DiffusionConfig):
    """`backbone_config` is a Llama's or a Qwen's. Its attention goes both ways, or by `attention_block`."""

    model_type = "decoder_diffusion"
    sub_configs: ClassVar[dict[str, type]] = {"backbone_config": AutoConfig}
    has_no_defaults_at_init = True

    predicts: str = "probabilities"
    time_conditioning: bool = False
    backbone_config: Any = None

    def __post_init__(self, **kwargs: Any) -> None:
        self.backbone_config = copied_config(self.backbone_config, "llama")
        self.backbone_config.update({"is_causal": False, "use_cache": False})
        super().__post_init__(**kwargs)

    def fits_tokenizer(self, tokenizer: Any) -> bool:
        return tokenizer.mask_token_id == self.mask_id and super().fits_tokenizer(tokenizer)

    def _check(self) -> None:
        super()._check()
        require_choice("The backbone's model_type", self.backbone_config.model_type, BACKBONES)
        if getattr(self.backbone_config, "use_sliding_window", False):
            raise ValueError("The backbone's use_sliding_window is set, and a denoiser must see its whole text.")
