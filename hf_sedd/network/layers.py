"""The layers of the DDiT. Attribute names are the tensor names of existing checkpoints.

Norms and the residual stream are float32 whatever the weights are. Weights are read only inside their own module's
`forward`, which is when offloading has them in memory.
"""

from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.modeling_layers import GradientCheckpointingLayer

from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.diffusion.cache import KeyValueCache
from hf_sedd.network.linear import Linear, ZeroStartLinear

TIME_FEATURES = 256


def frequencies(count: int, device: torch.device | None = None) -> Tensor:
    """10000^(-i / count) for each i below `count`."""
    return 1 / 10000 ** (torch.arange(count, dtype=torch.float32, device=device) / count)


class TokenEmbedding(nn.Embedding):
    """torch's, but for the name that its `weight` is stored under."""

    def __init__(self, table: Tensor) -> None:
        super().__init__(len(table), table.shape[1], _weight=table)
        self.embedding = table
        del self._parameters["weight"]

    def __getattr__(self, name: str) -> Any:
        return super().__getattr__("embedding" if name == "weight" and "embedding" in self._parameters else name)

    def forward(self, input: Tensor) -> Tensor:
        ids = input.to(self.embedding.device)
        # The id after the last may be the tokenizer's padding.
        return functional.embedding(ids.masked_fill(ids == self.num_embeddings, 0), self.embedding).float()


class SigmaEmbedding(nn.Module):
    """Noise levels (batch,) to the vectors (batch, cond_dim) from which every modulation is made."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(Linear(TIME_FEATURES, width), nn.SiLU(), Linear(width, width), nn.SiLU())

    def forward(self, sigma: Tensor) -> Tensor:
        angles = sigma.float()[:, None] * frequencies(TIME_FEATURES // 2, sigma.device)
        return self.mlp(torch.cat([angles.cos(), angles.sin()], -1))


class Rotary(nn.Module):
    """Positions (batch, length) to the cosines and sines (2, batch, length, 1, head width / 2) that `rotate` takes."""

    inv_freq: Tensor

    def __init__(self, head_width: int) -> None:
        super().__init__()
        self.register_buffer("inv_freq", frequencies(head_width // 2))

    def forward(self, positions: Tensor) -> Tensor:
        angles = positions.to(self.inv_freq.device)[:, :, None, None] * self.inv_freq
        return torch.stack([angles.cos(), angles.sin()])

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        # Rounded by model.to(bfloat16), the frequencies would be whole radians off at the far end of the context.
        def keeping_dtype(buffer: Tensor) -> Tensor:
            changed = fn(buffer)
            return changed if changed.dtype == buffer.dtype else buffer.to(changed.device)

        return super()._apply(keeping_dtype, recurse)


def rotate(heads: Tensor, rotation: Tensor) -> Tensor:
    """Turn each pair of channels i and i + d/2 of `heads` (batch, length, heads, d) by its position's angle."""
    cos, sin = rotation
    first, second = heads.float().chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1).to(heads.dtype)


class ModulatedNorm(nn.Module):
    """Layer norm without a bias, then x (1 + scale) + shift."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(width))

    def forward(self, hidden: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
        normed = functional.layer_norm(hidden, hidden.shape[-1:])
        return torch.addcmul(shift, normed, self.weight * (1 + scale))


class Block(GradientCheckpointingLayer):
    def __init__(self, config: SEDDConfig, index: int) -> None:
        super().__init__()
        width = config.hidden_size
        self.heads, self.index = config.num_attention_heads, index
        self.norm1 = ModulatedNorm(width)
        self.attn_qkv = Linear(width, 3 * width, bias=False)
        self.attn_out = Linear(width, width, bias=False)
        self.norm2 = ModulatedNorm(width)
        self.mlp = nn.Sequential(Linear(width, 4 * width), nn.GELU("tanh"), Linear(4 * width, width))
        self.adaLN_modulation = ZeroStartLinear(config.cond_dim, 6 * width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(
        self,
        hidden: Tensor,
        modulation: Tensor,
        rotation: Tensor,
        visible: Tensor | None,
        with_weights: bool = False,
        cache: KeyValueCache | None = None,
    ) -> tuple[Tensor, Tensor | None]:
        """`modulation` is `adaLN_modulation`'s output, which a sampler computes for many steps at once.

        Returns the new hidden states, and the attention's weights if they are asked for.
        """
        shift1, scale1, gate1, shift2, scale2, gate2 = modulation[:, None].chunk(6, -1)
        query, key, value = self._heads(self.norm1(hidden, shift1, scale1), rotation)
        if cache is not None:
            key, value = cache.update(key, value, self.index)
        if with_weights:
            weights = attention_weights(query, key, visible)
            mixed = weights @ value
        else:
            weights, mixed = None, functional.scaled_dot_product_attention(query, key, value, attn_mask=visible)
        hidden = torch.addcmul(hidden, gate1, self.dropout(self.attn_out(mixed.transpose(1, 2).flatten(2))))
        return torch.addcmul(hidden, gate2, self.dropout(self.mlp(self.norm2(hidden, shift2, scale2)))), weights

    def _heads(self, hidden: Tensor, rotation: Tensor) -> list[Tensor]:
        """The queries, keys and values, each (batch, heads, length, head width)."""
        query, key, value = self.attn_qkv(hidden).unflatten(-1, (3, self.heads, -1)).unbind(2)
        return [each.transpose(1, 2) for each in (rotate(query, rotation), rotate(key, rotation), value)]


def attention_weights(query: Tensor, key: Tensor, visible: Tensor | None) -> Tensor:
    scores = (query @ key.mT).float() * query.shape[-1] ** -0.5
    if visible is not None:
        scores = scores.masked_fill(~visible, torch.finfo(scores.dtype).min)
    return scores.softmax(-1).to(query.dtype)


class OutputLayer(nn.Module):
    """`forward` stops short of `linear`, the network's widest layer, which callers run on just the rows they need."""

    def __init__(self, config: SEDDConfig) -> None:
        super().__init__()
        self.norm_final = ModulatedNorm(config.hidden_size)
        self.linear = ZeroStartLinear(config.hidden_size, config.vocab_size)
        self.adaLN_modulation = ZeroStartLinear(config.cond_dim, 2 * config.hidden_size)

    def forward(self, hidden: Tensor, modulation: Tensor) -> Tensor:
        return self.norm_final(hidden, *modulation[:, None].chunk(2, -1))
