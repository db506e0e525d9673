"""Whether a backbone can read what matters in a request. docs/unreadable-text.md has the rules in words."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from system_one.backends.job import Job
from system_one.calibration import Calibration
from system_one.prompting.states import State
from system_one.prompting.tokenizer import Tokenizer
from system_one.prompting.vocabulary import ALL_READ, Coverage, Vocabulary
from system_one.questions.base import Question
from system_one.questions.options import with_options
from system_one.runtime.caches import Memo

NOTABLE_SHARE = 0.25  # of a text's words, in passages that are not read

STATE, INSTRUCTIONS, OPTIONS = "state", "instructions", "options"
SYMBOLS, CURRENCY_SIGNS = "symbols", "currency signs"
_NAMES_CURRENCY = re.compile(
    r"(?i:\bcurrenc|\b(?:dollar|euro|pound|yen|yuan|rupee|peso|franc|lira|ro?uble|shekel|baht|naira|bitcoin)s?\b)"
    r"|\b(?:USD|EUR|GBP|JPY|CNY|INR|KRW|RUB|TRY|ILS|THB|NGN|PHP|VND|UAH)\b|[$¢-¥฿₠-⃀￥]"
)


@dataclass(frozen=True)
class Gap:
    """A `part` of a request that the backbone cannot read, for its `writing`."""

    part: str
    writing: str

    @property
    def key(self) -> str:
        """Calibrations store it."""
        return f"{self.part}: {self.writing}"

    def __str__(self) -> str:
        return f"this backbone cannot read the {self.writing} in the {self.part}"


class Reader(Protocol):
    reads_instructions: ClassVar[bool]
    reads_options: ClassVar[bool]


@dataclass(frozen=True)
class _Wording:
    """What a question's own words show, whatever the state."""

    gaps: tuple[Gap, ...]
    instructions: Coverage
    currency_signs: frozenset[str]
    """Those that the vocabulary lacks."""
    is_about_currency: bool


class Legibility:
    def __init__(self, tokenizer: Tokenizer, backend: Reader | type[Reader]) -> None:
        self._vocabulary = Vocabulary(tokenizer)
        self._reads_instructions, self._reads_options = backend.reads_instructions, backend.reads_options
        self._wording = Memo(self._read_wording, lambda question: question.fingerprint)

    def gaps(self, job: Job, calibration: Calibration | None = None) -> dict[str, list[Gap]]:
        """Of each question that has any, less those which the `calibration` shows to be none."""
        state, found = self._vocabulary.coverage(_values_of(job.state)), {}
        for name, question in job.questions.items():
            wording = self._wording(question)
            if state is ALL_READ and wording.instructions is ALL_READ and not (wording.gaps or wording.currency_signs):
                continue
            gaps = [*wording.gaps, *self._with_state(question, wording, job.state, state)]
            gaps = unproven(gaps, question, calibration) if calibration else gaps
            if gaps:
                found[name] = gaps
        return found

    def in_question(self, question: Question) -> list[Gap]:
        """Those that it has about any state."""
        return list(self._wording(question).gaps)

    def _with_state(self, question: Question, wording: _Wording, state: State, coverage: Coverage) -> list[Gap]:
        gaps = []
        # A name can be quoted without being read, if a word or a key beside it says what it is.
        writing = _unread_in(coverage, half_is_enough=question.quotes_state)
        if writing and question.quotes_state and state.strings and not coverage.passages:
            writing = _unread_in(self._vocabulary.coverage(state.text), half_is_enough=True)
        if writing:
            gaps.append(Gap(STATE, writing))

        # Unread words all look alike. That does no harm if the question and the state have the same one, and no other.
        asked = wording.instructions
        if asked.writing and not _unread_in(asked) and not (asked.unread == coverage.unread and asked.names == 1):
            gaps.append(Gap(INSTRUCTIONS, asked.writing))
        signs = _currency_signs(coverage)
        is_same_sign = signs == wording.currency_signs and len(signs) == 1
        is_quoted = question.quotes_state and len(signs) == 1 and not wording.currency_signs
        if wording.is_about_currency and (signs or wording.currency_signs) and not (is_same_sign or is_quoted):
            gaps.append(Gap(STATE if signs else "question", CURRENCY_SIGNS))
        return gaps

    def _read_wording(self, question: Question) -> _Wording:
        asked = question.instructions if self._reads_instructions else ""
        options = [
            option.on_one_line("name_desc")
            for each in with_options([question] if self._reads_options else [])
            for option in each.options
        ]
        instructions, gaps = self._vocabulary.coverage(asked), []
        writing = _unread_in(instructions)
        if writing:
            gaps.append(Gap(INSTRUCTIONS, writing))
        signs = _currency_signs(instructions)
        for coverage in map(self._vocabulary.coverage, options):
            signs |= _currency_signs(coverage)
            writing = _unread_in(coverage, half_is_enough=True)
            if writing:
                gaps.append(Gap(OPTIONS, writing))
        naming = sum(bool(_NAMES_CURRENCY.search(option)) for option in options)
        is_about_currency = naming > 1 or bool(_NAMES_CURRENCY.search(asked))
        return _Wording(tuple(dict.fromkeys(gaps)), instructions, signs, is_about_currency)


def unproven(gaps: Sequence[Gap], question: Question, calibration: Calibration) -> list[Gap]:
    """Those that no labelled rows have shown the question to be answered in spite of."""
    proven = calibration.legible.get(question.fingerprint, ())
    return [gap for gap in gaps if gap.key not in proven]


def explained(gaps: list[Gap]) -> str:
    return (
        f"{gaps[0]}. Wrap one that can, such as sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2, or "
        "calibrate this one on labelled rows that show otherwise."
    )


def _unread_in(coverage: Coverage, half_is_enough: bool = False) -> str | None:
    """The writing that keeps a text from being understood, if any does."""
    if not coverage.writing:
        return SYMBOLS if coverage.symbols and not (coverage.read or coverage.has_digits) else None
    unread = coverage.names + coverage.passages
    if unread > coverage.read or (unread == coverage.read and not half_is_enough):
        return coverage.writing
    if coverage.names > 1 and 2 * unread >= coverage.read and not half_is_enough:  # a sentence around a long title
        return coverage.writing
    if coverage.passages >= NOTABLE_SHARE * (unread + coverage.read):
        return coverage.writing
    return None


def _currency_signs(coverage: Coverage) -> frozenset[str]:
    return frozenset(symbol for symbol in coverage.symbols if unicodedata.category(symbol) == "Sc")


def _values_of(state: State) -> str:
    """A JSON state's keys may be English whatever its texts are in."""
    if not state.strings:
        return state.text
    return ". ".join(state.quote(max(each.start, 0), each.end) for each in state.strings)
