"""The seam between the engine and a kind of backbone: a state and questions go in, and readings come out."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar

import torch
import transformers

from hub_audit.common.attention import without_cudnn_attention
from hub_audit.common.products import faster_products
from hub_audit.modeling.backbones import copied_config
from hub_audit.modeling.dtypes import dtype_name
from hub_audit.modeling.graphs import Traced
from system_one.backends.corrections import Corrections
from system_one.backends.job import Job, suggesting_windows
from system_one.backends.legibility import Legibility
from system_one.prompting.states import State
from system_one.prompting.tokenizer import Tokenizer
from system_one.questions.base import ContextExceeded, Question, question_errors
from system_one.questions.options import OptionQuestion, option_questions
from system_one.questions.registry import BUILT_IN, in_words, parse_questions
from system_one.runtime.caches import weights_stamp
from system_one.runtime.exported import graphs_of
from system_one.runtime.modules import evaluating, input_device
from system_one.runtime.transfers import fetching
from system_one.settings import Settings

if TYPE_CHECKING:
    from system_one.backends.checkpoint import Checkpoint, Loaded

# Past this a CPU gains nothing from a larger batch, and its activations fall out of the cache.
CPU_TOKEN_BUDGET = 2048
COMMON_SETTINGS = ("backend", "context", "state_style", "empty_state", "windows", "window_tokens")
GENERALIST = "a language model such as google/flan-t5-large"

DEFINED: dict[str, type["Backend"]] = {}
"""The backends that have been imported, by name."""


class Backend(ABC):
    """A kind of backbone. Its class declares what it can do, finds its checkpoints and loads them.

    An instance reads requests:

        job = backend.prepare(State("Where is my parcel?"), backend.parse(questions))
        backend.read([job])
        job.readings["team"].log_probs

    A new one is a subclass and a line in `registry`. Most subclass `EncoderBackend`: `nli` is a short example.
    """

    name: ClassVar[str]
    """Artifacts store it."""
    description: ClassVar[str]
    """With its article, for messages and cards."""
    method: ClassVar[str]
    """How it answers, in a sentence or two for the card."""
    transformers_from: ClassVar[str] = "5.17"
    """The oldest release that runs it."""
    answers: ClassVar[tuple[type[Question], ...]]
    learns: ClassVar[tuple[type[Question], ...]] = ()
    """What `train` can teach it."""
    takes_new_types: ClassVar[bool] = False
    """Whether it can run the `readout` of a type of question that a user has registered."""
    takes_media: ClassVar[bool] = False
    settings_read: ClassVar[Collection[str]] = COMMON_SETTINGS
    """Any other setting is refused."""
    defaults: ClassVar[Mapping[str, Any]] = {}
    """Where they differ from those of `Settings`."""
    reads_instructions: ClassVar[bool] = True
    reads_options: ClassVar[bool] = True
    """Whether the backbone is shown those words, so that it must be able to read them."""
    reads_given_order: ClassVar[bool] = False
    """Whether it is shown a question in its `spelling`, so that the order of a choice's options can move an answer."""
    reads_sentences_alone: ClassVar[bool] = False
    """Whether one sentence would drown in a window, so that a long state's sentences are windows too."""
    exports: ClassVar[bool] = False
    """Whether it has `traced`, and reads with its `graphs` if the model is an export."""
    settings_in_graphs: ClassVar[Collection[str]] = ()
    """Those that its graphs depend on, and that an export therefore cannot change."""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            DEFINED[cls.name] = cls

    def __init__(self, model: Any, tokenizer: Any, settings: Settings, token_budget: int) -> None:
        """`tokenizer` may be a processor."""
        self.require_transformers()
        self.model, self.settings, self.token_budget = model, settings, token_budget
        self.graphs = graphs_of(model)
        if self.graphs:
            model.require_settings(settings.to_dict())
        self.tokenizer = Tokenizer(getattr(tokenizer, "tokenizer", tokenizer))
        self.tokenizer.context = settings.context or self.own_context()
        self.legibility = Legibility(self.tokenizer, self)
        self._require_examples_fit = lru_cache(1024)(self._lay_out_longest_example)
        self._stamp = weights_stamp(model)

    @classmethod
    @abstractmethod
    def recognises(cls, checkpoint: "Checkpoint") -> bool:
        """Whether it is of this kind. The backends are asked in the registry's order."""

    @classmethod
    @abstractmethod
    def auto_class(cls, config: Any) -> Any:
        """The Auto class that builds this architecture. A ValueError says why there is none."""

    @classmethod
    def checkpoint_config(cls, checkpoint: "Checkpoint") -> Any:
        """The config of the backbone in it, before any weights are fetched."""
        return checkpoint.config

    @classmethod
    def checkpoint_settings(cls, checkpoint: "Checkpoint") -> dict[str, Any]:
        """What the checkpoint's own files say about how it is read."""
        return {}

    @classmethod
    def load(cls, checkpoint: "Checkpoint", settings: Settings, dtype: Any) -> "Loaded":
        """For `wrap`. Whatever else the checkpoint holds must end up in the backbone's weights or config."""
        return checkpoint.load(cls.auto_class(checkpoint.config), dtype)

    @classmethod  # noqa: B027
    def adopt(cls, backbone: Any) -> None:
        """Before a loaded backbone is wrapped: moves into its config whatever it keeps elsewhere and is read with."""

    @classmethod
    def backbone_config(cls, config: Any) -> Any:
        """A copy of the backbone's config, or one made from its stored fields."""
        return copied_config(config, "llama")

    @classmethod
    def build(cls, config: Any, **options: Any) -> Any:
        """The backbone that `load` gave, without its weights, for an artifact to fill."""
        return cls.auto_class(config).from_config(config, **options)

    @classmethod
    def unused_modules(cls, settings: Settings, has_processor: bool) -> set[str]:
        """Those that it imports inside functions and will not need, which its artifact then leaves out."""
        return set() if "locale" in cls.settings_read else {"system_one.values.locales"}

    @classmethod
    def sample_questions(cls, config: Any) -> dict[str, Any]:
        """Some that a backbone with this config can answer. `wrap` tries them, and the card shows them."""
        teams = dict.fromkeys(["billing", "shipping", "technical support"])
        return {"team": {"type": "choice", "instructions": "Which team should handle this?", "criteria": teams}}

    @classmethod
    def is_runnable(cls) -> bool:
        """Whether the installed transformers is recent enough."""
        installed, needed = (release.split(".")[:2] for release in (transformers.__version__, cls.transformers_from))
        return list(map(int, installed)) >= list(map(int, needed))

    @classmethod
    def require_transformers(cls) -> None:
        if not cls.is_runnable():
            raise ImportError(
                f"This backbone is {cls.description}, which needs transformers {cls.transformers_from} or later, and "
                f"{transformers.__version__} is installed: pip install 'transformers>={cls.transformers_from}'"
            )

    @classmethod
    def answers_of(cls, config: Any) -> tuple[type[Question], ...]:
        """Those of its `answers` that a backbone with this config has, for its card and its refusals."""
        return cls.answers

    @classmethod
    def can_answer(cls, kind: str) -> bool:
        return any(each.kind == kind for each in cls.answers) or (cls.takes_new_types and kind not in BUILT_IN)

    @classmethod
    def require_kind(cls, kind: str, config: Any = None) -> None:
        if cls.can_answer(kind):
            return
        answers = in_words(cls.answers if config is None else cls.answers_of(config))
        other = "a vision-language model, and train it" if kind in ("box", "boxes") else GENERALIST
        raise ValueError(
            f"this backbone is {cls.description}, which answers {answers} questions, and cannot answer "
            f"this {in_words([kind])} one. For that, wrap {other}"
        )

    def own_context(self) -> int | None:
        """The most tokens that the backbone reads at once."""
        return getattr(self.model.config.get_text_config(), "max_position_embeddings", None)

    def parse(self, questions: Any) -> dict[str, Question]:
        """Raises whatever is wrong with the questions on their own."""
        parsed = parse_questions(questions, lambda kind: self.require_kind(kind, self.model.config))
        for name, question in parsed.items():
            with question_errors(name):
                self.require_kind(question.kind, self.model.config)
                if question.spoken:
                    self._require_media("audio")
        for name, question in option_questions(parsed).items():
            if question.examples:
                with question_errors(name):
                    self._require_examples_fit(question)
        return parsed

    def prepare(
        self,
        state: State,
        questions: dict[str, Question],
        media: Any = None,
        set_size: int | None = None,
        token_limit: int | None = None,
    ) -> Job:
        """Lays out a request with questions from `parse`. Whatever else can be wrong with it is raised here."""
        if media:
            self._require_media("image, audio or video")
        job = Job(state, questions, token_limit)
        self.lay_out(job, media, set_size)
        job.is_empty = self.settings.empty_state == "prior" and not job.has_media and self.says_nothing(state)
        return job

    @abstractmethod
    def lay_out(self, job: Job, media: Any, set_size: int | None) -> None:
        """Starts a readout for each of the job's questions."""

    @abstractmethod
    def run(self, inputs: Sequence[Any]) -> None:
        """Runs the backbone on whatever the inputs are waiting for."""

    @abstractmethod
    def cost(self, job: Job) -> int:
        """How many tokens `run` would read for the job now."""

    def read(self, jobs: Sequence[Job]) -> None:
        """Fills in each job's `readings`, without dropout or gradients."""
        if not all(job.done for job in jobs):
            self._stamp.check(self.model, self.forget)
            self.read_unchecked(jobs)

    def read_unchecked(self, jobs: Sequence[Job]) -> None:
        """For what is read on behalf of a request, which has just looked whether the weights changed."""
        with evaluating(self.model), faster_products(self.model), without_cudnn_attention():
            self.fill(jobs)

    def fill(self, jobs: Sequence[Job]) -> None:
        """`read` in the model's present mode: training takes its loss from these very readings."""
        while jobs := [job for job in jobs if not job.done and self._affords(job)]:
            with fetching():
                self.run([each for job in jobs for each in job.inputs])
            for job in jobs:
                try:
                    job.advance()
                except ContextExceeded as error:  # the state fitted, but not with a quotation from it
                    raise suggesting_windows(error, job.has_media) from None

    def holding_many_jobs(self) -> AbstractContextManager[None]:
        """What is in force from preparing many jobs to replying to them."""
        return nullcontext()

    def total_cost(self, job: Job) -> int:
        """The tokens that the job will have caused by the end of its next pass."""
        with torch.no_grad():  # as it will be read
            return job.first_use_tokens + job.tokens_read + self.cost(job)

    def says_nothing(self, state: State) -> bool:
        return state.is_empty or not state.text.strip()

    def reply_tokens(self, job: Job) -> int:
        """How much of the context its later passes need behind its longest prompt."""
        return 0

    @cached_property
    def corrections(self) -> Corrections:
        return Corrections(self)

    def traced(self) -> dict[str, Traced]:
        """For `export`: the modules to take its graphs from, by name. Its model is in float32, on the CPU."""
        raise NotImplementedError

    def graph_facts(self) -> dict[str, Any]:
        """What it reads off the torch modules and an export needs too, as JSON. There it is `model.facts`."""
        return {}

    def compile(self, mode: str | None) -> None:
        self.model.compile(mode=mode, dynamic=True)

    def forget(self) -> None:
        """Drops what was measured on the backbone, which a backend keeps in cached properties."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                vars(self).pop(name, None)
        self._stamp = weights_stamp(self.model)

    @property
    def device(self) -> torch.device:
        return input_device(self.model)

    @property
    def dtype(self) -> str:
        """The name of the type that it computes in now."""
        kind = self.device.type
        if torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind) and not self.graphs:
            return dtype_name(torch.get_autocast_dtype(kind))
        return dtype_name(self.model.dtype)

    @property
    def batch_tokens(self) -> int:
        return min(self.token_budget, CPU_TOKEN_BUDGET) if self.device.type == "cpu" else self.token_budget

    def _affords(self, job: Job) -> bool:
        return not job.token_limit or self.total_cost(job) <= job.token_limit

    def _require_media(self, kinds: str) -> None:
        if not self.takes_media:
            raise ValueError(
                f"This backbone cannot take {kinds}: it is {self.description}, and reads only text. Wrap a model that "
                "sees or hears, such as HuggingFaceTB/SmolVLM-256M-Instruct."
            )

    def _lay_out_longest_example(self, question: OptionQuestion) -> None:
        """If that one fits, all do."""
        try:
            states = [example.rendered(self.settings) for example in question.examples]
            longest = max(states, key=lambda state: self.tokenizer.length(state.text))
            self.prepare(longest, {"example": question.without_examples()})
        except ValueError as error:
            raise ValueError(f"for one of its examples, {getattr(error, 'problem', error)}") from None
