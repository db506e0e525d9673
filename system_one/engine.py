"""`SystemOne`: typed decisions from any loaded backbone."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import torch
from transformers import AutoProcessor

from system_one.backends.answering import answers_to, warnings_about
from system_one.backends.job import Job, suggesting_windows
from system_one.backends.legibility import explained, unproven
from system_one.backends.registry import backend_class, stored_backend
from system_one.calibration import Calibration
from system_one.prompting.states import State, render_state
from system_one.questions.base import (
    SCORE_READOUTS,
    Answering,
    ContextExceeded,
    Question,
    QuestionError,
    is_number,
    question_errors,
)
from system_one.questions.options import option_questions
from system_one.questions.registry import parse_questions
from system_one.questions.stored import MatchedQuestions, StoredQuestions, default_questions
from system_one.readings import corrected
from system_one.runtime.caches import Memo
from system_one.settings import FIRST_RELEASE, Settings, require_count, require_locale
from system_one.windows import whole_or_in_windows

if TYPE_CHECKING:
    from system_one.questions.replies import Reply

ReplyDict = dict[str, Any]

NO_QUESTIONS = "There are no questions. Give some: this model has stored none, as a calibrated one does."
_SOME_STATE = "Hello."  # a blank one would need no prior


@dataclass(frozen=True)
class RawReading:
    """A request as the backbone read it, before any prior or calibration."""

    probabilities: dict[str, list[list[float]]]
    """For each question, a distribution for each of its slots. A choice's options are in sorted order."""
    input_tokens: int


