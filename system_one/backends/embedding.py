"""Sentence encoders. An option is as likely as its vector is like the state's, so the instructions are not read."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import MODEL_MAPPING, AutoModel

from system_one.backends.base import Backend, evaluating, is_compiled
from system_one.backends.batching import Row, batches
from system_one.backends.shapes import Shape
from system_one.backends.transfers import Uploads, fetch_later
from system_one.backends.tree import ROOT, Slot, Tree
from system_one.media.processing import ProcessedMedia
from system_one.pausing import pause
from system_one.prompting.builder import PromptBuilder
from system_one.prompting.states import State
from system_one.prompting.tokens import Encoder, Piece, Prompt
from system_one.questions.base import Question
from system_one.questions.options import Choice, MultipleChoice, OptionQuestion, Score, VectorReading, chosen_odds
from system_one.readouts.base import Readout, described, in_words
from system_one.remembering import Memo
from system_one.settings import Settings
from system_one.slot_reader import SlotReader


class EmbeddingBuilder(PromptBuilder):
    """The state alone, between the tokenizer's own special tokens."""

    def __init__(self, state: State, processed: ProcessedMedia, encoder: Encoder, settings: Settings) -> None:
        self.state, self.items, self.encoder = state, processed.items, encoder
        self.settings, self.wording = settings, settings.wording
        self.tree, self.asked, self.sequels = Tree(), [], []

    @cached_property
    def vector(self) -> Slot:
        text = self.settings.text_prefix + self.state.text.strip()
        piece = Piece(text.lower() if self.settings.lower_case else text)
        before, after = self.encoder.enclosing
        tokens = [*before, *self.encoder(piece).ids, *after]
        self.encoder.require_room(len(tokens))
        self.asked.append(Prompt(self.tree, self.encoder, (piece,), self.tree.grow(ROOT, tokens)))
        return self.tree.want([self.asked[0].node])

    @property
    def length(self) -> int:
        return self.tree.length(self.vector.nodes[0])


