"""A state past the context, read as overlapping windows. Each is a request of its own."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch

from system_one.backends.base import Backend
from system_one.backends.job import Job
from system_one.prompting.states import State
from system_one.questions.base import ContextExceeded, Question, QuestionError, Reading
from system_one.settings import SMALLEST_WINDOW
from system_one.values.ranges import Span

TOKENS_AT_ONCE = 4096  # so that memory does not grow with the document
FINALISTS, JOINT_TOKENS = 4, 4
COUNTED_CHARACTERS = 8192
CUT_WORD_TOKENS = 8  # what cutting a word in two may add

Prepare = Callable[[State, dict[str, Question]], Job]
_STOP = re.compile(r"[.?!]\s+|[。？！]|\n\s*")


@dataclass(frozen=True)
class WindowedReading(Reading):
    by_window: dict[Span, Reading]
    together: Reading | None = None
    """For a question that ranks its options, that of the best windows read as one text."""
    finalists: Sequence[Span] = ()
    """Those windows."""

    def uncorrected(self, question: Question) -> Reading:
        """That of the part which decides, as the backbone gave it. Calibration and training start from this."""
        return self.combined(question, lambda part: part)

    def combined(self, question: Question, correct: Callable[[Reading], Reading]) -> Reading:
        """One reading, from parts that have each been corrected by their priors."""
        if self.together is None:
            return question.combine({window: correct(part) for window, part in self.by_window.items()})
        together = correct(self.together)
        option = int(together.log_probs[0].argmax())
        return together.placed(max(self.by_window, key=lambda at: float(self.by_window[at].log_probs[0][option])))


class WindowedJob(Job):
    """Its `inputs` are those of the few windows that are being read."""

    def __init__(self, whole: Job, windows: list[Span], prepare: Prepare, at_once: int, together: int) -> None:
        super().__init__(whole.state, whole.questions, whole.token_limit, is_empty=whole.is_empty, in_windows=True)
        self._prepare, self._open, self._tokens_behind = prepare, list[Job](), 0
        self._rounds = self._read(windows, at_once, together)
        self._move_on()
        self.settle = self._open[0].settle  # each window does that for itself, and a promise depends on it

    @property
    def tokens_read(self) -> int:
        return self._tokens_behind + super().tokens_read

    def advance(self) -> None:
        for job in self._open:
            job.advance()
        self.inputs = self._open_inputs()
        self.waiting = {name: readout for job in self._open for name, readout in job.waiting.items()}
        if not self.waiting:
            self._move_on()

    def _open_inputs(self) -> list[object]:
        return [each for job in self._open for each in job.inputs]

    def _move_on(self) -> None:
        self._open = next(self._rounds, [])
        if self._open:
            self._tokens_behind = self.tokens_read
            self.inputs = self._open_inputs()
            self.waiting = {name: readout for job in self._open for name, readout in job.waiting.items()}

    def _read(self, windows: list[Span], at_once: int, together: int) -> Iterator[list[Job]]:
        """Yields the jobs of each round, and goes on once they have been read."""
        read: dict[str, dict[Span, Reading]] = {name: {} for name in self.questions}
        for start in range(0, len(windows), at_once):
            jobs = dict(self._laid_out(windows[start : start + at_once]))
            yield list(jobs.values())
            for name, readings in read.items():
                readings.update({window: job.readings[name] for window, job in jobs.items()})
        finalists, finals = {}, {}
        for name, question in self.questions.items():
            if together > 1 and question.ranks_options:
                finalists[name] = _finalists(question, read[name], together)
                finals[name] = self._prepare(joined(self.state, finalists[name]), {name: question})
        if finals:
            yield list(finals.values())
        for name, readings in read.items():
            if name in finals:
                self.readings[name] = WindowedReading((), readings, finals[name].readings[name], finalists[name])
            else:
                self.readings[name] = WindowedReading((), readings)

    def _laid_out(self, windows: list[Span]) -> Iterator[tuple[Span, Job]]:
        tokens = 0
        for window in windows:
            job = self._prepare(self.state.part(*window), self.questions)
            tokens += job.tokens_laid_out
            self.require_within_limit(tokens, next(iter(self.questions)), " Further windows would add to that.")
            yield window, job


def whole_or_in_windows(
    backend: Backend, state: State, questions: dict[str, Question], set_size: int | None, token_limit: int | None
) -> Job:
    context = backend.tokenizer.context
    if token_limit:
        _require_short_enough(backend, Job(state, questions, token_limit))
    try:
        whole = backend.prepare(state, questions, None, set_size, token_limit)
        if not context or whole.longest_prompt + backend.reply_tokens(whole) <= context:
            return whole
    except ContextExceeded:
        assert context

    def prepare(part: State, asked: dict[str, Question]) -> Job:
        return backend.prepare(part, asked, None, set_size)

    room = context - prepare(State(""), questions).longest_prompt
    size = min(backend.settings.window_tokens, room // 2)  # the other half is for a quotation from the window
    if size < SMALLEST_WINDOW:
        longest = max(questions, key=lambda name: prepare(State(""), {name: questions[name]}).longest_prompt)
        raise QuestionError(longest, f"it leaves no room for a window in the model's context of {context} tokens.")
    offsets = backend.tokenizer.unbounded(state.text).offsets
    windows = list(cut(state, offsets, size))
    together = min(FINALISTS, room // (size + JOINT_TOKENS))
    if backend.reads_sentences_alone:
        windows = sorted({*windows, *(each for window in windows for each in _sentences(state.plain, window))})
        together = 0
    windows = [window for window in windows if state.text[slice(*window)].strip()] or windows[:1]
    if token_limit:
        starts = [start for start, _ in offsets]
        tokens = sum(bisect_left(starts, end) - bisect_left(starts, start) for start, end in windows)
        note = " That counts its windows alone, which overlap."
        Job(state, questions, token_limit).require_within_limit(tokens, next(iter(questions)), note)
    at_once = len(windows) if token_limit else max(TOKENS_AT_ONCE // size, 1)  # a limit counts all before any is read
    is_empty = backend.settings.empty_state == "prior" and backend.says_nothing(state)
    return WindowedJob(Job(state, questions, token_limit, is_empty=is_empty), windows, prepare, at_once, together)


def _require_short_enough(backend: Backend, job: Job) -> None:
    """Counts the state's tokens a stretch at a time, and reads no further once they are past the limit."""
    text, tokens = job.state.text, 0
    if len(text) <= COUNTED_CHARACTERS:
        return
    for start in range(0, len(text), COUNTED_CHARACTERS):
        stretch = backend.tokenizer.unbounded(text[start : start + COUNTED_CHARACTERS])
        tokens += max(len(stretch.ids) - CUT_WORD_TOKENS, 0)
        job.require_within_limit(tokens, next(iter(job.questions)), " The rest of its state would add to that.")


