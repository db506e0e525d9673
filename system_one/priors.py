"""Dividing out what a backbone would reply whatever the state: its liking for short, common or earlier options."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import torch

from system_one.calibration import Calibration, Prior
from system_one.minimising import minimise
from system_one.questions.base import Question, Reading
from system_one.questions.estimate import Estimate
from system_one.questions.options import Choice, MultipleChoice, Noul, OptionQuestion, VectorReading, chosen_odds
from system_one.questions.spans import SpanReading
from system_one.readouts.names import asks_yes_or_no, option_texts
from system_one.settings import Settings
from system_one.slot_reader import Job, SlotReader

REMEMBERED_QUESTIONS = 1024
MANY_OPTIONS = 27
FEWEST_NAMES = 8
SHARPNESS = Settings.sharpness


@dataclass(frozen=True)
class Liking:
    """A question's scores on neutral states. `anchors` holds, by option, those on the state that is its own name.

    With a `margin`, each slot is one option of a multiple choice, and they compete.
    """

    offsets: torch.Tensor
    scales: torch.Tensor | None = None
    anchors: dict[int, torch.Tensor] = field(default_factory=dict)
    margin: float | None = None

    def remove(self, scores: torch.Tensor) -> torch.Tensor:
        if self.scales is not None:
            return (scores - scores.mean() - self.offsets) * self.scales
        scores = scores - self.offsets
        return scores if self.margin is None else chosen_odds(scores[:, 1] - scores[:, 0], self.margin)


def readout_name(settings: Settings, question: OptionQuestion) -> str:
    if settings.backend == "embedding":
        return "embedding"
    listed = settings.readout == "names" and len(question.options) <= settings.list_options
    return "names, listed" if listed else settings.readout


class Priors:
    def __init__(self, reader: SlotReader, read: Callable[[Sequence[Job]], None]) -> None:
        self.reader, self.read, self.settings = reader, read, reader.settings
        self._measured = lru_cache(REMEMBERED_QUESTIONS)(self._measure)
        self._taught = lru_cache(REMEMBERED_QUESTIONS)(self._learn_from_examples)

    def corrected(self, job: Job) -> dict[str, Reading]:
        return {
            name: self.correct(question, job.readings[name], self.reader.calibration, job.is_blank, job.is_empty)
            for name, question in job.questions.items()
        }

    def correct(
        self, question: Question, reading: Reading, calibration: Calibration, blank: bool, empty: bool = False
    ) -> Reading:
        """A `blank` request asks what the backbone itself knows, which is what a prior removes.

        An `empty` one has a state that says nothing, so no reading of it means anything.
        """
        if empty and isinstance(reading, SpanReading):
            return replace(reading, found=0.0, span=None)  # a JSON state's keys are no answer
        if question.spoken or not isinstance(question, OptionQuestion | Estimate):
            return reading
        fitted = calibration.priors.get(question.fingerprint)
        if empty:
            return _without_evidence(question, reading, fitted)
        if blank or isinstance(question, Estimate):
            return reading
        scores = torch.stack(reading.log_probs)
        if fitted and fitted.readout == readout_name(self.settings, question):
            vector = reading.vector if isinstance(reading, VectorReading) else None
            return Reading(tuple(fitted.apply(scores, vector).log_softmax(-1)), temperature=fitted.temperature)
        if isinstance(reading, VectorReading):
            return reading
        scores = self.liking(question).remove(scores)
        return Reading(tuple((scores + self._taught(question) if question.examples else scores).log_softmax(-1)))

    def liking(self, question: OptionQuestion) -> Liking:
        settings = self.settings
        divides = settings.readout == "names" and settings.content_free and settings.backend != "embedding"
        return self._measured(question) if divides else Liking(torch.zeros(1))

    def _measure(self, question: OptionQuestion) -> Liking:
        """Read apart from any request, so that it is the same whenever it is first needed."""
        settings = self.settings
        if isinstance(question, MultipleChoice) and not asks_yes_or_no(question, settings):
            return self._among_competing(question)
        if settings.neutral == "names":
            if isinstance(question, Noul | MultipleChoice) and asks_yes_or_no(question, settings):
                return Liking(torch.zeros(1))
            if len(question.options) <= settings.list_options:
                return Liking(self._scores(question, option_texts(question, settings)).mean(0))
        if sample := self._sample_of_options(question):
            return self._among_many(question, sample)
        return Liking(self._scores(question, settings.wording.blanks).mean(0))

    def _among_many(self, question: OptionQuestion, sample: list[int]) -> Liking:
        scores = self._on_names(question, sample)[:, 0]
        scores = scores - scores.mean(1, keepdim=True)
        others = 1 - torch.eye(len(question.options))[sample]  # a name says nothing of the liking for itself
        mean = (scores * others).sum(0) / others.sum(0)
        variance = ((scores - mean).square() * others).sum(0) / others.sum(0)
        variance = (len(sample) * variance + FEWEST_NAMES * variance.mean()) / (len(sample) + FEWEST_NAMES)
        scales = self.settings.sharpness / variance.sqrt().clamp(min=1e-3)
        return Liking(mean, scales, dict(zip(sample, scores, strict=True)))

    def _among_competing(self, question: MultipleChoice) -> Liking:
        """An option must be likelier than on blank states, and than on states about the other options."""
        offsets = self._scores(question, self.settings.wording.blanks).mean(0)
        if len(sample := _spread(len(question.options), FEWEST_NAMES)) > 1:
            others = (1 - torch.eye(len(question.options))[sample])[..., None]
            offsets = (offsets + (self._on_names(question, sample) * others).sum(0) / others.sum(0)) / 2
        return Liking(offsets, margin=self.settings.margin)

    def _sample_of_options(self, question: OptionQuestion) -> list[int]:
        """Among many bare names, the names themselves are better neutral states than blanks: they are on topic."""
        count = len(question.options)
        if type(question) is not Choice or count < MANY_OPTIONS or any(each.description for each in question.options):
            return []
        (tree,) = self.reader.prepare("", {"prior": question}).trees
        sample = _spread(count, self.settings.prior_tokens // len(tree.tokens))
        return sample if len(sample) >= FEWEST_NAMES else []

    def _learn_from_examples(self, question: OptionQuestion) -> torch.Tensor:
        """The shift of each score that best explains the examples' labels, held back by a squared penalty."""
        read = self._scores(question, [shown.rendered(self.settings).text for shown in question.examples])
        scores = torch.stack([self.liking(question).remove(each) for each in read]).double()
        held = question.example_labels().double()
        truth = torch.stack([1 - held, held], -1) if isinstance(question, MultipleChoice) else held[:, None]

        def loss(shift: torch.Tensor) -> torch.Tensor:
            penalty = shift.square().sum() * self.settings.example_penalty
            return penalty - ((scores + shift).log_softmax(-1) * truth).sum()

        with torch.inference_mode(False):
            scores, truth = scores.clone(), truth.clone()  # those made in inference mode take no gradient
            return minimise(loss, scores.shape[1:])[0].float()

    def _on_names(self, question: OptionQuestion, sample: list[int]) -> torch.Tensor:
        return self._scores(question, [question.options[index].name.replace("_", " ") for index in sample])

    def _scores(self, question: OptionQuestion, states: Sequence[Any]) -> torch.Tensor:
        """[states, slots, replies]."""
        jobs = [self.reader.prepare(state, {"prior": question.without_examples()}) for state in states]
        self.read(jobs)
        return torch.stack([torch.stack(job.readings["prior"].log_probs) for job in jobs])


def _spread(count: int, most: int) -> list[int]:
    taken = min(count, most)
    return [index * count // taken for index in range(taken)]


def _without_evidence(question: Question, reading: Reading, fitted: Prior | None) -> Reading:
    """How often each option was the label, if that was counted. Otherwise all are alike, and none is chosen."""
    multiple = isinstance(question, MultipleChoice)
    count = len(reading.log_probs) if multiple else len(reading.log_probs[0])
    shares = (
        torch.tensor(fitted.shares) if fitted and fitted.shares else torch.full((count,), 1 / (count + 2 * multiple))
    )
    slots = torch.stack([1 - shares, shares], 1) if multiple else shares[None]
    return Reading(tuple(slots.log()), temperature=1.0)