class SystemOne:
    """The engine, over any loaded backbone or `SystemOneModel`.

    Args:
        model: The loaded model.
        tokenizer: Or a processor. By default the backbone's own, fetched at `revision`.
        device: Where to move a model that has no device map.
        calibration: A `Calibration`, or the path of one.
        compile: Whether to use `torch.compile`.
        token_budget: The most tokens in one batch.
        revision: Of the tokenizer's repo.
        **settings: Any fields of `Settings`.
    """

    def __init__(
        self,
        model: Any,
        tokenizer: Any = None,
        *,
        device: Any = None,
        calibration: Any = None,
        compile: bool = False,
        token_budget: int = 65536,
        revision: str | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(model, torch.nn.Module):
            raise TypeError(f"SystemOne takes a loaded model, not {model!r}. Load it with from_pretrained first.")
        require_count("token_budget", token_budget)
        loaded: Any = model
        if device is not None and not getattr(loaded, "hf_device_map", None):
            loaded.to(device)
        calibration = None if calibration is None else Calibration.load(calibration)
        if calibration and calibration.version == 1 and not getattr(loaded.config, "settings", None):
            settings = FIRST_RELEASE | settings  # it was fitted on those readings
        elif calibration and calibration.is_for_first_quoting and not getattr(loaded.config, "settings", None):
            settings = {"quoting": 1} | settings
        if calibration and calibration.version == 2 and not getattr(loaded.config, "settings", None):
            settings = {"scored_tokens": "all"} | settings
        self.settings = settings_for(loaded, **settings)
        if loaded.config.model_type == "system_one":
            tokenizer = tokenizer or loaded.processor or loaded.tokenizer
            calibration = loaded.calibration if calibration is None else calibration
            loaded = loaded.backbone
        self.model = loaded
        self.tokenizer = tokenizer or _own_tokenizer(loaded, revision)
        self._assemble(token_budget, calibration)
        if compile:
            self.compile()

    def _assemble(self, token_budget: int, calibration: Calibration | None) -> None:
        self.backend = backend_class(self.settings.backend)(self.model, self.tokenizer, self.settings, token_budget)
        self._use(calibration or Calibration())

    def _use(self, calibration: Calibration) -> None:
        self.calibration, self._stored = calibration, StoredQuestions(calibration)

    @property
    def questions(self) -> dict[str, Any]:
        """Those that it was calibrated on, by name and without their examples. They are asked when none are given."""
        return default_questions(self.calibration)

    @cached_property
    def uncalibrated(self) -> "SystemOne":
        """An engine on the same backbone that has no calibration, and so takes any question and promises nothing."""
        if self.calibration == Calibration():
            return self
        other = object.__new__(type(self))  # a copy would probe the backbone again
        vars(other).update(vars(self))
        other._use(Calibration())
        return other

    def __getstate__(self) -> dict[str, Any]:
        """A copy measures its own backbone anew."""
        parts = {"model": self.model, "tokenizer": self.tokenizer, "settings": self.settings}
        return {"parts": parts, "token_budget": self.backend.token_budget, "calibration": self.calibration}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["parts"])
        self._assemble(state["token_budget"], state["calibration"])

    def system_one(
        self,
        state: Any,
        questions: Any = None,
        media: Any = None,
        score_readout: str = "median",
        set_size: int | None = None,
        abstain_below: float | None = None,
        windows: bool | None = None,
        calibrated: bool = True,
        locale: str | None = None,
    ) -> "Reply":
        """As `SystemOneModel.system_one`."""
        engine = self.answering(calibrated)
        job = engine.prepare(state, self.given_or_stored(questions), media, set_size, windows=windows, locale=locale)
        return cast("Reply", engine.decide([job], score_readout, abstain_below)[0])

    def system_one_batch(
        self,
        requests: Iterable[Sequence[Any]],
        score_readout: str = "median",
        set_size: int | None = None,
        abstain_below: float | None = None,
        windows: bool | None = None,
        calibrated: bool = True,
        locale: str | None = None,
    ) -> list["Reply"]:
        """A reply to each `(state, questions)`, in their order. A request may add its `media`, then its `locale`."""
        engine = self.answering(calibrated)
        with self.backend.holding_many_jobs():
            jobs = self._prepare_all(engine, requests, set_size, windows, locale)
            return cast("list[Reply]", engine.decide(jobs, score_readout, abstain_below))

    def answering(self, calibrated: bool) -> "SystemOne":
        """This engine, or for False its `uncalibrated` one."""
        if not isinstance(calibrated, bool):
            raise ValueError(f"'calibrated' must be true or false, not {calibrated!r}.")
        return self if calibrated else self.uncalibrated

    def given_or_stored(self, questions: Any) -> Any:
        """`questions`, or for None the stored ones. Raises a ValueError if there are neither."""
        if questions is not None:
            return questions
        stored = self.questions
        if not stored:
            raise ValueError(NO_QUESTIONS)
        return stored

    def run(self, requests: Iterable[Sequence[Any]], set_size: int | None = None) -> list[RawReading]:
        """Each request's probabilities before any prior or calibration."""
        jobs = self._prepare_all(self, requests, set_size, windows=False)
        self.backend.read(jobs)
        return [
            RawReading(
                {name: [slot.exp().tolist() for slot in job.readings[name].log_probs] for name in job.questions},
                job.tokens_read,
            )
            for job in jobs
        ]

    def render(self, state: Any, question: Any) -> str:
        """The prompt for one question."""
        return self.prepare(state, {"question": question}, windows=False).inputs[0].text

    def state_text(self, state: Any) -> str:
        """The state as the backbone reads it, which is what an answer's `span` indexes."""
        return render_state(state, self.settings.state_style).text

    def tokens(self, state: Any, questions: Any, media: Any = None) -> int:
        """The length of the longest single prompt."""
        return self.prepare(state, questions, media, windows=False).longest_prompt

    def compile(self, mode: str | None = None) -> "SystemOne":
        """Runs the backbone through `torch.compile`. The first requests of each shape are slow."""
        self.backend.compile(mode)
        return self

    def forget(self) -> None:
        """Drops all that was measured on the backbone. A change of its weights does so unasked."""
        self.backend.forget()

    def match(self, questions: Any) -> MatchedQuestions:
        """All that `prepare` does with the questions alone. It takes the result in their place."""
        if isinstance(questions, MatchedQuestions):
            return questions
        return self._stored.match_all(self.backend.parse(self.given_or_stored(questions)))

    def prepare(
        self,
        state: Any,
        questions: Any,
        media: Any = None,
        set_size: int | None = None,
        token_limit: int | None = None,
        windows: bool | None = None,
        locale: str | None = None,
    ) -> Job:
        """A checked request for `decide`. `token_limit` bounds all that the backbone reads because of it."""
        if not isinstance(windows, bool | None):
            raise ValueError(
                f"'windows' must be true or false, not {windows!r}. Their size is the setting 'window_tokens'."
            )
        if set_size is not None:
            require_count("set_size", set_size)
        matched = self.match(questions)
        if locale is not None and any(question.reads_values for question in matched.read.values()):
            require_locale(locale)
        rendered = render_state(state, self.settings.state_style, locale or self.settings.locale)
        job = self._lay_out(rendered, matched.read, media, set_size, token_limit, windows)
        job.as_given, job.refusals = matched.answered, matched.refusals
        if token_limit:
            self._count_first_uses(job)
        return job

    def check(self, questions: Any, abstain_below: float | None = None) -> None:
        """Refuses, by name, a question that this model could answer about no state at all."""
        parsed = self.backend.parse(questions)
        for name, question in parsed.items():
            match = self._stored.match(name, question)
            if match.refusal and abstain_below is None:
                raise copy.copy(match.refusal)
            gaps = unproven(self.backend.legibility.in_question(match.read), match.read, self.calibration)
            if gaps:
                raise QuestionError(name, explained(gaps))
        if self.backend.takes_media:  # a row's own may be all that the others lack
            parsed = {name: each for name, each in parsed.items() if not (each.spoken or each.needs_picture)}
        if parsed:
            self.prepare("", parsed)

    def warm(self, questions: Any) -> None:
        """Does now what the questions' first use would: it measures their priors, and reads their examples."""
        self.check(questions)
        for name, question in option_questions(parse_questions(questions)).items():
            if not question.spoken:
                self.system_one(_SOME_STATE, {name: question})

    def decide(
        self, jobs: Sequence[Job], score_readout: str = "median", abstain_below: float | None = None
    ) -> list[ReplyDict]:
        """Reads jobs from `prepare` together, and gives a reply to each."""
        reply = self.replier(score_readout, abstain_below)
        if abstain_below is None:
            for job in jobs:
                require_calibrated_wording(job)  # before the others are read for nothing
        self.backend.read(jobs)
        return list(map(reply, jobs))

    def replier(self, score_readout: str = "median", abstain_below: float | None = None) -> Callable[[Job], ReplyDict]:
        """The function from a job that the backend has read to its reply."""
        check_options(score_readout, abstain_below)
        dtype = self.backend.dtype if self.calibration.promises else None

        def reply(job: Job) -> ReplyDict:
            if abstain_below is None:
                require_calibrated_wording(job)
            if not job.done:  # its next pass would have gone past its limit
                job.require_within_limit(self.backend.total_cost(job), next(iter(job.waiting)))
            return self._reply(job, score_readout, abstain_below, dtype)

        return reply

    def _reply(self, job: Job, score_readout: str, abstain_below: float | None, dtype: str | None) -> ReplyDict:
        backend, calibration = self.backend, self.calibration
        if job.in_windows:
            calibration = calibration.in_windows
        readings = {
            name: corrected(question, job.readings[name], backend.corrections, calibration, job.is_blank, job.is_empty)
            for name, question in job.questions.items()
        }
        answering = Answering(job.state, calibration, self.settings, score_readout, abstain_below, dtype)
        gaps = backend.legibility.gaps(job, calibration)
        reply: ReplyDict = {
            "answers": answers_to(job, readings, answering, gaps),
            "usage": {"input_tokens": job.tokens_read, "output_tokens": 0},
        }
        warnings = warnings_about(readings, gaps)
        if not calibration.promises_hold_in(dtype):
            warnings.append(
                f"Nothing is promised: the model was calibrated in {calibration.dtype}, and runs in {dtype}. "
                "Load it with no dtype, or calibrate it again."
            )
        if warnings:
            reply["warnings"] = warnings
        return reply

    def _lay_out(
        self,
        state: State,
        questions: dict[str, Question],
        media: Any,
        set_size: int | None,
        token_limit: int | None,
        windows: bool | None,
    ) -> Job:
        if not media and (self.settings.windows if windows is None else windows):
            return whole_or_in_windows(self.backend, state, questions, set_size, token_limit)
        try:
            return self.backend.prepare(state, questions, media, set_size, token_limit)
        except ContextExceeded as error:
            self.backend.prepare(State(""), questions, media, set_size)  # if this is too long, the state is no cause
            raise error if windows is False else suggesting_windows(error, bool(media)) from None

    def _count_first_uses(self, job: Job) -> None:
        own = self.backend.total_cost(job)
        job.require_within_limit(own, list(job.questions)[-1])
        distinct = {question: name for name, question in option_questions(job.questions).items()}
        for question, name in distinct.items():
            with question_errors(name), torch.no_grad():
                job.first_use_tokens += self.backend.corrections.first_use_cost(question, job, self.calibration)
            note = f" Priors and examples take {job.first_use_tokens:,}, at a question's first use only."
            job.require_within_limit(own + job.first_use_tokens, name, note)

    def _prepare_all(
        self,
        engine: "SystemOne",
        requests: Iterable[Sequence[Any]],
        set_size: int | None,
        windows: bool | None,
        locale: str | None = None,
    ) -> list[Job]:
        jobs = []
        match = Memo(lambda questions: engine.match(self.given_or_stored(questions)), id)
        for index, request in enumerate(requests):
            if not isinstance(requests, list | tuple):  # a generator may change its questions between requests
                match.clear()
            if not isinstance(request, list | tuple) or len(request) not in (2, 3, 4):
                raise ValueError(f"Request {index} must be (state, questions), which media and a locale may follow.")
            state, questions, media, own_locale = (*request, None, None)[:4]
            try:
                jobs.append(
                    engine.prepare(state, match(questions), media, set_size, None, windows, own_locale or locale)
                )
            except ValueError as error:
                raise ValueError(f"Request {index}: {error}") from None
        return jobs