def joined(state: State, windows: Sequence[Span]) -> State:
    return State("\n\n".join(state.text[slice(*window)] for window in windows))


def cut(state: State, offsets: tuple[Span, ...], size: int) -> Iterator[Span]:
    """Windows of at most `size` tokens, each sharing at least a quarter of that with the next."""
    text, starts = state.text, [start for start, _ in offsets]
    gaps = sorted({bisect_right(starts, gap.start() - 1) for gap in re.finditer(r"\s+", text)})

    def between_words(last: int) -> int:
        """The token up to `last` that opens a word, unless that is far back."""
        gap = gaps[index - 1] if (index := bisect_left(gaps, last + 1)) else 0
        return gap if gap > last - size // 4 else last

    first = 0
    while True:
        end = between_words(first + size) if first + size < len(starts) else None
        yield state.with_whole_escapes(starts[first] if first else 0, starts[end] if end else len(text))
        if end is None:
            return
        first = between_words(end - size // 4)


def _sentences(text: str, window: Span) -> list[Span]:
    """Those that stand whole between two stops of the window, or at an end of the text."""
    stops = [stop.end() for stop in _STOP.finditer(text, *window)]
    return list(pairwise([*[0] * (window[0] == 0), *stops, *[len(text)] * (window[1] == len(text))]))


def _finalists(question: Question, readings: Mapping[Span, Reading], most: int) -> list[Span]:
    """The best window of each of the options that stand out most from their own mean, in the document's order.

    Read together, they settle a choice better than the surest window does alone.
    """
    scores = torch.stack([reading.log_probs[0] for reading in readings.values()])
    if question.may_be_none:  # a window that fits nothing would only take another's place
        scores = scores[:, :-1]
    odds = scores - (1 - scores.exp()).clamp(min=1e-7).log()
    best, places = odds.max(0)
    ranked = dict.fromkeys(places[(best - odds.mean(0)).argsort(descending=True, stable=True)].tolist())
    return [list(readings)[place] for place in sorted(list(ranked)[:most])]
