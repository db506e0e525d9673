"""A stock backbone on the test rows of each public set, with no data and after calibration on training rows.

python -m benchmarks.accuracy DATA
"""

import copy
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.data import COMPARED, SETS, as_examples, show
from system_one.evaluation.calibrate import calibrate
from system_one.evaluation.report import report_on
from system_one.fitting.observations import judged, observe
from system_one.wrapping.wrap import wrapped


def main(
    data: Path,
    backbone: str = "HuggingFaceTB/SmolLM2-360M-Instruct",
    rows: int = 300,
    calibration_rows: int = 200,
    dtype: str = "float32",
    only: Annotated[list[str] | None, typer.Option(help=", ".join(SETS))] = None,
) -> None:
    model, pooled = wrapped(backbone, dtype=dtype), {}
    for name in only or SETS:
        test = as_examples(SETS[name](data, "test")[:rows])
        seen = observe(model.engine, test)
        show(f"{name}, no data", report_on(judged(model.engine, seen, model.calibration)).overall)
        if name == "nlupp-spans":
            continue
        fitted = copy.copy(model)  # it shares the weights
        fitted.config = copy.deepcopy(model.config)
        fit = calibrate(fitted, as_examples(SETS[name](data, "train")[:calibration_rows]))
        if fitted.config.settings != model.config.settings:
            seen = observe(fitted.engine, test)
        pooled[name] = judged(fitted.engine, seen, fitted.calibration)
        show(f"{name}, calibrated ({fit.readout})", report_on(pooled[name]).overall)
    for names in (COMPARED, tuple(pooled)):
        if pooled and pooled.keys() >= set(names):
            show(
                f"pooled over {len(names)}, calibrated",
                report_on(each for name in names for each in pooled[name]).overall,
            )


if __name__ == "__main__":
    typer.run(main)
