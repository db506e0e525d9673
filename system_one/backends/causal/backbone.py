"""One forward pass of any language model, with the output layer run at the slots alone."""

import inspect
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

from system_one.backends.base import evaluating, input_device, uncompiled
from system_one.backends.batching import Row
from system_one.backends.slots import SlotReads

_CACHE_ARGUMENTS = ("cache", "past_key_values", "cache_params")


class Backbone:
    def __init__(self, model: Any) -> None:
        self.model = model
        self.config = model.config.get_text_config()
        unwrapped = model.get_base_model() if hasattr(model, "get_base_model") else model
        self.arguments = set(inspect.signature(unwrapped.forward).parameters)
        self.cache_argument = next((name for name in _CACHE_ARGUMENTS if name in self.arguments), None)

    @property
    def device(self) -> torch.device:
        return input_device(self.model)

    @property
    def context(self) -> int | None:
        return getattr(self.config, "max_position_embeddings", None)

    @property
    def window(self) -> int | None:
        """The sliding window, if any layer has one."""
        kinds = getattr(self.config, "layer_types", None)
        return getattr(self.config, "sliding_window", None) if not kinds or "sliding_attention" in kinds else None

    def compile(self, mode: str | None) -> None:
        """The decoder alone: the output layer's hook and the media encoders stay eager."""
        self.model.get_decoder().compile(mode=mode, dynamic=True)

    def evaluating(self) -> AbstractContextManager[None]:
        return evaluating(self.model)

    def read(self, rows: Sequence[Row], *, cache: Any = None, keep_cache: bool = False, **inputs: Any) -> Any:
        """Fills the rows' slots, and returns the cache if asked to keep it.

        Rows are padded on the right, where a causal model needs no mask. `cache` holds what came before them.
        """
        width = max(map(len, rows))
        # Any text token can pad; a media placeholder, which may be the pad token, cannot.
        tokens = [ids + ids[-1:] * (width - len(ids)) for ids in (row.tokens for row in rows)]
        inputs["input_ids"] = torch.tensor(tokens, device=self.device)
        if cache is not None and self.cache_argument:
            inputs[self.cache_argument] = cache
        if rows[0].tree.depths[rows[0].nodes[0]] == 0:
            inputs |= self._media(rows, tokens)

        reads = SlotReads(rows)
        caching = keep_cache or cache is not None
        # A cache grows and is cut between passes, which would recompile and which no CUDA graph can follow.
        stance = uncompiled(self.model) if caching else nullcontext()
        with stance, reads.narrowing(self.model):
            output = self.model(**inputs, use_cache=caching)
        reads.fill(output.logits[0])
        return getattr(output, self.cache_argument, None) if keep_cache and self.cache_argument else None

    def _media(self, rows: Sequence[Row], tokens: list[list[int]]) -> dict[str, torch.Tensor]:
        joined = {name: torch.cat([row.tree.media[name] for row in rows]) for name in rows[0].tree.media}
        for name in rows[0].tree.token_types:
            types = [row.tree.token_types[name] for row in rows]
            joined[name] = torch.tensor(
                [[of.get(token, 0) for token in ids] for of, ids in zip(types, tokens, strict=True)]
            )
        return {
            name: value.to(self.device, self.model.dtype if value.is_floating_point() else None)
            for name, value in joined.items()
        }
