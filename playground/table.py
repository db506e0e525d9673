"""Table: the questions about every row of a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import system_one
from playground.ask import form_of
from playground.form import away_from_the_form
from playground.jobs import Job
from playground.models import Hosted
from playground.state import Event, Upload
from playground.uploads import Sheet, is_blank, require_rows
from playground.visit import Visit

PREVIEW_ROWS = 12
BATCH_GIGABYTES = 4  # so that a row's answer never waits long for the others in its batch
BATCH_ROWS = (2, 32)
KEPT_SUFFIXES = (".tsv", ".xlsx", ".parquet")
WRITTEN_AS = {".tab": ".tsv", ".pq": ".parquet"} | dict.fromkeys((".xls", ".xlsm", ".xlsb", ".ods"), ".xlsx")


@dataclass(frozen=True)
class Answered:
    """It grows while the job runs."""

    names: list[str]
    texts: list[Any]
    rows: list[dict[str, Any]] = field(default_factory=list)

    @property
    def failed(self) -> int:
        return sum(bool(row["error"]) for row in self.rows)

    @property
    def preview(self) -> list[tuple[Any, dict[str, Any]]]:
        return list(zip(self.texts, self.rows[:PREVIEW_ROWS], strict=False))


def file_inputs(visit: Visit) -> Any:
    state = visit.state
    return state.file, state.sheet, state.encoding, state.column


def inputs(visit: Visit) -> Any:
    return file_inputs(visit), form_of(visit).entries


def choose_file(visit: Visit, event: Event) -> None:
    state = visit.state
    visit.drop("table", "rank")
    state.file, state.sheet, state.column = Upload(id=event.id, name=event.value), "", ""


def answer_rows(visit: Visit, event: Event) -> None:
    if visit.is_running("table", inputs(visit)):
        return
    visit.drop("table")
    hosted, form, sheet = visit.site.reader, form_of(visit), require_rows(visit.site.uploads, visit.state)
    with away_from_the_form("table"):
        questions = form.questions()
    filled = [row for row in sheet.rows if not _is_blank(row)]
    suffix = Path(visit.state.file.name if visit.state.file else "").suffix.lower()
    suffix = suffix if suffix in KEPT_SUFFIXES else WRITTEN_AS.get(suffix, ".csv")

    def work(job: Job) -> None:
        with away_from_the_form("table"), form.placing_errors():
            options = {"text_column": sheet.column, "keep_columns": True, "windows": True}
            results = predicted(job, hosted, filled, questions, **options)
        job.result = answered = Answered(list(questions), [row.get(sheet.column) for row in filled])
        try:
            for row in results:
                answered.rows.append(row)
        finally:  # what was answered before a stop is the visitor's too
            if answered.rows:
                path = job.folder / f"answers{suffix}"
                system_one.write_table(_row_for_row(sheet, answered.rows), path, separator=sheet.separator)
                job.download = path

    visit.start("table", event, hosted, inputs(visit), work)


def predicted(
    job: Job, hosted: Hosted, rows: Sequence[Any], questions: Any, **options: Any
) -> Iterator[dict[str, Any]]:
    """`predict`, with the job's progress. An unfit question is refused at once."""
    fewest, most = BATCH_ROWS
    batch_size = min(max(fewest, hosted.rows_for(BATCH_GIGABYTES)), most)
    job.doing, job.total = "Reading rows", len(rows)
    results = system_one.predict(
        hosted.model, iter(rows), questions, batch_size=batch_size, progress=False, media=False, **options
    )

    def counted() -> Iterator[dict[str, Any]]:
        for done, result in enumerate(results, 1):
            yield result
            job.count(done, len(rows))

    return counted()


def _row_for_row(sheet: Sheet, answered: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Blank rows stay where they were, so the answers can be pasted beside the file's own rows."""
    rows: list[dict[str, Any]] = []
    left = list(reversed(answered))
    for row in sheet.rows:
        if _is_blank(row):
            rows.append({})
        elif left:
            rows.append(left.pop())
        else:
            break
    return rows


def _is_blank(row: dict[str, Any]) -> bool:
    return all(map(is_blank, row.values()))


ACTIONS = (choose_file, answer_rows)
