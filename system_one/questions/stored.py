"""A caller's questions beside those that a calibration was fitted on. A fit holds only for its very wording."""

import copy
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from system_one.calibration import Calibration, StoredQuestion
from system_one.questions.base import Question, QuestionError
from system_one.questions.examples import Demonstration
from system_one.questions.options import Option, OptionQuestion, Spelling
from system_one.questions.registry import REMEMBERED_TEXTS, in_words, parse_question
from system_one.questions.score import Score
from system_one.runtime.caches import Memo

FINAL_PUNCTUATION = " .?!:;,。、؟।"
LISTED_NAMES = 5
REMEDY = (
    "Give no questions to ask the stored ones. To ask this one as it is, pass abstain_below or calibrated=False "
    "(--abstain-below or --uncalibrated to a command, x_abstain_below or x_calibrated to the server)."
)


@dataclass(frozen=True)
class Match:
    """How one of a caller's questions is asked."""

    read: Question
    """As the backbone reads it."""
    answered: Question
    """The same options in the same order, in the caller's spelling."""
    refusal: QuestionError | None = None


@dataclass(frozen=True)
class MatchedQuestions:
    """A request's questions by name, checked and matched. Any number of states can be asked them."""

    read: dict[str, Question]
    answered: dict[str, Question]
    refusals: dict[str, QuestionError]


def default_questions(calibration: Calibration) -> dict[str, Any]:
    """The stored questions that have a name to themselves, as a caller would write them."""
    return {each.name: copy.deepcopy(dict(each.fields)) for each in calibration.questions if each.owns_name}


def folded(value: Any) -> Any:
    """A text, or each in a structure, without its case, spacing and final punctuation."""
    if isinstance(value, list | tuple):
        return [folded(each) for each in value]
    if isinstance(value, Mapping):
        return {key: folded(each) for key, each in value.items()}
    if not isinstance(value, str):
        return value
    text = " ".join(unicodedata.normalize("NFKC", value).casefold().split())
    return re.sub(r" ?([,;:]) ?", r"\1", text).rstrip(FINAL_PUNCTUATION)


def wording(question: Question) -> list[Any]:
    """Equal for two questions that differ only in case, spacing, final punctuation and examples."""
    if not isinstance(question, OptionQuestion):
        return [type(question), folded(question._identity())]
    options = sorted(_folded_option(option) for option in question.options)
    return [type(question), folded(question.instructions), options]


class StoredQuestions:
    """Matches a caller's questions with a calibration's."""

    def __init__(self, calibration: Calibration) -> None:
        self._fingerprints = {each.fingerprint for each in calibration.questions}
        self._known: list[_Known] = []
        self._spellings: dict[str, Spelling | None] = {}
        for stored in calibration.questions:
            try:
                question = parse_question(stored.fields)
            except ValueError:  # a type that is not registered here, and so cannot be asked either
                continue
            if isinstance(question, OptionQuestion):
                question = question.as_calibrated(stored.name)
                spelling = self._spellings.setdefault(stored.fingerprint, question.spelling)
                question = replace(question, spelling=spelling)  # under several names, it was fitted as the first
            self._known.append(_Known(stored, question, wording(question)))
        # Equal questions may give their options in different orders, so only the very same one shares a match.
        self._matches: Memo[tuple[str, Question], Match] = Memo(
            lambda asked: self._match(*asked), lambda asked: (asked[0], id(asked[1])), REMEMBERED_TEXTS
        )

    def match_all(self, questions: Mapping[str, Question]) -> MatchedQuestions:
        matches = {name: self.match(name, question) for name, question in questions.items()}
        return MatchedQuestions(
            {name: match.read for name, match in matches.items()},
            {name: match.answered for name, match in matches.items()},
            {name: match.refusal for name, match in matches.items() if match.refusal},
        )

    def match(self, name: str, question: Question) -> Match:
        return self._matches((name, question)) if self._known else Match(question, question)

    def _match(self, name: str, question: Question) -> Match:
        if isinstance(question, OptionQuestion) and self._spellings and question.fingerprint in self._spellings:
            return Match(replace(question, spelling=self._spellings[question.fingerprint]), question)
        if question.fingerprint in self._fingerprints:
            return Match(question, question)
        namesakes_first = sorted(self._known, key=lambda known: not known.has_name(name))
        worded = wording(question)
        for known in namesakes_first:
            if known.wording == worded:
                match = known.in_stored_wording(question)
                if match:
                    return match
        for known in namesakes_first:
            if known.has_name(name) or known.has_instructions(question.instructions):
                differences = "; ".join(known.differences(question))
                problem = f"the model was calibrated on {known.stored.name!r}, and this differs: {differences}."
                return Match(question, question, QuestionError(name, f"{problem} {REMEDY}"))
        return Match(question, question)


