"""The CPU time and the peak memory of `calibrate`, `train` and `distill`, at some rows and at ten times as many.

python -m benchmarks.learning_cost DATA
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

import system_one
from benchmarks.data import as_file, banking
from benchmarks.learning import ENCODER, records

LABELLED = 0.02  # of the rows that `calibrate` gets


def cost(*arguments: object) -> str:
    """Of the whole command, imports and loading included."""
    command = subprocess.Popen([sys.executable, "-m", "system_one", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(command.pid, 0)
    command.returncode = os.waitstatus_to_exitcode(status)
    if command.returncode:
        raise SystemExit(command.returncode)
    return f"{usage.ru_utime + usage.ru_stime:.0f} CPU s, {usage.ru_maxrss / 1024:.0f} MiB"


def main(data: Path, backbone: str = ENCODER, rows: int = 1000) -> None:
    training = banking(data, "train")
    with TemporaryDirectory() as name:
        model, out, questions = (Path(name, each) for each in ("model", "out", "questions.json"))
        system_one.wrap(backbone, model)
        questions.write_text(json.dumps(training[0]["questions"]))
        for times in (1, 10):
            few = times * max(rows // 10, 2)
            runs = {
                "calibrate": (times * rows, round(LABELLED * times * rows), []),
                "train": (few, few, ["--epochs", 1]),
                "distill": (2 * few, 0, ["--epochs", 1, "--student", model, "--calls", few // 2]),
            }
            for command, (count, labelled, options) in runs.items():
                file = as_file(records(training[:count], labelled), Path(name, "rows.jsonl")).path
                spent = cost(command, model, file, out, "-q", questions, "--overwrite", *options)
                print(f"{command}, {count} rows: {spent}", flush=True)


if __name__ == "__main__":
    typer.run(main)
