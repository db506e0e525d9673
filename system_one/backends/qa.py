"""Extractive question answering, as SQuAD teaches it: each token has a score for starting and for ending the answer.

A span's margin is its start and end score, less those of the token that stands for no answer. It tells a present
value from an absent one better than the span's own probability does.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mean, median
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from transformers import MODEL_FOR_QUESTION_ANSWERING_MAPPING, AutoModelForQuestionAnswering

from system_one.backends.base import COMMON_SETTINGS
from system_one.backends.encoder import EncoderBackend, EncoderInput, Inputs
from system_one.backends.job import Readout
from system_one.prompting.states import State
from system_one.questions.spans import Date, Number, SpanReading, Text
from system_one.readouts.token_spans import best_span, stretches, trimmed
from system_one.values.ranges import Span
from system_one.values.words import to_whole_words

if TYPE_CHECKING:
    from system_one.backends.checkpoint import Checkpoint

# Each is a question, a text that answers it, and one that does not.
PROBES = (
    ("Who painted the fence?", "Maria painted the fence last week.", "The river is forty miles long."),
    ("When did the museum open?", "The museum opened in 1962.", "Bread is made of flour, water and salt."),
    ("How much did the ticket cost?", "The ticket cost twelve dollars.", "The cat slept on the sofa all afternoon."),
    ("Where was the doctor born?", "The doctor was born in Lisbon.", "Copper conducts heat better than glass does."),
)
PROBE_LOG_ODDS = 8
"""How far apart the probes' answered and unanswered texts are put."""
LARGEST_SHORTFALL = math.log(10)
"""A part of the best span that is ten times less likely than the whole cannot stand for it."""


@dataclass(frozen=True)
class Presence:
    """From a margin to the probability that the state holds an answer."""

    knows_absence: bool
    threshold: float
    scale: float

    def probability(self, margin: float) -> float:
        return float(torch.tensor((margin - self.threshold) / self.scale, dtype=torch.float64).sigmoid())

    def found(self, margin: float) -> float:
        """A backbone that never learned absence always answers, and at 0.5 is wholly unsure."""
        probability = self.probability(margin)
        return probability if self.knows_absence else (1 + probability) / 2


@dataclass(frozen=True)
class Pointed:
    margin: float
    first: int
    last: int


@dataclass(frozen=True)
class TokenScores:
    """Those of the state's tokens, each less that of no answer."""

    start: Tensor
    end: Tensor

    def best(self, starts: range, ends: range, longest: int) -> Pointed | None:
        """The best span that starts and ends among those tokens."""
        if not (starts and ends):
            return None
        start, end = self.start[starts.start : ends.stop].clone(), self.end[starts.start : ends.stop].clone()
        start[len(starts) :] = end[: ends.start - starts.start] = -torch.inf
        first, last = best_span(start, end, longest)
        margin = float(start[first] + end[last])
        return None if margin == -math.inf else Pointed(margin, starts.start + first, starts.start + last)


