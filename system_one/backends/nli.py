"""NLI cross-encoders, such as facebook/bart-large-mnli. The state is the premise, and each option a hypothesis."""

import re
from typing import TYPE_CHECKING, Any

import torch
from transformers import AutoModelForSequenceClassification

from system_one.backends.base import COMMON_SETTINGS
from system_one.backends.encoder import EncoderBackend, Inputs, require_sequence_classifier
from system_one.backends.job import Readout
from system_one.questions.base import Reading
from system_one.questions.cells import TRUTH, plain_number
from system_one.questions.choice import Choice, MultipleChoice
from system_one.questions.noul import Noul
from system_one.questions.options import OptionQuestion
from system_one.questions.score import Score

if TYPE_CHECKING:
    from system_one.backends.checkpoint import Checkpoint

PLACE = re.compile(r"\{\w*\}")
# A choice's instructions are left out, which is more accurate. A score's stay, since a level like "low" needs them.
HYPOTHESIS = "This example is {}."  # transformers' zero-shot pipeline asks the same


class NliBackend(EncoderBackend):
    name = "nli"
    description = "an NLI cross-encoder"
    method = (
        "Each option is a hypothesis, and is as likely as the state entails it. Instructions that hold `{}` are the "
        "hypothesis, with the option in that place. A yes/no question is its own hypothesis."
    )
    answers = (Noul, Choice, MultipleChoice, Score)
    settings_read = (*COMMON_SETTINGS, "option_style", "example_penalty", "none_bias")
    defaults = {"state_style": "fields", "none_bias": 1.0}  # noqa: RUF012
    reads_pairs = True

    @classmethod
    def recognises(cls, checkpoint: "Checkpoint") -> bool:
        is_classifier = checkpoint.architecture.endswith("ForSequenceClassification")
        return is_classifier and _label(checkpoint.config, "entail") is not None

    @classmethod
    def auto_class(cls, config: Any) -> Any:
        require_sequence_classifier(config)
        if None in _against_and_for(config):
            raise ValueError(
                "An NLI model's labels must be entailment and one other, or include contradiction. This one's are "
                f"{', '.join(config.id2label.values())}. Name them in its config, or wrap facebook/bart-large-mnli."
            )
        return AutoModelForSequenceClassification

    def readout(self, question: OptionQuestion, inputs: Inputs) -> Readout:
        hypotheses = self._hypotheses(question.without_none())
        stated = [each for each in hypotheses if each]
        self.tokenizer.require_distinct(stated)
        rows = [inputs.add(inputs.state.text, hypothesis) for hypothesis in stated]
        yield
        logits, (no, yes) = torch.stack([row.output for row in rows]), _against_and_for(self.model.config)
        if len(stated) == len(hypotheses) and not (question.each_option_apart or question.may_be_none):
            return Reading((logits[:, yes].log_softmax(-1),))
        if not hypotheses[-1]:  # a yes/no question that states only its no
            no, yes = yes, no
        # Most windows do not touch the matter, and would say yes by chance unless "neutral" counted as no.
        against = [label for label in range(logits.shape[1]) if label != yes] if inputs.state.is_part else [no]
        slots = torch.stack([logits[:, against].logsumexp(1), logits[:, yes]], 1)
        if question.may_be_none:  # it wins unless some option is clearly more entailed than contradicted
            none = logits[:, yes].max() - slots.diff().max() + self.settings.none_bias
            slots = torch.cat([logits[:, yes], none[None]])[None]
        return Reading(tuple(slots.log_softmax(-1)))

    def _hypotheses(self, question: OptionQuestion) -> list[str | None]:
        """One for each option."""
        instructions = question.instructions
        has_place = PLACE.search(instructions)
        if isinstance(question, Noul):
            no, yes = (option.description for option in question.options)
            if has_place and (no or yes):
                return [side and side.join(PLACE.split(instructions)) for side in (no, yes)]
            return [no, yes or instructions or None]
        texts = question.option_texts(self.settings)
        if has_place:
            return [text.join(PLACE.split(instructions)) for text in texts]
        if all(text.casefold() in TRUTH or plain_number(text) is not None for text in texts):
            raise ValueError(
                f"this backbone is {self.description}, which needs a statement for each option, and {texts[0]!r} makes "
                "none. Put {} in the instructions, as in 'It deserves {} stars.', or ask a yes/no question"
            )
        if question.has_mean and instructions:  # a level such as "low" means nothing without its question
            return [f"{instructions} {text}." for text in texts]
        return [HYPOTHESIS.format(text) for text in texts]


def _against_and_for(config: Any) -> list[int | None]:
    entailment = _label(config, "entail")
    if config.num_labels == 2 and entailment is not None:
        return [1 - entailment, entailment]
    return [_label(config, "contradict"), entailment]


def _label(config: Any, opening: str) -> int | None:
    return next((index for index, label in config.id2label.items() if str(label).lower().startswith(opening)), None)
