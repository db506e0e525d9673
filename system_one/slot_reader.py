"""The half of the engine that needs no backbone: requests to token trees with slots, and filled slots to answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from system_one.abstaining import with_abstention
from system_one.backends.tree import Tree
from system_one.calibration import Calibration
from system_one.combining import WindowedReading
from system_one.media.processing import MediaProcessor
from system_one.pausing import pause
from system_one.prompting.builder import PromptBuilder
from system_one.prompting.states import State, render_state
from system_one.prompting.tokens import Encoder, Piece
from system_one.questions.base import Answer, Answering, Question, QuestionError, Reading, question_errors
from system_one.questions.kinds import parse_questions
from system_one.questions.lists import MAX_VALUES, ListReading
from system_one.questions.options import OptionQuestion
from system_one.readouts.base import Readout
from system_one.readouts.routes import readout_for
from system_one.settings import Settings, require_count

NOTABLY_UNKNOWN = 0.25  # of a state's characters


class TokenLimitError(QuestionError):
    """A request would have the backbone read more tokens than it was allowed."""


@dataclass
class Job:
    """One request on its way. Until it is `done`: have the slots of its `trees` filled, then `advance`."""

    state: State
    questions: dict[str, Question]
    builders: list[PromptBuilder] = field(default_factory=list)
    waiting: dict[str, Readout] = field(default_factory=dict)
    readings: dict[str, Reading] = field(default_factory=dict)
    token_limit: int | None = None
    first_use_tokens: int = 0
    """Under a limit, what its questions' priors and examples take of it."""
    as_given: dict[str, Question] = field(default_factory=dict)
    """Its questions with their options in the caller's spelling, which a calibration's wording may have replaced."""
    refusals: dict[str, QuestionError] = field(default_factory=dict)
    """For each question that is like a calibrated one, and yet another."""

    @property
    def trees(self) -> list[Tree]:
        return [each.tree for builder in self.builders for each in (builder, *builder.sequels)]

    @property
    def done(self) -> bool:
        return not self.waiting

    @property
    def is_blank(self) -> bool:
        """Whether its questions are about nothing but themselves."""
        return not (self.state.text.strip() or any(builder.items for builder in self.builders))

    @property
    def is_empty(self) -> bool:
        """Whether it gets the prior. With no state at all, a language model answers from what it knows."""
        settings = self.builders[0].settings
        if settings.empty_state == "read" or any(builder.items for builder in self.builders):
            return False
        return self.state.is_empty or (self.is_blank and settings.backend == "embedding")

    @property
    def tokens_read(self) -> int:
        return sum(tree.tokens_read for tree in self.trees)

    @property
    def longest_prompt(self) -> int:
        return max(max(tree.depths) for tree in self.trees) + 1

    def advance(self) -> None:
        for name, readout in list(self.waiting.items()):
            try:
                with question_errors(name):
                    next(readout)
            except StopIteration as finished:
                self.readings[name] = finished.value
                del self.waiting[name]
            pause()

    def require_within_limit(self, tokens: int, name: str, note: str = "") -> None:
        if self.token_limit and tokens > self.token_limit:
            problem = f"with it the request has {tokens:,} tokens, and the limit is {self.token_limit:,}.{note}"
            raise TokenLimitError(name, problem)


