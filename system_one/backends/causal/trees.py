"""Chooses how to read trees: from the architecture, confirmed by a probe, and whole prompts when unsure."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    MODEL_FOR_MULTIMODAL_LM_MAPPING,
    AutoModelForCausalLM,
    AutoModelForMultimodalLM,
)

from system_one.backends.base import GENERALIST, Backend
from system_one.backends.causal.backbone import Backbone
from system_one.backends.causal.causality import require_causal
from system_one.backends.causal.strategies import PIECE, read_continued, read_packed, read_running_on, read_whole
from system_one.backends.job import Job
from system_one.runtime.probing import agrees, fall_back
from system_one.runtime.tree import ROOT, Tree, TreeLayout
from system_one.settings import Settings

Strategy = Callable[[Backbone, Sequence[TreeLayout], int], None]

PROCESSOR_FILES = ("processor_config.json", "preprocessor_config.json")
CUDA_GRAPH_MODES = ("reduce-overhead", "max-autotune")
# Their cache keeps to a sliding window that their plain pass ignores, which a short probe cannot see.
WINDOW_IN_CACHE_ONLY = ("moshi",)


class TreeBackend(Backend):
    """Fills the slots of prefix trees with a causal language model. A subclass lays the trees out."""

    def __init__(self, model: Any, tokenizer: Any, settings: Settings, token_budget: int) -> None:
        super().__init__(model, tokenizer, settings, token_budget)
        self.backbone = Backbone(model)
        self.attention = attention = settings.attention
        kinds = getattr(self.backbone.config, "layer_types", None)
        has_full_attention = "full_attention" in kinds if kinds else self.backbone.window is None
        if attention != "causal" and not (has_full_attention and self._takes_masks):
            raise ValueError(
                f"Attention mode {attention!r} needs full-attention layers under sdpa or eager attention, "
                f"which this {model.config.model_type} backbone does not have. Use 'causal'."
            )

    @classmethod
    def auto_class(cls, config: Any) -> Any:
        """The one that gives the architecture with its output layer, and with its media encoders if it has any."""
        if config.is_encoder_decoder:
            cause = "it is an encoder-decoder"
        elif type(config) in MODEL_FOR_MULTIMODAL_LM_MAPPING:
            return AutoModelForMultimodalLM
        elif type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING:
            cause = "transformers has no such head for it"
        # Only BERT and its kin heed `is_decoder`. GPT-NeoX leaves it false, and is causal all the same.
        elif type(config) in MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", True):
            cause = "without is_decoder it attends both ways"
        else:
            return AutoModelForCausalLM
        raise ValueError(
            f"A {config.model_type} model is not a causal language model ({cause}), and has no head for a task that "
            f"System One knows. Wrap {GENERALIST}, or a fine-tuned classifier or sentence encoder."
        )

    def run(self, inputs: Sequence[Tree]) -> None:
        budget = self.batch_tokens
        layouts = [TreeLayout(tree) for tree in inputs if tree.wanted]
        if self.attention != "causal" and not self.shares_state:
            read_running_on(self.backbone, layouts, budget, self.attention)
        elif self.attention == "state":
            read_packed(self.backbone, layouts, budget, "state")
        else:
            chosen = [self._strategy(layout, alone=len(layouts) == 1) for layout in layouts]
            for strategy in dict.fromkeys(chosen):
                mine = [layout for layout, choice in zip(layouts, chosen, strict=True) if choice is strategy]
                strategy(self.backbone, mine, budget)

    def cost(self, job: Job) -> int:
        return sum(map(self._tree_cost, job.inputs))

    def _tree_cost(self, tree: Tree) -> int:
        layout = TreeLayout(tree)
        if self.attention == "causal" and tree.wanted and self._strategy(layout, alone=True) is read_whole:
            return sum(map(tree.length, layout.leaves(0, len(layout))))
        return len(layout)

    def compile(self, mode: str | None) -> None:
        if self.attention != "causal" and mode in CUDA_GRAPH_MODES:
            raise ValueError(f"Compile mode {mode!r} records CUDA graphs, which need attention='causal'.")
        self.backbone.compile(mode)

    @property
    def shares_state(self) -> bool:
        return self.attention == "causal" or (self.attention == "state" and self.packs and not self.backbone.window)

    def _strategy(self, layout: TreeLayout, alone: bool) -> Strategy:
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
        kinds = set(getattr(self.backbone.config, "layer_types", None) or [])
        rope = getattr(self.backbone.config, "rope_parameters", None) or {}
        if others := kinds - {"full_attention", "sliding_attention"}:
            # Convolutions and recurrences would run across the branches, whatever the mask says.
            return fall_back(self.model, "packed", f"it has {' and '.join(sorted(others))} layers")
        if not self._takes_masks or "position_ids" not in self.backbone.arguments:
            return fall_back(self.model, "packed", "it cannot be given a mask and positions")
        if "mrope_section" in rope:
            return fall_back(self.model, "packed", "a picture's positions are not its tokens' depths")
        return self._agrees_with_whole_prompts(read_packed)

    @cached_property
    def continues(self) -> bool:
        if not self.packs:  # one that does has agreed with a causal mask
            require_causal(self.backbone)
        if self.backbone.cache_argument is None:
            return fall_back(self.model, "continued", "it takes no cache")
        if self.backbone.config.model_type in WINDOW_IN_CACHE_ONLY:
            return fall_back(self.model, "continued", "its cache forgets what its plain pass sees")
        return self._agrees_with_whole_prompts(read_continued)

    def _agrees_with_whole_prompts(self, strategy: Strategy) -> bool:
        name = strategy.__name__.removeprefix("read_")
        return agrees(self.model, name, lambda: self._probe(strategy), lambda: self._probe(read_whole))

    def _probe(self, strategy: Strategy) -> torch.Tensor:
        """The hidden states along three branches behind one trunk."""
        tree = Tree()
        text = torch.randint(20, min(self.backbone.config.vocab_size, 1000), (4, 5), generator=torch.Generator())
        trunk = tree.grow(ROOT, text[0].tolist())
        ends = [tree.grow(trunk, branch, share=False) for branch in text[1:].tolist()]
        slot = tree.want([node for end in ends for node in tree.path(end, tree.length(trunk))])
        strategy(self.backbone, [TreeLayout(tree)], self.token_budget)
        return slot.values