class QaBackend(EncoderBackend):
    name = "qa"
    description = "an extractive question-answering model"
    method = (
        "The instructions are the question, and the answer is the span of the state that it scores highest. A model "
        "that was not trained on unanswerable questions always gives one, until it is calibrated."
    )
    answers = (Text, Number, Date)
    settings_read = (*COMMON_SETTINGS, "locale")
    defaults = {"state_style": "fields"}  # noqa: RUF012
    reads_pairs = True

    @classmethod
    def recognises(cls, checkpoint: "Checkpoint") -> bool:
        has_head = checkpoint.architecture.endswith(("ForQuestionAnswering", "ForQuestionAnsweringSimple"))
        return has_head and _reads_plain_text(checkpoint.config)

    @classmethod
    def auto_class(cls, config: Any) -> Any:
        if not _reads_plain_text(config):
            raise ValueError(f"A {config.model_type} model does not answer questions from plain text.")
        return AutoModelForQuestionAnswering

    @classmethod
    def sample_questions(cls, config: Any) -> dict[str, Any]:
        return {"problem": {"type": "text", "instructions": "What is the problem?"}}

    def outputs(self, arguments: dict[str, Any], real: Tensor) -> Tensor:
        output = self.model(**arguments)
        return torch.stack([output.start_logits, output.end_logits], -1)

    def readout(self, question: Text, inputs: Inputs) -> Readout:
        state = inputs.state
        row = inputs.add(*self._pair(question.instructions, state.text))
        offsets = inputs.encoded(state.text).offsets
        yield
        scores, parts = self._scores(row, len(offsets)), stretches(state, offsets)
        best = _best([scores.best(part, part, Text.max_tokens) for part in parts])
        if best is None:
            return SpanReading((), 0.0, None)
        quoted = SpanReading((), self.presence.found(best.margin), self._characters(best, offsets, state))
        if not question.has_parsed_value:
            return quoted

        places = _holding_one(question.candidates(state), offsets, parts)
        value = _best([scores.best(starts, ends, question.max_tokens) for starts, ends in places])
        points_elsewhere = value is None or value.last < best.first or best.last < value.first
        if points_elsewhere and question.has_free_form:
            return quoted
        if value is None:
            return SpanReading((), 0.0, None)
        shortfall, span = best.margin - value.margin, self._characters(value, offsets, state)
        if points_elsewhere:
            return SpanReading((), self.presence.probability(value.margin) * math.exp(-shortfall) / 2, span)
        if shortfall > LARGEST_SHORTFALL:  # such as "20 to 30", which is an answer and has no one value
            return quoted
        return SpanReading((), self.presence.found(value.margin), span)

    def _characters(self, span: Pointed, offsets: Sequence[Span], state: State) -> Span | None:
        characters = trimmed(state, offsets[span.first][0], offsets[span.last][1])
        return characters and self.tokenizer.over_unknown_runs(state.text, to_whole_words(state.text, characters))

    @cached_property
    def presence(self) -> Presence:
        """No config says whether a model was trained on unanswerable questions, so it is asked a few."""
        answered = self._margins([(question, text) for question, text, _ in PROBES])
        unanswered = self._margins([(question, text) for question, _, text in PROBES])
        knows_absence = median(unanswered) < 0
        threshold = 0.0 if knows_absence else mean(answered + unanswered)
        return Presence(knows_absence, threshold, max((mean(answered) - mean(unanswered)) / PROBE_LOG_ODDS, 1))

    def _margins(self, probes: Sequence[tuple[str, str]]) -> list[float]:
        rows, lengths = [], [self.tokenizer.length(text) for _, text in probes]
        for probe in probes:  # not by `Inputs`, since the setting `context` bounds only requests
            framed = self.tokenizer.frame(*(self.tokenizer.unbounded(text).ids for text in self._pair(*probe)))
            rows.append(EncoderInput.of("\n".join(probe), framed))
        self.read_apart(rows)
        margins = []
        for row, length in zip(rows, lengths, strict=True):
            best = self._scores(row, length).best(range(length), range(length), length)
            margins.append(best.margin if best else 0.0)
        return margins

    @property
    def _state_comes_first(self) -> bool:
        """As transformers trains a model that pads on the left, such as XLNet."""
        return self.tokenizer.stock.padding_side == "left"

    def _pair(self, question: str, text: str) -> tuple[str, str]:
        return (text, question) if self._state_comes_first else (question, text)

    def _scores(self, row: EncoderInput, length: int) -> TokenScores:
        first = len(self.tokenizer.opening) if self._state_comes_first else row.last_start
        no_answer = self.tokenizer.stock.cls_token_id
        column = row.tokens.index(no_answer) if no_answer in row.tokens else 0
        return TokenScores(*(row.output[first : first + length] - row.output[column]).unbind(1))


def _reads_plain_text(config: Any) -> bool:
    needs_more = hasattr(config, "max_2d_position_embeddings") or hasattr(config, "visual_feat_dim")
    return type(config) in MODEL_FOR_QUESTION_ANSWERING_MAPPING and not needs_more


def _best(spans: Sequence[Pointed | None]) -> Pointed | None:
    return max(filter(None, spans), key=lambda span: span.margin, default=None)


def _holding_one(candidates: list[Span], offsets: Sequence[Span], parts: list[range]) -> list[tuple[range, range]]:
    """For each candidate, the tokens that may start and that may end a span which touches it and no other."""
    starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
    held = [range(bisect_right(ends, start), bisect_left(starts, end)) for start, end in candidates]
    held = [tokens for tokens in held if tokens]
    places = []
    for index, tokens in enumerate(held):
        part = parts[bisect_right(parts, tokens.start, key=lambda each: each.start) - 1]
        low = max([part.start, *(before.stop for before in held[max(index - 1, 0) : index])])
        high = min([part.stop, *(after.start for after in held[index + 1 : index + 2])])
        places.append((range(low, min(tokens.stop, high)), range(max(tokens.start, low), high)))
    return places
