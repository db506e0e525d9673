"""Training a sentence encoder: its body, and beside it a vector for each option of each question."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from hub_audit.artifact.sources import open_source
from system_one.backends.checkpoint import Checkpoint
from system_one.backends.embedding.backend import EmbeddingBackend
from system_one.backends.embedding.checkpoint import is_sentence_encoder
from system_one.backends.embedding.trained import Scoring, store_scorings, trained_options
from system_one.data.labels import Example
from system_one.engine import SystemOne
from system_one.fitting.observations import observe
from system_one.modeling_system_one import SystemOneModel
from system_one.questions.noul import Noul
from system_one.questions.options import OptionQuestion, with_options
from system_one.settings import Settings
from system_one.training.learner import Learner
from system_one.training.lessons import label_slots
from system_one.wrapping.wrap import wrapped

PLAIN_HEADS = ("ForMaskedLM", "ForPreTraining")
MOST_OPTIONS = 2048  # each one's vector goes into the config
STARTING_ROWS = 1024
LENGTH = 0.25  # of an option's parameter. Only its direction counts, so a short one turns faster than the body.
LEAST_SCALE = 3.0


def wrapped_to_train(backbone: str | os.PathLike[str]) -> SystemOneModel:
    """As `wrap` would make it. A masked language model, such as BERT, becomes a sentence encoder."""
    checkpoint = Checkpoint(backbone, open_source(backbone))
    if is_sentence_encoder(checkpoint) or not checkpoint.architecture.endswith(PLAIN_HEADS):
        return wrapped(backbone, dtype=torch.float32)
    model = wrapped(backbone, dtype=torch.float32, backend=EmbeddingBackend.name)
    model.backbone.config.is_plain_encoder = True
    return model


def admit_yes_or_no(model: SystemOneModel, questions: Iterable[OptionQuestion]) -> None:
    """Lets it read these questions. A new one's "yes" starts as the vector of its words, and its "no" as nothing."""
    backend: Any = model.engine.backend
    config = model.backbone.config
    scorings: dict[OptionQuestion, Scoring] = {}
    for question in questions:
        if isinstance(question, Noul) and not backend.is_trained_on(question):
            no, yes = (option.description for option in question.options)
            words = backend.embed([no or "", yes or question.instructions])
            scorings[question] = _scoring(question, words * torch.tensor([[bool(no)], [True]]), backend.settings)
    earlier = trained_options(config)
    if scorings:
        store_scorings(config, scorings)
        config.trained_options |= earlier
        model._engine = None


def labelled_questions(examples: Iterable[Example]) -> list[OptionQuestion]:
    questions = with_options({example.questions[name] for example in examples for name in example.labels})
    count = sum(len(question.options) for question in questions)
    if count > MOST_OPTIONS:
        raise ValueError(
            f"A sentence encoder learns each question by itself, with {MOST_OPTIONS:,} options in all at most. These "
            f"rows ask {len(questions):,} different questions, with {count:,}. Train a language model on them."
        )
    return sorted(questions, key=lambda question: question.fingerprint)


class EncoderLearner(Learner):
    """The table of tokens stays as it is: it is half of the weights, and few rows touch little of it."""

    shuffles = False

    def __init__(self, model: SystemOneModel, training: Sequence[Example], examples: Sequence[Example]) -> None:
        starts = _starting_vectors(model.engine, labelled_questions(examples), training[:STARTING_ROWS])
        self._options = {question: nn.Parameter(LENGTH * start) for question, start in starts.items()}
        model.get_input_embeddings().requires_grad_(False)
        engine = SystemOne(model)
        engine.backend = _Learning(engine, self._options)
        super().__init__(engine)
        self.weights.extend(self._options.values())

    def finish(self) -> None:
        backend: Any = self.engine.backend
        store_scorings(self.engine.model.config, {question: backend.scoring(question) for question in self._options})


class _Learning(EmbeddingBackend):
    """It scores with the vectors that are being trained."""

    def __init__(self, engine: SystemOne, options: Mapping[OptionQuestion, Tensor]) -> None:
        super().__init__(engine.model, engine.tokenizer, engine.settings, engine.backend.token_budget)
        self._options = options

    def scoring(self, question: OptionQuestion) -> Scoring:  # type: ignore[override]
        return _scoring(question, normalize(self._options[question]).cpu(), self.settings)


def _scoring(question: OptionQuestion, vectors: Tensor, settings: Settings) -> Scoring:
    """A few options can lie nearly opposite each other, and get a small scale so that they must.

    With a large one, a slight turn of a row's vector fits its label, and the body learns its rows by heart. On VADER's
    training rows, three options gain 0.04 from a teacher's answers by this, and 0.02 from labels.
    """
    scale = settings.likeness_scale
    if not question.each_option_apart:
        scale = min(max(float(len(vectors)), LEAST_SCALE), scale)
    return Scoring.without_offsets(vectors, scale)


def _starting_vectors(
    engine: SystemOne, questions: Sequence[OptionQuestion], examples: Sequence[Example]
) -> dict[OptionQuestion, Tensor]:
    """Each option's words and its rows, less what all rows share."""
    backend: Any = engine.backend
    rows: dict[Any, list[Any]] = {question: [] for question in questions}
    for seen in observe(engine, examples):
        if seen.labelled:
            rows[seen.question].append(seen)
    starts = {}
    for question, own in rows.items():
        start = backend.scoring(question).options
        if own:
            vectors = torch.stack([seen.vector for seen in own])
            slots = torch.stack([label_slots(question, seen.given) for seen in own])
            held = slots[..., 1] if question.each_option_apart else slots[:, 0]
            start = start + engine.settings.example_weight * held.T @ vectors
            if len(own) >= 2 * len(start):
                shared = normalize(vectors.mean(0), dim=0)
                start = start - (start @ shared)[:, None] * shared
        starts[question] = normalize(start + 1e-6)  # a vector of no length has no direction to turn from
    return starts
