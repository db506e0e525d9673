"""The config of a decoder that denoises: the stock decoder's own, and the diffusion that it was trained for."""

from typing import Any, ClassVar

from hf_sedd.checks import require_choice
from hf_sedd.configuration_backbone import BackboneConfig

BACKBONES = ("llama", "qwen2", "qwen3")  # each layer of these attends to all that its mask shows, by rotary positions


class DecoderConfig(BackboneConfig):
    """`backbone_config` is a Llama's or a Qwen's. Its attention goes both ways, or by `attention_block`."""

    model_type = "decoder_diffusion"
    default_backbone: ClassVar[str] = "llama"

    def _own_backbone_config(self) -> Any:
        config = super()._own_backbone_config()
        config.update({"is_causal": False, "use_cache": False})
        return config

    def _check(self) -> None:
        super()._check()
        require_choice("The backbone's model_type", self.backbone_config.model_type, BACKBONES)
        if getattr(self.backbone_config, "use_sliding_window", False):
            raise ValueError("The backbone's use_sliding_window is set, and a denoiser must see its whole text.")
