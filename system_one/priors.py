"""Dividing out what a backbone would reply whatever the state: its liking for short, common or earlier options."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import torch

from system_one.calibration import Calibration
from system_one.questions.base import Question, Reading
from system_one.questions.options import Choice, OptionQuestion
from system_one.settings import Settings
from system_one.slot_reader import Job, SlotReader

REMEMBERED_QUESTIONS = 1024
MANY_OPTIONS = 27
FEWEST_NAMES = 8
SHARPNESS = 1.5  # log-odds for each standard deviation of an option's score. See docs/accuracy.md.


@dataclass(frozen=True)
class Liking:
    """A question's scores on neutral states. `anchors` holds, by option, those on the state that is its own name."""

    offsets: torch.Tensor
    scales: torch.Tensor | None = None
    anchors: dict[int, torch.Tensor] = field(default_factory=dict)

    def remove(self, scores: torch.Tensor) -> torch.Tensor:
        return scores - self.offsets if self.scales is None else (scores - scores.mean() - self.offsets) * self.scales


def readout_name(settings: Settings, question: OptionQuestion) -> str:
    listed = settings.readout == "names" and len(question.options) <= settings.list_options
    return "names, listed" if listed else settings.readout


class Priors:
    def __init__(self, reader: SlotReader, read: Callable[[Sequence[Job]], None]) -> None:
        self.reader, self.read = reader, read
        self._measured = lru_cache(REMEMBERED_QUESTIONS)(self._measure)

    def corrected(self, job: Job) -> dict[str, Reading]:
        return {
            name: self.correct(question, job.readings[name], self.reader.calibration, job.is_blank)
            for name, question in job.questions.items()
        }

    def correct(self, question: Question, reading: Reading, calibration: Calibration, blank: bool) -> Reading:
        """A question with no state is answered from the backbone's own knowledge, which is what a prior removes."""
        if blank or question.spoken or not isinstance(question, OptionQuestion):
            return reading
        scores = torch.stack(reading.log_probs)
        fitted = calibration.priors.get(question.fingerprint)
        if fitted and fitted.readout == readout_name(self.reader.settings, question):
            return Reading(tuple(fitted.apply(scores).log_softmax(-1)), temperature=fitted.temperature)
        return Reading(tuple(self.liking(question).remove(scores).log_softmax(-1)))

    def liking(self, question: OptionQuestion) -> Liking:
        settings = self.reader.settings
        divides = settings.readout == "names" and settings.content_free
        return self._measured(question) if divides else Liking(torch.zeros(1))

    def _measure(self, question: OptionQuestion) -> Liking:
        """Read apart from any request, so that it is the same whenever it is first needed."""
        if not (sample := self._sample_of_options(question)):
            return Liking(self._scores(question, self.reader.settings.wording.blanks).mean(0))
        scores = self._scores(question, [question.options[index].name.replace("_", " ") for index in sample])[:, 0]
        scores = scores - scores.mean(1, keepdim=True)
        others = 1 - torch.eye(len(question.options))[sample]  # a name says nothing of the liking for itself
        mean = (scores * others).sum(0) / others.sum(0)
        variance = ((scores - mean).square() * others).sum(0) / others.sum(0)
        variance = (len(sample) * variance + FEWEST_NAMES * variance.mean()) / (len(sample) + FEWEST_NAMES)
        scales = SHARPNESS / variance.sqrt().clamp(min=1e-3)
        return Liking(mean, scales, dict(zip(sample, scores, strict=True)))

    def _sample_of_options(self, question: OptionQuestion) -> list[int]:
        """Among many bare names, the names themselves are better neutral states than blanks: they are on topic."""
        count = len(question.options)
        if type(question) is not Choice or count < MANY_OPTIONS or any(each.description for each in question.options):
            return []
        (tree,) = self.reader.prepare("", {"prior": question}).trees
        affordable = min(count, self.reader.settings.prior_tokens // len(tree.tokens))
        return [index * count // affordable for index in range(affordable)] if affordable >= FEWEST_NAMES else []

    def _scores(self, question: OptionQuestion, states: Sequence[str]) -> torch.Tensor:
        jobs = [self.reader.prepare(state, {"prior": question}) for state in states]
        self.read(jobs)
        return torch.stack([torch.stack(job.readings["prior"].log_probs) for job in jobs])
