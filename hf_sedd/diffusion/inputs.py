"""All that one pass of a network may be given, and asked for."""

from dataclasses import dataclass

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
    output_hidden_states: bool = False
    output_attentions: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether `ids` and `real` say it all."""
        asks_for_layers = self.output_hidden_states or self.output_attentions
        return self.embeds is None and self.positions is None and not asks_for_layers
