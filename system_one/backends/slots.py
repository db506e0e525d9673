"""Running a language model's output layer at the slots alone."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any

import torch

from system_one.backends.batching import Row
from system_one.backends.tree import Slot, Want
from system_one.pausing import pause


class SlotReads:
    """Narrows the output layer's input to the slots.

    A hook, rather than a call of our own, keeps whatever the model does around that layer (soft caps, scales) and
    works when its weights are offloaded.
    """

    def __init__(self, rows: Sequence[Row], lead: int = 0) -> None:
        """`lead` tokens stand before each row's first node."""
        self.thread = threading.get_ident()
        self.scored: dict[tuple[int, int], int] = {}
        self.states, self.scores = _Lookup(), _Lookup()
        for index, row in enumerate(rows):
            for column, wants in row.wanted.items():
                for want in wants:
                    if want.slot.tokens is None:
                        self.states.add(want, index, [lead + column] * len(want.places))
                    else:
                        line = self.scored.setdefault((index, lead + column), len(self.scored))
                        self.scores.add(want, line, [want.slot.tokens[place] for place in want.places])

    @contextmanager
    def narrowing(self, model: Any) -> Iterator[None]:
        with model.get_output_embeddings().register_forward_pre_hook(self._keep_slots):
            yield

    def _keep_slots(self, _layer: torch.nn.Module, arguments: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor] | None:
        if threading.get_ident() != self.thread:
            return None
        self.hidden = arguments[0]
        rows, columns = zip(*(self.scored or [(0, 0)]), strict=True)
        return (self.hidden[list(rows), list(columns)][None],)

    def fill(self, logits: torch.Tensor) -> None:
        self.states.fill(self.hidden)
        self.scores.fill(logits.log_softmax(-1, dtype=torch.float32))
        pause()


class _Lookup:
    """Many wants served by indexing once: in training, each indexing has a gradient as large as its source."""

    def __init__(self) -> None:
        self.entries: dict[Slot, list[tuple[int, int, int]]] = {}
        """Each one's place in its slot, then its row and column in the source."""

    def add(self, want: Want, row: int, columns: list[int]) -> None:
        self.entries.setdefault(want.slot, []).extend(zip(want.places, repeat(row), columns))

    def fill(self, source: torch.Tensor) -> None:
        if self.entries:
            _, rows, columns = zip(*chain(*self.entries.values()), strict=True)
            parts = source[list(rows), list(columns)].float().cpu().split(list(map(len, self.entries.values())))
            for (slot, entries), values in zip(self.entries.items(), parts, strict=True):
                slot.fill([place for place, _, _ in entries], values)
