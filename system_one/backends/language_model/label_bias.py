"""Dividing out what a language model would reply whatever the state: its bias toward short, common or early options."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from system_one.backends.corrections import Corrections, LabelBias, Reader
from system_one.backends.language_model.representatives import covering, evenly_spaced, word_likeness
from system_one.questions.base import Question
from system_one.questions.options import OptionQuestion
from system_one.runtime.caches import Memo
from system_one.settings import LISTED_OPTIONS

MANY_OPTIONS = 27
FEWEST_NAMES = 8
NONE_AMONG_MANY = 1.5  # standard deviations, in place of `none_bias`
OWN_QUESTIONS_MARGIN = -0.25  # in place of `margin`: the odds of yes spread less than those of a name
# Calibrations store these names.
READOUTS: dict[str, dict[str, Any]] = {
    "names": {"readout": "names", "list_options": 0},
    "names, listed": {"readout": "names", "list_options": LISTED_OPTIONS},
    "codes": {"readout": "codes"},
}


class NeutralStates(Corrections):
    """The bias is measured on states that favour no option: blank ones, or the options' own names."""

    def __init__(self, backend: Reader) -> None:
        super().__init__(backend)
        self._measured, self._measured_in_full = Memo(self._measure), Memo(partial(self._measure, in_full=True))
        self._affordable_names = Memo(self._count_affordable_names)

    def readout_name(self, question: Question | None = None) -> str:
        count = len(getattr(question, "options", ())) or 1
        if self.settings.readout == "names" and count <= self.settings.list_options:
            return "names, listed"
        return self.settings.readout

    def other_readouts(self, question: OptionQuestion) -> Mapping[str, Mapping[str, Any]]:
        """None if the backbone was trained for its readout, or if the options could not be listed."""
        is_stock = not self.settings.trained_for and self.settings.attention == "causal"
        if not (is_stock and question.ranks_options and len(question.options) <= LISTED_OPTIONS):
            return {}
        return {name: settings for name, settings in READOUTS.items() if name != self.readout_name()}

    def label_bias(self, question: OptionQuestion, in_full: bool = False) -> LabelBias:
        """`in_full` reads past `prior_names`."""
        if in_full and self._abridges(question, False) and self._sample_of_options(question, in_full):
            return self._measured_in_full(question)
        return self._measured(question)

    def _unread_states(self, question: OptionQuestion) -> list[str]:
        neutral = [] if question in self._measured else self._neutral_states(question)
        return [*neutral, *super()._unread_states(question)]

    def _competes(self, question: OptionQuestion) -> bool:
        return question.each_option_apart and not question.asks_yes_or_no(self.settings)

    def _neutral_states(self, question: OptionQuestion, in_full: bool = False) -> list[str]:
        settings = self.settings
        if settings.readout != "names" or not settings.content_free:
            return []
        if self._competes(question):
            return [*settings.wording.blanks, *_names(question, _rivals(question))]
        if settings.neutral == "names":
            if question.asks_yes_or_no(settings):
                return []
            if len(question.options) <= settings.list_options:
                return question.without_none().option_texts(settings)
        return _names(question, self._sample_of_options(question, in_full)) or list(settings.wording.blanks)

    def _measure(self, question: OptionQuestion, in_full: bool = False) -> LabelBias:
        states = self._neutral_states(question, in_full)
        if not states:
            return LabelBias()
        scores = self._scores(question, states)
        if self._competes(question):
            return self._among_competing(question, scores)
        if sample := self._sample_of_options(question, in_full):
            bias = self._among_many(question, sample, scores[:, 0], in_full)
        else:
            bias = LabelBias(scores.mean(0))
        return self._favouring_none(bias) if question.may_be_none else bias

    def _favouring_none(self, bias: LabelBias) -> LabelBias:
        """With the bias gone, some option comes out ahead on any state. To be chosen it must do so clearly."""
        offsets = bias.offsets.clone()
        if bias.scales is None:
            offsets[..., -1] -= self.settings.none_bias
        else:
            offsets[-1] -= NONE_AMONG_MANY * self.settings.sharpness / bias.scales[-1]
        return replace(bias, offsets=offsets)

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
        margin = OWN_QUESTIONS_MARGIN if question.own_questions(self.settings) else self.settings.margin
        return LabelBias(offsets, margin=margin)

    def _sample_of_options(self, question: OptionQuestion, in_full: bool = False) -> list[int]:
        """Among many bare names, the names themselves are better neutral states than blanks: they are on topic."""
        count = len(question.options) - question.may_be_none
        if question.each_option_apart or count < MANY_OPTIONS or any(each.description for each in question.options):
            return []
        if self.settings.neutral == "names" and len(question.options) <= self.settings.list_options:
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
        return self.settings.prior_tokens // self._prepare(question, "").tokens_laid_out


def _names(question: OptionQuestion, sample: Sequence[int]) -> list[str]:
    return [question.options[index].name.replace("_", " ") for index in sample]


def _rivals(question: OptionQuestion) -> list[int]:
    return evenly_spaced(len(question.options), FEWEST_NAMES) if len(question.options) > 1 else []
