"""What the configs share whose network is a stock transformers model, its backbone."""

from typing import Any, ClassVar

from transformers import AutoConfig

from hf_sedd.diffusion.configuration import DiffusionConfig
from hub_audit.modeling.backbones import copied_config


class BackboneConfig(DiffusionConfig):
    """Such a network predicts probabilities, is not told the noise level, and has its mask among its own tokens."""

    default_backbone: ClassVar[str]  # the `model_type` of a `backbone_config` that names none
    sub_configs: ClassVar[dict[str, type]] = {"backbone_config": AutoConfig}
    has_no_defaults_at_init = True

    predicts: str = "probabilities"
    time_conditioning: bool = False
    backbone_config: Any = None

    def __post_init__(self, **kwargs: Any) -> None:
        self.backbone_config = self._own_backbone_config()
        super().__post_init__(**kwargs)

    def fits_tokenizer(self, tokenizer: Any) -> bool:
        return tokenizer.mask_token_id == self.mask_id and super().fits_tokenizer(tokenizer)

    def _own_backbone_config(self) -> Any:
        return copied_config(self.backbone_config, self.default_backbone)
