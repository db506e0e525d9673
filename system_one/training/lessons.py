"""Which parts of a long row its label is taught on.

Inference reads every window and lets a few decide. So a row is first read in that way, without gradients, and the loss
is taken where the decision fell. Teaching the label to every window would teach most of them a falsehood.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import one_hot

from system_one.prompting.states import State
from system_one.questions.base import Question, Reading
from system_one.questions.options import OptionQuestion
from system_one.values.ranges import Span, overlaps
from system_one.windows import WindowedReading, joined

MOST_WINDOWS = 4  # of one question in one step, so that memory does not grow with its options


@dataclass(frozen=True, eq=False)
class SoftLabel:
    """Stands in a row's labels for a teacher's `probabilities`, which are [slots, replies] as a reading is."""

    probabilities: torch.Tensor


def label_slots(question: OptionQuestion, given: Any) -> torch.Tensor:
    """A row's label, hard or soft, as [slots, replies]."""
    if isinstance(given, SoftLabel):
        return given.probabilities
    replies = 2 if question.each_option_apart else len(question.options)
    return one_hot(torch.tensor(question.label(given, State(""))).view(-1), replies).float()


def label_of(question: Question, given: Any, state: State) -> Any:
    return given if isinstance(given, SoftLabel) else question.label(given, state)


@dataclass(frozen=True)
class Lesson:
    """A text that fits the context, and what the question's reading of it should be."""

    state: State
    label: Any
    options: Sequence[int] = ()
    """Of a multiple choice, those that this text decides."""

    def loss(self, question: Question, reading: Reading) -> torch.Tensor:
        if isinstance(self.label, SoftLabel):
            losses = -(self.label.probabilities * torch.stack(reading.log_probs)).sum(1)
            return losses[list(self.options) or slice(None)].mean()
        if not self.options:
            return question.loss(reading, self.label)
        slots = Reading(tuple(reading.log_probs[option] for option in self.options))
        return question.loss(slots, [self.label[option] for option in self.options])


def lessons(question: Question, given: Any, state: State, reading: WindowedReading) -> list[Lesson]:
    """`given` is the row's label, and `reading` is of the whole `state`."""
    if question.quotes_state:
        return _span_lessons(question, given, state, reading)
    label = label_of(question, given, state)
    if reading.finalists:
        return [Lesson(joined(state, reading.finalists), label)]
    deciding = reading.uncorrected(question).window
    if not question.each_option_apart:
        return [Lesson(state.part(*deciding), label)]
    options: dict[Span, list[int]] = {}
    for option, (start, end) in enumerate(deciding):
        options.setdefault((start, end), []).append(option)
    drawn = random.sample(list(options), min(len(options), MOST_WINDOWS))
    return [Lesson(state.part(*window), label, options[window]) for window in drawn]


def _span_lessons(question: Question, given: Any, state: State, reading: WindowedReading) -> list[Lesson]:
    """A window that holds the label, and of those that lack it the one that most seems to have an answer."""
    span, taught = question.label(given, state), []
    lacking = sorted(reading.by_window, key=lambda window: -reading.by_window[window].evidence)
    if span:
        shared = {window: min(window[1], span[1]) - max(window[0], span[0]) for window in reading.by_window}
        most = max(shared.values())
        start, end = random.choice([window for window in shared if shared[window] == most])
        taught.append(Lesson(state.part(start, end), (max(span[0], start) - start, min(span[1], end) - start)))
        lacking = [window for window in lacking if not overlaps(window, [span])]
    for window in lacking:
        part = state.part(*window)
        if not _holds(question, given, part):
            return [*taught, Lesson(part, None)]
    return taught


def _holds(question: Question, given: Any, part: State) -> bool:
    """A document may say the same value again."""
    try:
        return question.label(given, part) is not None
    except ValueError:
        return False
