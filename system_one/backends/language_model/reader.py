"""`SlotReader`, for those who run a language model themselves."""

from collections.abc import Mapping
from typing import Any

from system_one.backends.answering import answers_to, warnings_about
from system_one.backends.job import Job
from system_one.backends.language_model.backend import LanguageModelBackend
from system_one.backends.language_model.prompts import Prompts
from system_one.backends.legibility import Legibility
from system_one.backends.registry import backend_class
from system_one.calibration import Calibration
from system_one.prompting.states import State, render_state
from system_one.prompting.tokenizer import Tokenizer
from system_one.questions.base import AnswerDict, Answering, Reading
from system_one.questions.registry import parse_questions
from system_one.settings import Settings, require_count


class SlotReader:
    """The engine's half that needs no backbone: it lays requests out, and turns readings into answers.

    Args:
        tokenizer: A language model's, or its processor.
        settings: How to read.
        calibration: A `Calibration`, or the path of one.
        context: The longest prompt, unless `settings` has one.
        shares_state: If False, each question has a copy of the state.
    """

    def __init__(
        self,
        tokenizer: Any,
        settings: Settings | None = None,
        calibration: Any = None,
        *,
        context: int | None = None,
        shares_state: bool | None = None,
    ) -> None:
        self.settings, self.calibration = settings or Settings(), Calibration.load(calibration)
        backend = backend_class(self.settings.backend)
        if not issubclass(backend, LanguageModelBackend):
            raise ValueError(f"A SlotReader lays out a language model's prompts, and {backend.description} has none.")
        self._backend = backend
        self._tokenizer = Tokenizer(getattr(tokenizer, "tokenizer", tokenizer), self.settings.context or context)
        self._legibility = Legibility(self._tokenizer, backend)
        self._prompts = Prompts(tokenizer, self._tokenizer, self.settings, backend.template(tokenizer, self.settings))
        self.shares_state = self.settings.attention == "causal" if shares_state is None else shares_state

    def prepare(
        self, state: Any, questions: Any, media: Any = None, set_size: int | None = None, token_limit: int | None = None
    ) -> Job:
        """Checks a request and lays out its slots. Until the job is `done`, fill its `inputs` and `advance`."""
        if set_size is not None:
            require_count("set_size", set_size)
        rendered = render_state(state, self.settings.state_style, self.settings.locale)
        job = Job(rendered, parse_questions(questions, self._backend.require_kind), token_limit)
        self._prompts.lay_out(job, media, set_size, self.shares_state)
        return job

    def answers(
        self,
        job: Job,
        readings: Mapping[str, Reading],
        score_readout: str = "median",
        abstain_below: float | None = None,
    ) -> dict[str, AnswerDict]:
        """Each question's answer, from its reading."""
        answering = Answering(job.state, self.calibration, self.settings, score_readout, abstain_below)
        return answers_to(job, readings, answering, self._legibility.gaps(job, self.calibration))

    def warnings(self, job: Job, readings: Mapping[str, Reading]) -> list[str]:
        """What a reply should say was cut short or could not be read."""
        return warnings_about(readings, self._legibility.gaps(job, self.calibration))

    def length(self, state: State) -> int:
        """In tokens."""
        return self._tokenizer.length(state.text)
