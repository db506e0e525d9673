"""Sequence classifiers: any fine-tuned model that sorts a text into labels of its own."""

from typing import TYPE_CHECKING, Any

import torch
from transformers import MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING, AutoModelForSequenceClassification

from system_one.backends.base import COMMON_SETTINGS, GENERALIST
from system_one.backends.encoder import EncoderBackend, Inputs
from system_one.backends.job import Readout
from system_one.questions.base import Reading
from system_one.questions.choice import Choice, MultipleChoice
from system_one.questions.options import OptionQuestion, no_and_yes
from system_one.questions.score import Score

if TYPE_CHECKING:
    from system_one.backends.checkpoint import Checkpoint


class ClassifierBackend(EncoderBackend):
    name = "classifier"
    description = "a sequence classifier"
    method = "Its options must be the classifier's own labels. The instructions and descriptions are not read."
    answers = (Choice, MultipleChoice, Score)
    settings_read = (*COMMON_SETTINGS, "example_penalty")
    defaults = {"state_style": "fields"}  # noqa: RUF012

    @classmethod
    def recognises(cls, checkpoint: "Checkpoint") -> bool:
        return checkpoint.architecture.endswith("ForSequenceClassification")

    @classmethod
    def auto_class(cls, config: Any) -> Any:
        if type(config) not in MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING:
            raise ValueError(f"transformers has no sequence classifier for a {config.model_type} model.")
        if config.num_labels == 1 or config.problem_type == "regression":
            raise ValueError(
                "This backbone gives a number for a text, as a reranker or a reward model does, and no probabilities "
                f"of labels. So it answers none of System One's questions. Wrap {GENERALIST}."
            )
        return AutoModelForSequenceClassification

    @classmethod
    def sample_questions(cls, config: Any) -> dict[str, Any]:
        labels = list(dict.fromkeys(config.id2label.values()))
        return {"label": {"type": "choice", "criteria": labels[:255], "multiple": _is_multi_label(config)}}

    def readout(self, question: OptionQuestion, inputs: Inputs) -> Readout:
        if question.each_option_apart and not _is_multi_label(self.model.config):
            raise ValueError(
                "this backbone is a sequence classifier that gives each text exactly one label, so it cannot answer a "
                f"multiple choice. Leave out 'multiple', or wrap {GENERALIST}"
            )
        columns = self._columns(question)
        row = inputs.add(inputs.state.text)
        yield
        logits = torch.stack([row.output[each].logsumexp(0) for each in columns])
        slots = no_and_yes(logits) if question.each_option_apart else logits[None]
        return Reading(tuple(slots.log_softmax(-1)))

    def _columns(self, question: OptionQuestion) -> list[list[int]]:
        """The logits of each option's label. Some classifiers have one name for several."""
        labels = self.model.config.id2label
        columns = []
        for name in question.option_labels:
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
        return columns


def _is_multi_label(config: Any) -> bool:
    return config.problem_type == "multi_label_classification"


def _plain(label: str) -> str:
    return " ".join(str(label).replace("_", " ").casefold().split())