class SlotReader:
    """The engine's half that needs no backbone: it lays requests out, and turns readings into answers.

    Args:
        tokenizer: Or a processor.
        settings: How to read.
        calibration: A `Calibration`, or the path of one.
        context: The longest prompt, unless `settings` has one.
        shares_state: If False, each question has a copy of the state.
        builder: With `readout`, what a backend that reads no prompts uses instead.
        readout: Gives each question its readout.
    """

    def __init__(
        self,
        tokenizer: Any,
        settings: Settings | None = None,
        calibration: Any = None,
        *,
        context: int | None = None,
        shares_state: bool | None = None,
        builder: type[PromptBuilder] = PromptBuilder,
        readout: Callable[[Question, PromptBuilder], Readout] = readout_for,
    ) -> None:
        self.settings = settings or Settings()
        self.calibration = Calibration.load(calibration)
        self.encoder = Encoder(getattr(tokenizer, "tokenizer", tokenizer), self.settings.context or context)
        self.builder, self.readout = builder, readout
        self.media_processor = MediaProcessor(tokenizer, self.settings)
        self.shares_state = self.settings.attention == "causal" if shares_state is None else shares_state
        self._examples_fit = lru_cache(1024)(self._check_examples)

    def prepare(
        self, state: Any, questions: Any, media: Any = None, set_size: int | None = None, token_limit: int | None = None
    ) -> Job:
        """Checks a request and lays out its slots. Whatever can be wrong with it is raised here."""
        job = Job(
            render_state(state, self.settings.state_style, self.settings.locale),
            parse_questions(questions),
            token_limit=token_limit,
        )
        items = self.media_processor.load(media)
        processed = self.media_processor.process(items)
        for names in self._rows(job.questions, set_size):
            with question_errors(names[0]):
                spoken = job.questions[names[0]].spoken
                heard = (
                    self.media_processor.process(items, self.media_processor.load_one(spoken)) if spoken else processed
                )
                job.builders.append(builder := self.builder(job.state, heard, self.encoder, self.settings))
            for name in names:
                with question_errors(name):
                    job.waiting[name] = self.readout(job.questions[name], builder)
                    next(job.waiting[name])
                    if isinstance(question := job.questions[name], OptionQuestion) and question.examples:
                        self._examples_fit(question)
                    if self.settings.attention == "set":  # its positions run on from question to question
                        self.encoder.require_room(len(builder.tree.tokens))
                job.require_within_limit(sum(len(tree.tokens) for tree in job.trees), name)
                pause()
        return job

    def answers(
        self,
        job: Job,
        readings: Mapping[str, Reading],
        score_readout: str = "median",
        abstain_below: float | None = None,
    ) -> dict[str, Answer]:
        """Each question's answer, from its corrected reading."""
        answering = Answering(job.state, self.calibration, self.settings, score_readout, abstain_below)
        answers = {}
        for name, question in (job.questions | job.as_given).items():
            answer = question.answer(readings[name], answering)
            in_windows = isinstance(job.readings.get(name), WindowedReading)
            answers[name] = with_abstention(question, answer, answering, in_windows) | readings[name].source
        return answers

    def warnings(self, job: Job, readings: Mapping[str, Reading]) -> list[str]:
        """What a reply should say was cut short or could not be read."""
        cut = [name for name, reading in readings.items() if isinstance(reading, ListReading) and reading.more]
        warnings = [f"The list {name!r} stopped after {MAX_VALUES} values, and there are more." for name in cut]
        # Only encoders' vocabularies have gaps: those of causal models fall back to bytes.
        share = 0 if self.settings.backend == "causal" else self.encoder.unknown_share(job.state.text)
        if share >= NOTABLY_UNKNOWN:
            warnings.append(f"{share:.0%} of the state is characters that this backbone cannot read.")
        return warnings

    def length(self, state: State) -> int:
        """In tokens."""
        return len(self.encoder(Piece(state.text)).ids)

    def _check_examples(self, question: OptionQuestion) -> None:
        """If the longest fits, all do."""
        try:
            longest = max((shown.rendered(self.settings) for shown in question.examples), key=self.length)
            builder = self.builder(longest, self.media_processor.nothing, self.encoder, self.settings)
            next(self.readout(question.without_examples(), builder))
        except ValueError as error:
            raise ValueError(f"for one of its examples, {error}") from None

    def _rows(self, questions: Mapping[str, Question], set_size: int | None) -> list[Sequence[str]]:
        """The questions that stand behind each reading of the state. A spoken one, with its own media, stands alone."""
        if set_size is not None:
            require_count("set_size", set_size)
        if self.settings.attention == "set":
            size = set_size or self.settings.set_size
        else:
            size = len(questions) if self.shares_state else 1
        written = [name for name, question in questions.items() if not question.spoken]
        spoken = [[name] for name, question in questions.items() if question.spoken]
        return [*(written[start : start + size] for start in range(0, len(written), size)), *spoken]
