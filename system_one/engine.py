"""`SystemOne`: typed decisions from any loaded language model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

import torch
from transformers import AutoProcessor

from hub_audit.products import faster_products
from system_one.backends.base import evaluating
from system_one.backends.kinds import backend_class
from system_one.backends.transfers import fetching
from system_one.calibration import Calibration
from system_one.priors import Priors
from system_one.prompting.states import render_state
from system_one.questions.base import SCORE_READOUTS, ContextExceeded, is_number, question_errors
from system_one.questions.boxes import Box
from system_one.questions.kinds import parse_questions
from system_one.questions.options import OptionQuestion
from system_one.remembering import weights_stamp
from system_one.settings import FIRST_RELEASE, Settings, require_count
from system_one.slot_reader import Job
from system_one.stored_questions import StoredQuestions, default_questions
from system_one.windows import suggesting_windows, whole_or_in_windows

if TYPE_CHECKING:
    from system_one.replies import Reply as TypedReply

Reply = dict[str, Any]
Request = TypeVar("Request")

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
        self.settings = Settings.resolve(loaded.config, **settings)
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
        kind = backend_class(self.settings.backend)
        self.backend = kind.over(self.model, self.tokenizer, self.settings, token_budget)
        self._apply(calibration)

    def _apply(self, calibration: Calibration | None) -> None:
        self.reader = self.backend.reader(self.tokenizer, self.settings, calibration)
        self.priors = Priors(self.reader, self._read)
        self._stored = StoredQuestions(self.reader.calibration)
        self._stamp = weights_stamp(self.model)

    @property
    def questions(self) -> dict[str, Any]:
        """Those that it was calibrated on, by name and without their examples. They are asked when none are given."""
        return default_questions(self.reader.calibration)

    @property
    def uncalibrated(self) -> "SystemOne":
        """An engine on the same backbone that has no calibration, and so takes any question and promises nothing."""
        return self if self.reader.calibration == Calibration() else self._uncalibrated

    @cached_property
    def _uncalibrated(self) -> "SystemOne":
        other = object.__new__(type(self))  # a copy would probe the backbone again
        vars(other).update(vars(self))
        other._apply(None)
        return other

    def __getstate__(self) -> dict[str, Any]:
        """A copy measures its own backbone anew."""
        parts = {"model": self.model, "tokenizer": self.tokenizer, "settings": self.settings}
        return {"parts": parts, "token_budget": self.backend.token_budget, "calibration": self.reader.calibration}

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
    ) -> "TypedReply":
        """As `SystemOneModel.system_one`."""
        engine = self._answering(calibrated)
        job = engine.prepare(state, self.given_or_stored(questions), media, set_size, windows=windows)
        return cast("TypedReply", engine.decide([job], score_readout, abstain_below)[0])

    def system_one_batch(
        self,
        requests: Iterable[Sequence[Any]],
        score_readout: str = "median",
        set_size: int | None = None,
        abstain_below: float | None = None,
        windows: bool | None = None,
        calibrated: bool = True,
    ) -> list["TypedReply"]:
        """A reply to each `(state, questions)` or `(state, questions, media)`, in their order."""
        engine = self._answering(calibrated)
        jobs = self._prepare_all(engine, requests, set_size, windows)
        return cast("list[TypedReply]", engine.decide(jobs, score_readout, abstain_below))

    def given_or_stored(self, questions: Any) -> Any:
        """`questions`, or for None the stored ones. Raises a ValueError if there are neither."""
        if questions is not None:
            return questions
        if not self.questions:
            raise ValueError(NO_QUESTIONS)
        return self.questions

    def run(self, requests: Iterable[Sequence[Any]], set_size: int | None = None) -> list[RawReading]:
        """Each request's probabilities before any prior or calibration."""
        jobs = self._prepare_all(self, requests, set_size, windows=False)
        self.read(jobs)
        return [
            RawReading(
                {name: [slot.exp().tolist() for slot in job.readings[name].log_probs] for name in job.questions},
                job.tokens_read,
            )
            for job in jobs
        ]

    def render(self, state: Any, question: Any) -> str:
        """The prompt for one question."""
        return self.prepare(state, {"question": question}, windows=False).builders[0].asked[0].text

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
        self.priors.forget()
        self.backend.forget()
        vars(self).pop("_uncalibrated", None)
        self._stamp = weights_stamp(self.model)

    def prepare(
        self,
        state: Any,
        questions: Any,
        media: Any = None,
        set_size: int | None = None,
        token_limit: int | None = None,
        windows: bool | None = None,
    ) -> Job:
        """A checked request for `decide`. `token_limit` bounds all that the backbone reads because of it."""
        if not isinstance(windows, bool | None):
            raise ValueError(
                f"'windows' must be true or false, not {windows!r}. Their size is the setting 'window_tokens'."
            )
        parsed = parse_questions(self.given_or_stored(questions))
        matches = {name: self._stored.match(name, question) for name, question in parsed.items()}
        questions = {name: match.read for name, match in matches.items()}
        if not media and (self.settings.windows if windows is None else windows):
            job = whole_or_in_windows(self.reader, state, questions, set_size, token_limit)
        else:
            try:
                job = self.reader.prepare(state, questions, media, set_size, token_limit)
            except ContextExceeded as error:
                self.reader.prepare("", questions, media, set_size)  # if this is too long, the state is not the cause
                raise error if windows is False else suggesting_windows(error, media) from None
        job.as_given = {name: match.answered for name, match in matches.items()}
        job.refusals = {name: match.refusal for name, match in matches.items() if match.refusal}
        if token_limit:
            self._count_first_uses(job)
        return job

    def check(self, questions: Any, abstain_below: float | None = None) -> None:
        """Refuses, by name, a question that this model could answer about no state at all."""
        parsed = parse_questions(questions)
        for name, question in parsed.items():
            refusal = self._stored.match(name, question).refusal
            if refusal and abstain_below is None:
                raise refusal
        if written := {name: each for name, each in parsed.items() if not (each.spoken or isinstance(each, Box))}:
            self.prepare("", written)
        if self.settings.backend != "causal":  # it reads only text, so no row's media could help
            self.prepare("", parsed)

    def warm(self, questions: Any) -> None:
        """Does now what the questions' first use would: it measures their priors, and reads their examples."""
        self.check(questions)
        for name, question in parse_questions(questions).items():
            if isinstance(question, OptionQuestion) and not question.spoken:
                self.system_one(_SOME_STATE, {name: question})

    def decide(
        self, jobs: Sequence[Job], score_readout: str = "median", abstain_below: float | None = None
    ) -> list[Reply]:
        """Reads jobs from `prepare` together, and gives a reply to each."""
        check_options(score_readout, abstain_below)
        if abstain_below is None:
            for job in jobs:
                require_calibrated_wording(job)
        self.read(jobs)
        for job in jobs:
            if not job.done:  # its next pass would have gone past its limit
                job.require_within_limit(self._cost(job), next(iter(job.waiting)))
        return [
            {
                "answers": self.reader.answers(job, readings, score_readout, abstain_below),
                "usage": {"input_tokens": job.tokens_read, "output_tokens": 0},
            }
            | ({"warnings": warnings} if (warnings := self.reader.warnings(job, readings)) else {})
            for job, readings in zip(jobs, map(self.priors.corrected, jobs), strict=True)
        ]

    def decide_each(
        self, requests: Sequence[Request], prepare: Callable[[Request], Job], finish: Callable[[Request, Job], Reply]
    ) -> list[Reply | Exception]:
        """Reads the requests together, and gives each one that fails its error in place of a reply."""

        def attempt(step: Callable[..., Any], *arguments: Any) -> Any:
            try:
                return step(*arguments)
            except Exception as error:
                return error

        jobs = [attempt(prepare, request) for request in requests]
        if error := attempt(self.read, [job for job in jobs if isinstance(job, Job)]):
            if len(requests) == 1:
                return [error]
            return [self.decide_each([request], prepare, finish)[0] for request in requests]  # to find whose it is
        pairs = zip(requests, jobs, strict=True)
        return [attempt(finish, request, job) if isinstance(job, Job) else job for request, job in pairs]

    def read(self, jobs: Sequence[Job]) -> None:
        """Fills in each job's raw `readings`, without dropout or gradients."""
        if not all(job.done for job in jobs):
            self._stamp.check(self.model, self.forget)
        self._read(jobs)

    def fill(self, jobs: Sequence[Job]) -> None:
        """`read` in the model's present mode: training takes its loss from these very readings."""
        while jobs := [job for job in jobs if not job.done and self._affords(job)]:
            with fetching():
                self.backend.run([tree for job in jobs for tree in job.trees])
            try:
                for job in jobs:
                    job.advance()
            except ContextExceeded as error:  # the state fitted, but not with a quotation from it
                raise suggesting_windows(error, job.builders[0].items) from None

    def _answering(self, calibrated: bool) -> "SystemOne":
        if not isinstance(calibrated, bool):
            raise ValueError(f"'calibrated' must be true or false, not {calibrated!r}.")
        return self if calibrated else self.uncalibrated

    def _read(self, jobs: Sequence[Job]) -> None:
        with evaluating(self.model), faster_products(self.model):
            self.fill(jobs)

    def _cost(self, job: Job) -> int:
        """The tokens that the job will have caused by the end of its next pass."""
        with torch.no_grad():  # as it will be read
            return job.first_use_tokens + job.tokens_read + sum(map(self.backend.cost, job.trees))

    def _affords(self, job: Job) -> bool:
        return not job.token_limit or self._cost(job) <= job.token_limit

    def _count_first_uses(self, job: Job) -> None:
        own = self._cost(job)
        job.require_within_limit(own, list(job.questions)[-1])
        distinct = {question: name for name, question in job.questions.items() if isinstance(question, OptionQuestion)}
        for question, name in distinct.items():
            with question_errors(name), torch.no_grad():
                job.first_use_tokens += self.backend.first_use_cost(question)
                job.first_use_tokens += self.priors.first_use_cost(question, job, self.backend.cost)
            note = f" Priors and examples take {job.first_use_tokens:,}, at a question's first use only."
            job.require_within_limit(own + job.first_use_tokens, name, note)

    def _prepare_all(
        self, engine: "SystemOne", requests: Iterable[Sequence[Any]], set_size: int | None, windows: bool | None
    ) -> list[Job]:
        jobs = []
        for index, request in enumerate(requests):
            if not isinstance(request, list | tuple) or len(request) not in (2, 3):
                raise ValueError(f"Request {index} must be (state, questions) or (state, questions, media).")
            state, questions, media = (*request, None)[:3]
            try:
                jobs.append(engine.prepare(state, self.given_or_stored(questions), media, set_size, windows=windows))
            except ValueError as error:
                raise ValueError(f"Request {index}: {error}") from None
        return jobs


def require_calibrated_wording(job: Job) -> None:
    """Refuses a question that a caller may take for a calibrated one, though that fit says nothing of it."""
    if job.refusals:
        raise next(iter(job.refusals.values()))


def check_options(score_readout: str, abstain_below: float | None) -> None:
    if score_readout not in SCORE_READOUTS:
        raise ValueError(f"'score_readout' must be one of {', '.join(SCORE_READOUTS)}, not {score_readout!r}.")
    if abstain_below is not None and not (is_number(abstain_below) and 0 < abstain_below <= 1):
        raise ValueError(f"'abstain_below' must be above 0 and at most 1, not {abstain_below!r}.")


def _own_tokenizer(model: Any, revision: str | None) -> Any:
    if not model.name_or_path:
        raise ValueError("This model has no tokenizer of its own. Give it one with tokenizer=.")
    return AutoProcessor.from_pretrained(model.name_or_path, revision=revision, trust_remote_code=False)
