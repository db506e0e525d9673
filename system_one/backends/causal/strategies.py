"""Three strategies for reading a tree, fastest first. Each is exact only for some architectures: see `backend`.

Each plans all its passes and then runs them, so that an accelerator gets their tokens in one upload.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any

import torch
from transformers import DynamicCache

from system_one.backends.causal.backbone import Backbone, Pass
from system_one.backends.causal.masks import additive, by_layer_kind, planned_mask, visible
from system_one.runtime.modules import is_compiled
from system_one.runtime.transfers import Sent, Uploads
from system_one.runtime.tree import TreeLayout
from system_one.runtime.tree_rows import TreeRow, batches

Step = Callable[[], object]

# A larger tree is read in pieces of this size, so that no mask grows with the number of questions.
PIECE = 512
# Tokens that may be read twice before a subtree earns a pass of its own.
REPEAT_ALLOWANCE = 128
# What one more pass costs, as a share of a full batch.
PASS_COST = 1 / 16


def read_packed(backbone: Backbone, layouts: Sequence[TreeLayout], budget: int, attention: str = "causal") -> None:
    """A tree a row: a mask hides the branches from each other, and positions restart where they fork."""
    uploads, steps, small = Uploads(backbone.device), [], []
    for layout in layouts:
        if _may_cache() and len(layout) > PIECE and layout.fork() < len(layout):
            steps.append(_plan_pieces(backbone, layout, attention, uploads))
        else:
            small.append(layout)
    for step in [*steps, _plan_rows(backbone, small, budget, attention, uploads)]:
        step()


def _may_cache() -> bool:
    return not torch.is_grad_enabled()  # gradient checkpointing would drop the cache


def _plan_rows(
    backbone: Backbone, layouts: Sequence[TreeLayout], budget: int, attention: str, uploads: Uploads
) -> Step:
    opening = _common_opening(layouts) if _may_cache() and attention == "causal" else 0
    if opening * (len(layouts) - 1) < budget * PASS_COST:
        opening = 0
    first = Pass(backbone, [TreeRow(layouts[0].tree, layouts[0].nodes[:opening], {})], uploads) if opening else None
    for layout in layouts:
        layout.tree.tokens_read += opening

    passes, bucketed = [], not opening and is_compiled(backbone.model)
    for batch in batches([TreeRow.claim(each.tree, each.nodes[opening:], each) for each in layouts], budget):
        passes.append(planned := Pass(backbone, batch, uploads, bucketed))
        if attention != "causal" or opening or any(row.layout and row.layout.fork() < len(row) for row in batch):
            planned.inputs["attention_mask"] = planned_mask(planned, attention, opening)
            planned.position_by_depth()

    def run() -> None:
        cache = DynamicCache()
        if first:
            first.run(cache=cache)
        for planned in passes:
            planned.run(cache=_repeated(cache, planned) if first else None)

    return run


def _common_opening(layouts: Sequence[TreeLayout]) -> int:
    """How many tokens all the trees start with, short of any slot: the chat's opening, and often more."""
    if len(layouts) < 2 or any(layout.tree.media for layout in layouts):
        return 0
    trunks = []
    for layout in layouts:
        unread = takewhile(lambda node: node not in layout.tree.wanted, layout.nodes[: layout.fork() - 1])  # noqa: B023
        trunks.append([layout.tree.tokens[node] for node in unread])
    return sum(1 for _ in takewhile(lambda tokens: len(set(tokens)) == 1, zip(*trunks, strict=False)))


def _repeated(cache: Any, planned: Pass) -> Any:
    """A copy for each of the pass's rows."""
    repeated = copy.deepcopy(cache)
    repeated.reorder_cache(torch.zeros(planned.shape.rows, dtype=torch.long, device=planned.backbone.device))
    return repeated


def _plan_pieces(backbone: Backbone, layout: TreeLayout, attention: str, uploads: Uploads) -> Step:
    """The trunk, then piece after piece. In depth-first order a piece needs only its first column's ancestors."""
    ends = uploads.add(layout.ends)

    def mask(columns: Sent, width: int) -> torch.Tensor:
        keys = columns()
        return additive([visible(layout, keys[-width:], keys, attention, ends())], backbone)

    pieces: list[tuple[Sent | None, Pass]] = []
    cached: list[int] = []
    starts = [0, *range(layout.fork(), len(layout), PIECE)]
    for start, end in zip(starts, [*starts[1:], len(layout)], strict=True):
        needed = [place for place, column in enumerate(cached) if layout.ends[column] > start]
        planned = Pass(backbone, [TreeRow.claim(layout.tree, layout.nodes[start:end])], uploads)
        pieces.append((uploads.add(needed) if len(needed) < len(cached) else None, planned))
        cached = [*(cached[place] for place in needed), *range(start, end)]
        planned.position_by_depth()
        if start or attention != "causal":
            planned.inputs["attention_mask"] = partial(mask, uploads.add(cached), end - start)

    def run() -> None:
        cache = DynamicCache()
        for kept, planned in pieces:
            if kept:
                _cut(cache, kept())
            planned.run(cache=cache)

    return run


