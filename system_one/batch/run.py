"""The batch itself: each process reads every n-th chunk of rows."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.writers import sole_writer
from hub_audit.records.source import column_name, format_suffix
from system_one.answers import Asked
from system_one.batch.outputs import SEPARATORS, Contents, check_output, is_appendable, is_table, write_whole
from system_one.batch.progress import Progress, Tally
from system_one.batch.records import AnswerLines, JsonLines, Record, Spreadsheet
from system_one.calibration import Calibration
from system_one.engine import Reply, SystemOne
from system_one.files.rows import Row, RowFile
from system_one.modeling_system_one import SystemOneModel
from system_one.slot_reader import Job


def run_batch(
    model: SystemOneModel,
    rows: RowFile,
    out: Path,
    processes: Any,
    *,
    chunk_rows: int,
    overwrite: bool,
    report: Callable[[int], object],
    contents: Contents = Contents(),  # noqa: B008
    **options: Any,
) -> Tally | None:
    """`processes` is accelerate's `PartialState`, and `options` are `system_one`'s. The first gets the tally."""
    check_output(out, bool(rows.questions), contents)
    if out.exists() and out.samefile(rows.path):
        raise ValueError(f"{out} is the file of rows. Write the answers to another.")
    job: dict[str, Any] = {
        "rows": rows.sha256,
        "questions": rows.digest,
        "weights": [model.manifest_sha256, str(model.dtype)],
        "options": {
            "chunk_rows": chunk_rows,
            **options,
            **{key: value for key, value in vars(contents).items() if value},
        },
    }
    form = _form(rows, out, extra_columns(model.calibration, options.get("abstain_below")), contents)
    convert = partial(write_whole, form=form, contents=contents, rows=rows.path)
    progress = Progress(out, job, None if is_appendable(out, contents) else convert)
    with sole_writer(out) if processes.is_main_process else nullcontext():
        progress.check(overwrite)
        if progress.convert:
            form = JsonLines()
        elif not overwrite and progress.starts_with((plain := _form(rows, out, [], contents)).header):
            form = plain  # a sheet that an earlier release began has no further columns
        processes.wait_for_everyone()
        if processes.is_main_process:
            progress.begin(form.header, overwrite)
        processes.wait_for_everyone()
        written, waiting = progress.finished_chunks()
        processes.wait_for_everyone()

        for index, chunk in enumerate(_chunks(rows, chunk_rows, job["rows"])):
            if index >= written and index not in waiting and index % processes.num_processes == processes.process_index:
                records = answer_rows(model.engine, chunk, **options)
                if contents.keep_columns:
                    records = [each | {"input": row.record} for row, each in zip(chunk, records, strict=True)]
                errors = sum("error" in record for record in records)
                progress.put(index, b"".join(map(form.encode, records)), len(records), errors)
                if processes.is_main_process:
                    progress.collect()
                    report(progress.tally.rows)
        processes.wait_for_everyone()
        if not processes.is_main_process:
            return None
        progress.end()
    return progress.tally


def _chunks(rows: RowFile, size: int, sha256: str) -> Iterator[list[Row]]:
    """Each is handed over only if the file was still as it had been once the chunk was read."""
    stream, checked = iter(rows), None
    while True:
        try:
            chunk = list(islice(stream, size))
        finally:  # a file that was cut may not even parse, and the cut is the cause to name
            stat = rows.path.stat()
            if (
                checked != (checked := (stat.st_size, stat.st_ctime_ns, stat.st_ino))
                and sha256_file(rows.path) != sha256
            ):
                raise ValueError(
                    f"{rows.path} changed while it was being answered. Put it back and repeat the command to go on, "
                    "or pass --overwrite to start again."
                )
        if not chunk:
            return
        yield chunk


def _form(rows: RowFile, out: Path, extras: list[str], contents: Contents) -> JsonLines | Spreadsheet:
    if not is_table(out):
        return AnswerLines(rows.questions) if contents.write_as == "lines" else JsonLines()
    kept = dict.fromkeys(name for row in rows for name in row.record) if contents.keep_columns else {}
    return Spreadsheet(
        rows.questions,
        SEPARATORS.get(format_suffix(out), ","),
        extras,
        [name for name in kept if not name == "id" == column_name(rows.id_column or "id")],  # that one is there already
        {name: each.option_names for name, each in Asked.each(rows.questions).items() if contents.probabilities},
    )


def extra_columns(calibration: Calibration, abstain_below: float | None) -> list[str]:
    wanted = {
        "abstained": abstain_below is not None or calibration.abstains,
        "prediction_set": any(promise.coverage for promise in calibration.promises.values()),
    }
    return [key for key, shown in wanted.items() if shown]


def answer_rows(engine: SystemOne, rows: list[Row], windows: bool | None = None, **options: Any) -> list[Record]:
    def prepare(row: Row) -> Job:
        if row.problem:
            raise ValueError(row.problem)
        return engine.prepare(row.state, row.questions, row.media, windows=windows)

    def record(row: Row, result: Reply | Exception) -> Record:
        if isinstance(result, Exception) and not isinstance(result, ValueError):
            raise result  # no fault of the row's, and a rerun may get past it
        identity = {"line": row.line} | ({} if row.id is None else {"id": row.id})
        return identity | ({"error": str(result)} if isinstance(result, ValueError) else result)

    results = engine.decide_each(rows, prepare, lambda row, job: engine.decide([job], **options)[0])
    return [record(row, result) for row, result in zip(rows, results, strict=True)]
