"""All that one pass of a network may be given, and asked for."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Inputs:
    ids: Tensor
    real: Tensor | None = None
    """False at padding, if there is any."""
    embeds: Tensor | None = None
    """Read in place of the embeddings of `ids`."""
    positions: Tensor | None = None
    """By default the real tokens count from 0."""
    visible: Tensor | None = None
    """Which tokens each attends to, (batch, 1, length, length), in place of the network's own rule."""
    output_hidden_states: bool = False
    output_attentions: bool = False

    @classmethod
    def of(cls, ids: Tensor, attention_mask: Tensor | None) -> "Inputs":
        """Padding may hold any id, and gets 0."""
        if attention_mask is None:
            return cls(ids)
        real = attention_mask.to(ids.device, torch.bool)
        return cls(ids.masked_fill(~real, 0), real)

    @property
    def is_plain(self) -> bool:
        """Whether `ids` and `real` say it all."""
        asks_for_layers = self.output_hidden_states or self.output_attentions
        return self.embeds is None and self.positions is None and self.visible is None and not asks_for_layers
