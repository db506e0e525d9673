"""Readers: how much of a window the network runs at each step."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from hf_sedd.diffusion.network import Network
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.window import Window


@dataclass(frozen=True)
class Features:
    """Those of some rows and columns of a window."""

    values: Tensor
    rows: Tensor | None = None
    first_column: int = 0

    def logits(self, network: Network, places: Tensor) -> Tensor:
        if self.rows is None and not self.first_column:
            return network.logits_at(self.values, places)
        batch, columns = places.unbind(-1)
        if self.rows is not None:
            batch = torch.searchsorted(self.rows, batch.contiguous())
        return network.logits_at(self.values, torch.stack([batch, columns - self.first_column], -1))


class PlainReader:
    """Runs all of the window at every step."""

    padding_side = "right"

    def __init__(self, network: Network) -> None:
        self.network = network

    def begin(self, window: Window) -> None:
        self.attention_mask = window.attention_mask

    def read(self, ids: Tensor, modulations: list[Tensor], rows: Tensor | None) -> Features:
        """At least the free places of `rows`, or of all rows."""
        mask = self.attention_mask
        if rows is None:
            return Features(self.network.encode(ids, modulations, mask))
        own = [each if len(each) == 1 else each[rows.to(each.device)] for each in modulations]
        return Features(self.network.encode(ids[rows], own, None if mask is None else mask[rows]), rows)


class CachedReader(PlainReader):
    """Runs all of a window once, and then only from its block on. Revealed tokens no longer change the other keys."""

    padding_side = "left"  # so that the rows' blocks share their columns

    def begin(self, window: Window) -> None:
        super().begin(window)
        self.cache: Any = self.network.new_cache()
        self.span, self.later_span = slice(0, window.ids.shape[1]), self.span_of(window)

    def span_of(self, window: Window) -> slice:
        return slice(window.span.start, window.ids.shape[1])

    def read(self, ids: Tensor, modulations: list[Tensor], rows: Tensor | None) -> Features:
        span, self.span = self.span, self.later_span
        values = self.network.encode_span(ids, modulations, self.attention_mask, self.cache, span)
        return Features(values, first_column=span.start)


class DualCachedReader(CachedReader):
    """Keeps the keys after the block too, and so runs the block alone."""

    def span_of(self, window: Window) -> slice:
        return window.span


class BlockCausalReader(CachedReader):
    """Under block attention a finished block's keys never change, so keeping them for later blocks is exact."""

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        self.origin = torch.empty(0, 0, dtype=torch.long)

    def begin(self, window: Window) -> None:
        if len(self.origin) and window.origin[:, : self.origin.shape[1]].equal(self.origin):
            # The last block's final tokens are not in the cache yet, so the first pass takes that block along.
            self.attention_mask, self.later_span = window.attention_mask, self.span_of(window)
            self.span = slice(self.span.start, self.later_span.stop)
        else:  # the window has slid, or its rows have changed
            super().begin(window)
        self.origin = window.origin

    def span_of(self, window: Window) -> slice:
        length = window.ids.shape[1]
        return slice(max(0, length - (self.network.config.attention_block or length)), length)


def reader_for(network: Network, settings: SamplingSettings) -> PlainReader:
    config, can_cache = network.config, network.new_cache() is not None
    if not settings.use_cache:
        return PlainReader(network)
    # Keys that depend on the noise level change at every step.
    if can_cache and config.attention_block and not config.time_conditioning:
        return BlockCausalReader(network)
    if not settings.cache:
        return PlainReader(network)
    if not can_cache:
        raise ValueError(f"cache={settings.cache!r} needs a network that keeps keys and values. This one does not.")
    return DualCachedReader(network) if settings.cache == "dual" else CachedReader(network)
