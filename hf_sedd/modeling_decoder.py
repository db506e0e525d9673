"""A stock decoder as an absorbing denoiser. This is the entry file of every artifact of LLaDA or Dream."""

from typing import ClassVar

from transformers import AutoModelForCausalLM

from hf_sedd.configuration_decoder import DecoderConfig
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.generation.pipeline import SEDDPipeline
from hf_sedd.generation.settings import default_generation_config
from hf_sedd.network.decoder import Decoder

__all__ = ["DecoderConfig", "DecoderForMaskedLM", "DecoderModel", "SEDDPipeline"]


class DecoderModel(DiffusionModel, Decoder):
    """A Llama or a Qwen that was trained to denoise, as a `DiffusionModel`. Make one with `convert`.

    Args:
        config: The backbone's config, with its mask, the reach of its attention, and whether its logits are shifted.
    """

    config_class = DecoderConfig
    config: DecoderConfig
    family = "decoder"
    auto_classes: ClassVar[dict[str, str]] = {"AutoModelForMaskedLM": "DecoderForMaskedLM"}
    base_model_prefix = "backbone"

    def __init__(self, config: DecoderConfig) -> None:
        attention = config._attn_implementation  # before transformers chooses one for the wrapper
        super().__init__(config)
        if not self.graphs:
            self.add_backbone(self.build_backbone(AutoModelForCausalLM, attention))
        self.generation_config = default_generation_config()
        self.post_init()


class DecoderForMaskedLM(DecoderModel):
    logits_first = True
