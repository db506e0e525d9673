"""A language model answers by the probabilities of the replies that it might write."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from system_one.backends.base import COMMON_SETTINGS, Backend
from system_one.backends.corrections import Corrections
from system_one.backends.job import Job
from system_one.backends.language_model.label_bias import NeutralStates
from system_one.backends.language_model.prompts import Prompts
from system_one.prompting.states import State
from system_one.prompting.template import ChatTemplate
from system_one.questions.base import Question
from system_one.questions.choice import Choice, MultipleChoice
from system_one.questions.estimate import Estimate
from system_one.questions.lists import ValueList
from system_one.questions.noul import Noul
from system_one.questions.records import Records
from system_one.questions.score import Score
from system_one.questions.spans import Date, Number, Text
from system_one.readouts.routes import reads_as_stock
from system_one.runtime.exported import graphs_of
from system_one.runtime.tree import Tree
from system_one.settings import Settings

if TYPE_CHECKING:
    from system_one.backends.checkpoint import Checkpoint

QUOTATION_TOKENS = 128  # left free behind a state that is read whole
TASK_HEADS = ("Classification", "ForQuestionAnswering", "ForMultipleChoice", "ForDecision", "ForRetrieval")


class LanguageModelBackend(Backend):
    """Its inputs are prefix trees with slots. A subclass has the layout of its prompts, and fills the slots."""

    answers: ClassVar[tuple[type[Question], ...]] = (
        Noul,
        Choice,
        MultipleChoice,
        Score,
        Text,
        Number,
        Date,
        ValueList,
        Records,
        Estimate,
    )
    takes_new_types = True
    settings_read: ClassVar[Collection[str]] = (
        *COMMON_SETTINGS,
        *("system", "lead", "wording", "option_style", "list_options", "multiple", "criteria", "locale", "trained_for"),
        *("content_free", "neutral", "prior_tokens", "prior_names", "sharpness", "margin", "example_penalty"),
        *("quoting", "quoting_bias", "figures_bias", "listing_bias", "none_bias"),
    )

    def __init__(self, model: Any, tokenizer: Any, settings: Settings, token_budget: int) -> None:
        if model.get_output_embeddings() is None and not graphs_of(model):
            raise ValueError(
                f"A {type(model).__name__} has no output layer to score replies. Load it with another class, or name "
                "another backend."
            )
        super().__init__(model, tokenizer, settings, token_budget)
        self.prompts = Prompts(tokenizer, self.tokenizer, settings, self.template(tokenizer, settings))

    @classmethod
    def recognises(cls, checkpoint: "Checkpoint") -> bool:
        """Whatever has no head for some other task, which would be dropped."""
        return not checkpoint.architecture.endswith(TASK_HEADS)

    @classmethod
    @abstractmethod
    def template(cls, tokenizer: Any, settings: Settings) -> ChatTemplate:
        """What stands before and after the user's words."""

    @classmethod
    def sample_questions(cls, config: Any) -> dict[str, Any]:
        refund = {"type": "noul", "instructions": "Does the customer want a refund?"}
        return {"refund": refund, **super().sample_questions(config)}

    @classmethod
    def unused_modules(cls, settings: Settings, has_processor: bool) -> set[str]:
        unused = super().unused_modules(settings, has_processor)
        if not (has_processor and cls.takes_media):
            unused.add("system_one.prompting.media_files")
        if reads_as_stock(settings):
            unused.add("system_one.readouts.trained")
        if settings.quoting != 1:
            unused.add("system_one.readouts.first_quoted")
        return unused

    @property
    def shares_state(self) -> bool:
        """Whether any number of questions can stand behind one reading of the state."""
        return True

    def lay_out(self, job: Job, media: Any, set_size: int | None) -> None:
        self.prompts.lay_out(job, media, set_size, self.shares_state)

    @abstractmethod
    def run(self, inputs: Sequence[Tree]) -> None:
        """Fills every slot that the trees want."""

    def says_nothing(self, state: State) -> bool:
        """With no state at all, it answers from what it knows."""
        return state.is_empty

    def reply_tokens(self, job: Job) -> int:
        if self.settings.spans == "quoted" and any(question.quotes_state for question in job.questions.values()):
            return min(QUOTATION_TOKENS, self.tokenizer.length(job.state.text))
        return 0

    @cached_property
    def corrections(self) -> Corrections:
        return NeutralStates(self)
