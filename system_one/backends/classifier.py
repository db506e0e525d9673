"""Sequence classifiers: any fine-tuned model that sorts a text into labels of its own."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
from transformers import AutoModelForSequenceClassification

from system_one.backends.base import COMMON_SETTINGS, GENERALIST
from system_one.backends.encoder import EncoderBackend, Inputs, require_sequence_classifier
from system_one.backends.job import Readout
from system_one.prompting.states import State
from system_one.questions.base import Question, Reading
from system_one.questions.choice import Choice, MultipleChoice
from system_one.questions.options import OptionQuestion, no_and_yes
from system_one.questions.score import Score
from system_one.runtime.caches import Memo

if TYPE_CHECKING:
    from system_one.backends.checkpoint import Checkpoint

PAIR = ("/text", "/text_pair")  # as transformers' pipeline names them


class ClassifierBackend(EncoderBackend):
    name = "classifier"
    description = "a sequence classifier"
    method = "Its options must be the classifier's own labels. The instructions and descriptions are not read."
    answers = (Choice, MultipleChoice, Score)
    settings_read = (*COMMON_SETTINGS, "example_penalty")
    reads_instructions = reads_options = False
    defaults = {"state_style": "fields"}  # noqa: RUF012
    reads_pairs = True

    @classmethod
    def recognises(cls, checkpoint: "Checkpoint") -> bool:
        return checkpoint.architecture.endswith("ForSequenceClassification")

    @classmethod
    def auto_class(cls, config: Any) -> Any:
        require_sequence_classifier(config)
        if config.num_labels == 1 or config.problem_type == "regression":
            raise ValueError(
                "This backbone gives a number for a text, as a reranker or a reward model does, and no probabilities "
                f"of labels. So it answers none of System One's questions. Wrap {GENERALIST}."
            )
        return AutoModelForSequenceClassification

    @classmethod
    def answers_of(cls, config: Any) -> tuple[type[Question], ...]:
        return cls.answers if _is_multi_label(config) else (Choice, Score)

    @classmethod
    def sample_questions(cls, config: Any) -> dict[str, Any]:
        labels = list(dict.fromkeys(config.id2label.values()))
        question = {"type": "choice", "instructions": "Which label fits?", "criteria": labels[:255]}
        return {"label": question | {"multiple": _is_multi_label(config)}}

    def readout(self, question: OptionQuestion, inputs: Inputs) -> Readout:
        if question.each_option_apart and not _is_multi_label(self.model.config):
            raise ValueError(
                "this backbone is a sequence classifier that gives each text exactly one label, so it cannot answer a "
                f"multiple choice. Leave out 'multiple', or wrap {GENERALIST}"
            )
        own = self._own_labels(question)
        row = inputs.add(*_texts(inputs.state))
        yield
        logits = row.output.where(own, -torch.inf).logsumexp(1)
        if question.may_be_none:
            logits = torch.cat([logits, self._none(row.output, own)[None]])
        slots = no_and_yes(logits) if question.each_option_apart else logits[None]
        return Reading(tuple(slots.log_softmax(-1)))

    def _none(self, logits: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
        """The logit that no option fits, from those of all the labels."""
        if _is_multi_label(self.model.config):
            return torch.zeros(())  # each logit is its label's odds against that
        others = ~own.any(0)
        # With no other label, all that it can show is doubt: none wins if no label has half.
        doubt = logits.sort().values[:-1].logsumexp(0)
        return torch.where(others.any(), logits.where(others, -torch.inf).logsumexp(0), doubt)  # a graph has no `if`

    @cached_property
    def _own_labels(self) -> Memo[OptionQuestion, torch.Tensor]:
        return Memo(self._find_labels)

    def _find_labels(self, question: OptionQuestion) -> torch.Tensor:
        """[options, labels], true at each option's label. Some classifiers have one name for several."""
        labels = self.model.config.id2label
        columns = []
        for name in question.without_none().option_labels:
            exact = [index for index, label in labels.items() if label == name]
            alike = exact or [index for index, label in labels.items() if _plain(label) == _plain(name)]
            if not alike:
                raise ValueError(
                    f"this backbone is a sequence classifier, which answers only with its own labels, and {name!r} is "
                    f"none of them: {', '.join(map(repr, labels.values()))}. For other options, wrap {GENERALIST}"
                )
            if alike in columns:
                raise ValueError(f"two of its options are the classifier's one label {labels[alike[0]]!r}")
            columns.append(alike)
        return torch.tensor([[index in alike for index in range(len(labels))] for alike in columns])


def _texts(state: State) -> list[str]:
    """It was trained on bare texts, so a key is left out unless it is needed to tell several values apart."""
    strings = {each.pointer: state.quote(max(each.start, 0), each.end) for each in state.strings}
    if PAIR[1] in strings:
        if state.given is None or strings.keys() != set(PAIR):
            raise ValueError("a pair must be a state of 'text' and 'text_pair' alone, and cannot be read in windows")
        return [strings[key] for key in PAIR]
    return list(strings.values()) if len(state.values) == len(strings) == 1 else [state.text]


def _is_multi_label(config: Any) -> bool:
    return config.problem_type == "multi_label_classification"


def _plain(label: str) -> str:
    return " ".join(str(label).replace("_", " ").casefold().split())
