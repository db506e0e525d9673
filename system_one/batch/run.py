"""A batch from one file to one file: each process reads every n-th chunk of rows."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.writers import sole_writer
from hub_audit.common.records.data_file import format_suffix
from hub_audit.common.records.header import is_unnamed
from system_one.batch.first_table import FirstResultTable, check_first_output
from system_one.batch.forms import AnswerLines, Form, JsonLines, TableRows
from system_one.batch.outputs import OutputOptions, is_appendable, is_table, write_whole
from system_one.batch.progress import Progress, file_stamp, unfinished_chunk_rows
from system_one.batch.summary import Summary
from system_one.data.chunks import rows_at_once
from system_one.data.requests import Row
from system_one.data.results import Result, ResultTable, answer_rows, extra_columns
from system_one.data.rows import RowFile
from system_one.data.writers import SEPARATORS
from system_one.engine import SystemOne
from system_one.modeling_system_one import SystemOneModel
from system_one.questions.written import WrittenQuestion


@dataclass(frozen=True)
class Asking:
    """How every row is answered."""

    score_readout: str
    abstain_below: float | None
    windows: bool | None
    calibrated: bool

    def answers(self, engine: SystemOne, rows: list[Row]) -> list[Result]:
        return answer_rows(
            engine, rows, windows=self.windows, score_readout=self.score_readout, abstain_below=self.abstain_below
        )


def run_batch(
    model: SystemOneModel,
    rows: RowFile,
    out: Path,
    processes: Any,
    *,
    asking: Asking,
    contents: OutputOptions,
    chunk_rows: int | None,
    overwrite: bool,
    report: Callable[[int], object],
) -> Summary | None:
    """`out` has passed `check_output`. `processes` is accelerate's `PartialState`, whose first gets the summary."""
    if out.exists() and out.samefile(rows.path):
        raise ValueError(f"{out} is the file of rows. Write the answers to another.")
    engine = model.engine.answering(asking.calibrated)
    if chunk_rows is None:
        begun_with = None if overwrite else unfinished_chunk_rows(out)
        chunk_rows = begun_with or rows_at_once(engine, rows, asking.windows)
    job: dict[str, Any] = {
        "rows": rows.sha256,
        "questions": rows.digest,
        "weights": [model.manifest_sha256, str(model.dtype)],
        "options": _recorded_options(chunk_rows, asking, contents),
    }
    progress = Progress(out, job, is_appendable(out, contents))
    unchanged = _Unchanged(rows.path, job["rows"])
    with sole_writer(out) if processes.is_main_process else nullcontext():
        progress.check(overwrite)
        table = (FirstResultTable if progress.has_first_table else ResultTable)(
            WrittenQuestion.each(rows.questions) if rows.questions else {},
            extra_columns(engine.calibration, asking.abstain_below),
            contents.probabilities,
            mean_scores=asking.score_readout == "mean",
        )
        if progress.has_first_table:
            plain = replace(table, extras=[])  # release 0.1.0 wrote no further columns
            if is_table(out) and progress.starts_with(_form(rows, out, plain, contents).header):
                table = plain
        form = _form(rows, out, table, contents)
        spooled = form if progress.is_appendable or isinstance(form, JsonLines) else JsonLines()
        if progress.is_unverified:
            check_first_output(progress, spooled, rows)
        processes.wait_for_everyone()
        if processes.is_main_process:
            progress.begin(spooled.header)
        processes.wait_for_everyone()
        written, waiting = progress.finished_chunks()
        processes.wait_for_everyone()

        stream = iter(rows) if isinstance(form, JsonLines) else map(table.checked, rows)
        for index, chunk in enumerate(_chunks(stream, chunk_rows, unchanged)):
            if index >= written and index not in waiting and index % processes.num_processes == processes.process_index:
                results = asking.answers(engine, chunk)
                lines = b"".join(map(spooled.encode, chunk, results))
                progress.put(index, lines, Summary.of(table.asked, chunk, results))
                if processes.is_main_process:
                    progress.collect()
                    report(progress.tally.rows)
        processes.wait_for_everyone()
        if not processes.is_main_process:
            return None

        def convert(spool: Path, draft: Path) -> None:
            try:
                write_whole(spool, draft, form, contents, rows)
            finally:
                unchanged.check()

        progress.end(convert)
    return progress.tally


def _recorded_options(chunk_rows: int, asking: Asking, contents: OutputOptions) -> dict[str, Any]:
    """One that is off is left out, as the releases that lacked it left it out, so that their runs can be finished."""
    always = {"chunk_rows": chunk_rows, "score_readout": asking.score_readout, "abstain_below": asking.abstain_below}
    others = {"windows": asking.windows, "uncalibrated": not asking.calibrated, **vars(contents)}
    return always | {name: value for name, value in others.items() if value}


class _Unchanged:
    """Watches the file of rows. It is hashed again only after it was touched."""

    def __init__(self, path: Path, sha256: str) -> None:
        self.path, self.sha256 = path, sha256
        self.checked: tuple[int, ...] = ()

    def check(self) -> None:
        stamp = file_stamp(self.path)
        if stamp != self.checked and sha256_file(self.path) != self.sha256:
            raise ValueError(
                f"{self.path} changed while it was being answered. Put it back and repeat the command to go on, "
                "or pass --overwrite to start again."
            )
        self.checked = stamp


def _chunks(rows: Iterator[Row], size: int, unchanged: _Unchanged) -> Iterator[list[Row]]:
    """Each is handed over only if the file was still as it had been once the chunk was read."""
    while True:
        try:
            chunk = list(islice(rows, size))
        finally:  # a file that was cut may not even parse, and the cut is the cause to name
            unchanged.check()
        if not chunk:
            return
        yield chunk


def _form(rows: RowFile, out: Path, table: ResultTable, contents: OutputOptions) -> Form:
    if contents.write_as == "lines":
        return AnswerLines(table)
    if not is_table(out):
        return JsonLines(contents.keep_columns, rows.is_table)
    kept = dict.fromkeys(name for record in rows.records() for name in record.cells) if contents.keep_columns else {}
    if isinstance(table, FirstResultTable) and rows.is_table:
        kept = {name: None for name in kept if not is_unnamed(name)}
    return TableRows(table, SEPARATORS.get(format_suffix(out), ","), rows.id_column or "id", kept)
