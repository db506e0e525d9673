"""transformers' decision models, which bring their own prompt, labels and temperatures, and perhaps a head."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from system_one.backends.base import COMMON_SETTINGS
from system_one.backends.causal.trees import TreeBackend
from system_one.backends.decision.config import STORED_AS, decision_config_of, has_head, store_decision_config
from system_one.backends.decision.prompts import DecisionPrompt, DecisionPrompts
from system_one.backends.job import Job, Readout
from system_one.prompting.states import State
from system_one.questions.base import Reading
from system_one.questions.choice import Choice
from system_one.questions.noul import Noul
from system_one.questions.options import OptionQuestion, option_questions
from system_one.questions.score import Score
from system_one.runtime.pauses import pause
from system_one.runtime.transfers import fetch_later
from system_one.runtime.tree import ROOT, Tree
from system_one.settings import Settings

if TYPE_CHECKING:
    from system_one.backends.checkpoint import Checkpoint, Loaded

# Named here, since the releases of transformers that lack decision models must recognise them too.
OWN_FILES = ("decision.json", "decision_template.jinja")
HEAD_FILES = ("decision_config.json", "judge_config.json")


@dataclass(eq=False)
class HeadInput:
    """A prompt for a head, which reads one at a time."""

    prompt: DecisionPrompt
    text: str
    tokens: list[int]
    tokens_read: int = 0
    scores: Sequence[Tensor] = ()
    """For each of the prompt's questions."""

    @property
    def longest(self) -> int:
        return len(self.tokens)

    def take_scores(self, joined: Tensor) -> None:
        self.scores = joined.split([len(question.options) for question in self.prompt.questions])


class DecisionBackend(TreeBackend):
    """Without a head, the labels' logits answer, and a request's prompts share one tree."""

    name = "decision"
    description = "a decision model"
    method = (
        "It answers with its own prompt, labels and temperatures, as in transformers' decision pipeline. It is shown "
        "the options in the order in which they are given."
    )
    transformers_from = "5.27"
    answers = (Noul, Choice, Score)
    settings_read = (*COMMON_SETTINGS, "example_penalty")
    reads_given_order = True

    def __init__(self, model: Any, tokenizer: Any, settings: Settings, token_budget: int) -> None:
        super().__init__(model, tokenizer, settings, token_budget)
        self.decision_config, self.has_head = decision_config_of(model), has_head(model)
        if not self.has_head and model.get_output_embeddings() is None:
            raise ValueError(f"A {type(model).__name__} has neither a decision head nor an output layer for labels.")
        self.prompts = DecisionPrompts(self.decision_config, tokenizer, self.tokenizer)

    @classmethod
    def recognises(cls, checkpoint: "Checkpoint") -> bool:
        has_files = any(map(checkpoint.has, OWN_FILES + HEAD_FILES))
        return has_files or checkpoint.architecture.endswith("ForDecision") or STORED_AS in checkpoint.config_fields

    @classmethod
    def auto_class(cls, config: Any) -> Any:
        from transformers import MODEL_FOR_DECISION_MAPPING, AutoModelForDecision

        head = MODEL_FOR_DECISION_MAPPING.get(type(config), None)
        if head is not None and head.config_class is type(config):  # it also lists the models that a head lies beside
            return AutoModelForDecision
        return super().auto_class(config)

    @classmethod
    def load(cls, checkpoint: "Checkpoint", settings: Settings, dtype: Any) -> "Loaded":
        from system_one.backends.decision.checkpoint import load_decision_model

        found = [name for name in OWN_FILES + HEAD_FILES if checkpoint.path(name)]  # which its provenance then lists
        head_files = [] if set(found) & set(OWN_FILES) else found
        return load_decision_model(checkpoint, cls.auto_class, dtype, head_files)

    @classmethod
    def adopt(cls, backbone: Any) -> None:
        store_decision_config(backbone, decision_config_of(backbone))

    @classmethod
    def build(cls, config: Any, **options: Any) -> Any:
        backbone = super().build(config, **options)
        vars(backbone).pop("decision_config", None)  # a head's default one, which would hide the stored one
        store_decision_config(backbone, decision_config_of(backbone))
        return backbone

    @classmethod
    def unused_modules(cls, settings: Settings, has_processor: bool) -> set[str]:
        return super().unused_modules(settings, has_processor) | {"system_one.backends.decision.checkpoint"}

    @classmethod
    def sample_questions(cls, config: Any) -> dict[str, Any]:
        teams = dict.fromkeys(["billing", "shipping"])
        return {"team": {"type": "choice", "instructions": "Which team should handle this?", "criteria": teams}}

    def says_nothing(self, state: State) -> bool:
        """With no state at all, it answers from what it knows."""
        return state.is_empty

    def lay_out(self, job: Job, media: Any, set_size: int | None) -> None:
        questions, tree = option_questions(job.questions), Tree()
        for prompt in self.prompts.for_request(job.state, questions, set_size):
            if self.has_head:
                row = HeadInput(prompt, self.prompts.text(prompt), prompt.tokens)
                job.inputs.append(row)
            elif not job.inputs:
                tree.text = self.prompts.text(prompt)
                job.inputs.append(tree)
            for place, name in enumerate(prompt.names):
                if self.has_head:
                    job.start(name, self._by_head(questions[name], row, place))
                else:
                    job.start(name, self._by_labels(questions[name], tree, prompt, place))

    def run(self, inputs: Sequence[Any]) -> None:
        if not self.has_head:
            super().run(inputs)
            return
        for row in inputs:
            row.tokens_read = len(row.tokens)
            fetch_later(self._head_scores(row.prompt), row.take_scores)
            pause()

    def cost(self, job: Job) -> int:
        if self.has_head:
            return sum(len(row.tokens) for row in job.inputs if not row.tokens_read)
        return super().cost(job)

    def _by_labels(self, question: OptionQuestion, tree: Tree, prompt: DecisionPrompt, place: int) -> Readout:
        shown = prompt.questions[place]
        labels = self.prompts.label_tokens(tuple(shown.labels))
        node = tree.grow(ROOT, prompt.tokens[: prompt.marks[place]])
        slot = tree.want([node] * len(labels), labels)
        yield
        return self._reading(question, shown, slot.values)

    def _by_head(self, question: OptionQuestion, row: HeadInput, place: int) -> Readout:
        yield
        return self._reading(question, row.prompt.questions[place], row.scores[place])

    def _head_scores(self, prompt: DecisionPrompt) -> Tensor:
        """Not by the model's `decide`, which would send the inputs to `meta` if its weights are offloaded."""
        arguments = {
            "input_ids": prompt.tokens,
            "marks": prompt.marks,
            "num_options": [len(shown.options) for shown in prompt.questions],
            "question_type_ids": [shown.questions_types.index(shown.type) for shown in prompt.questions],
        }
        tensors = {name: torch.tensor([numbers], device=self.device) for name, numbers in arguments.items()}
        return self.model(**tensors, return_dict=True).logits

    def _reading(self, question: OptionQuestion, shown: Any, scores: Tensor) -> Reading:
        """`scores` are in the order in which the options were `shown`."""
        tempered = self.decision_config.logits_processors[shown.type](None, scores.float())
        order = [shown.options.index(option.name) for option in question.options]
        return Reading((tempered[order].log_softmax(0),))
