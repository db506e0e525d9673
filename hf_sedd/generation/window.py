"""The part of a batch that the sampler has in view."""

from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True)
class Bans:
    """Tokens that may not stand at some places."""

    rules: Tensor
    """(batch, length): each place's row of `table`."""
    table: Tensor
    """(rules, vocab_size): true for a banned token."""


@dataclass(frozen=True)
class Window:
    """Its tensors are (batch, length). All but `origin` are on the network's device."""

    ids: Tensor
    free: Tensor
    """The positions to fill now."""
    prompt: Tensor
    """The tokens that the caller gave, which guidance hides."""
    origin: Tensor
    """Each position's index in the whole canvas, or -1 for padding."""
    sizes: list[int]
    """How many positions of each row are free, which it would take a wait to learn from an accelerator."""
    span: slice
    """The columns that hold them."""
    attention_mask: Tensor | None = None
    bans: Bans | None = None
