"""A page's state together with what the server holds for it. Actions change it, and renders only read it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playground.jobs import Job
from playground.models import Hosted
from playground.shelf import Shelf
from playground.state import Event, PageState, Task, View
from playground.uploads import StoredFile

EARLIER_KEPT = 10


class Site:
    """What all visitors share."""

    def __init__(self, models: list[Hosted], folder: Path, scratch: Path, shared: bool) -> None:
        self.models, self.folder, self.shared = models, folder, shared
        self.jobs = Shelf[Job](scratch / "jobs")
        self.uploads = Shelf[StoredFile](scratch / "uploads")

    def clear(self) -> None:
        """Stops all jobs, and deletes all uploads and downloads."""
        self.jobs.clear()
        self.uploads.clear()

    @property
    def reader(self) -> Hosted:
        return next(each for each in self.models if each.reads)

    @property
    def writer(self) -> Hosted:
        return next(each for each in self.models if not each.reads)

    @property
    def views(self) -> list[View]:
        views: list[View] = []
        for each in self.models:
            views += ("ask", "table", "teach") if each.reads else ("write",)
        return [*views, "audit"]


@dataclass
class Visit:
    site: Site
    state: PageState
    home: Path
    """The visitor's folder of labels."""
    focus: str = ""
    """The element that the keyboard goes to, where an action replaced the one that had it."""
    reveal: str = ""
    """The element to scroll into view."""

    def job(self, task: Task) -> Job | None:
        return self.site.jobs.get(self.state.jobs.get(task, ""))

    @property
    def is_busy(self) -> bool:
        return any(job and job.is_busy for job in map(self.job, self.state.jobs))

    def is_running(self, task: Task, inputs: Any) -> bool:
        job = self.job(task)
        return bool(job and job.is_busy and not job.is_stopped and job.inputs == inputs)

    def drop(self, *tasks: Task) -> None:
        for task in tasks:
            if task in self.state.jobs:
                self.site.jobs.drop(self.state.jobs.pop(task))

    def start(self, task: Task, event: Event, hosted: Hosted, inputs: Any, work: Callable[[Job], None]) -> None:
        """`inputs` are all that the result depends on. Once the page's differ, the result is marked as old."""
        self.state.jobs[task], self.reveal = event.id, f"{task}-output"
        if not self.site.jobs.get(event.id):
            job = Job(inputs, self.site.jobs.folder(event.id), hosted.turns)
            self.site.jobs.put(event.id, job)
            job.start(work, task)


def set_aside(earlier: list[Any], typed: Any) -> list[Any]:
    """What was typed, for when an example takes its place."""
    return [*(each for each in earlier if each != typed), typed][-EARLIER_KEPT:]
