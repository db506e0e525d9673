"""T5's decoder on a short tree of replies, with its cross-attention folded.

transformers projects every token of the prompt into a key and a value in each layer, which costs as much as decoding
a seventh as many tokens. T5's projections have no bias, so for a head with the query q and the prompt's states X,

    softmax(q (X Wk)ᵀ) X Wv  =  (softmax((q Wkᵀ) Xᵀ) X) Wv

and the right side multiplies no weight by the prompt.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from system_one.backends.seq2seq.network import DecoderBatch, Network, ancestors, hiding, room_for_replies
from system_one.backends.seq2seq.rows import DecoderRow, Room, sorted_batches
from system_one.runtime.slots import SlotReads, at

T5_FAMILIES = ("t5", "mt5", "umt5")
# Folding's products are thin ones, which run at about this share of a linear layer's rate.
FOLDED_RATE = 0.6
# Without keys and values, a batch has room for this many times the prompts.
FOLDED_ROOM = 4


class TreeDecoder(nn.Module):
    """It calls the layers of a T5's own decoder, and places each node at its depth in the tree."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.stack: Any = model.get_decoder()
        self.head = model.get_output_embeddings()
        self.heads, self.head_size = model.config.num_heads, model.config.d_kv
        self.scale = model.config.d_model**-0.5 if _scales_output(model.config) else 1.0

    def forward(
        self, tokens: Tensor, ends: Tensor, states: Tensor, real: Tensor, scored: Tensor, folded: bool = True
    ) -> tuple[Tensor, Tensor]:
        """The last hidden states, and the logits at each row and column of `scored`. See `DecoderBatch`."""
        hidden = self.stack.embed_tokens(tokens)
        seen = ancestors(ends)
        queries = tokens.shape[1] * self.heads if folded else tokens.shape[1]
        padding = hiding(real[:, None, None], hidden.dtype).expand(-1, -1, queries, -1)
        for block in self.stack.block:
            own, cross, feed_forward = block.layer
            if own.SelfAttention.has_relative_attention_bias:  # else it shares the first layer's
                bias = self._bias(own.SelfAttention, seen)
            hidden = hidden + self._among_nodes(own.SelfAttention, own.layer_norm(hidden), bias)
            attend = self._folded if folded else self._projected
            attention = cross.EncDecAttention
            hidden = hidden + attention.o(attend(attention, attention.q(cross.layer_norm(hidden)), states, padding))
            hidden = feed_forward(hidden)
        hidden = self.stack.final_layer_norm(hidden) * self.scale
        return hidden, self.head(at(hidden, scored))

    def _bias(self, attention: Any, seen: Tensor) -> Tensor:
        """[rows, heads, width, width]"""
        width, depths = seen.shape[1], seen.sum(-1) - 1
        by_depth = attention.compute_bias(width, width, seen.device)[0].permute(1, 2, 0)
        bias = by_depth[depths[:, :, None], depths[:, None, :]].permute(0, 3, 1, 2)
        return bias + hiding(seen[:, None], bias.dtype)

    def _among_nodes(self, attention: Any, hidden: Tensor, bias: Tensor) -> Tensor:
        if hidden.shape[1] == 1:  # all of a lone node's attention goes to itself
            return attention.o(attention.v(hidden))
        return attention.o(self._projected(attention, attention.q(hidden), hidden, bias))

    def _projected(self, attention: Any, queries: Tensor, states: Tensor, bias: Tensor) -> Tensor:
        queries, keys, values = map(self._by_head, (queries, attention.k(states), attention.v(states)))
        return scaled_dot_product_attention(queries, keys, values, bias, scale=1.0).transpose(1, 2).flatten(2)

    def _folded(self, attention: Any, queries: Tensor, states: Tensor, padding: Tensor) -> Tensor:
        rows, width, size = *queries.shape[:2], states.shape[2]
        to_keys, to_values = (each.weight.view(self.heads, self.head_size, size) for each in (attention.k, attention.v))
        wide = queries.reshape(-1, self.heads, self.head_size).transpose(0, 1) @ to_keys
        # Every head reads the same states, so the heads are more queries of a single one.
        wide = wide.transpose(0, 1).reshape(rows, 1, -1, size)
        pooled = scaled_dot_product_attention(wide, states[:, None], states[:, None], attn_mask=padding, scale=1.0)
        narrow = pooled.reshape(-1, self.heads, size).transpose(0, 1) @ to_values.transpose(1, 2)
        return narrow.transpose(0, 1).reshape(rows, width, -1)

    def _by_head(self, vectors: Tensor) -> Tensor:
        return vectors.view(*vectors.shape[:2], self.heads, self.head_size).transpose(1, 2)


class T5Network(Network):
    """Make one for each reading: it notes whether the model's projections can be folded as they then are."""

    places_nodes = True

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.decoder = TreeDecoder(model)
        attentions = [block.layer[1].EncDecAttention for block in self.decoder.stack.block]
        self._is_foldable = all(_is_only_its_weight(each.k) and _is_only_its_weight(each.v) for each in attentions)

    @staticmethod
    def suits(model: Any) -> bool:
        """The decoder's layers are called one by one, past any dropout, checkpointing or hook around them."""
        if model.config.model_type not in T5_FAMILIES or model.training or torch.is_grad_enabled():
            return False
        stack = model.get_decoder()
        passed = [model, stack]
        for block in stack.block:
            own, cross, _ = block.layer
            passed += [block, own, own.SelfAttention, cross, cross.EncDecAttention]
        return not any(map(_is_intercepted, passed))

    def decoder_batches(self, rows: Sequence[DecoderRow], tokens: int) -> Iterator[list[DecoderRow]]:
        folded = [row for row in rows if self._folds(*row.lengths())]
        prompts = Room(FOLDED_ROOM * tokens, math.inf)
        yield from sorted_batches(folded, DecoderRow.lengths, room_for_replies(tokens), prompts)
        yield from super().decoder_batches([row for row in rows if not self._folds(*row.lengths())], tokens)

    def decode(self, batch: DecoderBatch, reads: SlotReads) -> None:
        folded = self._folds(batch.tokens.shape[1], batch.states.shape[1])
        hidden, logits = self.decoder(batch.tokens, batch.ends, batch.states, batch.real, reads.scored(), folded)
        reads.fill(logits, hidden)

    def _folds(self, nodes: int, prompt: int) -> bool:
        """Counts the multiplications of one head, which are the same for keys as for values."""
        size, head_size = self.model.config.d_model, self.model.config.d_kv
        folded, projected = nodes * size * (head_size + prompt), prompt * head_size * (size + nodes)
        return self._is_foldable and folded < FOLDED_RATE * projected


def _scales_output(config: Any) -> bool:
    if config.model_type == "mt5":
        return False
    return getattr(config, "scale_decoder_outputs", config.tie_word_embeddings)


def _is_intercepted(module: Any) -> bool:
    hooked = module._forward_hooks or module._forward_pre_hooks or hasattr(module, "_hf_hook")
    return bool(hooked or module._compiled_call_impl)


def _is_only_its_weight(layer: Any) -> bool:
    """Not so under an adapter, or with quantised or offloaded weights."""
    return type(layer) is nn.Linear and type(layer.weight) is nn.Parameter and not _is_intercepted(layer)
