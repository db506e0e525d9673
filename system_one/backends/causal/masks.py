"""Who sees whom. With s the state's length, token q sees token k when:

causal  k <= q, within q's own prompt
state   the same, or both are in the state
prompt  always (a tree holds one question)
set     either is in the state, or both are in one question
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from system_one.backends.causal.backbone import Backbone, Pass
from system_one.runtime.shapes import Shape
from system_one.runtime.transfers import Sent
from system_one.runtime.tree import TreeLayout


def visible(
    layout: TreeLayout, queries: torch.Tensor, keys: torch.Tensor, attention: str, ends: torch.Tensor | None = None
) -> torch.Tensor:
    """[queries, keys] booleans, for columns of the layout. `ends` are the layout's, on the columns' device."""
    q, k, s = queries[:, None], keys[None, :], layout.tree.state_length
    if attention == "prompt":
        return torch.ones(len(queries), len(keys), dtype=torch.bool, device=keys.device)
    ends = torch.tensor(layout.ends) if ends is None else ends
    if attention == "set":
        # Each question is one unbranched line, so its columns share their end.
        return (q < s) | (k < s) | (ends[q] == ends[k])
    ancestor = (k <= q) & (q < ends[k])
    return ancestor | ((q < s) & (k < s)) if attention == "state" else ancestor


def additive(seen: Sequence[torch.Tensor], backbone: Backbone, shape: Shape | None = None) -> torch.Tensor:
    """[rows, 1, queries, keys] in the model's dtype. Eager attention would add a boolean mask as ones and zeros."""
    dtype, device = backbone.model.dtype, backbone.device
    shape = shape or Shape(len(seen), max(map(len, seen)))
    cached = seen[0].shape[1] - seen[0].shape[0]
    size = (shape.rows, 1, shape.width, cached + shape.width)
    mask = torch.full(size, torch.finfo(dtype).min, dtype=dtype, device=device)
    for index, row in enumerate(seen):
        mask[index, 0, : row.shape[0], : row.shape[1]].masked_fill_(row.to(device), 0)
        mask[index, 0, row.shape[0] :, 0].zero_()  # padding must see something, or it turns to NaN
    mask[len(seen) :].zero_()
    return mask


def planned_mask(planned: Pass, attention: str, cached: int = 0) -> Callable[[], torch.Tensor]:
    """Makes the mask of a pass whose rows are whole layouts, but for their first `cached` columns."""
    backbone, shape = planned.backbone, planned.shape
    layouts = [(row.layout, planned.uploads.add(row.layout.ends)) for row in planned.rows if row.layout]

    def seen(layout: TreeLayout, ends: Sent) -> torch.Tensor:
        keys = torch.arange(len(layout), device=backbone.device)
        return visible(layout, keys[cached:], keys, attention, ends())

    return lambda: additive([seen(layout, ends) for layout, ends in layouts], backbone, shape)


def by_layer_kind(full: torch.Tensor, backbone: Backbone) -> Any:
    """`full` for the full-attention layers of unbranched rows; other layers keep their own causal reach."""
    kinds = set(getattr(backbone.config, "layer_types", None) or ["full_attention"])
    if kinds == {"full_attention"}:
        return full
    masks: dict[str, torch.Tensor | None] = dict.fromkeys(kinds | {"linear_attention"})
    if backbone.window:
        columns = torch.arange(full.shape[-1], device=full.device)
        gaps = columns[:, None] - columns
        masks["sliding_attention"] = additive([(gaps >= 0) & (gaps < backbone.window)] * len(full), backbone)
    return masks | {"full_attention": full}
