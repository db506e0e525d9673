"""The two halves of an encoder-decoder, run by transformers' own code."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from system_one.backends.seq2seq.rows import DecoderRow, EncoderRow, Room, sorted_batches
from system_one.runtime.batching import batches_by_length
from system_one.runtime.modules import input_device
from system_one.runtime.slots import SlotReads
from system_one.runtime.tree_rows import MAX_SLOTS

# Their masks hide padding and nothing else. Others add windows or blocks, which a mask of ours would replace.
TAKES_READY_MASKS = ("t5", "mt5", "umt5", "bart")
# One more batch costs about as much as this share of a full one, so no more than that goes to padding.
PADDING_SHARE = 1 / 64
# A decoder's work on a prompt's token is about this share of that on a reply's.
PROMPT_SHARE = 1 / 8


@dataclass(frozen=True)
class DecoderBatch:
    tokens: Tensor
    """[rows, width]. Each row is a tree, depth first."""
    ends: Tensor
    """[rows, width]. For each column, the first that does not descend from it."""
    is_branched: bool
    states: Tensor
    """[rows, prompt's length, hidden size]: the encoder's output."""
    real: Tensor
    """[rows, prompt's length]. 0 at the padding."""


def ancestors(ends: Tensor) -> Tensor:
    """[rows, queries, keys]: whether a column is the query's own or leads to it."""
    keys = torch.arange(ends.shape[1], device=ends.device)
    queries = keys[:, None]
    return (keys == queries) | ((keys < queries) & (queries < ends[:, None]))


def hiding(seen: Tensor, dtype: torch.dtype) -> Tensor:
    """What to add to attention's scores. Half the least number leaves room for T5's biases."""
    return (seen == 0).to(dtype) * (torch.finfo(dtype).min / 2)


def room_for_replies(tokens: int) -> Room:
    return Room(min(tokens, MAX_SLOTS), tokens * PADDING_SHARE)


class Network:
    """It suits every family, and a model that is offloaded, compiled or being trained."""

    places_nodes = False
    """Whether it gives a tree's nodes their own positions, whatever the family."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def encoder_batches(self, prompts: Sequence[EncoderRow], tokens: int) -> Iterable[list[EncoderRow]]:
        return batches_by_length(prompts, tokens, most_padding=tokens * PADDING_SHARE)

    def decoder_batches(self, rows: Sequence[DecoderRow], tokens: int) -> Iterable[list[DecoderRow]]:
        """Each row holds the keys and values of its whole prompt."""
        prompts = Room(tokens, tokens * PADDING_SHARE / PROMPT_SHARE)
        return sorted_batches(rows, DecoderRow.lengths, room_for_replies(tokens), prompts)

    def encode(self, tokens: Tensor, real: Tensor) -> Tensor:
        mask = self._padding_mask(real, tokens.shape[1])
        states = self.model.get_encoder()(input_ids=tokens, attention_mask=mask).last_hidden_state
        return states.clone()  # a CUDA graph's next run overwrites its output

    def decode(self, batch: DecoderBatch, reads: SlotReads) -> None:
        """Fills the batch's slots."""
        with reads.narrowing(self.model):
            output = self.model(
                encoder_outputs=BaseModelOutput(batch.states),
                attention_mask=self._padding_mask(batch.real, batch.tokens.shape[1]),
                decoder_input_ids=batch.tokens,
                decoder_attention_mask=self._tree_mask(batch.ends) if batch.is_branched else self._causal_mask(batch),
                use_cache=False,
            )
        reads.fill(output.logits[0])

    @property
    def _takes_ready_masks(self) -> bool:
        """Given a plain mask, or none, transformers waits for the device to say whether it hides anything."""
        config = self.model.config
        return config.model_type in TAKES_READY_MASKS and config._attn_implementation in ("sdpa", "eager")

    def _padding_mask(self, real: Tensor, queries: int) -> Tensor:
        if not self._takes_ready_masks:
            return real
        return hiding(real[:, None, None].repeat(1, 1, queries, 1), self.model.dtype)

    def _causal_mask(self, batch: DecoderBatch) -> Tensor | None:
        if not self._takes_ready_masks:
            return None
        rows, width = batch.tokens.shape
        return hiding(torch.ones(rows, 1, width, width, device=batch.tokens.device).tril(), self.model.dtype)

    def _tree_mask(self, ends: Tensor) -> Tensor:
        """[rows, heads, width, width]. It hides the other branches, and turns each column's bias into its depth's."""
        width, device = ends.shape[1], input_device(self.model)
        by_column = self.model.get_decoder().block[0].layer[0].SelfAttention.compute_bias(width, width, device)
        seen = ancestors(ends.to(by_column.device))
        depths = seen.sum(-1) - 1
        by_depth = by_column[0][:, depths[:, :, None], depths[:, None, :]].transpose(0, 1)
        return (by_depth - by_column).masked_fill(~seen[:, None], torch.finfo(by_column.dtype).min / 2).to(device)
