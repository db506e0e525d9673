"""From a state and what the visitor did to the next state."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from playground import ask, table, teach, write
from playground.examples import WRITING, examples_for
from playground.problems import Problem
from playground.state import Event, PageState, Task
from playground.visit import Site, Visit, set_aside

INPUTS: dict[Task, Callable[[Visit], Any]] = {
    "ask": ask.inputs,
    "table": table.inputs,
    "rank": teach.rank_inputs,
    "fit": teach.fit_inputs,
    "save": lambda visit: None,
    "write": write.inputs,
    "chat": write.chat_inputs,
}
PAGE_FIELDS = ("sheet", "encoding", "column", "to_teach", "mode", "prompt", "message", "sampler", "seed", "step")
ENTRY_FIELDS = ("name", "question", "kind", "options")
GONE = "The result is gone, since the server was restarted or an hour has passed. Press again for a new one."


def first_state(site: Site) -> PageState:
    state = PageState(models=[each.description.manifest.sha256 for each in site.models], view=site.views[0])
    state.prompt = next(iter(WRITING.values()))
    if "ask" in site.views:
        state.draft = next(iter(examples_for(site.reader.model).values())).model_copy(deep=True)
    return state


def restored(site: Site, stored: Any) -> PageState:
    """What was typed for other models, which were served at this address, is set aside."""
    first = first_state(site)
    try:
        state = PageState.model_validate(stored)
    except ValidationError:
        return first
    if state.models == first.models and state.view in site.views:
        return state
    first.earlier_drafts = state.earlier_drafts
    if state.draft.entries and state.draft != first.draft:
        first.earlier_drafts = set_aside(state.earlier_drafts, state.draft)
    first.prompt, first.earlier_prompts = state.prompt or first.prompt, state.earlier_prompts
    first.message, first.messages = state.message, state.messages
    return first


def apply(visit: Visit, events: Iterable[Event]) -> None:
    actions = _actions(visit.site)
    for event in events:
        if event.do not in actions:  # it was meant for other models
            continue
        if event.do != "show_view":
            visit.state.problems = {}
        try:
            actions[event.do](visit, event)
        except Problem as problem:
            _report(visit, problem)


def settle(visit: Visit) -> None:
    """Takes in what has become of the page's jobs since it last asked."""
    for task in list(visit.state.jobs):
        job = visit.job(task)
        if not job:
            if task not in ("rank", "save"):  # what these made is on disk
                visit.state.problems[task] = GONE
            del visit.state.jobs[task]
        elif job.problem and not job.is_busy:
            if not is_old(visit, task):
                _report(visit, job.problem)
            if not job.download:
                del visit.state.jobs[task]
    write.settle_chat(visit)


def is_old(visit: Visit, task: Task) -> bool:
    """Whether the task's result belongs to other inputs than the page has now."""
    job = visit.job(task)
    return bool(job and job.inputs != INPUTS[task](visit))


def edit(visit: Visit, event: Event) -> None:
    """`on` is a field of the page, `text`, or an entry's id and field."""
    state, (id, _, name) = visit.state, event.on.rpartition("-")
    if event.on == "text":
        state.draft.text = event.value
    elif event.on in PAGE_FIELDS:
        with suppress(ValidationError):
            setattr(state, event.on, event.value)
    elif name in ENTRY_FIELDS:
        for entry in (each for question in state.draft.entries for each in (question, *question.fields)):
            if entry.id == id:
                setattr(entry, name, event.value)


def show_view(visit: Visit, event: Event) -> None:
    visit.state.view = next((view for view in visit.site.views if view == event.value), visit.state.view)


def stop(visit: Visit, event: Event) -> None:
    job = visit.site.jobs.get(event.on)
    if job and job.is_busy:
        job.stop()


def refuse_upload(visit: Visit, event: Event) -> None:
    """The browser could not send a file. What was chosen before goes too, or it would pass for the new one."""
    if event.on == "picture":
        visit.state.draft.picture = None
    else:
        visit.drop("table", "rank")
        visit.state.file = None
    raise Problem(event.on, event.value)


def _actions(site: Site) -> dict[str, Callable[[Visit, Event], None]]:
    actions = [edit, show_view, stop, refuse_upload]
    if "ask" in site.views:
        actions += [*ask.ACTIONS, *table.ACTIONS, *teach.ACTIONS]
    if "write" in site.views:
        actions += write.ACTIONS
    return {action.__name__: action for action in actions}


def _report(visit: Visit, problem: Problem) -> None:
    if visit.state.problems.get(problem.place) != problem.message:
        visit.reveal = f"{problem.place}-problem"
    visit.state.problems[problem.place] = problem.message
