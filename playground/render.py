"""From a state to HTML. Nothing here changes it, and all that comes from a visitor, a file or a model is escaped."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

import hf_sedd
import system_one
from playground import form, teach, uploads, write
from playground.ask import form_of
from playground.events import is_old
from playground.examples import OWN_QUESTIONS, WRITING, examples_for
from playground.jobs import Job
from playground.problems import Problem, in_page_words
from playground.state import Task
from playground.visit import Site, Visit

CELL_CHARACTERS = 120


@dataclass(frozen=True)
class Output:
    """A task's job, if it has one. `is_busy` is read once, so that all parts of a render agree on it."""

    task: Task
    id: str
    job: Job | None
    is_busy: bool
    is_old: bool

    @classmethod
    def of(cls, visit: Visit, task: Task) -> "Output":
        job = visit.job(task)
        return cls(task, visit.state.jobs.get(task, ""), job, bool(job and job.is_busy), is_old(visit, task))

    @property
    def result(self) -> Any:
        return self.job.result if self.job else None


def shell(site: Site) -> str:
    """What the browser loads first. The script fills it."""
    return _templates.get_template("shell.jinja").render(title=_title(site), megabytes=uploads.MAX_MEGABYTES)


def body(visit: Visit) -> str:
    names = {"site": visit.site, "state": visit.state, "title": _title(visit.site), "output": partial(Output.of, visit)}
    try:
        return _templates.get_template(f"{visit.state.view}.jinja").render(names | _VIEWS[visit.state.view](visit))
    except Problem as problem:  # as when a file of labels is damaged
        return _templates.get_template("body.jinja").render(names, unreadable=problem.message)


def _ask(visit: Visit) -> dict[str, Any]:
    reader, picture = visit.site.reader, visit.state.draft.picture
    has_picture = bool(picture and visit.site.uploads.get(picture.id))
    own_questions = OWN_QUESTIONS if reader.model.questions else None
    return {"examples": examples_for(reader.model), "own_questions": own_questions, "has_picture": has_picture}


def _table(visit: Visit) -> dict[str, Any]:
    return {"sheet": uploads.sheet_of(visit.site.uploads, visit.state), "asked": form_of(visit)}


def _teach(visit: Visit) -> dict[str, Any]:
    return _table(visit) | {
        "teachable": teach.teachable(visit),
        "to_teach": teach.entry_to_teach(visit),
        "labelling": teach.Labelling.of(visit),
        "home": visit.home.name,
    }


def _title(site: Site) -> str:
    return " and ".join(each.name for each in site.models)


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None:
        return "–"
    text = "; ".join(map(str, value)) if isinstance(value, list) else str(value)
    return text[:CELL_CHARACTERS] + "…" * (len(text) > CELL_CHARACTERS) or "–"


def _pieces(snapshot: hf_sedd.Snapshot) -> list[Any]:
    spelt = "".join(text for text, _ in snapshot.pieces)
    if snapshot.text is not None and snapshot.text.strip() != spelt.strip():
        return [(snapshot.text, "typed")]  # the tokenizer does not give back what was typed
    return list(snapshot.pieces)


_VIEWS = {"ask": _ask, "table": _table, "teach": _teach, "write": lambda visit: {}, "audit": lambda visit: {}}
_templates = Environment(
    loader=PackageLoader("playground"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.globals |= {"form": form, "uploads": uploads, "teach": teach, "SAMPLERS": write.SAMPLERS, "WRITING": WRITING}
_templates.filters |= {
    "thousands": "{:,}".format,
    "percent": "{:.0%}".format,
    "cell": _cell,
    "options": system_one.split_options,
    "pieces": _pieces,
    "page_words": in_page_words,
}
