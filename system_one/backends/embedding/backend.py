"""An option is as likely as its vector is like the state's, so the instructions are not read."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING, MODEL_MAPPING, AutoModel, AutoModelForTextEncoding

from system_one.backends.base import COMMON_SETTINGS
from system_one.backends.corrections import Corrections
from system_one.backends.embedding.head import with_head
from system_one.backends.embedding.pooling import pool
from system_one.backends.embedding.prompt import TextPrompt
from system_one.backends.embedding.scales import Guess, is_scale
from system_one.backends.embedding.trained import Scoring, trained_key, trained_options, trained_scoring
from system_one.backends.encoder import EncoderBackend, EncoderInput, Inputs
from system_one.backends.job import Job, Readout
from system_one.calibration import Calibration, FirstUse
from system_one.questions.base import Question, Reading
from system_one.questions.choice import Choice, MultipleChoice
from system_one.questions.noul import Noul
from system_one.questions.options import OptionQuestion, VectorReading, chosen_odds
from system_one.questions.score import Score
from system_one.runtime.caches import Memo
from system_one.settings import Settings

if TYPE_CHECKING:
    from system_one.backends.checkpoint import Checkpoint, Loaded

T5_FAMILY = ("t5", "mt5", "umt5", "t5gemma")
UNTRAINED_YES_OR_NO = "a sentence encoder answers only the yes/no questions that `train` or `distill` has taught it"


class EmbeddingBackend(EncoderBackend):
    name = "embedding"
    description = "a sentence encoder"
    method = "It answers by how like each option the state is. Untrained, it knows topics, not polarity or logic."
    answers = (Choice, MultipleChoice, Score)
    learns: ClassVar[tuple[type[Question], ...]] = (Noul, *answers)
    settings_read: ClassVar[Collection[str]] = (
        *COMMON_SETTINGS,
        *("pooling", "text_prefix", "pool_prefix", "lower_case", "trained_for"),
        *("option_style", "likeness_scale", "example_weight", "margin", "none_bias", "doubts_scales", "wording"),
    )
    # None scores its bias plus the logarithm of the options' number. Four in five foreign rows stay under that.
    defaults = {"state_style": "fields", "margin": 2.0, "none_bias": 2.0, "doubts_scales": True}  # noqa: RUF012
    reads_instructions = False
    reads_sentences_alone = True
    settings_in_graphs = ("pooling", "text_prefix", "pool_prefix", "lower_case")
    adds_special_tokens: ClassVar[bool] = True

    def __init__(self, model: Any, tokenizer: Any, settings: Settings, token_budget: int) -> None:
        if model.get_output_embeddings() is not None:
            raise ValueError(
                f"A {type(model).__name__} gives logits, not a text's vector. Load it with another class, or name "
                "another backend."
            )
        if model.config.is_encoder_decoder:
            raise ValueError(f"A {type(model).__name__} has a decoder. Load it with AutoModelForTextEncoding.")
        is_int8 = getattr(model.config, "quantization_config", None) is not None
        if is_int8 and model.dtype == torch.float16 and model.config.model_type in T5_FAMILY:
            raise ValueError("A T5 encoder with int8 weights overflows in float16. Load it in bfloat16 or float32.")
        super().__init__(model, tokenizer, settings, token_budget)
        self._prompt = TextPrompt.of(model.config, self.tokenizer.stock, settings)
        self._unpooled = self._unpooled_columns()
        self.texts_of = Memo(self._describe)
        self.doubts = Memo(self._doubts)

    @classmethod
    def recognises(cls, checkpoint: "Checkpoint") -> bool:
        from system_one.backends.embedding.checkpoint import is_sentence_encoder

        return is_sentence_encoder(checkpoint)

    @classmethod
    def auto_class(cls, config: Any) -> Any:
        if config.model_type in T5_FAMILY:
            return AutoModelForTextEncoding
        has_decoder = config.is_encoder_decoder or type(config) in MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
        if has_decoder or type(config) not in MODEL_MAPPING:
            raise ValueError(
                f"System One does not read a {config.model_type} model as a sentence encoder. "
                "Wrap one such as sentence-transformers/all-MiniLM-L6-v2."
            )
        return AutoModel

    @classmethod
    def checkpoint_config(cls, checkpoint: "Checkpoint") -> Any:
        from system_one.backends.embedding.checkpoint import EncoderFiles

        return EncoderFiles(checkpoint).transformer.config

    @classmethod
    def checkpoint_settings(cls, checkpoint: "Checkpoint") -> dict[str, Any]:
        from system_one.backends.embedding.checkpoint import EncoderFiles

        return EncoderFiles(checkpoint).settings()

    @classmethod
    def load(cls, checkpoint: "Checkpoint", settings: Settings, dtype: Any) -> "Loaded":
        from system_one.backends.embedding.checkpoint import EncoderFiles

        files = EncoderFiles(checkpoint)
        return files.load(cls.auto_class(files.transformer.config), settings, dtype)

    @classmethod
    def build(cls, config: Any, **options: Any) -> Any:
        return with_head(super().build(config, **options))

    @classmethod
    def unused_modules(cls, settings: Settings, has_processor: bool) -> set[str]:
        return {*super().unused_modules(settings, has_processor), "system_one.backends.embedding.checkpoint"}

    @classmethod
    def answers_of(cls, config: Any) -> tuple[type[Question], ...]:
        knows_yes_or_no = any(each["kind"] == Noul.kind for each in trained_options(config).values())
        return cls.learns if knows_yes_or_no else cls.answers

    @classmethod
    def require_kind(cls, kind: str, config: Any = None) -> None:
        if kind != Noul.kind or Noul not in cls.answers_of(config):
            super().require_kind(kind, config)

    def is_trained_on(self, question: OptionQuestion) -> bool:
        return trained_key(question) in trained_options(self.model.config)

    def own_context(self) -> int | None:
        """`wrap` stores a folder's own limit as a setting. Artifacts without one read up to the last position."""
        return self.positions()

    def outputs(self, arguments: dict[str, Any], real: Tensor) -> Tensor:
        states = self.model(**arguments).last_hidden_state.float()
        pooled = real.to(states.device)
        if self._unpooled:
            pooled[:, : self._unpooled].zero_()
        vectors = torch.cat([pool(states, pooled, mode) for mode in self.settings.pooling], 1)
        if hasattr(self.model, "sentence_head"):
            vectors = self.model.sentence_head(vectors.to(self.model.dtype)).float()
        return normalize(vectors)

    def readout(self, question: OptionQuestion, inputs: Inputs) -> Readout:
        self.texts_of(question)
        row = self.row(inputs.state.text, inputs)
        yield
        vector, scoring = row.output, self.scoring(question)
        scores = torch.addmv(scoring.offsets, scoring.options, vector, alpha=scoring.scale)
        if question.each_option_apart:
            slots = tuple(chosen_odds(scores, self.settings.margin).log_softmax(-1))
        else:
            slots = (scores.log_softmax(0),)
        return VectorReading(slots, vector, scoring.options, scoring.scale)

    def row(self, text: str, inputs: Inputs | None = None) -> EncoderInput:
        framed = self.adds_special_tokens and not self._prompt.is_chat
        return (inputs or self.inputs_apart()).add_pieces(self._prompt.around(text), framed)

    def embed(self, texts: Sequence[str]) -> Tensor:
        """[texts, width] unit vectors."""
        return torch.stack(self.read_apart([self.row(text) for text in texts]))

    @cached_property
    def scoring(self) -> Memo[OptionQuestion, Scoring]:
        return Memo(self._find_scoring)

    @cached_property
    def corrections(self) -> Corrections:
        return MovedVectors(self)

    def _unpooled_columns(self) -> int:
        """How many of a row's first tokens are the prefix's, if that is not pooled. A chat is pooled whole."""
        if self.settings.pool_prefix or not self.settings.text_prefix or self._prompt.is_chat:
            return 0
        if not self._prompt.opening.control:
            return self.tokenizer.frame([]).last_start + self.tokenizer.length(self.settings.text_prefix)
        alone = self.row("").tokens
        return len(alone) - (alone[-1] in self.tokenizer.stock.all_special_ids)

    def _describe(self, question: OptionQuestion) -> list[str]:
        """The options, then the examples. An option that is too long is refused here, before any work."""
        if self.is_trained_on(question):
            return []
        if isinstance(question, Noul):
            raise ValueError(f"{UNTRAINED_YES_OR_NO}, in the wording that they had then")
        texts = question.without_none().option_texts(self.settings)
        self.tokenizer.require_distinct(texts)
        for text in texts:
            self.row(text)
        return [*texts, *(example.rendered(self.settings).text for example in question.examples)]

    def _doubts(self, question: OptionQuestion) -> bool:
        """A plain BERT's vectors say little about any question that it was not trained on."""
        if self.is_trained_on(question):
            return False
        is_plain = getattr(self.model.config, "is_plain_encoder", False)
        return is_plain or (self.settings.doubts_scales and is_scale(question, self.settings))

    def _find_scoring(self, question: OptionQuestion) -> Scoring:
        trained = trained_scoring(self.model.config, question)
        if trained is not None:
            return trained
        options = self._embed_options(question)
        scale = self.settings.likeness_scale / (1 - self.unrelated_cosine)
        offsets = torch.full_like(options[:, 0], -scale * self.unrelated_cosine)
        if question.may_be_none:  # the more options there are, the nearer one comes by chance
            offsets[-1] = self.settings.none_bias + math.log(len(options) - 1)
        return Scoring(options, scale, offsets)

    def _embed_options(self, question: OptionQuestion) -> Tensor:
        vectors = self.embed(self.texts_of(question))
        count, labels = len(question.without_none().options), question.example_labels()
        taught = labels.T @ vectors[count:]
        options = normalize(vectors[:count] + self.settings.example_weight * taught[:count])
        if not question.may_be_none:
            return options
        # None has no words to be like. Its examples count by how much liker they are than unrelated texts.
        none = torch.zeros_like(options[:1])
        if labels[:, -1].any():
            none = normalize(taught[count:]) - self._unrelated_vectors.mean(0)
        return torch.cat([options, self.settings.example_weight * none])

    @cached_property
    def _unrelated_vectors(self) -> Tensor:
        return self.embed(self.settings.wording.unrelated)

    @cached_property
    def unrelated_cosine(self) -> float:
        """The cosine of texts that have nothing in common: about 0 for some encoders, and 0.7 for others."""
        vectors = self._unrelated_vectors
        return min(float((vectors @ vectors.T)[~torch.eye(len(vectors), dtype=torch.bool)].mean().nan_to_num()), 0.95)


