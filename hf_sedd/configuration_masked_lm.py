"""The config of a wrapped masked language model: the backbone's own, and the diffusion that it is read as."""

from typing import ClassVar

from hf_sedd.configuration_backbone import BackboneConfig


class MaskedLMConfig(BackboneConfig):
    """`opening_ids` and `closing_ids`, such as [CLS] and [SEP], go around every text, outside its context."""

    model_type = "masked_lm_diffusion"
    default_backbone: ClassVar[str] = "bert"

    opening_ids: list[int] | None = None
    closing_ids: list[int] | None = None

    @property
    def longest_row(self) -> int:
        return len(self.opening_ids or []) + self.max_position_embeddings + len(self.closing_ids or [])

    def _check(self) -> None:
        super()._check()
        if self.attention_block or self.shifts_logits:
            raise ValueError("A masked language model reads the whole text, with no attention_block or shifts_logits.")
