"""The batch itself: each process reads every n-th chunk of rows."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from hub_audit.hashing import sha256_file
from system_one.batch.progress import Progress, Tally
from system_one.batch.records import JsonLines, Record, Spreadsheet
from system_one.engine import Reply, SystemOne
from system_one.files.rows import Row, RowFile
from system_one.modeling_system_one import SystemOneModel
from system_one.slot_reader import Job

SEPARATORS = {".csv": ",", ".tsv": "\t"}


def run_batch(
    model: SystemOneModel,
    rows: RowFile,
    out: Path,
    processes: Any,
    *,
    chunk_rows: int,
    overwrite: bool,
    report: Callable[[int], object],
    **options: Any,
) -> Tally | None:
    """`processes` is accelerate's `PartialState`, and `options` are `system_one`'s. The first gets the tally."""
    separator = SEPARATORS.get(out.suffix.lower())
    if separator and not rows.questions:
        raise ValueError("A spreadsheet has the same columns in every row, so it needs --questions.")
    if out.exists() and out.samefile(rows.path):
        raise ValueError(f"{out} is the file of rows. Write the answers to another.")
    progress = Progress(
        out,
        {
            "rows": sha256_file(rows.path),
            "questions": rows.digest,
            "weights": [model.manifest_sha256, str(model.dtype)],
            "options": {"chunk_rows": chunk_rows, **options},
        },
    )
    progress.check(overwrite)
    form: Spreadsheet | JsonLines = JsonLines()
    if separator:
        form = Spreadsheet(rows.questions, separator)
        # A sheet that an earlier release began has no further columns, and is finished as it was begun.
        if overwrite or not progress.starts_with(form.header):
            form = Spreadsheet(rows.questions, separator, _extra_columns(model, options.get("abstain_below")))
    processes.wait_for_everyone()
    if processes.is_main_process:
        progress.begin(form.header, overwrite)
    processes.wait_for_everyone()
    written, waiting = progress.finished_chunks()
    processes.wait_for_everyone()

    stream = iter(rows)
    for index, chunk in enumerate(iter(lambda: list(islice(stream, chunk_rows)), [])):
        if index >= written and index not in waiting and index % processes.num_processes == processes.process_index:
            records = answer_rows(model.engine, chunk, **options)
            progress.put(index, b"".join(map(form.encode, records)), len(records), sum("error" in r for r in records))
            if processes.is_main_process:
                progress.collect()
                report(progress.tally.rows)
    processes.wait_for_everyone()
    if not processes.is_main_process:
        return None
    progress.end()
    return progress.tally


def _extra_columns(model: SystemOneModel, abstain_below: float | None) -> list[str]:
    wanted = {
        "abstained": abstain_below is not None or model.calibration.abstains,
        "prediction_set": any(promise.coverage for promise in model.calibration.promises.values()),
    }
    return [key for key, shown in wanted.items() if shown]


def answer_rows(engine: SystemOne, rows: list[Row], **options: Any) -> list[Record]:
    def prepare(row: Row) -> Job:
        if row.problem:
            raise ValueError(row.problem)
        return engine.prepare(row.state, row.questions, row.media)

    def record(row: Row, result: Reply | Exception) -> Record:
        if isinstance(result, Exception) and not isinstance(result, ValueError):
            raise result  # no fault of the row's, and a rerun may get past it
        identity = {"line": row.line} | ({} if row.id is None else {"id": row.id})
        return identity | ({"error": str(result)} if isinstance(result, ValueError) else result)

    results = engine.decide_each(rows, prepare, lambda row, job: engine.decide([job], **options)[0])
    return [record(row, result) for row, result in zip(rows, results, strict=True)]
