"""A masked language model as an absorbing denoiser. This is the entry file of every artifact that wraps one."""

from typing import ClassVar

from transformers import AutoModelForMaskedLM, PreTrainedModel

from hf_sedd.configuration_masked_lm import MaskedLMConfig
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.generation.pipeline import SEDDPipeline
from hf_sedd.generation.settings import default_generation_config
from hf_sedd.network.masked_lm import MaskedLM

__all__ = ["MaskedLMConfig", "MaskedLMModel", "SEDDPipeline", "WrappedForMaskedLM"]


class MaskedLMModel(DiffusionModel, MaskedLM):
    """A pretrained masked language model as a `DiffusionModel`. Make one with `wrap`.

    Args:
        config: The backbone's config, with its mask and special tokens.
        backbone: The loaded model. By default one is built with random weights.
    """

    config_class = MaskedLMConfig
    config: MaskedLMConfig
    family = "masked_lm"
    auto_classes: ClassVar[dict[str, str]] = {"AutoModelForMaskedLM": "WrappedForMaskedLM"}
    base_model_prefix = "backbone"

    def __init__(self, config: MaskedLMConfig, backbone: PreTrainedModel | None = None) -> None:
        attention = config._attn_implementation  # before transformers chooses one for the wrapper
        super().__init__(config)
        if not self.graphs:
            self.add_backbone(backbone or self.build_backbone(AutoModelForMaskedLM, attention))
        self.generation_config = default_generation_config()
        self.post_init()


class WrappedForMaskedLM(MaskedLMModel):
    logits_first = True
