"""One forward pass of any language model, with the output layer run at the slots alone."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import torch

from system_one.runtime.modules import input_device, uncompiled
from system_one.runtime.shapes import Shape
from system_one.runtime.slots import SlotReads
from system_one.runtime.transfers import Uploads
from system_one.runtime.tree_rows import TreeRow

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


class Pass:
    """A forward pass that is planned before any is run, so that one upload serves them all.

    Rows are padded on the right, where a causal model needs no mask.
    """

    def __init__(self, backbone: Backbone, rows: Sequence[TreeRow], uploads: Uploads, bucketed: bool = False) -> None:
        self.backbone, self.rows, self.uploads = backbone, rows, uploads
        tree, tokens = rows[0].tree, [row.tokens for row in rows]
        self.opens = tree.depths[rows[0].nodes[0]] == 0
        self.shape = Shape.around(tokens, bucketed, backbone.context)
        if tree.media or tree.token_types:  # a spare row would need media of its own
            self.shape = Shape(len(rows), self.shape.width)
        # Any text token can pad; a media placeholder, which may be the pad token, cannot.
        tokens = self.shape.pad(tokens)
        self.inputs: dict[str, Callable[[], Any]] = {"input_ids": uploads.add(tokens)}
        """The model's arguments, each made on the device when the pass runs."""
        for name in tree.token_types if self.opens else ():
            types = [row.tree.token_types[name] for row in rows]
            self.inputs[name] = uploads.add(
                [[of.get(token, 0) for token in ids] for of, ids in zip(types, tokens, strict=True)]
            )
        self.reads = SlotReads(rows, uploads)

    def position_by_depth(self) -> None:
        depths = [[row.tree.depths[node] for node in row.nodes] for row in self.rows]
        self.inputs["position_ids"] = self.uploads.add(self.shape.pad(depths, 0))

    def run(self, *, cache: Any = None, keep_cache: bool = False, **inputs: Any) -> Any:
        """Fills the rows' slots, and returns the cache if asked to keep it. `cache` holds what came before them."""
        model, cache_argument = self.backbone.model, self.backbone.cache_argument
        inputs |= {name: make() for name, make in self.inputs.items()} | (self._media() if self.opens else {})
        if cache is not None and cache_argument:
            inputs[cache_argument] = cache
        caching = keep_cache or cache is not None
        # A cache grows and is cut between passes, which would recompile and which no CUDA graph can follow.
        stance = uncompiled(model) if caching else nullcontext()
        with stance, self.reads.narrowing(model):
            output = model(**inputs, use_cache=caching)
        self.reads.fill(output.logits[0])
        return getattr(output, cache_argument, None) if keep_cache and cache_argument else None

    def _media(self) -> dict[str, torch.Tensor]:
        joined = {name: torch.cat([row.tree.media[name] for row in self.rows]) for name in self.rows[0].tree.media}
        return {
            name: value.to(self.backbone.device, self.backbone.model.dtype if value.is_floating_point() else None)
            for name, value in joined.items()
        }
