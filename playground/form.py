"""From the form's entries to questions, and back."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import system_one
from playground.problems import Problem, in_page_words
from playground.state import Entry

MAX_QUESTIONS = 16
MAX_OPTIONS = 255
MAX_LEVELS = 10
KINDS: dict[str, dict[str, Any]] = {
    "Yes or no": {"type": "noul"},
    "One option": {"type": "choice"},
    "One or none": {"type": "choice", "optional": True},
    "Any options": {"type": "choice", "multiple": True},
    "A level": {"type": "score"},
    "A text": {"type": "text"},
    "A number": {"type": "number"},
    "A date": {"type": "date"},
    "All texts": {"type": "text", "multiple": True},
    "All numbers": {"type": "number", "multiple": True},
    "All dates": {"type": "date", "multiple": True},
    "Records": {"type": "records"},
}
AS_CALIBRATED = "As calibrated"  # the kind of a model's own question, if the form has none for it
WITH_OPTIONS = ("One option", "One or none", "Any options", "A level")
LABELLED = ("Yes or no", "One option", "One or none", "A level")
QUOTED = ("A text", "A number", "A date")
OF_FIELDS = (*QUOTED, "Yes or no", "One option", "A level")


def entries_of(questions: Mapping[str, Any], prefix: str = "q") -> list[Entry]:
    """What the form can show of each question."""
    entries = []
    for number, (name, question) in enumerate(questions.items(), 1):
        wanted = {"type": question["type"]} | {flag: True for flag in ("multiple", "optional") if question.get(flag)}
        kind = next((kind for kind, fields in KINDS.items() if fields == wanted), AS_CALIBRATED)
        options = list(map(str, question["criteria"])) if kind in WITH_OPTIONS else []
        typed = ", ".join(options)
        entry = Entry(id=f"{prefix}{number}", name=name, question=str(question.get("instructions") or ""), kind=kind)
        entry.options = typed if system_one.split_options(typed) == options else "\n".join(options)
        entry.fields = entries_of(question.get("fields", {}), f"{entry.id}f")
        entries.append(entry)
    return entries


class Form:
    """An entry that shows one of the model's `own` questions asks it whole, with what the form has no place for."""

    def __init__(self, entries: list[Entry], own: Mapping[str, Any], noun: str = "Question") -> None:
        self._own = {entry.name: (entry, own[entry.name]) for entry in entries_of(own)}
        self._noun = noun
        self._numbers = {entry.id: number for number, entry in enumerate(entries, 1)}
        self.entries = [entry for entry in entries if not _is_untouched(entry)]

    def name_of(self, entry: Entry) -> str:
        return entry.name.strip() or f"{self._noun[0].lower()}{self._numbers[entry.id]}"

    def questions(self) -> dict[str, Any]:
        """Raises a `Problem` beside the first entry that is unfit."""
        if not self.entries:
            raise Problem("questions", "There is no question yet.")
        questions: dict[str, Any] = {}
        for entry in self.entries:
            name = self.name_of(entry)
            if name in questions:
                raise self._problem(entry, f" has the short name “{name}” too. Give each its own.")
            questions[name] = self.question(entry)
        return questions

    def question(self, entry: Entry) -> dict[str, Any]:
        shown, whole = self._own.get(self.name_of(entry), (None, None))
        if shown and _as_typed(shown) == _as_typed(entry):
            return dict(whole or {})
        if entry.kind not in KINDS:
            raise self._problem(entry, " is no longer as it was calibrated. Pick a kind of answer for it.")
        if not entry.question.strip() and entry.kind not in WITH_OPTIONS:
            raise self._problem(entry, " is blank. Write what to ask.")
        question = {**KINDS[entry.kind], "instructions": entry.question.strip()}
        if entry.kind in WITH_OPTIONS:
            question["criteria"] = self._options(entry)
        if entry.kind == "Records":
            question |= self._fields(entry)
        return question

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Within it, the model's refusal of a question stands beside that entry."""
        try:
            yield
        except system_one.QuestionError as error:
            entry = next(each for each in self.entries if self.name_of(each) == error.question)
            raise self._problem(entry, f": {in_page_words(error.problem)}") from error

    def _options(self, entry: Entry) -> list[str]:
        options = system_one.split_options(entry.options)
        noun, most = ("level", MAX_LEVELS) if entry.kind == "A level" else ("option", MAX_OPTIONS)
        if len(options) < 2 and not (options and entry.kind == "One or none"):
            raise self._problem(entry, f" needs two or more {noun}s, with commas between them.")
        if len(options) > most:
            raise self._problem(entry, f" has {len(options)} {noun}s, and can take {most}.")
        repeated = next((each for each in options if options.count(each) > 1), None)
        if repeated:
            raise self._problem(entry, f" has the {noun} “{repeated}” twice.")
        return options

    def _fields(self, entry: Entry) -> dict[str, Any]:
        fields = Form(entry.fields, {}, "Field")
        quoted = [fields.name_of(each) for each in fields.entries if each.kind in QUOTED]
        if not quoted:
            raise self._problem(entry, " needs a field that is a text, a number or a date, to find each record by.")
        return {"fields": fields.questions(), "required": quoted[:1]}

    def _problem(self, entry: Entry, predicate: str) -> Problem:
        return Problem(entry.id, f"{self._noun} {self._numbers[entry.id]}{predicate}")


@contextmanager
def away_from_the_form(place: str) -> Iterator[None]:
    """In a view that does not show the form, its problems stand at `place`."""
    try:
        yield
    except Problem as problem:
        raise Problem(place, f"{problem.message} The questions are under Ask.") from problem


def _is_untouched(entry: Entry) -> bool:
    return not (entry.name + entry.question + entry.options).strip() and all(map(_is_untouched, entry.fields))


def _as_typed(entry: Entry) -> list[Any]:
    options = system_one.split_options(entry.options) if entry.kind in WITH_OPTIONS else []
    return [entry.name.strip(), entry.question.strip(), entry.kind, options, list(map(_as_typed, entry.fields))]