def settings_for(model: Any, **given: Any) -> Settings:
    """Those of a loaded backbone or `SystemOneModel`, with its backend's defaults and the `given` changes."""
    if given.get("backend") is not None:
        backend = backend_class(given["backend"])
    elif model.config.model_type == "system_one":
        backend = stored_backend(model.config)
    else:
        from system_one.backends.detection import backend_for_model

        backend = backend_for_model(model)
    return Settings.resolve(model.config, backend, **given)


def require_calibrated_wording(job: Job) -> None:
    """Refuses a question that a caller may take for a calibrated one, though that fit says nothing of it."""
    if job.refusals:
        raise copy.copy(next(iter(job.refusals.values())))  # the remembered one would pile up tracebacks


def check_options(score_readout: str, abstain_below: float | None) -> None:
    if score_readout not in SCORE_READOUTS:
        raise ValueError(f"'score_readout' must be one of {', '.join(SCORE_READOUTS)}, not {score_readout!r}.")
    if abstain_below is not None and not (is_number(abstain_below) and 0 < abstain_below <= 1):
        raise ValueError(f"'abstain_below' must be above 0 and at most 1, not {abstain_below!r}.")


def _own_tokenizer(model: Any, revision: str | None) -> Any:
    if not model.name_or_path:
        raise ValueError("This model has no tokenizer of its own. Give it one with tokenizer=.")
    return AutoProcessor.from_pretrained(model.name_or_path, revision=revision, trust_remote_code=False)
