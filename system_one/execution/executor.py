"""Chooses how to read trees: from the architecture, confirmed by a probe, and whole prompts when unsure."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch

from system_one.execution.backbone import Backbone
from system_one.execution.strategies import PIECE, read_continued, read_packed, read_running_on, read_whole
from system_one.execution.tree import ROOT, Layout, Tree

Strategy = Callable[[Backbone, Sequence[Layout], int], None]

# Past this a CPU gains nothing from a larger batch, and its activations fall out of the cache.
CPU_TOKEN_BUDGET = 2048
CUDA_GRAPH_MODES = ("reduce-overhead", "max-autotune")


class Executor:
    def __init__(self, model: Any, attention: str, token_budget: int) -> None:
        self.backbone = Backbone(model)
        self.attention = attention
        self.token_budget = token_budget
        kinds = getattr(self.backbone.config, "layer_types", None)
        has_full_attention = "full_attention" in kinds if kinds else self.backbone.window is None
        if attention != "causal" and not (has_full_attention and self._takes_masks):
            raise ValueError(
                f"Attention mode {attention!r} needs full-attention layers under sdpa or eager attention, "
                f"which this {model.config.model_type} backbone does not have. Use 'causal'."
            )

    def run(self, trees: Sequence[Tree]) -> None:
        """Fills every slot that the trees want."""
        on_cpu = self.backbone.device.type == "cpu"
        budget = min(self.token_budget, CPU_TOKEN_BUDGET) if on_cpu else self.token_budget
        layouts = [Layout(tree) for tree in trees if tree.wanted]
        if self.attention != "causal" and not self.shares_state:
            read_running_on(self.backbone, layouts, budget, self.attention)
        elif self.attention == "state":
            read_packed(self.backbone, layouts, budget, "state")
        else:
            chosen = [self._strategy(layout, alone=len(layouts) == 1) for layout in layouts]
            for strategy in dict.fromkeys(chosen):
                mine = [layout for layout, choice in zip(layouts, chosen, strict=True) if choice is strategy]
                strategy(self.backbone, mine, budget)

    def compile(self, mode: str | None) -> None:
        if self.attention != "causal" and mode in CUDA_GRAPH_MODES:
            raise ValueError(f"Compile mode {mode!r} records CUDA graphs, which need attention='causal'.")
        _ = self.packs  # probed now, or the probe's shapes would be compiled too
        self.backbone.compile(mode)

    @property
    def shares_state(self) -> bool:
        """Whether any number of questions can stand behind one reading of the state."""
        return self.attention == "causal" or (self.attention == "state" and self.packs and not self.backbone.window)

    def _strategy(self, layout: Layout, alone: bool) -> Strategy:
        # Such a backbone builds its mask or positions from the types, which no probe on text can confirm.
        if layout.tree.token_types:
            return read_whole
        # One short prompt among others can still share their opening.
        if layout.fork() == len(layout) and (alone or len(layout) > PIECE):
            return read_whole
        # The packed mask replaces the sliding window's, which matters only to a prompt longer than the window.
        if self.packs and max(layout.depths) < (self.backbone.window or torch.inf):
            return read_packed
        return read_continued if self.continues and not torch.is_grad_enabled() else read_whole

    @property
    def _takes_masks(self) -> bool:
        model = self.backbone.model
        return bool(model._supports_attention_backend) and self.backbone.config._attn_implementation in (
            "sdpa",
            "eager",
        )

    @cached_property
    def packs(self) -> bool:
        """Convolutions and recurrences would run across the branches, whatever the mask says."""
        backbone = self.backbone
        kinds = set(getattr(backbone.config, "layer_types", None) or [])
        rope = getattr(backbone.config, "rope_parameters", None) or {}
        return (
            self._takes_masks
            and kinds <= {"full_attention", "sliding_attention"}
            and "position_ids" in backbone.arguments
            and "mrope_section" not in rope  # a picture's positions are not its tokens' depths
            and self._agrees_with_whole_prompts(read_packed)
        )

    @cached_property
    def continues(self) -> bool:
        return self.backbone.cache_argument is not None and self._agrees_with_whole_prompts(read_continued)

    def _agrees_with_whole_prompts(self, strategy: Strategy) -> bool:
        model = self.backbone.model
        try:
            with self.backbone.evaluating():
                expected, found = self._probe(read_whole), self._probe(strategy)
        except (RuntimeError, ValueError, TypeError, AttributeError, IndexError):
            return False
        exact = model.dtype == torch.float32 and not torch.is_autocast_enabled(self.backbone.device.type)
        return bool((found - expected).norm() <= (1e-4 if exact else 0.08) * expected.norm())

    def _probe(self, strategy: Strategy) -> torch.Tensor:
        """The hidden states along three branches behind one trunk."""
        tree = Tree()
        text = torch.randint(20, min(self.backbone.config.vocab_size, 1000), (4, 5), generator=torch.Generator())
        trunk = tree.grow(ROOT, text[0].tolist())
        ends = [tree.grow(trunk, branch, share=False) for branch in text[1:].tolist()]
        slot = tree.want([node for end in ends for node in tree.path(end, tree.length(trunk))])
        strategy(self.backbone, [Layout(tree)], self.token_budget)
        return slot.values