def _cut(cache: Any, kept: torch.Tensor) -> None:
    for layer in cache.layers:
        kept = kept.to(layer.keys.device)
        layer.keys, layer.values = layer.keys[:, :, kept], layer.values[:, :, kept]


def read_continued(backbone: Backbone, layouts: Sequence[TreeLayout], budget: int) -> None:
    """The trunk once, then each branch from a copy of its cache."""
    uploads = Uploads(backbone.device)
    lines = _plan_whole(backbone, [each for each in layouts if each.fork() == len(each)], budget, uploads)
    trees = [_plan_subtree(backbone, each, 0, budget, uploads) for each in layouts if each.fork() < len(each)]
    for step in [planned.run for planned in lines] + [tree.run for tree in trees]:
        step()


@dataclass(frozen=True)
class _Subtree:
    trunk: Pass
    subtrees: list["_Subtree"]
    branches: list[Pass]

    def run(self, cache: Any = None) -> None:
        cache = self.trunk.run(cache=copy.deepcopy(cache), keep_cache=True)
        for subtree in self.subtrees:
            subtree.run(cache)
        for planned in self.branches:
            planned.run(cache=_repeated(cache, planned))


def _plan_subtree(backbone: Backbone, layout: TreeLayout, start: int, budget: int, uploads: Uploads) -> _Subtree:
    tree, fork = layout.tree, layout.fork(start)
    # The last branch shares its parent's end, so `fork` is the first column of the first branch.
    trunk = Pass(backbone, [TreeRow.claim(tree, layout.nodes[start:fork])], uploads)
    depth = layout.depths[fork - 1] + 1
    subtrees, rows, branch = [], [], fork
    while branch < layout.ends[start]:
        leaves = layout.leaves(branch, layout.ends[branch])
        if (len(leaves) - 1) * (layout.fork(branch) - branch) > REPEAT_ALLOWANCE:
            subtrees.append(_plan_subtree(backbone, layout, branch, budget, uploads))
        else:
            rows += [TreeRow.claim(tree, tree.path(leaf, depth)) for leaf in leaves]
        branch = layout.ends[branch]
    branches = []
    for batch in batches(rows, budget):
        copies = max(budget // (depth + len(batch[-1])), 1)  # every row holds its own copy of the cache
        branches += [Pass(backbone, batch[first : first + copies], uploads) for first in range(0, len(batch), copies)]
    return _Subtree(trunk, subtrees, branches)


def read_whole(backbone: Backbone, layouts: Sequence[TreeLayout], budget: int) -> None:
    """Every prompt from its first token."""
    for planned in _plan_whole(backbone, layouts, budget, Uploads(backbone.device)):
        planned.run()


def _plan_whole(backbone: Backbone, layouts: Sequence[TreeLayout], budget: int, uploads: Uploads) -> list[Pass]:
    rows = [
        TreeRow.claim(layout.tree, layout.tree.path(leaf))
        for layout in layouts
        for leaf in layout.leaves(0, len(layout))
    ]
    bucketed = is_compiled(backbone.model)
    return [Pass(backbone, batch, uploads, bucketed) for batch in batches(rows, budget)]


def read_running_on(backbone: Backbone, layouts: Sequence[TreeLayout], budget: int, attention: str) -> None:
    """A tree a row as one running sequence, for the attention modes in which a token sees what follows it."""
    uploads, bucketed = Uploads(backbone.device), is_compiled(backbone.model)
    rows = [TreeRow.claim(layout.tree, layout.nodes, layout) for layout in layouts]
    passes = [Pass(backbone, batch, uploads, bucketed) for batch in batches(rows, budget)]
    masks = [planned_mask(planned, attention) for planned in passes]
    for planned, mask in zip(passes, masks, strict=True):
        planned.run(attention_mask=by_layer_kind(mask(), backbone))