class Embedding(Backend):
    reads_logits = False

    def __init__(self, model: Any, tokenizer: Any, settings: Settings, token_budget: int) -> None:
        super().__init__(model, token_budget)
        self.settings, self.pad = settings, tokenizer.pad_token_id or 0
        self._reader = self.reader(tokenizer, settings, None)
        encoder = self._reader.encoder
        unpooled = settings.text_prefix and not settings.pool_prefix
        self._skipped = len(encoder.enclosing[0]) + len(encoder(Piece(settings.text_prefix)).ids) if unpooled else 0
        self._described = Memo(self._describe)

    @classmethod
    def over(cls, model: Any, tokenizer: Any, settings: Settings, token_budget: int) -> "Embedding":
        return cls(model, tokenizer, settings, token_budget)

    @staticmethod
    def auto_class(config: Any) -> Any:
        if config.is_encoder_decoder or type(config) not in MODEL_MAPPING:
            raise ValueError(f"System One does not read a {config.model_type} model as a sentence encoder.")
        return AutoModel

    def reader(self, tokenizer: Any, settings: Settings, calibration: Any) -> SlotReader:
        context = getattr(self.model.config, "max_position_embeddings", None)
        return SlotReader(
            tokenizer, settings, calibration, context=context, builder=EmbeddingBuilder, readout=self._readout
        )

    def compile(self, mode: str | None) -> None:
        self.model.compile(mode=mode, dynamic=True)

    def run(self, trees: Sequence[Tree]) -> None:
        rows = [Row.claim(tree, tree.path(node)) for tree in trees for node in list(tree.wanted)]
        uploads, bucketed = Uploads(self.device), is_compiled(self.model)
        for step in [self._plan(batch, uploads, bucketed) for batch in batches(rows, self.batch_tokens)]:
            step()
            pause()

    def _plan(self, rows: Sequence[Row], uploads: Uploads, bucketed: bool) -> Callable[[], None]:
        tokens = [row.tokens for row in rows]
        shape = Shape.around(tokens, bucketed, self._reader.encoder.context)
        ids, real = uploads.add(shape.pad(tokens, self.pad)), uploads.add(shape.mask(tokens))
        # Given a mask, transformers waits for the device to say whether it hides anything.
        masked = bucketed or min(map(len, tokens)) < shape.width

        def share_out(vectors: Tensor) -> None:
            for row, vector in zip(rows, vectors, strict=True):
                for want in row.wanted[len(row) - 1]:
                    want.slot.fill(want.places, vector[None])

        def run() -> None:
            states = self.model(input_ids=ids(), attention_mask=real() if masked else None).last_hidden_state.float()
            pooled = real().to(states.device)
            pooled[:, : self._skipped].zero_()
            vectors = torch.cat([_pool(states, pooled, mode) for mode in self.settings.pooling], 1)
            fetch_later(normalize(vectors[: len(rows)]), share_out)

        return run

    def first_use_cost(self, question: OptionQuestion) -> int:
        if question in self._option_vectors:
            return 0
        return sum(self._builder(state).length for state in self._described(question))

    def embed(self, states: Sequence[State]) -> Tensor:
        """[states, width] unit vectors."""
        builders = [self._builder(state) for state in states]
        slots = [builder.vector for builder in builders]
        with evaluating(self.model):
            self.run([builder.tree for builder in builders])
        return torch.cat([slot.values for slot in slots])

    def _readout(self, question: Question, builder: Any) -> Readout:
        if not isinstance(question, Choice | Score) or question.spoken:
            raise ValueError(
                f"a sentence encoder answers choice and score questions, and cannot answer this {question.type} one. "
                "Wrap a language model such as google/flan-t5-large for it"
            )
        self._described(question)
        slot = builder.vector
        yield
        (vector,), options = slot.values, self._option_vectors(question)
        scale = self.settings.likeness_scale / (1 - self._unrelated)
        scores = scale * (options @ vector - self._unrelated)
        slots = chosen_odds(scores, self.settings.margin) if isinstance(question, MultipleChoice) else scores[None]
        return VectorReading(tuple(slots.log_softmax(-1)), vector, options, scale)

    def _describe(self, question: OptionQuestion) -> list[State]:
        """The options as texts, then the examples. An option that is too long is refused here, before any work."""
        if isinstance(question, Score):
            texts = [str(option.description) for option in question.options]
        else:
            texts = [described(option, self._builder(State(""))) for option in in_words(question.options)]
        self._reader.encoder.require_distinct(texts)
        for text in texts:
            _ = self._builder(State(text)).vector
        return [*map(State, texts), *(shown.rendered(self.settings) for shown in question.examples)]

    @cached_property
    def _option_vectors(self) -> Memo[OptionQuestion, Tensor]:
        return Memo(self._embed_options)

    def _embed_options(self, question: OptionQuestion) -> Tensor:
        vectors = self.embed(self._described(question))
        options, examples = vectors[: len(question.options)], vectors[len(question.options) :]
        return normalize(options + self.settings.example_weight * question.example_labels().T @ examples)

    @cached_property
    def _unrelated(self) -> float:
        """The cosine of texts that have nothing in common: about 0 for some encoders, and 0.7 for others."""
        vectors = self.embed([State(text) for text in self.settings.wording.unrelated])
        return min(float((vectors @ vectors.T)[~torch.eye(len(vectors), dtype=torch.bool)].mean().nan_to_num()), 0.95)

    def _builder(self, state: State) -> EmbeddingBuilder:
        return EmbeddingBuilder(state, self._reader.media_processor.nothing, self._reader.encoder, self.settings)


def _pool(states: Tensor, mask: Tensor, mode: str) -> Tensor:
    """[rows, tokens, width] to [rows, width], over the tokens of `mask`."""
    places = torch.arange(1, mask.shape[1] + 1, device=mask.device)
    if mode in ("cls", "lasttoken"):
        columns = (mask if mode == "cls" else mask * places).argmax(1)
        return states[torch.arange(len(states), device=mask.device), columns]
    if mode == "max":
        return states.masked_fill(mask[..., None] == 0, -torch.inf).amax(1)
    weights = mask * places if mode == "weightedmean" else mask
    total = weights.sum(1, keepdim=True).clamp(min=1)
    return (states * weights[..., None]).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)
