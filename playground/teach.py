"""Teach: label rows, calibrate on the labels, and save the result."""

import hashlib
import random
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from threading import Lock
from typing import Any
from zipfile import ZipFile

import system_one
from playground.ask import form_of
from playground.form import LABELLED, away_from_the_form
from playground.jobs import Job
from playground.problems import Problem, beside, in_page_words
from playground.state import Entry, Event
from playground.table import file_inputs, predicted
from playground.uploads import is_blank, require_rows
from playground.visit import Visit

FEWEST_LABELS = 15  # each fold of the held-out check must leave enough to fit
UNLABELLED_GIGABYTES = 300  # about 100 rows for flan-t5-large, and 3,000 for MiniLM
FEWEST_UNLABELLED = 50
LABELS_A_PAGE = 10
MEGABYTE = 1 << 20

_changing = Lock()  # a queue is read, changed and written, and two tabs may share it


@dataclass(frozen=True)
class Labelling:
    """A visitor's queues, and the one that the page shows."""

    queues: list[system_one.LabelQueue]
    queue: system_one.LabelQueue | None

    @classmethod
    def of(cls, visit: Visit) -> "Labelling":
        with beside("labels"):
            queues = system_one.LabelQueue.all_in(visit.home)
            for queue in queues:
                if queue.labels_file.name == visit.state.labelling:
                    return cls(queues, queue)
            latest = system_one.LabelQueue(visit.home)
        return cls(queues, latest if latest.questions else next(iter(queues), None))

    @property
    def counts(self) -> dict[str, int]:
        labels = Counter(self.queue.labels.values() if self.queue else ())
        return {option: labels[option] for option in self.queue.options} if self.queue else {}


@dataclass(frozen=True)
class Ranked:
    questions: dict[str, Any]
    left_out: int


@dataclass(frozen=True)
class Fitted:
    calibrated: system_one.Calibrated
    labels: int
    drawn: int
    unlabelled: int

    @property
    def is_measured(self) -> bool:
        """If most labels are on hard rows, as those of release 0.2.0 are, the reports may be on these too."""
        return bool(self.calibrated.before and self.calibrated.after) and 2 * self.drawn >= self.labels

    @property
    def notes(self) -> list[str]:
        return [in_page_words(note) for note in self.calibrated.fit.notes]


@dataclass(frozen=True)
class Saved:
    digest: str
    folder: Path | None
    """Strangers get a download instead."""


def row_key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def teachable(visit: Visit) -> list[Entry]:
    return [entry for entry in form_of(visit).entries if entry.kind in LABELLED]


def entry_to_teach(visit: Visit) -> Entry | None:
    entries = teachable(visit)
    return next((each for each in entries if each.id == visit.state.to_teach), next(iter(entries), None))


def rank_inputs(visit: Visit) -> Any:
    return file_inputs(visit), entry_to_teach(visit)


def fit_inputs(visit: Visit) -> Any:
    queue = Labelling.of(visit).queue
    return queue and (queue.questions, queue.labels, sorted(queue.waiting))


def rank_rows(visit: Visit, event: Event) -> None:
    if visit.is_running("rank", rank_inputs(visit)):
        return
    visit.drop("rank")
    hosted, form, entry = visit.site.reader, form_of(visit), entry_to_teach(visit)
    sheet = require_rows(visit.site.uploads, visit.state)
    if not entry:
        raise Problem("rank", "Teach takes a yes or no, one option, or a level. Write one under Ask.")
    with away_from_the_form("rank"):
        asked = {form.name_of(entry): form.question(entry)}
    cells = (row.get(sheet.column) for row in sheet.rows)
    texts = list(dict.fromkeys(str(cell) for cell in cells if not is_blank(cell)))
    random.Random(0).shuffle(texts)  # so that those before a stop are a fair sample

    def work(job: Job) -> None:
        with away_from_the_form("rank"), form.placing_errors():
            results = predicted(job, hosted, texts, asked)
        answered: list[dict[str, Any]] = []
        try:
            for row in results:
                answered.append(row)
        finally:  # the rows before a stop can be labelled, unless the visitor has moved on to others
            left_out = sum(bool(row["error"]) for row in answered)
            if len(answered) > left_out and visit.site.jobs.get(event.id):
                with _changing:
                    system_one.LabelQueue(visit.home).start(asked, texts[: len(answered)], answered)
                job.result = Ranked(asked, left_out)
        if not job.result:
            reason = answered[0]["error"] if answered else f"The column “{sheet.column}” is empty."
            raise Problem("rank", f"No row can be labelled. {in_page_words(reason)}")

    visit.state.labelling, visit.state.labels_page = "", 0  # the queue that was started last
    visit.start("rank", event, hosted, rank_inputs(visit), work)


