"""A table with a vector for each token, as a transformers model."""

from typing import Any

from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput


class StaticConfig(PreTrainedConfig):
    model_type = "static_embeddings"

    vocab_size: int = 1
    hidden_size: int = 1
    max_position_embeddings: int = 32_768
    """The table has no positions. This bounds the memory that one text takes."""


class StaticModel(PreTrainedModel):
    config_class = StaticConfig
    _supports_sdpa = _supports_flash_attn = True  # it has no attention, so any that is asked for will do

    def __init__(self, config: StaticConfig) -> None:
        super().__init__(config)
        self.embed_tokens = nn.Embedding(config.vocab_size, config.hidden_size)
        self.post_init()

    def forward(self, input_ids: Tensor, **unused: Any) -> BaseModelOutput:
        return BaseModelOutput(last_hidden_state=self.embed_tokens(input_ids))
