"""Dividing out what a backbone would reply whatever the state: its liking for short, common or earlier options."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import torch

from system_one.calibration import Calibration
from system_one.questions.base import Question, Reading
from system_one.questions.options import OptionQuestion
from system_one.settings import Settings
from system_one.slot_reader import Job, SlotReader

REMEMBERED_QUESTIONS = 4096


def readout_name(settings: Settings, question: OptionQuestion) -> str:
    listed = settings.readout == "names" and len(question.options) <= settings.list_options
    return "names, listed" if listed else settings.readout


class Priors:
    def __init__(self, reader: SlotReader, read: Callable[[Sequence[Job]], None]) -> None:
        self.reader, self.read = reader, read
        self._content_free = lru_cache(REMEMBERED_QUESTIONS)(self._measure)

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
        return Reading(tuple((scores - self.liking(question)).log_softmax(-1)))

    def liking(self, question: OptionQuestion) -> torch.Tensor:
        """The question's scores on content-free states, or zero where none are divided out."""
        settings = self.reader.settings
        return self._content_free(question) if settings.readout == "names" and settings.content_free else torch.zeros(1)

    def _measure(self, question: OptionQuestion) -> torch.Tensor:
        """Read apart from any request, so that it is the same whenever it is first needed."""
        jobs = [self.reader.prepare(state, {"prior": question}) for state in self.reader.settings.wording.blanks]
        self.read(jobs)
        return torch.stack([torch.stack(job.readings["prior"].log_probs) for job in jobs]).mean(0)
