"""The config of a wrapped masked language model: the backbone's own, and the diffusion that it is read as."""

from typing import Any, ClassVar

from transformers import AutoConfig

from hf_sedd.diffusion.configuration import DiffusionConfig
from hub_audit.modeling.backbones import copied_config


class MaskedLMConfig(DiffusionConfig):
    """`opening_ids` and `closing_ids`, such as [CLS] and [SEP], go around every text, outside its context."""

    model_type = "masked_lm_diffusion"
    sub_configs: ClassVar[dict[str, type]] = {"backbone_config": AutoConfig}
    has_no_defaults_at_init = True

    predicts: str = "probabilities"
    time_conditioning: bool = False
    backbone_config: Any = None
    opening_ids: list[int] | None = None
    closing_ids: list[int] | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        self.backbone_config = copied_config(self.backbone_config, "bert")
        super().__post_init__(**kwargs)

    @property
    def longest_row(self) -> int:
        return len(self.opening_ids or []) + self.max_position_embeddings + len(self.closing_ids or [])

    def _check(self) -> None:
        super()._check()
        if self.attention_block or self.shifts_logits:
            raise ValueError("A masked language model reads the whole text, with no attention_block or shifts_logits.")

    def fits_tokenizer(self, tokenizer: Any) -> bool:
        return tokenizer.mask_token_id == self.mask_id and super().fits_tokenizer(tokenizer)
