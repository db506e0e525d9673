"""Readers: how much of a window the network runs at each step."""

from dataclasses import dataclass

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
        self.cache = self.network.new_cache()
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


def reader_for(network: Network, settings: SamplingSettings) -> PlainReader:
    if not settings.use_cache or not settings.cache:
        return PlainReader(network)
    if network.new_cache() is None:
        raise ValueError(
            f"cache={settings.cache!r} needs a network that can keep keys and values, and this one cannot."
        )
    if settings.cache == "dual":
        return DualCachedReader(network)
    return CachedReader(network)
