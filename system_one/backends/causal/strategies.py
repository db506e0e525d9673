"""Three ways to read a tree, fastest first. Each is exact only for some architectures: see `executor`."""

import copy
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

from system_one.backends.batching import Row, batches
from system_one.backends.causal.backbone import Backbone
from system_one.backends.causal.masks import additive, by_layer_kind, visible
from system_one.backends.tree import Layout

# A larger tree is read in pieces of this size, so that no mask grows with the number of questions.
PIECE = 512
# Tokens that may be read twice before a subtree earns a pass of its own.
REPEAT_ALLOWANCE = 128
# What one more pass costs, as a share of a full batch.
PASS_COST = 1 / 16


def read_packed(backbone: Backbone, layouts: Sequence[Layout], budget: int, attention: str = "causal") -> None:
    """A tree a row: a mask hides the branches from each other, and positions restart where they fork."""
    caching = not torch.is_grad_enabled()  # gradient checkpointing would drop the cache
    small = []
    for layout in layouts:
        if caching and len(layout) > PIECE and layout.fork() < len(layout):
            _read_in_pieces(backbone, layout, attention)
        else:
            small.append(layout)
    opening = _common_opening(small) if caching and attention == "causal" else 0
    cache = None
    if opening * (len(small) - 1) >= budget * PASS_COST:
        cache = DynamicCache()
        backbone.read([Row(small[0].tree, small[0].nodes[:opening], {})], cache=cache)
    else:
        opening = 0
    for layout in small:
        layout.tree.tokens_read += opening

    for batch in batches([Row.claim(each.tree, each.nodes[opening:], each) for each in small], budget):
        trees = [row.layout for row in batch if row.layout]
        if attention == "causal" and not opening and all(layout.fork() == len(layout) for layout in trees):
            backbone.read(batch)
            continue
        positions = pad_sequence([torch.tensor(layout.depths[opening:]) for layout in trees], batch_first=True)
        backbone.read(
            batch,
            cache=_repeated(cache, len(batch)) if opening else None,
            attention_mask=_mask(backbone, trees, attention, opening),
            position_ids=positions.to(backbone.device),
        )


def _common_opening(layouts: Sequence[Layout]) -> int:
    """How many tokens all the trees start with, short of any slot: the chat's opening, and often more."""
    if len(layouts) < 2 or any(layout.tree.media for layout in layouts):
        return 0
    trunks = []
    for layout in layouts:
        unread = takewhile(lambda node: node not in layout.tree.wanted, layout.nodes[: layout.fork() - 1])  # noqa: B023
        trunks.append([layout.tree.tokens[node] for node in unread])
    return sum(1 for _ in takewhile(lambda tokens: len(set(tokens)) == 1, zip(*trunks, strict=False)))


def _repeated(cache: Any, rows: int) -> Any:
    repeated = copy.deepcopy(cache)
    repeated.reorder_cache(torch.zeros(rows, dtype=torch.long))
    return repeated


def _mask(backbone: Backbone, layouts: Sequence[Layout], attention: str, cached: int = 0) -> torch.Tensor:
    columns = [torch.arange(len(layout)) for layout in layouts]
    seen = [visible(layout, keys[cached:], keys, attention) for layout, keys in zip(layouts, columns, strict=True)]
    return additive(seen, backbone)


def _read_in_pieces(backbone: Backbone, layout: Layout, attention: str) -> None:
    """The trunk, then piece after piece. In depth-first order a piece needs only its first column's ancestors."""
    cache = DynamicCache()
    ends, depths = torch.tensor(layout.ends), torch.tensor(layout.depths)
    cached = torch.arange(0)
    trunk = layout.fork()
    starts = [0, *range(trunk, len(layout), PIECE)]
    for start, end in zip(starts, [*starts[1:], len(layout)], strict=True):
        needed = ends[cached] > start
        if not needed.all():
            for layer in cache.layers:
                kept = needed.to(layer.keys.device)
                layer.keys, layer.values = layer.keys[:, :, kept], layer.values[:, :, kept]
        columns = torch.arange(start, end)
        cached = torch.cat([cached[needed], columns])
        plain = start == 0 and attention == "causal"
        backbone.read(
            [Row.claim(layout.tree, layout.nodes[start:end])],
            cache=cache,
            attention_mask=None if plain else additive([visible(layout, columns, cached, attention)], backbone),
            position_ids=depths[None, start:end].to(backbone.device),
        )


def read_continued(backbone: Backbone, layouts: Sequence[Layout], budget: int) -> None:
    """The trunk once, then each branch from a copy of its cache."""
    read_whole(backbone, [layout for layout in layouts if layout.fork() == len(layout)], budget)
    for layout in layouts:
        if layout.fork() < len(layout):
            _continue(backbone, layout, 0, None, budget)


def _continue(backbone: Backbone, layout: Layout, start: int, cache: Any, budget: int) -> None:
    tree, fork = layout.tree, layout.fork(start)
    # The last branch shares its parent's end, so `fork` is the first column of the first branch.
    cache = backbone.read([Row.claim(tree, layout.nodes[start:fork])], cache=copy.deepcopy(cache), keep_cache=True)
    depth = layout.depths[fork - 1] + 1
    rows, branch = [], fork
    while branch < layout.ends[start]:
        leaves = layout.leaves(branch, layout.ends[branch])
        if (len(leaves) - 1) * (layout.fork(branch) - branch) > REPEAT_ALLOWANCE:
            _continue(backbone, layout, branch, cache, budget)
        else:
            rows += [Row.claim(tree, tree.path(leaf, depth)) for leaf in leaves]
        branch = layout.ends[branch]
    for batch in batches(rows, budget):
        copies = max(budget // (depth + len(batch[-1])), 1)  # every row holds its own copy of the cache
        for first in range(0, len(batch), copies):
            part = batch[first : first + copies]
            backbone.read(part, cache=_repeated(cache, len(part)))


def read_whole(backbone: Backbone, layouts: Sequence[Layout], budget: int) -> None:
    """Every prompt from its first token."""
    rows = [
        Row.claim(layout.tree, layout.tree.path(leaf)) for layout in layouts for leaf in layout.leaves(0, len(layout))
    ]
    for batch in batches(rows, budget):
        backbone.read(batch)


def read_running_on(backbone: Backbone, layouts: Sequence[Layout], budget: int, attention: str) -> None:
    """A tree a row as one running sequence, for the attention modes in which a token sees what follows it."""
    for batch in batches([Row.claim(layout.tree, layout.nodes, layout) for layout in layouts], budget):
        mask = _mask(backbone, [row.layout for row in batch if row.layout], attention)
        backbone.read(batch, attention_mask=by_layer_kind(mask, backbone))
