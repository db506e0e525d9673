"""Running a language model's output layer at the slots alone."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import torch

from system_one.runtime.pauses import pause
from system_one.runtime.transfers import Uploads, fetch_later
from system_one.runtime.tree import Slot
from system_one.runtime.tree_rows import TreeRow

# For each value of a slot: its place in the slot, then its row and column in the tensor that it is read from.
Entries = dict[Slot, list[tuple[int, int, int]]]


class SlotReads:
    """Narrows the output layer's input to the slots.

    A hook, rather than a call of our own, keeps whatever the model does around that layer (soft caps, scales) and
    works when its weights are offloaded.
    """

    def __init__(self, rows: Sequence[TreeRow], uploads: Uploads, lead: int = 0) -> None:
        """`lead` tokens stand before each row's first node."""
        self.thread = threading.get_ident()
        scored: dict[tuple[int, int], int] = {}
        states: Entries = {}
        scores: Entries = {}
        for index, row in enumerate(rows):
            for column, wants in row.wanted.items():
                for want in wants:
                    if (tokens := want.slot.tokens) is None:
                        states.setdefault(want.slot, []).extend((place, index, lead + column) for place in want.places)
                    else:
                        line = scored.setdefault((index, lead + column), len(scored))
                        scores.setdefault(want.slot, []).extend((place, line, tokens[place]) for place in want.places)
        self.scored = uploads.add(list(scored) or [(0, 0)])
        self.states, self.scores = _Lookup(states, uploads), _Lookup(scores, uploads)

    @contextmanager
    def narrowing(self, model: Any) -> Iterator[None]:
        with model.get_output_embeddings().register_forward_pre_hook(self._keep_slots):
            yield

    def _keep_slots(self, _layer: torch.nn.Module, arguments: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor] | None:
        if threading.get_ident() != self.thread:
            return None
        self.hidden = arguments[0]
        return (at(self.hidden, self.scored())[None],)

    def fill(self, logits: torch.Tensor, hidden: torch.Tensor | None = None) -> None:
        """`hidden` is the output layer's whole input, unless `narrowing` has kept it."""
        if hidden is None:
            hidden = self.hidden
            del self.hidden  # the plan outlives this pass
        self.states.fill(hidden)
        self.scores.fill(logits.log_softmax(-1, dtype=torch.float32))
        pause()


class _Lookup:
    """Many wants served by indexing once: in training, each indexing has a gradient as large as its source."""

    def __init__(self, entries: Entries, uploads: Uploads) -> None:
        self.places = {slot: [place for place, _, _ in each] for slot, each in entries.items()}
        self.cells = uploads.add([(row, column) for _, row, column in chain(*entries.values())])

    def fill(self, source: torch.Tensor) -> None:
        if self.places:
            fetch_later(at(source, self.cells()), self._share_out)

    def _share_out(self, values: torch.Tensor) -> None:
        parts = values.split(list(map(len, self.places.values())))
        for (slot, places), part in zip(self.places.items(), parts, strict=True):
            slot.fill(places, part)


def at(source: torch.Tensor, cells: torch.Tensor) -> torch.Tensor:
    """`cells` holds pairs of a row and a column."""
    return source[cells.to(source.device).unbind(1)]
