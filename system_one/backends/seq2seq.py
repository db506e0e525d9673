"""Encoder-decoder models, such as flan-t5.

The encoder attends both ways, so each question reads its own copy of the state. What a question's replies share is the
encoder's output and their first tokens: they go through the decoder as one row, behind a mask.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import torch
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence
from transformers import MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING, AutoModelForSeq2SeqLM
from transformers.modeling_outputs import BaseModelOutput

from system_one.backends.base import GENERALIST
from system_one.backends.job import Job
from system_one.backends.language_model.backend import LanguageModelBackend
from system_one.prompting.template import ChatTemplate
from system_one.questions.choice import Choice, MultipleChoice
from system_one.questions.noul import Noul
from system_one.questions.score import Score
from system_one.runtime.modules import is_compiled
from system_one.runtime.pauses import pause
from system_one.runtime.probing import agrees
from system_one.runtime.shapes import Shape
from system_one.runtime.slots import SlotReads
from system_one.runtime.transfers import Uploads
from system_one.runtime.tree import ROOT, Tree, TreeLayout
from system_one.runtime.tree_rows import TreeRow, batches
from system_one.settings import LISTED_OPTIONS, Settings

if TYPE_CHECKING:
    from system_one.backends.checkpoint import Checkpoint

# A larger tree of replies is read in several rows, so that no mask grows with the square of the number of options.
PIECE = 256
# T5's relative positions set no limit of their own. docs/accuracy.md measures it up to here.
UNBOUNDED_CONTEXT = 2048
# Their masks hide padding and nothing else. Others add windows or blocks, which a mask of ours would replace.
TAKES_READY_MASKS = ("t5", "mt5", "umt5", "bart")

Step = Callable[[], None]


# The layout that the FLAN models were tuned on. A reply is the whole of the decoder's text, so it has no lead.
WORDING = {
    "state": "Message: {state}\n\n",
    "yes": "yes",
    "no": "no",
    "yes_no": "\nOPTIONS:\n- yes\n- no",
    "options": "\nOPTIONS:\n{options}",
    "absent": ("unanswerable",),
    "quote": ' If the question is unanswerable, say "unanswerable".',
    **dict.fromkeys(("answer_lead", "label", "label_lead", "level_lead", "estimate_lead", "quote_lead"), ""),
    "closing_quote": "",
}


class Seq2SeqBackend(LanguageModelBackend):
    name = "seq2seq"
    description = "a text-to-text model"
    method = "Its encoder reads the state with each question, and its decoder scores each possible answer."
    learns = (Noul, Choice, MultipleChoice, Score)
    defaults = {  # noqa: RUF012
        "list_options": LISTED_OPTIONS,
        "neutral": "names",
        "multiple": "yes_no",
        "state_style": "fields",
        "quoting_bias": -1.5,
        "listing_bias": -2.5,
        "wording": WORDING,
    }

    def __init__(self, model: Any, tokenizer: Any, settings: Settings, token_budget: int) -> None:
        super().__init__(model, tokenizer, settings, token_budget)
        opening = self.tokenizer.opening  # what the tokenizer puts before any text, a reply included
        _refuse_float16(model)
        start = getattr(model.config, "decoder_start_token_id", None)
        if start is None and hasattr(model.config, "decoder"):  # T5Gemma's replies start as its decoder's texts do
            start = model.config.decoder.bos_token_id
        self.opening = list(opening) if start is None or [start] == opening else [start, *opening]
        if not self.opening:
            raise ValueError("The backbone's config has no decoder_start_token_id, so no reply can be begun.")

    @classmethod
    def recognises(cls, checkpoint: "Checkpoint") -> bool:
        return super().recognises(checkpoint) and checkpoint.config.is_encoder_decoder

    @classmethod
    def auto_class(cls, config: Any) -> Any:
        if not config.is_encoder_decoder or type(config) not in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
            raise ValueError(f"A {config.model_type} model is not a text-to-text model. Wrap {GENERALIST}.")
        return AutoModelForSeq2SeqLM

    @classmethod
    def template(cls, tokenizer: Any, settings: Settings) -> ChatTemplate:
        return ChatTemplate.of_encoder_decoder(tokenizer, settings)

    def own_context(self) -> int:
        return getattr(self.model.config, "max_position_embeddings", UNBOUNDED_CONTEXT)

    def compile(self, mode: str | None) -> None:
        for half in (self.model.get_encoder(), self.model.get_decoder()):
            half.compile(mode=mode, dynamic=True)

    def run(self, inputs: Sequence[Tree]) -> None:
        _refuse_float16(self.model)  # it may have been cast since
        self._read(inputs, PIECE if self.packs else 0)

    def cost(self, job: Job) -> int:
        return sum(map(self._tree_cost, job.inputs))

    def _tree_cost(self, tree: Tree) -> int:
        layout, tokens = TreeLayout(tree), 0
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
        replies: dict[tuple[Tree, int], list[TreeRow]] = {}
        for layout in [TreeLayout(tree) for tree in trees if tree.wanted]:
            for column, node in enumerate(layout.nodes):
                if node in layout.tree.prompt_ends:
                    groups = _reply_groups(layout, column, piece)
                    replies[layout.tree, node] = [TreeRow.claim(layout.tree, nodes) for nodes in groups]
        prompts = [TreeRow(tree, tree.path(node), {}) for tree, node in replies]
        uploads, bucketed = Uploads(self.device), is_compiled(self.model)
        steps: list[Step] = []
        for batch in batches(prompts, self.batch_tokens):
            # A prompt is read once, however many passes its replies take.
            if unread := [row for row in batch if row.nodes[-1] not in row.tree.encoded]:
                steps.append(self._plan_encoding(unread, uploads, bucketed))
            owners = {id(row): each for each in batch for row in replies[each.tree, each.nodes[-1]]}
            rows = [row for each in batch for row in replies[each.tree, each.nodes[-1]]]
            # Each row holds the keys and values of its whole prompt.
            for part in batches(rows, self.batch_tokens, most_rows=max(self.batch_tokens // len(batch[-1]), 1)):
                steps.append(self._plan_decoding(part, [owners[id(row)] for row in part], uploads, bucketed))
        for step in steps:
            step()

    def _plan_encoding(self, prompts: Sequence[TreeRow], uploads: Uploads, bucketed: bool) -> Step:
        tokens = [row.tokens for row in prompts]
        shape = Shape.around(tokens, bucketed, self.own_context())
        ids, real = uploads.add(shape.pad(tokens, 0)), uploads.add(shape.mask(tokens))

        def encode() -> None:
            mask = self._padding_mask(real(), shape.width)
            states = self.model.get_encoder()(input_ids=ids(), attention_mask=mask).last_hidden_state
            # A CUDA graph's next run overwrites its output.
            for row, state in zip(prompts, states.clone(), strict=False):
                row.tree.encoded[row.nodes[-1]] = state[: len(row)]
                row.tree.tokens_read += len(row)
            pause()

        return encode

    def _plan_decoding(
        self, rows: Sequence[TreeRow], prompts: Sequence[TreeRow], uploads: Uploads, bucketed: bool
    ) -> Step:
        """Each row replies to its prompt. Its first node ends that prompt, and to the decoder it opens the reply."""
        tokens, lead = [self.opening + row.tokens[1:] for row in rows], len(self.opening) - 1
        asked = [prompt.nodes for prompt in prompts]
        shape, encoded = (Shape.around(each, bucketed, self.own_context()) for each in (tokens, asked))
        ids, real = uploads.add(shape.pad(tokens, 0)), uploads.add(encoded.mask(asked))
        branched = any(row.tree.parents[node] != before for row in rows for before, node in pairwise(row.nodes))
        ends = uploads.add(shape.pad([_ends(row, lead) for row in rows], 0)) if branched else None
        reads = SlotReads(rows, uploads, lead)

        def decode() -> None:
            states = pad_sequence([each.tree.encoded[each.nodes[-1]] for each in prompts], batch_first=True)
            spare = (0, 0, 0, encoded.width - states.shape[1], 0, encoded.rows - len(states))
            with reads.narrowing(self.model):
                output = self.model(
                    encoder_outputs=BaseModelOutput(pad(states, spare)),
                    attention_mask=self._padding_mask(real(), shape.width),
                    decoder_input_ids=ids(),
                    decoder_attention_mask=self._tree_mask(ends()) if ends else self._causal_mask(shape),
                    use_cache=False,
                )
            reads.fill(output.logits[0])

        return decode

    @property
    def _takes_ready_masks(self) -> bool:
        """Given a plain mask, or none, transformers waits for the device to say whether it hides anything."""
        config = self.model.config
        return config.model_type in TAKES_READY_MASKS and config._attn_implementation in ("sdpa", "eager")

    def _padding_mask(self, real: torch.Tensor, queries: int) -> torch.Tensor:
        return self._additive(real[:, None].repeat(1, queries, 1)) if self._takes_ready_masks else real

    def _causal_mask(self, shape: Shape) -> torch.Tensor | None:
        if not self._takes_ready_masks:
            return None
        return self._additive(torch.ones(shape.rows, shape.width, shape.width, device=self.device).tril())

    def _additive(self, seen: torch.Tensor) -> torch.Tensor:
        """[rows, 1, queries, keys]. Half the least number leaves room for T5's biases."""
        return (seen == 0)[:, None].to(self.model.dtype) * (torch.finfo(self.model.dtype).min / 2)

    def _tree_mask(self, ends: torch.Tensor) -> torch.Tensor:
        """[rows, heads, width, width]. It hides the other branches, and turns each column's bias into its depth's."""
        width = ends.shape[1]
        by_column = self.model.get_decoder().block[0].layer[0].SelfAttention.compute_bias(width, width, self.device)
        k = torch.arange(width, device=by_column.device)
        q = k[:, None]
        seen = (k == q) | ((k < q) & (q < ends.to(k.device)[:, None]))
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


def _ends(row: TreeRow, lead: int) -> list[int]:
    """For each column of a decoder's row, the first that does not descend from it. Its nodes are depth first."""
    ends = {node: column + 1 for column, node in enumerate(row.nodes, lead)}
    for node in reversed(row.nodes[1:]):
        parent = row.tree.parents[node]
        ends[parent] = max(ends[parent], ends[node])
    return [lead + len(row)] * lead + list(ends.values())


def _reply_groups(layout: TreeLayout, start: int, size: int) -> list[list[int]]:
    """The subtree at column `start` as rows of whole replies: as many as fit in `size` nodes, and at least one."""
    tree, groups = layout.tree, [dict[int, None]()]
    for leaf in layout.leaves(start, layout.ends[start]):
        path = dict.fromkeys(tree.path(leaf, layout.depths[start]))
        if groups[-1] and len(groups[-1] | path) > size:
            groups.append({})
        groups[-1] |= path
    return [list(nodes) for nodes in groups]