@dataclass(frozen=True)
class _Known:
    stored: StoredQuestion
    question: Question
    wording: list[Any]

    def has_name(self, name: str) -> bool:
        return self.stored.owns_name and folded(name) == folded(self.stored.name)

    def has_instructions(self, instructions: str) -> bool:
        own = folded(self.question.instructions)
        return self.stored.owns_instructions and bool(own) and own == folded(instructions)

    def in_stored_wording(self, given: Question) -> Match | None:
        """None if it brings other examples than those that were fitted with."""
        stored, fingerprint = self.question, self.stored.fingerprint
        if not isinstance(stored, OptionQuestion) or not isinstance(given, OptionQuestion):
            return Match(stored, stored)
        options = _in_order_of(stored.options, given.options)
        answered = replace(given, options=options, fitted_as=fingerprint)
        if not given.examples:
            return Match(replace(stored, fitted_as=fingerprint), answered)
        names = {theirs.name: ours.name for theirs, ours in zip(options, stored.options, strict=True)}
        examples = [
            Demonstration(each.state, tuple(sorted(names[name] for name in each.options))) for each in given.examples
        ]
        read = replace(stored, examples=tuple(sorted(examples)))
        return Match(read, answered) if read.fingerprint == fingerprint else None

    def differences(self, given: Question) -> list[str]:
        stored = self.question
        if stored.kind != given.kind:
            return [f"its kind is {in_words([given.kind])}, and was {in_words([stored.kind])}"]
        found = []
        if folded(stored.instructions) != folded(given.instructions):
            found.append(f"its instructions are {given.instructions!r}, and were {stored.instructions!r}")
        if stored.may_be_none != given.may_be_none:
            found.append("it is optional, and was not" if given.may_be_none else "it is not optional, and was")
        elif isinstance(stored, Score) and isinstance(given, Score):
            if folded(stored.legend) != folded(given.legend):
                found.append(f"its levels are {list(given.legend)}, and were {list(stored.legend)}")
        elif isinstance(stored, OptionQuestion) and isinstance(given, OptionQuestion):
            found += _option_differences(stored.options, given.options)
        if not found and self.wording == wording(given):
            found.append(f"its examples are not the {self.stored.examples} that it had")
        return found or [f"it was {dict(self.stored.fields)}"]


def _in_order_of(stored: Sequence[Option], given: Sequence[Option]) -> tuple[Option, ...]:
    """Where two names fold alike, as "US" and "us" do, an exact one is paired first."""
    exact = {option.name: option for option in given if option in stored}
    free = [option for option in given if option.name not in exact]
    ordered = []
    for option in stored:
        if option.name in exact:
            ordered.append(exact[option.name])
            continue
        ordered.append(next(each for each in free if _folded_option(each) == _folded_option(option)))
        free.remove(ordered[-1])
    return tuple(ordered)


def _folded_option(option: Option) -> list[str]:
    return folded([option.name, option.description or "", option.words or ""])


def _option_differences(stored: Sequence[Option], given: Sequence[Option]) -> list[str]:
    before = {folded(option.name): option for option in stored}
    after = {folded(option.name): option for option in given}
    found = []
    for verb, these, those in (("adds", after, before), ("lacks", before, after)):
        names = [repr(option.name) for key, option in these.items() if key not in those]
        if len(names) > LISTED_NAMES:
            names[LISTED_NAMES:] = [f"and {len(names) - LISTED_NAMES} more"]
        if names:
            found.append(f"it {verb} {', '.join(names)}")
    for key, option in after.items():
        if key in before and option.words != before[key].words:
            found.append(f"{option.name!r} is asked as {option.words!r}, not {before[key].words or option.name!r}")
        elif key in before and _folded_option(option) != _folded_option(before[key]):
            found.append(f"{option.name!r} is described as {option.description!r}, not {before[key].description!r}")
    return found[:LISTED_NAMES]
