"""Cutting a row into blocks, each with the columns that the network reads while it is filled."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.generation.settings import SamplingSettings


@dataclass(frozen=True)
class MaskBlock:
    view: Tensor  # the columns that the network reads
    gaps: Tensor  # those of them that are filled


@dataclass(frozen=True)
class BlockPlanner:
    config: DiffusionConfig
    settings: SamplingSettings

    @property
    def in_blocks(self) -> bool:
        """Whether a text within the context may be written in several."""
        return bool(self.settings.block_length or self.settings.canvas_length or self.config.attention_block)

    def masks_after(self, prompt_length: int, wanted: int) -> int:
        """How many masks the network must see after a prompt, for `wanted` new tokens."""
        if wanted and self.config.attention_block:
            return wanted + -(prompt_length + wanted) % self.config.attention_block
        return self._canvas_ends(prompt_length, wanted)[-1] - prompt_length

    def blocks(self, real: Tensor, masked: Tensor, prompt_length: int) -> Iterator[MaskBlock]:
        pending = masked.clone()
        for view in self._views(real.nonzero()[:, 0], pending, prompt_length):
            for gaps in view[pending[view]].split(self.settings.block_length or len(real)):
                pending[gaps] = False
                if self.config.graph == "absorb":
                    yield MaskBlock(view, gaps)
                else:  # it has no state for what is not written yet, so its view ends there
                    yield MaskBlock(view[pending[view].cumsum(0) == 0], gaps)

    def _views(self, columns: Tensor, pending: Tensor, prompt_length: int) -> Iterator[Tensor]:
        if self.config.attention_block:
            yield from (view for view in self._causal(columns, self.config.attention_block) if pending[view].any())
            return
        first, *later = self._canvas_ends(prompt_length, len(columns) - prompt_length)
        yield from self._sliding(columns[:first])
        for end in later:
            yield from (view for view in self._sliding(columns[:end]) if pending[view].any())

    def _canvas_ends(self, prompt_length: int, wanted: int) -> list[int]:
        """A model of pairs knows one canvas after its prompt, which training cut short at the context."""
        size, context = self.settings.canvas_length, self.config.max_position_embeddings
        if not size or not wanted:
            return [prompt_length + wanted]
        first = prompt_length + (min(size, context - prompt_length) or size)
        return [first, *range(first + size, prompt_length + wanted + size, size)]

    def _causal(self, columns: Tensor, size: int) -> Iterator[Tensor]:
        """Nothing after a block can change it, so each view ends with one. It slides by whole blocks."""
        context = self.config.max_position_embeddings
        stride = max(1, self.settings.stride(context) // size) * size
        for end in range(size, len(columns) + size, size):
            strides = math.ceil(max(0, end - max(context, size)) / stride)
            yield columns[strides * stride : end]

    def _sliding(self, columns: Tensor) -> list[Tensor]:
        """Each window after the first adds at most a stride of columns, and reads as many before them as fit."""
        context = self.config.max_position_embeddings
        last = max(0, len(columns) - context)
        return [columns[start : start + context] for start in (*range(0, last, self.settings.stride(context)), last)]
