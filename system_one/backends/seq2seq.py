"""Encoder-decoder models, such as flan-t5.

The encoder attends both ways, so each question reads its own copy of the state. What a question's replies share is the
encoder's output and their first tokens: they go through the decoder as one row, behind a mask.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING, AutoModelForSeq2SeqLM

from system_one.backends.base import Backend
from system_one.backends.batching import Row, batches, padded
from system_one.backends.probing import agrees
from system_one.backends.slots import SlotReads
from system_one.backends.tree import ROOT, Layout, Tree
from system_one.pausing import pause
from system_one.prompting.tokens import enclosing_tokens
from system_one.settings import Settings
from system_one.slot_reader import SlotReader

# A larger tree of replies is read in several rows, so that no mask grows with the square of the number of options.
PIECE = 256
# T5's relative positions set no limit of their own. docs/accuracy.md measures it up to here.
UNBOUNDED_CONTEXT = 2048


class Seq2Seq(Backend):
    trainable = ("noul", "choice", "score")

    def __init__(self, model: Any, token_budget: int, opening: Sequence[int] = ()) -> None:
        """`opening` are the special tokens that the tokenizer puts before any text, a reply included."""
        super().__init__(model, token_budget)
        _refuse_float16(model)
        start = getattr(model.config, "decoder_start_token_id", None)
        self.opening = list(opening) if start is None or [start] == opening else [start, *opening]
        if not self.opening:
            raise ValueError("The backbone's config has no decoder_start_token_id, so no reply can be begun.")

    @classmethod
    def over(cls, model: Any, tokenizer: Any, settings: Settings, token_budget: int) -> "Seq2Seq":
        return cls(model, token_budget, enclosing_tokens(tokenizer)[0])

    @staticmethod
    def auto_class(config: Any) -> Any:
        if not config.is_encoder_decoder or type(config) not in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
            raise ValueError(f"A {config.model_type} model is not a text-to-text model, so System One cannot read it.")
        return AutoModelForSeq2SeqLM

    def reader(self, tokenizer: Any, settings: Settings, calibration: Any) -> SlotReader:
        context = getattr(self.model.config, "max_position_embeddings", UNBOUNDED_CONTEXT)
        return SlotReader(tokenizer, settings, calibration, context=context, shares_state=True)

    def compile(self, mode: str | None) -> None:
        for half in (self.model.get_encoder(), self.model.get_decoder()):
            half.compile(mode=mode, dynamic=True)

    def run(self, trees: Sequence[Tree]) -> None:
        _refuse_float16(self.model)  # it may have been cast since
        self._read(trees, PIECE if self.packs else 0)

    def cost(self, tree: Tree) -> int:
        layout, tokens = Layout(tree), 0
        for column, node in enumerate(layout.nodes):
            if node in tree.prompt_ends:
                tokens += 0 if node in tree.encoded else tree.length(node)
                tokens += sum(map(len, _reply_groups(layout, column, PIECE if self.packs else 0)))
        return tokens

    @cached_property
    def packs(self) -> bool:
        """Whether a mask can give each branch its own positions. It can where one table of biases serves all layers."""
        return agrees(self.model, "packed", lambda: self._probe(piece=16), lambda: self._probe(piece=0))

    def _read(self, trees: Sequence[Tree], piece: int) -> None:
        """A decoder's row holds up to `piece` nodes, or a single reply."""
        replies: dict[tuple[Tree, int], list[Row]] = {}
        for layout in [Layout(tree) for tree in trees if tree.wanted]:
            for column, node in enumerate(layout.nodes):
                if node in layout.tree.prompt_ends:
                    groups = _reply_groups(layout, column, piece)
                    replies[layout.tree, node] = [Row.claim(layout.tree, nodes) for nodes in groups]
        prompts = [Row(tree, tree.path(node), {}) for tree, node in replies]
        for batch in batches(prompts, self.batch_tokens):
            states, mask = self._encode(batch)
            owners = {id(row): index for index, each in enumerate(batch) for row in replies[each.tree, each.nodes[-1]]}
            rows = [row for each in batch for row in replies[each.tree, each.nodes[-1]]]
            # Each row holds the keys and values of its whole prompt.
            for part in batches(rows, self.batch_tokens, most_rows=max(self.batch_tokens // mask.shape[1], 1)):
                which = [owners[id(row)] for row in part]
                self._decode(part, states[which], mask[which])

    def _encode(self, prompts: Sequence[Row]) -> tuple[torch.Tensor, torch.Tensor]:
        """A prompt is read once, however many passes its replies take."""
        if unread := [row for row in prompts if row.nodes[-1] not in row.tree.encoded]:
            ids, mask = padded([row.tokens for row in unread], self.device)
            states = self.model.get_encoder()(input_ids=ids, attention_mask=mask).last_hidden_state
            for row, state in zip(unread, states, strict=True):
                row.tree.encoded[row.nodes[-1]] = state[: len(row)]
                row.tree.tokens_read += len(row)
            pause()
        states = pad_sequence([row.tree.encoded[row.nodes[-1]] for row in prompts], batch_first=True)
        return states, padded([row.tokens for row in prompts], self.device)[1]

    def _decode(self, rows: Sequence[Row], states: torch.Tensor, mask: torch.Tensor) -> None:
        """A row's first node ends the prompt. To the decoder it is the opening of the reply."""
        ids, _ = padded([self.opening + row.tokens[1:] for row in rows], self.device)
        lead = len(self.opening) - 1
        branched = any(row.tree.parents[node] != before for row in rows for before, node in pairwise(row.nodes))
        reads = SlotReads(rows, lead)
        with reads.narrowing(self.model):
            output = self.model(
                encoder_outputs=(states,),
                attention_mask=mask,
                decoder_input_ids=ids,
                decoder_attention_mask=self._tree_mask(rows, lead, ids.shape[1]) if branched else None,
                use_cache=False,
            )
        reads.fill(output.logits[0])

    def _tree_mask(self, rows: Sequence[Row], lead: int, width: int) -> torch.Tensor:
        """[rows, heads, width, width]. It hides the other branches, and turns each column's bias into its depth's."""
        seen = torch.eye(width, dtype=torch.bool).repeat(len(rows), 1, 1)
        seen[:, : lead + 1] = torch.ones(lead + 1, width, dtype=torch.bool).tril()
        for index, row in enumerate(rows):
            columns = {node: column for column, node in enumerate(row.nodes, lead)}
            for node in row.nodes[1:]:
                seen[index, columns[node]] |= seen[index, columns[row.tree.parents[node]]]
        by_column = self.model.get_decoder().block[0].layer[0].SelfAttention.compute_bias(width, width, self.device)
        seen = seen.to(by_column.device)
        depths = seen.sum(-1) - 1
        by_depth = by_column[0][:, depths[:, :, None], depths[:, None, :]].transpose(0, 1)
        return (by_depth - by_column).masked_fill(~seen[:, None], torch.finfo(by_column.dtype).min / 2).to(self.device)

    def _probe(self, piece: int) -> torch.Tensor:
        """The hidden states along three replies to one prompt."""
        tree = Tree()
        text = torch.randint(20, min(self.model.config.vocab_size, 1000), (4, 5), generator=torch.Generator())
        tree.prompt_ends.add(prompt := tree.grow(ROOT, text[0].tolist()))
        ends = [tree.grow(prompt, reply, share=False) for reply in text[1:].tolist()]
        slot = tree.want([node for end in ends for node in tree.path(end, tree.length(prompt))])
        self._read([tree], piece)
        return slot.values


def _refuse_float16(model: Any) -> None:
    if model.dtype == torch.float16:
        raise ValueError("Encoder-decoder backbones overflow in float16. Load it in bfloat16 or float32.")


def _reply_groups(layout: Layout, start: int, size: int) -> list[list[int]]:
    """The subtree at column `start` as rows of whole replies: as many as fit in `size` nodes, and at least one."""
    tree, groups = layout.tree, [dict[int, None]()]
    for leaf in layout.leaves(start, layout.ends[start]):
        path = dict.fromkeys(tree.path(leaf, layout.depths[start]))
        if groups[-1] and len(groups[-1] | path) > size:
            groups.append({})
        groups[-1] |= path
    return [list(nodes) for nodes in groups]
