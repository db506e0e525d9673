"""Dividing out what a backbone would reply whatever the state: its liking for short, common or earlier options."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import torch

from system_one.questions.base import Question, Reading
from system_one.questions.options import OptionQuestion
from system_one.slot_reader import Job, SlotReader

REMEMBERED_QUESTIONS = 4096


class Priors:
    def __init__(self, reader: SlotReader, fill: Callable[[Sequence[Job]], None]) -> None:
        self.reader, self.fill = reader, fill
        self._content_free = lru_cache(REMEMBERED_QUESTIONS)(self._measure)

    def corrected(self, job: Job) -> dict[str, Reading]:
        """A question with no state is answered from the backbone's own knowledge, which is what a prior removes."""
        if job.is_blank:
            return job.readings
        return {name: self._correct(question, job.readings[name]) for name, question in job.questions.items()}

    def _correct(self, question: Question, reading: Reading) -> Reading:
        if not isinstance(question, OptionQuestion):
            return reading
        settings = self.reader.settings
        scores = torch.stack(reading.log_probs)
        fitted = self.reader.calibration.priors.get(question.fingerprint)
        if fitted and fitted.readout == settings.readout:
            scores = fitted.apply(scores)
        elif settings.readout == "names" and settings.content_free:
            scores = scores - self._content_free(question)
        return Reading(tuple(scores.log_softmax(-1)))

    def _measure(self, question: OptionQuestion) -> torch.Tensor:
        """Read apart from any request, so that it is the same whenever it is first needed."""
        jobs = [
            self.reader.prepare(state, {"prior": question}) for state in self.reader.settings.wording.blanks.split("|")
        ]
        self.fill(jobs)
        return torch.stack([torch.stack(job.readings["prior"].log_probs) for job in jobs]).mean(0)
