"""Who sees whom. With s the state's length, token q sees token k when:

causal  k <= q, within q's own prompt
state   the same, or both are in the state
prompt  always (a tree holds one question)
set     either is in the state, or both are in one question
"""

from collections.abc import Sequence
from typing import Any

import torch

from system_one.backends.causal.backbone import Backbone
from system_one.backends.tree import Layout


def visible(layout: Layout, queries: torch.Tensor, keys: torch.Tensor, attention: str) -> torch.Tensor:
    """[queries, keys] booleans, for columns of the layout."""
    q, k, s = queries[:, None], keys[None, :], layout.tree.state_length
    if attention == "prompt":
        return torch.ones(len(queries), len(keys), dtype=torch.bool)
    ends = torch.tensor(layout.ends)
    if attention == "set":
        # Each question is one unbranched line, so its columns share their end.
        return (q < s) | (k < s) | (ends[q] == ends[k])
    ancestor = (k <= q) & (q < ends[k])
    return ancestor | ((q < s) & (k < s)) if attention == "state" else ancestor


def additive(seen: Sequence[torch.Tensor], backbone: Backbone) -> torch.Tensor:
    """[rows, 1, queries, keys] in the model's dtype. Eager attention would add a boolean mask as ones and zeros."""
    dtype = backbone.model.dtype
    height, width = (max(row.shape[side] for row in seen) for side in (0, 1))
    mask = torch.full((len(seen), 1, height, width), torch.finfo(dtype).min, dtype=dtype)
    for index, row in enumerate(seen):
        mask[index, 0, : row.shape[0], : row.shape[1]].masked_fill_(row, 0)
        mask[index, 0, row.shape[0] :, 0] = 0  # padding must see something, or it turns to NaN
    return mask.to(backbone.device)


def by_layer_kind(full: torch.Tensor, backbone: Backbone) -> Any:
    """`full` for the full-attention layers of unbranched rows; other layers keep their own causal reach."""
    kinds = set(getattr(backbone.config, "layer_types", None) or ["full_attention"])
    if kinds == {"full_attention"}:
        return full
    masks: dict[str, torch.Tensor | None] = dict.fromkeys(kinds | {"linear_attention"})
    if backbone.window:
        gaps = torch.arange(full.shape[-1])[:, None] - torch.arange(full.shape[-1])
        masks["sliding_attention"] = additive([(gaps >= 0) & (gaps < backbone.window)] * len(full), backbone)
    return masks | {"full_attention": full}
