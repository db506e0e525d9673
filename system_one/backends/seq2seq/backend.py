"""A prompt goes through the encoder once, and its replies through the decoder.

The encoder attends both ways, so each question reads its own copy of the state. What a question's replies share is the
encoder's output and their first tokens: they go through the decoder as one row, behind a mask.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence
from transformers import MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING, AutoModelForSeq2SeqLM

from hub_audit.modeling.graphs import Traced
from system_one.backends.base import GENERALIST
from system_one.backends.job import Job
from system_one.backends.language_model.backend import LanguageModelBackend
from system_one.backends.seq2seq.graphs import ExportedNetwork, traced_t5
from system_one.backends.seq2seq.network import DecoderBatch, Network
from system_one.backends.seq2seq.rows import DecoderRow, EncoderRow, reply_groups
from system_one.backends.seq2seq.t5 import T5_FAMILIES, T5Network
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
from system_one.runtime.tree import ROOT, Tree
from system_one.runtime.tree_rows import TreeRow
from system_one.settings import LISTED_OPTIONS, Settings

if TYPE_CHECKING:
    from system_one.backends.checkpoint import Checkpoint

# A larger tree of replies is read in several rows, so that no mask grows with the square of the number of options.
PIECE = 256
# T5's relative positions set no limit of their own. docs/accuracy.md measures it up to here.
UNBOUNDED_CONTEXT = 2048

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
    "quote_one": " Name only one of them.",
    "line_end": ";",
    "check_stated": "Does the text contain the answer to the question?\n\nQuestion: {question}\n\nText: {state}",
    "check_kind": (
        "Question: {question}\nAnswer: {value}\n\nIs this the right kind of thing for an answer to the question?"
    ),
    "check_listed": ' Is "{value}" one of them?',
    **dict.fromkeys(("answer_lead", "label", "label_lead", "level_lead", "estimate_lead", "quote_lead"), ""),
    "closing_quote": "",
}


class Seq2SeqBackend(LanguageModelBackend):
    name = "seq2seq"
    description = "a text-to-text model"
    method = "Its encoder reads the state with each question, and its decoder scores each possible answer."
    learns = (Noul, Choice, MultipleChoice, Score)
    exports = True
    settings_read = (*LanguageModelBackend.settings_read, "scored_tokens")
    defaults = {  # noqa: RUF012
        "list_options": LISTED_OPTIONS,  # flan-t5 was trained on such lists, and is far worse without one
        "neutral": "names",  # blank states cost it accuracy on intents
        "multiple": "listed",  # as accurate as asking about each option, in one pass
        "margin": 0.5,
        "none_bias": 2.5,
        "state_style": "fields",
        "scored_tokens": "distinct",  # having begun a listed reply, it finishes it
        "quoting_bias": -1.5,  # it says "unanswerable" too readily
        "figures_bias": 4.7,  # or two in three of a form's absent fields are filled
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

    def traced(self) -> dict[str, Traced]:
        family = self.model.config.model_type
        if family not in T5_FAMILIES:
            raise ValueError(
                f"This {family} model cannot be exported. Of text-to-text models, these can: {', '.join(T5_FAMILIES)}."
            )
        if not self.decodes_trees:
            raise ValueError(f"This {family} model cannot be exported, since its decoder differs from transformers'.")
        return traced_t5(self.model)

    def compile(self, mode: str | None) -> None:
        if self.graphs:
            super().compile(mode)  # which refuses
        for half in (self.model.get_encoder(), self.model.get_decoder()):
            half.compile(mode=mode, dynamic=True)

    def run(self, inputs: Sequence[Tree]) -> None:
        _refuse_float16(self.model)  # it may have been cast since
        network = self._network()
        self._read(inputs, network, self._piece(network))

    def cost(self, job: Job) -> int:
        piece, tokens = self._piece(self._network()), 0
        for tree in job.inputs:
            for prompt, groups in reply_groups(tree, piece).items():
                tokens += (0 if prompt.is_encoded else len(prompt)) + sum(map(len, groups))
        return tokens

    @cached_property
    def packs(self) -> bool:
        """Whether a mask can give each branch its own positions. It can where one table of biases serves all layers."""
        stock = Network(self.model)
        return agrees(self.model, "packed", lambda: self._probe(stock, 16), lambda: self._probe(stock, 0))

    @cached_property
    def decodes_trees(self) -> bool:
        """Whether `T5Network` is exact. It is tried on a tree, and on a lone node, which it folds if it can."""
        fast, stock = T5Network(self.model), Network(self.model)

        def probe(network: Network, piece: int) -> torch.Tensor:
            return torch.cat([self._probe(network, piece, *sizes) for sizes in ((5, 3), (8, 0))])

        return agrees(self.model, "layer by layer", lambda: probe(fast, 16), lambda: probe(stock, 0))

    def _network(self) -> Network:
        if self.graphs:
            return ExportedNetwork(self.model)
        if T5Network.suits(self.model) and self.decodes_trees:
            return T5Network(self.model)
        return Network(self.model)

    def _piece(self, network: Network) -> int:
        """The most nodes in a decoder's row. At 0 it holds a single reply."""
        return PIECE if network.places_nodes or self.packs else 0

    def _read(self, trees: Sequence[Tree], network: Network, piece: int) -> None:
        rows = [
            DecoderRow(prompt, TreeRow.claim(tree, nodes))
            for tree in trees
            if tree.wanted
            for prompt, groups in reply_groups(tree, piece).items()
            for nodes in groups
        ]
        uploads, bucketed = Uploads(self.device), is_compiled(self.model)
        # A prompt is read once, however many passes its replies take.
        unread = list(dict.fromkeys(row.prompt for row in rows if not row.prompt.is_encoded))
        steps: list[Step] = []
        for prompts in network.encoder_batches(unread, self.batch_tokens):
            steps.append(self._plan_encoding(prompts, network, uploads, bucketed))
        for batch in network.decoder_batches(rows, self.batch_tokens):
            steps.append(self._plan_decoding(batch, network, uploads, bucketed))
        for step in steps:
            step()

    def _plan_encoding(self, prompts: Sequence[EncoderRow], network: Network, uploads: Uploads, bucketed: bool) -> Step:
        tokens = [prompt.tokens for prompt in prompts]
        shape = Shape.around(tokens, bucketed, self.own_context())
        ids, real = uploads.add(shape.pad(tokens, 0)), uploads.add(shape.mask(tokens))

        def encode() -> None:
            for prompt, states in zip(prompts, network.encode(ids(), real()), strict=False):
                prompt.tree.encoded[prompt.end] = states[: len(prompt)]
                prompt.tree.tokens_read += len(prompt)
            pause()

        return encode

    def _plan_decoding(self, rows: Sequence[DecoderRow], network: Network, uploads: Uploads, bucketed: bool) -> Step:
        tokens, lead = [self.opening + row.replies.tokens[1:] for row in rows], len(self.opening) - 1
        asked = [range(len(row.prompt)) for row in rows]
        shape, encoded = (Shape.around(each, bucketed, self.own_context()) for each in (tokens, asked))
        ids, real = uploads.add(shape.pad(tokens, 0)), uploads.add(encoded.mask(asked))
        ends = uploads.add(shape.pad([row.ends(lead) for row in rows], 0))
        is_branched = any(row.is_branched for row in rows)
        reads = SlotReads([row.replies for row in rows], uploads, lead)

        def decode() -> None:
            states = pad_sequence([row.prompt.states for row in rows], batch_first=True)
            states = pad(states, (0, 0, 0, encoded.width - states.shape[1], 0, encoded.rows - len(states)))
            network.decode(DecoderBatch(ids(), ends(), is_branched, states, real()), reads)

        return decode

    def _probe(self, network: Network, piece: int, prompt_length: int = 5, reply_length: int = 5) -> torch.Tensor:
        """The hidden states along three replies to one prompt, and a token's log-probability at each."""
        tree, generator = Tree(), torch.Generator()

        def text(length: int) -> list[int]:
            return torch.randint(20, min(self.model.config.vocab_size, 1000), (length,), generator=generator).tolist()

        tree.prompt_ends.add(prompt := tree.grow(ROOT, text(prompt_length)))
        ends = [tree.grow(prompt, text(reply_length), share=False) for _ in range(3)]
        nodes = [node for end in ends for node in tree.path(end, prompt_length - 1)]
        hidden, scores = tree.want(nodes), tree.want(nodes, text(len(nodes)))
        self._read([tree], network, piece)
        return torch.cat([hidden.values.flatten(), scores.values])


def _refuse_float16(model: Any) -> None:
    if model.dtype == torch.float16:
        raise ValueError("Encoder-decoder backbones overflow in float16. Load it in bfloat16 or float32.")
