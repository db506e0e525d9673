"""`system-one batch`, from a folder, a glob or a URL to a folder."""

import glob
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hub_audit.common.model_options import given, launched_on_cpu
from hub_audit.common.progress import terminal_bar
from hub_audit.common.records.data_file import format_suffix, require_tables
from hub_audit.common.records.formats import FORMATS, PARQUET
from system_one.commands.batch_request import BatchRequest
from system_one.questions.forms.files import read_questions


def is_lake(request: BatchRequest) -> bool:
    if request.is_on_dask or "://" in request.out or "://" in request.rows:
        return True
    path = Path(request.rows).expanduser()
    return path.is_dir() or (glob.has_magic(request.rows) and not path.exists())


def batch_lake(request: BatchRequest) -> dict[str, Any] | None:
    """Of several launched processes, the first gets the summary."""
    _check_options(request)
    questions = read_questions(request.questions) if request.questions else None
    require_tables("pyarrow")
    from accelerate import PartialState

    from system_one.batch.lake.run import run_lake
    from system_one.batch.lake.runners import Processes, Runner, dask_cluster
    from system_one.batch.lake.sources import Folder, list_sources
    from system_one.batch.predictor import Predictor
    from system_one.batch.summary import Summary, report_on
    from system_one.calibration import Calibration

    listing, device, runner = list_sources(request.rows), request.device, None
    with ExitStack() as stack:
        if not request.is_on_dask:
            state = PartialState(cpu=device == "cpu" or launched_on_cpu())
            stack.callback(state.destroy_process_group)
            runner = Processes(state)
            if state.num_processes > 1:
                device = device or str(state.device)
        elif int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise ValueError("Each launched process would start the job on Dask. Run the command without a launcher.")
        predictor = Predictor(request.model, questions, device=device, **_predictor_options(request))
        chosen: Runner = runner or stack.enter_context(dask_cluster(request.workers, request.scheduler))
        count = stack.enter_context(terminal_bar("Answering")) if chosen.leads else lambda done, total: None
        result = run_lake(
            predictor,
            listing,
            Folder.at(request.out),
            chosen,
            keep_columns=request.keep_columns,
            overwrite=request.overwrite,
            report=count,
        )
    if result is None:
        return None
    calibration = predictor.model.calibration() if predictor.calibrated else Calibration()
    whole = sum(result.files.values(), Summary())
    return {
        "path": request.out,
        **report_on(whole, predictor.table.asked, calibration, result.files),
        "parts_written": result.parts_written,
        "parts_kept": result.parts_kept,
        "failed": result.failed,
        "passed_over": listing.passed_over,
        "set_aside": result.set_aside,
    }


def _check_options(request: BatchRequest) -> None:
    if request.rows == "-" or request.stdin_format:
        raise ValueError("The standard input is answered in one process, into one file. Give a file or a folder.")
    if request.write_as or FORMATS.get(format_suffix(Path(request.out)), PARQUET) is not PARQUET:
        raise ValueError(
            "For a folder, a glob, a URL or workers, the answers are a folder of Parquet files. "
            "Name that folder, such as answers, and leave out --write-as."
        )


def _predictor_options(request: BatchRequest) -> dict[str, Any]:
    return given(
        probabilities=request.probabilities,
        abstain_below=request.abstain_below,
        calibrated=request.calibrated,
        windows=request.windows,
        score_readout=request.score_readout,
        batch_size=request.chunk_rows,
        revision=request.revision,
        dtype=request.dtype,
        compile=request.compile,
        media=request.media,
        text_column=request.state_columns,
        id_column=request.id_column,
        locale=request.locale,
        encoding=request.encoding,
        sheet=request.sheet,
    )
