"""Ask: one text, and the questions that Table and Teach use too."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playground.answers import Answers
from playground.examples import examples_for
from playground.form import MAX_QUESTIONS, Form, entries_of
from playground.jobs import Job
from playground.problems import Problem, require_short
from playground.snippets import Call
from playground.state import Draft, Entry, Event, Upload
from playground.uploads import path_of, thumbnail
from playground.visit import Visit, set_aside

MAX_CHARACTERS = 50_000


@dataclass(frozen=True)
class Asked:
    answers: Answers
    call: Call


def form_of(visit: Visit) -> Form:
    return Form([each.model_copy(deep=True) for each in visit.state.draft.entries], visit.site.reader.model.questions)


def inputs(visit: Visit) -> Any:
    return visit.state.draft.text, visit.state.draft.picture, form_of(visit).entries


def ask(visit: Visit, event: Event) -> None:
    if visit.is_running("ask", inputs(visit)):
        return
    visit.drop("ask")
    hosted, draft, form = visit.site.reader, visit.state.draft, form_of(visit)
    if not draft.text.strip() and not draft.picture:
        raise Problem("text", "Type or paste a text first.")
    require_short("text", draft.text, MAX_CHARACTERS)
    picture = path_of(visit.site.uploads, draft.picture, "picture") if draft.picture else None
    state, questions = _state(draft.text), form.questions()

    def work(job: Job) -> None:
        job.doing = "Reading"
        media = [{"type": "image", "path": str(picture)}] if picture else None
        with form.placing_errors():
            hosted.model.engine.check(questions)
            reply = hosted.model.system_one(state, questions, media, windows=True)
        picture_name, tokens = picture.name if picture else None, reply["usage"]["input_tokens"]
        call = Call(hosted.source, hosted.description.commit, state, questions, picture_name, tokens)
        job.download = job.folder / "questions.json"
        job.download.write_text(json.dumps(questions, indent=2))
        job.result = Asked(Answers.of(hosted.model.engine.state_text(state), questions, reply), call)

    visit.start("ask", event, hosted, inputs(visit), work)


def show_example(visit: Visit, event: Event) -> None:
    example = examples_for(visit.site.reader.model).get(event.value)
    if example:
        _replace_draft(visit, example)
        ask(visit, event)


def show_own_questions(visit: Visit, event: Event) -> None:
    entries = entries_of(visit.site.reader.model.questions)
    _replace_draft(visit, visit.state.draft.model_copy(update={"entries": entries}))


def bring_back(visit: Visit, event: Event) -> None:
    """What it replaces goes to the far end, so that pressing again and again goes round all of them."""
    state = visit.state
    if state.earlier_drafts:
        *earlier, latest = state.earlier_drafts
        state.earlier_drafts = [state.draft, *earlier] if _is_typed(visit) else earlier
        state.draft = latest


def add_question(visit: Visit, event: Event) -> None:
    entries = visit.state.draft.entries
    if len(entries) >= MAX_QUESTIONS:
        raise Problem("questions", f"The form holds {MAX_QUESTIONS} questions. A questions file holds any number.")
    _add(visit, entries, Entry(id=f"q{event.id}"))


def add_field(visit: Visit, event: Event) -> None:
    for entry in visit.state.draft.entries:
        if entry.id == event.on:
            _add(visit, entry.fields, Entry(id=f"f{event.id}", kind="A text"))


def remove_entry(visit: Visit, event: Event) -> None:
    draft = visit.state.draft.model_copy(deep=True)
    draft.entries = [each for each in draft.entries if each.id != event.on]
    visit.focus = "add-question"
    for entry in draft.entries:
        if any(each.id == event.on for each in entry.fields):
            entry.fields = [each for each in entry.fields if each.id != event.on]
            visit.focus = f"{entry.id}-add-field"
    _replace_draft(visit, draft)


def choose_picture(visit: Visit, event: Event) -> None:
    """With no file's name, it takes the picture away."""
    visit.state.draft.picture = None
    if event.value:
        upload = Upload(id=event.id, name=event.value)
        thumbnail(path_of(visit.site.uploads, upload, "picture"))
        visit.state.draft.picture = upload


def _add(visit: Visit, entries: list[Entry], entry: Entry) -> None:
    entries.append(entry)
    visit.focus, visit.reveal = f"{entry.id}-question", entry.id


def _replace_draft(visit: Visit, draft: Draft) -> None:
    if _is_typed(visit) and draft != visit.state.draft:
        visit.state.earlier_drafts = set_aside(visit.state.earlier_drafts, visit.state.draft)
    visit.state.draft = draft.model_copy(deep=True)


def _is_typed(visit: Visit) -> bool:
    return visit.state.draft not in examples_for(visit.site.reader.model).values()


def _state(typed: str) -> Any:
    with suppress(ValueError, RecursionError):
        value = json.loads(typed)
        if isinstance(value, dict | list):
            json.dumps(value, allow_nan=False, ensure_ascii=False).encode()  # Python reads more than is JSON
            return value
    return typed if typed.strip() else None


ACTIONS = (ask, show_example, show_own_questions, bring_back, add_question, add_field, remove_entry, choose_picture)
