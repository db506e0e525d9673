"""Dividing out what a backbone would reply whatever the state: its bias toward short, common or earlier options."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import torch

from system_one.backends.tree import Tree
from system_one.calibration import Calibration, FirstUse, Prior
from system_one.combining import WindowedReading, combined, settled
from system_one.minimising import minimise
from system_one.prompting.states import render_state
from system_one.questions.base import Question, Reading
from system_one.questions.estimate import Estimate
from system_one.questions.lists import ListReading
from system_one.questions.options import Choice, MultipleChoice, Noul, OptionQuestion, VectorReading, chosen_odds
from system_one.questions.spans import SpanReading
from system_one.readouts.names import asks_yes_or_no, option_texts
from system_one.remembering import Memo
from system_one.representatives import covering, evenly_spaced, word_likeness
from system_one.settings import Settings
from system_one.slot_reader import Job, SlotReader

MANY_OPTIONS = 27
FEWEST_NAMES = 8


@dataclass(frozen=True)
class LabelBias:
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
        self._measured, self._taught = Memo(self._measure), Memo(self._learn_from_examples)
        self._measured_in_full = Memo(partial(self._measure, in_full=True))
        self._affordable_names = Memo(self._count_affordable_names)

    def forget(self) -> None:
        self._measured.clear()
        self._measured_in_full.clear()
        self._taught.clear()

    def first_use_cost(self, question: OptionQuestion, job: Job, cost: Callable[[Tree], int]) -> int:
        """How many tokens correcting the job's reading would take, for what is not remembered yet."""
        if self.is_wholly_fitted(question, self.reader.calibration) or self._stored(question, self.reader.calibration):
            return 0
        if job.is_blank or job.is_empty or question.spoken or self.settings.backend == "embedding":
            return 0
        neutral = self._neutral_states(question) if self._divides and question not in self._measured else []
        shown = self._example_states(question) if question not in self._taught else []
        return self._cost_of_scores(question, [*neutral, *shown], cost)

    def corrected(self, job: Job) -> dict[str, Reading]:
        readings = {}
        for name, question in job.questions.items():
            reading = self.correct(question, job.readings[name], self.reader.calibration, job.is_blank, job.is_empty)
            given = job.as_given.get(name)
            if isinstance(given, MultipleChoice) and reading.window:
                spelt = [option.name for option in given.options]
                reading = replace(reading, window=dict(zip(spelt, reading.window.values(), strict=True)))
            readings[name] = reading
        return readings

    def correct(
        self, question: Question, reading: Reading, calibration: Calibration, blank: bool, empty: bool = False
    ) -> Reading:
        """A `blank` request asks what the backbone itself knows, which is what a prior removes.

        An `empty` one has a state that says nothing, so no reading of it means anything.
        """
        if isinstance(reading, WindowedReading):
            if reading.together:
                return settled(self.correct(question, reading.together, calibration, blank, empty), reading.by_window)
            each = reading.by_window.items()
            return combined(
                question, {at: self.correct(question, part, calibration, blank, empty) for at, part in each}
            )
        if empty and isinstance(reading, SpanReading):
            return replace(reading, found=0.0, span=None)  # a JSON state's keys are no answer
        if empty and isinstance(reading, ListReading):
            return ListReading((), [])
        if question.spoken or not isinstance(question, OptionQuestion | Estimate):
            return reading
        fitted = calibration.priors.get(question.fingerprint)
        if empty:
            return _without_evidence(question, reading, fitted)
        if blank or isinstance(question, Estimate):
            return reading
        if isinstance(reading, VectorReading) and not question.examples:
            reading = self._with_stored_examples(question, reading, calibration)
        if not fitted or not self.is_fitted(question, calibration):
            return self._without_bias(question, reading, calibration)
        vector = reading.vector if isinstance(reading, VectorReading) else None
        scores = fitted.apply(torch.stack(reading.log_probs), vector)
        if not fitted.is_partial:
            return Reading(tuple(scores.log_softmax(-1)), temperature=fitted.temperature)
        plain = torch.stack(self._without_bias(question, reading, calibration).log_probs)
        return Reading(tuple(fitted.blend(scores, plain)), temperature=1.0)

    def _without_bias(self, question: OptionQuestion, reading: Reading, calibration: Calibration) -> Reading:
        """The reading of a question that has no fit of its own."""
        if isinstance(reading, VectorReading):
            return reading
        scores = torch.stack(reading.log_probs)
        if stored := self._stored(question, calibration):
            scales = torch.tensor(stored.scales) if stored.scales else None
            scores = LabelBias(torch.tensor(stored.offsets), scales, margin=stored.margin).remove(scores)
            return Reading(tuple((scores + torch.tensor(stored.shift or 0.0)).log_softmax(-1)))
        scores = self.label_bias(question).remove(scores)
        return Reading(tuple((scores + self._taught(question) if question.examples else scores).log_softmax(-1)))

    def label_bias(self, question: OptionQuestion, in_full: bool = False) -> LabelBias:
        """`in_full` reads past `prior_names`, for a fit that nobody is waiting on."""
        if not self._divides:
            return LabelBias(torch.zeros(1))
        reads_more = in_full and self._abridges(question, False) and self._sample_of_options(question, in_full)
        return self._measured_in_full(question) if reads_more else self._measured(question)

    def first_use(self, question: OptionQuestion) -> FirstUse | None:
        """For a calibration to store. None if there is nothing to measure."""
        measures = question.examples or (self._divides and self._neutral_states(question))
        if not measures or question.spoken:
            return None
        if self.settings.backend == "embedding":
            moved = self._option_vectors(question) - self._option_vectors(question.without_examples())
            return FirstUse(self.settings.digest, [], shift=moved.tolist())
        bias = self.label_bias(question)
        scales = None if bias.scales is None else bias.scales.tolist()
        shift = self._taught(question).tolist() if question.examples else None
        return FirstUse(self.settings.digest, bias.offsets.tolist(), scales, bias.margin, shift)

    def is_fitted(self, question: OptionQuestion, calibration: Calibration) -> bool:
        fitted = calibration.priors.get(question.fingerprint)
        return fitted is not None and fitted.readout == readout_name(self.settings, question)

    def is_wholly_fitted(self, question: OptionQuestion, calibration: Calibration) -> bool:
        """Whether its prior leaves nothing for a first use to measure."""
        return self.is_fitted(question, calibration) and not calibration.priors[question.fingerprint].is_partial

    def _stored(self, question: OptionQuestion, calibration: Calibration) -> FirstUse | None:
        stored = calibration.first_uses.get(question.fingerprint)
        return stored if stored and stored.settings == self.settings.digest else None

    def _option_vectors(self, question: OptionQuestion) -> torch.Tensor:
        job = self.reader.prepare("", {"prior": question})
        self.read([job])
        reading = job.readings["prior"]
        assert isinstance(reading, VectorReading)
        return reading.options

    def _with_stored_examples(
        self, question: OptionQuestion, reading: VectorReading, calibration: Calibration
    ) -> VectorReading:
        """The reading as it would be with the examples that the question was calibrated with."""
        stored = calibration.first_uses.get(question.fingerprint)
        if not stored or not stored.shift:
            return reading
        added = reading.scale * torch.tensor(stored.shift) @ reading.vector
        scores = torch.stack(reading.log_probs)
        if isinstance(question, MultipleChoice):
            odds, margin = scores.diff()[:, 0], self.settings.margin
            evidence = odds + odds.logsumexp(0) + 2 * margin  # undoes `chosen_odds`
            scores = chosen_odds(evidence + added, margin)
        else:
            scores = scores + added
        return replace(reading, log_probs=tuple(scores.log_softmax(-1)))

    @property
    def _divides(self) -> bool:
        return self.settings.readout == "names" and self.settings.content_free and self.settings.backend != "embedding"

    def _competes(self, question: OptionQuestion) -> bool:
        return isinstance(question, MultipleChoice) and not asks_yes_or_no(question, self.settings)

    def _neutral_states(self, question: OptionQuestion, in_full: bool = False) -> list[str]:
        settings = self.settings
        if self._competes(question):
            return [*settings.wording.blanks, *_names(question, _rivals(question))]
        if settings.neutral == "names":
            if isinstance(question, Noul | MultipleChoice) and asks_yes_or_no(question, settings):
                return []
            if len(question.options) <= settings.list_options:
                return option_texts(question, settings)
        return _names(question, self._sample_of_options(question, in_full)) or list(settings.wording.blanks)

    def _example_states(self, question: OptionQuestion) -> list[str]:
        return [shown.rendered(self.settings).text for shown in question.examples]

    def _measure(self, question: OptionQuestion, in_full: bool = False) -> LabelBias:
        """Read apart from any request, so that it is the same whenever it is first needed."""
        if not (states := self._neutral_states(question, in_full)):
            return LabelBias(torch.zeros(1))
        scores = self._scores(question, states)
        if self._competes(question):
            return self._among_competing(question, scores)
        if sample := self._sample_of_options(question, in_full):
            return self._among_many(question, sample, scores[:, 0], in_full)
        return LabelBias(scores.mean(0))

    def _among_many(
        self, question: OptionQuestion, sample: list[int], scores: torch.Tensor, in_full: bool
    ) -> LabelBias:
        scores = scores - scores.mean(1, keepdim=True)
        others = 1 - torch.eye(len(question.options))[sample]  # a name says nothing of the bias toward itself
        if self._abridges(question, in_full):  # and little of that for its like, which would sway so small a sample
            likeness = word_likeness(_names(question, range(len(question.options))))[sample]
            others *= 1 - torch.from_numpy(likeness).clamp(max=0.9)
        mean = (scores * others).sum(0) / others.sum(0)
        variance = ((scores - mean).square() * others).sum(0) / others.sum(0)
        variance = (len(sample) * variance + FEWEST_NAMES * variance.mean()) / (len(sample) + FEWEST_NAMES)
        scales = self.settings.sharpness / variance.sqrt().clamp(min=1e-3)
        return LabelBias(mean, scales, dict(zip(sample, scores, strict=True)))

    def _among_competing(self, question: OptionQuestion, scores: torch.Tensor) -> LabelBias:
        """An option must be likelier than on blank states, and than on states about the other options."""
        blanks = len(self.settings.wording.blanks)
        offsets = scores[:blanks].mean(0)
        if rivals := _rivals(question):
            others = (1 - torch.eye(len(question.options))[rivals])[..., None]
            offsets = (offsets + (scores[blanks:] * others).sum(0) / others.sum(0)) / 2
        return LabelBias(offsets, margin=self.settings.margin)

    def _sample_of_options(self, question: OptionQuestion, in_full: bool = False) -> list[int]:
        """Among many bare names, the names themselves are better neutral states than blanks: they are on topic."""
        count = len(question.options)
        if type(question) is not Choice or count < MANY_OPTIONS or any(each.description for each in question.options):
            return []
        if self.settings.neutral == "names" and count <= self.settings.list_options:
            return []
        most = self._affordable_names(question)
        if self._abridges(question, in_full):
            sample = covering(_names(question, range(count)), min(most, self.settings.prior_names))
        else:
            sample = evenly_spaced(count, most)
        return sample if len(sample) >= FEWEST_NAMES else []

    def _abridges(self, question: OptionQuestion, in_full: bool) -> bool:
        return not in_full and len(question.options) > self.settings.prior_names

    def _count_affordable_names(self, question: OptionQuestion) -> int:
        (tree,) = self._prepare(question, "").trees
        return self.settings.prior_tokens // len(tree.tokens)

    def _learn_from_examples(self, question: OptionQuestion) -> torch.Tensor:
        """The shift of each score that best explains the examples' labels, held back by a squared penalty."""
        read = self._scores(question, self._example_states(question))
        scores = torch.stack([self.label_bias(question).remove(each) for each in read]).double()
        held = question.example_labels().double()
        truth = torch.stack([1 - held, held], -1) if isinstance(question, MultipleChoice) else held[:, None]

        def loss(shift: torch.Tensor) -> torch.Tensor:
            penalty = shift.square().sum() * self.settings.example_penalty
            return penalty - ((scores + shift).log_softmax(-1) * truth).sum()

        with torch.inference_mode(False):
            scores, truth = scores.clone(), truth.clone()  # those made in inference mode take no gradient
            return minimise(loss, scores.shape[1:])[0].float()

    def _prepare(self, question: OptionQuestion, state: str) -> Job:
        return self.reader.prepare(state, {"prior": question.without_examples()})

    def _cost_of_scores(self, question: OptionQuestion, states: Sequence[str], cost: Callable[[Tree], int]) -> int:
        """The cost is linear in a state's length, so only the shortest and the longest state are laid out."""
        if not states:
            return 0
        lengths = [self.reader.length(render_state(state, self.settings.state_style)) for state in states]
        ends = min(lengths), max(lengths)
        least, most = (cost(self._prepare(question, states[lengths.index(end)]).trees[0]) for end in ends)
        slope = (most - least) / max(ends[1] - ends[0], 1)
        return round(sum(least + slope * (length - ends[0]) for length in lengths))

    def _scores(self, question: OptionQuestion, states: Sequence[Any]) -> torch.Tensor:
        """[states, slots, replies]."""
        jobs = [self._prepare(question, state) for state in states]
        self.read(jobs)
        return torch.stack([torch.stack(job.readings["prior"].log_probs) for job in jobs])


def _names(question: OptionQuestion, sample: Sequence[int]) -> list[str]:
    return [question.options[index].name.replace("_", " ") for index in sample]


def _rivals(question: OptionQuestion) -> list[int]:
    return evenly_spaced(len(question.options), FEWEST_NAMES) if len(question.options) > 1 else []


def _without_evidence(question: Question, reading: Reading, fitted: Prior | None) -> Reading:
    """How often each option was the label, if that was counted. Otherwise all are alike, and none is chosen."""
    multiple = isinstance(question, MultipleChoice)
    count = len(reading.log_probs) if multiple else len(reading.log_probs[0])
    shares = (
        torch.tensor(fitted.shares) if fitted and fitted.shares else torch.full((count,), 1 / (count + 2 * multiple))
    )
    slots = torch.stack([1 - shares, shares], 1) if multiple else shares[None]
    return Reading(tuple(slots.log()), temperature=1.0)
