"""`system-one batch`, from one file to one file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from hub_audit.common.model_options import launched_on_cpu
from hub_audit.common.progress import terminal_bar
from system_one.commands.batch_request import BatchRequest
from system_one.commands.opening import open_rows
from system_one.data.rows import RowFile
from system_one.wrapping.loading import load_model


def batch_file(request: BatchRequest) -> dict[str, Any] | None:
    """Of several launched processes, the first gets the summary."""
    from accelerate import PartialState

    from system_one.batch.outputs import OutputOptions, check_output
    from system_one.batch.progress import unfinished_dtype
    from system_one.batch.run import Asking, run_batch
    from system_one.batch.summary import report_on
    from system_one.engine import check_options
    from system_one.questions.written import WrittenQuestion

    check_options(request.score_readout, request.abstain_below)
    file, out = _opened(request), Path(request.out).expanduser()
    contents = OutputOptions(request.keep_columns, request.probabilities, request.write_as)
    total = _count_checked(file, out, request.keep_columns)
    check_output(out, bool(file.questions), contents, total)

    processes = PartialState(cpu=request.device == "cpu" or launched_on_cpu())
    begun_in = None if request.overwrite else unfinished_dtype(out)
    device, dtype = request.device or str(processes.device), request.dtype or begun_in
    model = load_model(request.model, device, dtype, request.revision, compiled=request.compile)
    engine = model.engine.answering(request.calibrated)
    if file.questions:
        engine.check(file.questions, request.abstain_below)
    with terminal_bar("Answering") as count:
        summary = run_batch(
            model,
            file,
            out,
            processes,
            asking=Asking(request.score_readout, request.abstain_below, request.windows, request.calibrated),
            contents=contents,
            chunk_rows=request.chunk_rows,
            overwrite=request.overwrite,
            report=lambda done: count(done, total),
        )
    processes.destroy_process_group()
    if summary is None:
        return None
    written = WrittenQuestion.each(file.questions) if file.questions else {}
    return {"path": request.out, **report_on(summary, written, engine.calibration)}


def _opened(request: BatchRequest) -> RowFile:
    file = open_rows(
        Path(request.rows),
        request.questions,
        state_columns=request.state_columns,
        id_column=request.id_column,
        encoding=request.encoding,
        stdin_format=request.stdin_format,
        sheet=request.sheet,
        media=request.media,
        locale=request.locale,
        model=request.model,
        revision=request.revision,
    )
    return replace(file, keep_blank=request.write_as == "lines")  # there, only its position ties an answer to its row


def _count_checked(file: RowFile, out: Path, keep_columns: bool) -> int:
    """How many rows it has. Refuses, before the model is loaded, a cell that `out` cannot hold or a file of no use."""
    from system_one.batch.outputs import check_cells

    total = with_questions = 0
    for row in file:
        check_cells(out, file.place(row.line), [row.id, *(row.record.values() if keep_columns else ())])
        total, with_questions = total + 1, with_questions + bool(row.questions)
    if not with_questions:
        problem = next((row.problem for row in file), "It has no rows.") or "No row has a question. Give --questions."
        raise ValueError(f"Nothing in {file.name} can be answered. {problem}")
    return total
