"""A state past the context, read as overlapping windows. Each is a request of its own."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from system_one.combining import WindowedReading, finalists
from system_one.prompting.states import State, render_state
from system_one.questions.base import ContextExceeded, QuestionError, Reading
from system_one.questions.lists import ValueList
from system_one.questions.options import Choice, Score
from system_one.questions.spans import Text
from system_one.questions.words import Span
from system_one.settings import SMALLEST_WINDOW
from system_one.slot_reader import Job, SlotReader

QUOTATION_TOKENS = 128  # left free behind a state that is read whole
TOKENS_AT_ONCE = 4096  # so that memory does not grow with the document
FINALISTS, JOINT_TOKENS = 4, 4

Prepare = Callable[[State, Any], Job]
_STOP = re.compile(r"[.?!]\s+|[。？！]|\n\s*")


class WindowedJob(Job):
    """Its `builders` are those of the few windows that are being read."""

    def __init__(self, whole: Job, windows: list[Span], prepare: Prepare, at_once: int, together: int) -> None:
        super().__init__(whole.state, whole.questions, token_limit=whole.token_limit)
        self._prepare, self._open, self._tokens_behind = prepare, list[Job](), 0
        self._rounds = self._read(windows, at_once, together)
        self._move_on()

    @property
    def tokens_read(self) -> int:
        return self._tokens_behind + super().tokens_read

    def advance(self) -> None:
        for job in self._open:
            job.advance()
        self.waiting = {name: readout for job in self._open for name, readout in job.waiting.items()}
        if not self.waiting:
            self._move_on()

    def _move_on(self) -> None:
        self._open = next(self._rounds, [])
        if self._open:
            self._tokens_behind = self.tokens_read
            self.builders = [builder for job in self._open for builder in job.builders]
            self.waiting = {name: readout for job in self._open for name, readout in job.waiting.items()}

    def _read(self, windows: list[Span], at_once: int, together: int) -> Iterator[list[Job]]:
        """Yields the jobs of each round, and goes on once they have been read."""
        read: dict[str, dict[Span, Reading]] = {name: {} for name in self.questions}
        for start in range(0, len(windows), at_once):
            jobs = dict(self._laid_out(windows[start : start + at_once]))
            yield list(jobs.values())
            for name, readings in read.items():
                readings.update({window: job.readings[name] for window, job in jobs.items()})
        finals = {}
        for name, question in self.questions.items():
            if together > 1 and type(question) in (Choice, Score):
                texts = (self.state.text[slice(*window)] for window in finalists(read[name], together))
                finals[name] = self._prepare(State("\n\n".join(texts)), {name: question})
        if finals:
            yield list(finals.values())
        for name, readings in read.items():
            self.readings[name] = WindowedReading((), readings, finals[name].readings[name] if name in finals else None)

    def _laid_out(self, windows: list[Span]) -> Iterator[tuple[Span, Job]]:
        tokens = 0
        for window in windows:
            job = self._prepare(self.state.part(*window), self.questions)
            tokens += sum(len(tree.tokens) for tree in job.trees)
            self.require_within_limit(tokens, next(iter(self.questions)), " Further windows would add to that.")
            yield window, job


def whole_or_in_windows(
    reader: SlotReader, state: Any, questions: Any, set_size: int | None, token_limit: int | None
) -> Job:
    state, context = render_state(state, reader.settings.state_style, reader.settings.locale), reader.encoder.context
    try:
        whole = reader.prepare(state, questions, None, set_size, token_limit)
        if not context or whole.longest_prompt + _room_for_quotations(whole, reader) <= context:
            return whole
    except ContextExceeded:
        assert context
    bare = reader.prepare("", questions, None, set_size)
    room = context - bare.longest_prompt
    size = min(reader.settings.window_tokens, room // 2)  # the other half is for a quotation from the window
    if size < SMALLEST_WINDOW:
        longest = max(bare.questions, key=lambda name: reader.prepare("", {name: bare.questions[name]}).longest_prompt)
        raise QuestionError(longest, f"it leaves no room for a window in the model's context of {context} tokens.")
    windows = list(cut(state, reader.encoder.unbounded(state.text).offsets, size))
    if embeds := reader.settings.backend == "embedding":  # a vector is a mean, in which one sentence would drown
        windows = sorted({*windows, *(each for window in windows for each in _sentences(state.plain, window))})
    windows = [window for window in windows if state.text[slice(*window)].strip()] or windows[:1]
    return WindowedJob(
        Job(state, bare.questions, token_limit=token_limit),
        windows,
        lambda part, asked: reader.prepare(part, asked, None, set_size),
        at_once=len(windows)
        if token_limit
        else max(TOKENS_AT_ONCE // size, 1),  # a limit counts all before any is read
        together=0 if embeds else min(FINALISTS, room // (size + JOINT_TOKENS)),
    )


def suggesting_windows(error: ContextExceeded, media: Any) -> ContextExceeded:
    how = "To read a long state in windows, pass windows=True, --windows to a command or x_windows to the server."
    return ContextExceeded(error.question, f"{error.problem} {'Windows cannot hold media.' if media else how}")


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


def _room_for_quotations(job: Job, reader: SlotReader) -> int:
    quotes = reader.settings.spans == "quoted" and any(isinstance(q, Text | ValueList) for q in job.questions.values())
    return min(QUOTATION_TOKENS, reader.length(job.state)) if quotes else 0
