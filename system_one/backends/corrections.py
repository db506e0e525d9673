"""What is done to the scores of a question that has no fit of its own."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

import torch

from system_one.backends.job import Job
from system_one.calibration import Calibration, FirstUse
from system_one.prompting.states import State
from system_one.prompting.tokenizer import Tokenizer
from system_one.questions.base import Question, Reading
from system_one.questions.options import OptionQuestion, chosen_odds
from system_one.runtime.caches import Memo
from system_one.runtime.optimizer import minimise
from system_one.settings import Settings

OWN_REQUEST = "prior"


class Reader(Protocol):
    """What corrections ask of their backend."""

    name: ClassVar[str]
    reads_given_order: ClassVar[bool]
    settings: Settings
    tokenizer: Tokenizer

    def prepare(self, state: State, questions: dict[str, Question]) -> Job: ...
    def read_unchecked(self, jobs: Sequence[Job]) -> None: ...
    def cost(self, job: Job) -> int: ...


@dataclass(frozen=True)
class LabelBias:
    """A question's scores on neutral states. `anchors` holds, by option, those on the state that is its own name.

    With a `margin`, each slot is one option of a multiple choice, and they compete.
    """

    offsets: torch.Tensor = field(default_factory=lambda: torch.zeros(1))
    scales: torch.Tensor | None = None
    anchors: dict[int, torch.Tensor] = field(default_factory=dict)
    margin: float | None = None

    def remove(self, scores: torch.Tensor) -> torch.Tensor:
        if self.scales is not None:
            return (scores - scores.mean() - self.offsets) * self.scales
        scores = scores - self.offsets
        if self.margin is None:
            return scores
        return chosen_odds(scores[:, 1] - scores[:, 0], self.margin)


class Corrections:
    """The backbone's scores stand as they are, but for a shift that a question's examples teach.

    A backend that has a bias to remove subclasses this. All that it remembers belongs to the present weights.
    """

    def __init__(self, backend: Reader) -> None:
        self.backend, self.settings = backend, backend.settings
        self._shifts = Memo(self._learn_shift, self._as_read)

    def readout_name(self, question: Question | None = None) -> str:
        """How that question, or any, is read. Calibrations store this, so that a fit meets only the same reading."""
        return self.backend.name

    def other_readouts(self, question: OptionQuestion) -> Mapping[str, Mapping[str, Any]]:
        """The settings of each other way to read it, by name, which `calibrate` tries."""
        return {}

    def label_bias(self, question: OptionQuestion, in_full: bool = False) -> LabelBias:
        """`in_full` spends whatever it takes, for a fit that nobody is waiting on."""
        return LabelBias()

    def restore(self, question: OptionQuestion, reading: Reading, calibration: Calibration) -> Reading:
        """The reading as it was when the question was fitted, where that drew on examples that are not stored."""
        return reading

    def apply(self, question: OptionQuestion, reading: Reading, calibration: Calibration) -> Reading:
        scores, stored = torch.stack(reading.log_probs), self._stored(question, calibration)
        if stored:
            scales = torch.tensor(stored.scales) if stored.scales else None
            scores = LabelBias(torch.tensor(stored.offsets), scales, margin=stored.margin).remove(scores)
            scores = scores + stored.shift_tensor
        else:
            scores = self.label_bias(question).remove(scores)
            if question.examples:
                scores = scores + self._shifts(question)
        return Reading(tuple(scores.log_softmax(-1)))

    def needs_first_use(self, question: OptionQuestion, calibration: Calibration) -> bool:
        """False if the question's own fit takes the place of all that `apply` would do."""
        fitted = calibration.prior_for(question.fingerprint, self.readout_name(question))
        return not fitted or fitted.is_partial

    def first_use(self, question: OptionQuestion) -> FirstUse | None:
        """What `apply` measures once, for a calibration to store. None if there is nothing to measure."""
        if question.spoken or not (question.examples or self._neutral_states(question)):
            return None
        bias = self.label_bias(question)
        scales = None if bias.scales is None else bias.scales.tolist()
        shift = self._shifts(question).tolist() if question.examples else None
        return FirstUse(self.settings.digest, bias.offsets.tolist(), scales, bias.margin, shift)

    def first_use_cost(self, question: OptionQuestion, job: Job, calibration: Calibration) -> int:
        """How many tokens correcting the job's reading would take, for what is neither stored nor remembered."""
        if not self.needs_first_use(question, calibration) or self._stored(question, calibration):
            return 0
        if job.is_blank or job.is_empty or question.spoken:
            return 0
        return self._cost_of_scores(question, self._unread_states(question))

    def _as_read(self, question: OptionQuestion) -> Hashable:
        return (question, question.spelling) if self.backend.reads_given_order else question

    def _neutral_states(self, question: OptionQuestion) -> list[str]:
        """Those on which `label_bias` is measured."""
        return []

    def _unread_states(self, question: OptionQuestion) -> list[str]:
        return [] if question in self._shifts else self._example_states(question)

    def _stored(self, question: OptionQuestion, calibration: Calibration) -> FirstUse | None:
        stored = calibration.first_uses.get(question.fingerprint)
        return stored if stored and stored.settings == self.settings.digest else None

    def _example_states(self, question: OptionQuestion) -> list[str]:
        return [example.rendered(self.settings).text for example in question.examples]

    def _learn_shift(self, question: OptionQuestion) -> torch.Tensor:
        """The shift of each score that best explains the examples' labels, held back by a squared penalty."""
        rendered = [example.rendered(self.settings) for example in question.examples]
        read = self._scores(question, [State(state.text, given=state.given) for state in rendered])
        scores = torch.stack([self.label_bias(question).remove(each) for each in read]).double()
        truth = question.by_slot(question.example_labels().double())

        def loss(shift: torch.Tensor) -> torch.Tensor:
            penalty = shift.square().sum() * self.settings.example_penalty
            return penalty - ((scores + shift).log_softmax(-1) * truth).sum()

        with torch.inference_mode(False):
            scores, truth = scores.clone(), truth.clone()  # those made in inference mode take no gradient
            return minimise(loss, scores.shape[1:])[0].float()

    def _prepare(self, question: OptionQuestion, state: str | State) -> Job:
        state = State(state) if isinstance(state, str) else state
        return self.backend.prepare(state, {OWN_REQUEST: question.without_examples()})

    def _scores(self, question: OptionQuestion, states: Sequence[str | State]) -> torch.Tensor:
        """[states, slots, replies]. They are read apart from any request, so that they are always the same."""
        jobs = [self._prepare(question, state) for state in states]
        self.backend.read_unchecked(jobs)
        return torch.stack([torch.stack(job.readings[OWN_REQUEST].log_probs) for job in jobs])

    def _cost_of_scores(self, question: OptionQuestion, states: Sequence[str]) -> int:
        """The cost is linear in a state's length, so only the shortest and the longest state are laid out."""
        if not states:
            return 0
        lengths = list(map(self.backend.tokenizer.length, states))
        ends = min(lengths), max(lengths)
        least, most = (self.backend.cost(self._prepare(question, states[lengths.index(end)])) for end in ends)
        slope = (most - least) / max(ends[1] - ends[0], 1)
        return round(sum(least + slope * (length - ends[0]) for length in lengths))
