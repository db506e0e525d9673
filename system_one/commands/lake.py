"""`system-one batch`, from a folder, a glob or a URL to a folder."""

import glob
import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hub_audit.common.model_options import launched_on_cpu
from hub_audit.common.progress import terminal_bar
from hub_audit.common.records.data_file import format_suffix, require_tables
from hub_audit.common.records.formats import FORMATS, PARQUET


@dataclass(frozen=True)
class Place:
    """Where the model runs."""

    workers: int | None
    scheduler: str | None
    device: str | None


def is_lake(rows: str, out: str) -> bool:
    path = Path(rows).expanduser()
    if "://" in out or "://" in rows:
        return True
    return path.is_dir() or (glob.has_magic(rows) and not path.exists())


def check_lake_options(rows: str, out: str, write_as: str | None, stdin_format: str | None) -> None:
    if rows == "-" or stdin_format:
        raise ValueError("The standard input is answered in one process, into one file. Give a file or a folder.")
    if write_as or FORMATS.get(format_suffix(Path(out)), PARQUET) is not PARQUET:
        raise ValueError(
            "For a folder, a glob, a URL or workers, the answers are a folder of Parquet files. "
            "Name that folder, such as answers, and leave out --write-as."
        )


def batch_lake(
    model: str,
    rows: str,
    out: str,
    questions: Mapping[str, Any] | None,
    options: Mapping[str, Any],
    place: Place,
    keep_columns: bool,
    overwrite: bool,
) -> dict[str, Any] | None:
    """`options` are a `Predictor`'s. Of several launched processes, the first gets the summary."""
    require_tables("pyarrow")
    from accelerate import PartialState

    from system_one.batch.lake.run import run_lake
    from system_one.batch.lake.runners import Processes, Runner, dask_cluster
    from system_one.batch.lake.sources import Folder, list_sources
    from system_one.batch.predictor import Predictor
    from system_one.batch.summary import Summary, report_on
    from system_one.calibration import Calibration

    listing, device, runner = list_sources(rows), place.device, None
    with ExitStack() as stack:
        if not (place.workers or place.scheduler):
            state = PartialState(cpu=device == "cpu" or launched_on_cpu())
            stack.callback(state.destroy_process_group)
            runner = Processes(state)
            if state.num_processes > 1:
                device = device or str(state.device)
        elif int(os.environ.get("WORLD_SIZE", 1)) > 1:
            raise ValueError("Each launched process would start the job on Dask. Run the command without a launcher.")
        predictor = Predictor(model, questions, device=device, **options)
        chosen: Runner = runner or stack.enter_context(dask_cluster(place.workers, place.scheduler))
        count = stack.enter_context(terminal_bar("Answering")) if chosen.leads else lambda done, total: None
        result = run_lake(
            predictor, listing, Folder.at(out), chosen, keep_columns=keep_columns, overwrite=overwrite, report=count
        )
    if result is None:
        return None
    calibration = predictor.model.calibration() if predictor.calibrated else Calibration()
    whole = sum(result.files.values(), Summary())
    return {
        "path": out,
        **report_on(whole, predictor.table.asked, calibration, result.files),
        "parts_written": result.parts_written,
        "parts_kept": result.parts_kept,
        "failed": result.failed,
        "passed_over": listing.passed_over,
        "set_aside": result.set_aside,
    }
