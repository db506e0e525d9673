"""Reading examples once, and answering from those readings under any calibration."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import torch
from torch import Tensor

from system_one.backends.answering import no_answer
from system_one.backends.embedding.backend import EmbeddingBackend
from system_one.backends.legibility import Gap, unproven
from system_one.calibration import Calibration
from system_one.data.labels import Example, at
from system_one.engine import SystemOne, require_calibrated_wording
from system_one.prompting.states import State
from system_one.questions.base import AnswerDict, Answering, Question, Reading
from system_one.questions.options import VectorReading
from system_one.questions.outcome import Outcome
from system_one.readings import corrected
from system_one.windows import WindowedReading

CHUNK_ROWS = 32
ENCODER_CHUNK_ROWS = 512  # more rows sort into fuller batches

Progress = Callable[[int, int], object]  # rows done, rows in all


@dataclass(frozen=True)
class Observation:
    """One question of one row, as the backbone read it."""

    row: int
    """Copies of a row may share one number."""
    name: str
    question: Question
    state: State
    blank: bool
    reading: Reading
    labelled: bool
    given: Any
    empty: bool = False
    read_as: Question | None = None
    """The question in a calibration's wording, with its options in the same order."""
    picked: bool = False
    in_windows: bool = False
    gaps: Sequence[Gap] = ()
    """What the vocabulary says that the backbone cannot read."""
    rivals: str | None = None

    @property
    def label(self) -> Any:
        return self.question.label(self.given, self.state)

    @property
    def vector(self) -> Tensor:
        """A sentence encoder's, of the state. That of a long one is the mean of its windows'."""
        reading: Any = self.reading
        if isinstance(reading, WindowedReading):
            return torch.stack([cast(VectorReading, each).vector for each in reading.by_window.values()]).mean(0)
        return reading.vector

    def corrected(self, engine: SystemOne, calibration: Calibration) -> Reading:
        return corrected(
            self.read_as or self.question, self.reading, engine.backend.corrections, calibration, self.blank, self.empty
        )

    def unread(self, calibration: Calibration) -> list[Gap]:
        """Why it gets no answer under that calibration."""
        return unproven(self.gaps, self.question, calibration) if self.gaps else []

    def answer(self, engine: SystemOne, calibration: Calibration) -> AnswerDict:
        if self.in_windows:
            calibration = calibration.in_windows
        answering, reading = Answering(self.state, calibration, engine.settings), self.corrected(engine, calibration)
        gaps = self.unread(calibration)
        if gaps:
            return no_answer(self.question, reading, answering, gaps)
        return self.question.answer(reading, answering)

    def outcomes(self, answer: AnswerDict) -> list[Outcome]:
        """How its `answer` fares. No answer is a wrong one, with no confidence."""
        outcomes = self.question.judge(answer, self.given, self.state)
        if "cannot_read" in answer:
            return [replace(each, correct=False, confidence=0.0, held=False, classes=None) for each in outcomes]
        return outcomes


def observe(
    engine: SystemOne, examples: Sequence[Example], progress: Progress | None = None, windows: bool | None = None
) -> list[Observation]:
    observations = []
    size = ENCODER_CHUNK_ROWS if isinstance(engine.backend, EmbeddingBackend) else CHUNK_ROWS
    for start in range(0, len(examples), size):
        chunk, jobs = examples[start : start + size], []
        for example in chunk:
            with at(example.place):
                jobs.append(
                    engine.prepare(
                        example.state, example.questions, example.media, windows=windows, locale=example.locale
                    )
                )
                require_calibrated_wording(jobs[-1])
        engine.backend.read(jobs)
        for row, (example, job) in enumerate(zip(chunk, jobs, strict=True), start):
            gaps = engine.backend.legibility.gaps(job)
            for name, question in job.as_given.items():
                seen = Observation(
                    row,
                    name,
                    question,
                    job.state,
                    job.is_blank,
                    job.readings[name],
                    labelled=name in example.labels,
                    given=example.labels.get(name),
                    empty=job.is_empty,
                    read_as=job.questions[name],
                    picked=example.picked,
                    in_windows=job.in_windows,
                    gaps=gaps.get(name, ()),
                    rivals=job.rivals_of(question),
                )
                observations.append(seen)
        if progress:
            progress(start + len(chunk), len(examples))
    return observations


def judged(
    engine: SystemOne, observations: Iterable[Observation], calibration: Calibration
) -> list[tuple[str, Outcome]]:
    """The outcomes of the labelled ones, each with its question's name."""
    outcomes = []
    for seen in observations:
        if seen.labelled:
            outcomes += [(seen.name, outcome) for outcome in seen.outcomes(seen.answer(engine, calibration))]
    return outcomes