def take_up(visit: Visit, event: Event) -> None:
    visit.state.labelling, visit.state.labels_page = event.value, 0
    visit.reveal = "card"


def label(visit: Visit, event: Event) -> None:
    """Gives a row its label, or corrects it. No option takes the label back."""
    with _row(visit, event) as (queue, text):
        if not event.value:
            queue.undo(text)
        elif text in queue.labels:
            queue.relabel(text, event.value)
        else:
            queue.label(text, event.value)


def skip(visit: Visit, event: Event) -> None:
    with _row(visit, event) as (queue, text):
        if queue.waiting[:1] == [text]:
            queue.skip()


def turn_page(visit: Visit, event: Event) -> None:
    visit.state.labels_page = max(0, int(event.value))


def calibrate(visit: Visit, event: Event) -> None:
    if visit.is_running("fit", fit_inputs(visit)):
        return
    visit.drop("fit", "save")
    hosted, queue = visit.site.reader, Labelling.of(visit).queue
    labels = len(queue.rows) if queue else 0
    if not queue or labels < FEWEST_LABELS:
        raise Problem("fit", f"Label {FEWEST_LABELS - labels} more first. It takes {FEWEST_LABELS}.")
    rows, drawn = queue.examples(max(FEWEST_UNLABELLED, hosted.rows_for(UNLABELLED_GIGABYTES))), len(queue.drawn)

    def work(job: Job) -> None:
        job.doing = "Reading rows"
        calibrated = system_one.calibrate(hosted.model, rows, progress=job.count, media=False)
        job.result = Fitted(calibrated, labels, drawn, len(rows) - labels)

    visit.start("fit", event, hosted, fit_inputs(visit), work)


def save(visit: Visit, event: Event) -> None:
    """The very model whose figures are shown, whatever has been labelled since."""
    fit, saving = visit.job("fit"), visit.job("save")
    if not fit or not fit.result or (saving and (saving.is_busy or saving.result)):
        return
    visit.drop("save")
    model = fit.result.calibrated.model

    def work(job: Job) -> None:
        job.doing = "Saving"
        if visit.site.shared:
            model.save_pretrained(folder := job.folder / "calibrated")
            job.download = _zipped(job, folder)
            shutil.rmtree(folder)
            job.result = Saved(model.manifest_sha256, None)
        else:
            folders = (visit.home / f"calibrated-{number}" for number in count(1))
            model.save_pretrained(folder := next(each for each in folders if not each.exists()))
            job.result = Saved(model.manifest_sha256, folder)

    visit.start("save", event, visit.site.reader, None, work)


def _zipped(job: Job, folder: Path) -> Path:
    """A megabyte at a time, since weights can take minutes."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file()]
    done, total = 0, sum(path.stat().st_size for path in files)
    job.doing = "Packing megabytes"
    with ZipFile(folder.with_suffix(".zip"), "w") as archive:
        for path in files:
            name = path.relative_to(folder).as_posix()
            with path.open("rb") as source, archive.open(name, "w", force_zip64=True) as target:
                for chunk in iter(partial(source.read, MEGABYTE), b""):
                    done += target.write(chunk)
                    job.count(done // MEGABYTE, total // MEGABYTE)
    return folder.with_suffix(".zip")


@contextmanager
def _row(visit: Visit, event: Event) -> Iterator[tuple[system_one.LabelQueue, str]]:
    """The event names the queue too, since another tab may have started a new one."""
    visit.state.labelling, _, key = event.on.partition("/")
    with _changing, beside("labels"):
        queue = Labelling.of(visit).queue
        if not queue or queue.labels_file.name != visit.state.labelling:
            raise Problem("labels", "The server no longer has these labels.")
        text = next((each for each in (*queue.waiting, *queue.labels) if row_key(each) == key), None)
        if text is None:
            raise Problem("labels", "That row is no longer in the queue.")
        yield queue, text


ACTIONS = (rank_rows, take_up, label, skip, turn_page, calibrate, save)