class MovedVectors(Corrections):
    """There is no bias to remove, and examples have moved their options' vectors before any score is made."""

    backend: EmbeddingBackend

    def apply(self, question: OptionQuestion, reading: Reading, calibration: Calibration) -> Reading:
        has_examples = question.examples or question.fingerprint in calibration.first_uses
        if has_examples or not self.backend.doubts(question):
            return reading
        return Guess(reading.log_probs, temperature=2 * self.settings.likeness_scale)

    def restore(self, question: OptionQuestion, reading: Any, calibration: Calibration) -> Reading:
        stored = calibration.first_uses.get(question.fingerprint)
        if question.examples or not stored or not stored.shift:
            return reading
        added = reading.scale * (stored.shift_tensor @ reading.vector)
        scores = torch.stack(reading.log_probs)
        if question.each_option_apart:
            odds, margin = scores.diff()[:, 0], self.settings.margin
            evidence = odds + odds.logsumexp(0) + 2 * margin  # undoes `chosen_odds`
            scores = chosen_odds(evidence + added, margin)
        else:
            scores = scores + added
        moved = reading.options + torch.tensor(stored.shift)  # a long state's window is chosen by these
        return replace(reading, log_probs=tuple(scores.log_softmax(-1)), options=moved)

    def needs_first_use(self, question: OptionQuestion, calibration: Calibration) -> bool:
        """A fitted head is added to what the examples teach."""
        return True

    def first_use(self, question: OptionQuestion) -> FirstUse | None:
        if not question.examples or self.backend.is_trained_on(question):
            return None
        moved = self.backend.scoring(question).options - self.backend.scoring(question.without_examples()).options
        return FirstUse(self.settings.digest, [], shift=moved.tolist())

    def first_use_cost(self, question: OptionQuestion, job: Job, calibration: Calibration) -> int:
        if question in self.backend.scoring:
            return 0
        return sum(len(self.backend.row(text)) for text in self.backend.texts_of(question))
