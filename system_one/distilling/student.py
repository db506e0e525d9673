"""What the student makes of the rows without a teacher, and what it is taught with one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from system_one.calibration import Calibration
from system_one.data.labels import Example
from system_one.distilling.choosing import choose, doubt, generalised
from system_one.distilling.teacher import as_slots
from system_one.engine import SystemOne
from system_one.fitting.fit import fit
from system_one.fitting.observations import Observation, Progress, observe
from system_one.training.lessons import SoftLabel, label_slots

Answers = Mapping[str, Mapping[str, Tensor]]
"""By row and question."""

LEAST = 1e-3  # so that neither the teacher nor the student can veto an option


@dataclass(frozen=True)
class _View:
    """One question, over all the rows."""

    vectors: Tensor
    probabilities: Tensor
    """[rows, slots, replies], as the untaught student has them."""
    labels: dict[int, Tensor]


class Student:
    """An encoder before it is trained: `calibration` is all that the rows and their labels teach it by themselves."""

    def __init__(
        self, engine: SystemOne, rows: Mapping[str, Example], admitted: Collection[str], progress: Progress
    ) -> None:
        """`admitted` names the yes/no questions that it can read only in order to learn them."""
        observations = observe(engine, list(rows.values()), progress)
        self.calibration = fit(engine, observations, Calibration())
        unreadable = {seen.row for seen in observations if seen.gaps}
        self.rows = {key: row for place, (key, row) in enumerate(rows.items()) if place not in unreadable}
        if not self.rows:
            raise ValueError("The student cannot read these rows' language or script. Take a multilingual one.")
        self._engine, self._keys = engine, list(self.rows)
        self._places = {key: place for place, key in enumerate(self.rows)}
        self._views: dict[str, _View] = {}
        self.judges: set[str] = set()
        """The questions that it can answer untaught."""
        backend: Any = engine.backend
        for name, question in next(iter(rows.values())).questions.items():
            prior = self.calibration.priors.get(question.fingerprint)
            if (prior and prior.shares) or not (name in admitted or backend.doubts(question)):
                self.judges.add(name)
            own = [seen for seen in observations if seen.name == name and seen.row not in unreadable]
            self._views[name] = self._view(name, question, own)

    def next_rows(self, answers: Answers, count: int, seed: int) -> dict[str, Example]:
        """Those that the teacher should be asked next."""
        lacking = (key for key, row in self.rows.items() if len(row.labels) < len(row.questions))
        free = [self._places[key] for key in lacking if key not in answers]
        doubts = sum(doubt(self._expected(name, answers)) for name in self._views)
        vectors = next(iter(self._views.values())).vectors
        keys = (self._keys[place] for place in choose(vectors, torch.as_tensor(doubts), free, count, seed))
        return {key: self.rows[key] for key in keys}

    def lessons(self, answers: Answers, untaught: Collection[str] = ()) -> list[Example]:
        """The rows to train on. The `untaught` questions take nothing from the teacher.

        The teacher's rows are the hard ones. As many others stand beside them, so that the student keeps what it knew.
        """
        asked = [key for key in self.rows if key in answers]
        others = [key for key, row in self.rows.items() if key not in answers and not row.labels]
        wanted = {*asked, *others[: len(asked)]}
        targets = {}
        for name in self._views:
            heard = {} if name in untaught else answers
            expected = dict(enumerate(self._expected(name, heard))) if name in self.judges else {}
            targets[name] = expected | self._targets(name, heard)
        lessons = []
        for place, (key, row) in enumerate(self.rows.items()):
            soft = {name: SoftLabel(own[place]) for name, own in targets.items() if place in own}
            if row.labels or (soft and key in wanted):
                lessons.append(replace(row, labels=soft | dict(row.labels)))
        return lessons

    def _targets(self, name: str, answers: Answers) -> dict[int, Tensor]:
        """A label, or else the geometric mean of the teacher's probabilities and the student's own."""
        view, targets = self._views[name], {}
        for key, answer in answers.items():
            if name in answer and key in self._places:
                place, target = self._places[key], answer[name]
                if name in self.judges:
                    target = normalize(((target + LEAST) * (view.probabilities[place] + LEAST)).sqrt(), p=1)
                targets[place] = target
        return targets | view.labels

    def _expected(self, name: str, answers: Answers) -> Tensor:
        view = self._views[name]
        if not answers:
            return view.probabilities
        return generalised(view.vectors, view.probabilities, self._targets(name, answers))

    def _view(self, name: str, question: Any, observations: Sequence[Observation]) -> _View:
        answers = (seen.answer(self._engine, self.calibration) for seen in observations)
        probabilities = torch.stack([as_slots(question, question.in_order(answer)) for answer in answers])
        if name not in self.judges:
            probabilities = torch.full_like(probabilities, 1 / probabilities.shape[-1])
        labels = {place: label_slots(question, seen.given) for place, seen in enumerate(observations) if seen.labelled}
        return _View(torch.stack([seen.vector for seen in observations]), probabilities, labels)
