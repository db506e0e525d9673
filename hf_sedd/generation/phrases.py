"""Runs of tokens that are never written, in whichever order their places are filled."""

from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor
from torch.nn.functional import pad


class BannedPhrases:
    def __init__(self, phrases: Sequence[Sequence[int]], vocab_size: int, device: torch.device) -> None:
        self.vocab_size = vocab_size
        by_length = groupby(sorted(phrases, key=len), len)
        self.tables = [torch.tensor([*alike]).to(device) for _, alike in by_length]  # each (phrases, their length)

    def completing(self, ids: Tensor, places: Tensor) -> Tensor:
        """(places, vocab_size): the tokens that would complete a phrase with those around the place."""
        counts = torch.zeros(len(places), self.vocab_size, dtype=torch.int32, device=ids.device)
        for table in self.tables:
            length = table.shape[1]
            around = pad(ids, (length - 1, length - 1), value=-1).unfold(1, 2 * length - 1, 1)[places.unbind(-1)]
            for offset in range(length):
                first = length - 1 - offset
                matches = around[:, None, first : first + length] == table
                # The place itself holds a mask, so it matches nothing.
                counts.index_add_(1, table[:, offset], (matches.sum(-1) == length - 1).int())
        return counts > 0

    def completed_together(self, ids: Tensor, new: Tensor) -> Tensor:
        """The `new` tokens to take back: those of one step do not see each other. The first of a phrase stays."""
        undone = torch.zeros_like(new)
        for table in self.tables:
            length = table.shape[1]
            runs = pad(ids, (0, length - 1), value=-1).unfold(1, length, 1)
            found = (runs[:, :, None] == table).all(-1).any(-1)
            fresh = pad(new, (0, length - 1)).unfold(1, length, 1)
            later = found[..., None] & fresh & (fresh.cumsum(-1) > 1)
            for offset in range(1, length):
                undone |= pad(later[..., offset], (offset, 0))[:, : ids.shape[1]]
        return undone
