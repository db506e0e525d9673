"""One forward pass of any language model, with the output layer run at the slots alone."""

import inspect
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

from system_one.execution.batching import Row
from system_one.execution.tree import Want

_CACHE_ARGUMENTS = ("cache", "past_key_values", "cache_params")


class Backbone:
    def __init__(self, model: Any) -> None:
        self.model = model
        self.config = model.config.get_text_config()
        unwrapped = model.get_base_model() if hasattr(model, "get_base_model") else model
        self.arguments = set(inspect.signature(unwrapped.forward).parameters)
        self.cache_argument = next((name for name in _CACHE_ARGUMENTS if name in self.arguments), None)
        self.compiled = False

    @property
    def device(self) -> torch.device:
        """Where the inputs go. Offloaded embeddings report `meta`, and accelerate then moves the inputs itself."""
        device = self.model.get_input_embeddings().weight.device
        return torch.device("cpu") if device.type == "meta" else device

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
        self.compiled = True

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """No dropout and no gradients."""
        was_training = self.model.training
        if was_training:
            self.model.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            if was_training:
                self.model.train()

    def read(self, rows: Sequence[Row], *, cache: Any = None, keep_cache: bool = False, **inputs: Any) -> Any:
        """Fills the rows' slots, and returns the cache if asked to keep it.

        Rows are padded on the right, where a causal model needs no mask. `cache` holds what came before them.
        """
        width = max(map(len, rows))
        tokens = [[row.tree.tokens[node] for node in row.nodes] for row in rows]
        # Any text token can pad; a media placeholder, which may be the pad token, cannot.
        tokens = [ids + ids[-1:] * (width - len(ids)) for ids in tokens]
        inputs["input_ids"] = torch.tensor(tokens, device=self.device)
        if cache is not None and self.cache_argument:
            inputs[self.cache_argument] = cache
        if rows[0].tree.depths[rows[0].nodes[0]] == 0:
            inputs |= self._media(rows, tokens)

        reads = _Reads(rows)
        hook = self.model.get_output_embeddings().register_forward_pre_hook(reads.keep_slots)
        caching = keep_cache or cache is not None
        try:
            # A cache grows and is cut between passes, which would recompile and which no CUDA graph can follow.
            with torch.compiler.set_stance("force_eager") if caching and self.compiled else nullcontext():
                output = self.model(**inputs, use_cache=caching)
        finally:
            hook.remove()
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


class _Reads:
    """Narrows the output layer's input to the slots.

    A hook, rather than a call of our own, keeps whatever the model does around that layer (soft caps, scales) and
    works when its weights are offloaded.
    """

    def __init__(self, rows: Sequence[Row]) -> None:
        self.thread = threading.get_ident()
        self.scored: dict[tuple[int, int], int] = {}
        self.states, self.scores = _Lookup(), _Lookup()
        for index, row in enumerate(rows):
            for column, wants in row.wanted.items():
                for want in wants:
                    if want.slot.tokens is None:
                        self.states.add(want, index, [column] * len(want.places))
                    else:
                        line = self.scored.setdefault((index, column), len(self.scored))
                        self.scores.add(want, line, [want.slot.tokens[place] for place in want.places])

    def keep_slots(self, _layer: torch.nn.Module, arguments: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor] | None:
        if threading.get_ident() != self.thread:
            return None
        self.hidden = arguments[0]
        rows, columns = zip(*(self.scored or [(0, 0)]), strict=True)
        return (self.hidden[list(rows), list(columns)][None],)

    def fill(self, logits: torch.Tensor) -> None:
        self.states.fill(self.hidden)
        self.scores.fill(logits.log_softmax(-1, dtype=torch.float32))


class _Lookup:
    """Many wants served by indexing once: in training, each indexing has a gradient as large as its source."""

    def __init__(self) -> None:
        self.wants: list[Want] = []
        self.rows: list[int] = []
        self.columns: list[int] = []

    def add(self, want: Want, row: int, columns: list[int]) -> None:
        self.wants.append(want)
        self.rows += [row] * len(columns)
        self.columns += columns

    def fill(self, source: torch.Tensor) -> None:
        if self.wants:
            parts = source[self.rows, self.columns].float().cpu().split([len(want.places) for want in self.wants])
            for want, values in zip(self.wants, parts, strict=True):
                want.slot.fill(want.places, values)
