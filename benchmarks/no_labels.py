"""How far banking77 gets with a teacher and no label at all.

python -m benchmarks.no_labels DATA
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

import system_one
from benchmarks.data import banking
from benchmarks.distill import as_teacher
from benchmarks.learning import ENCODER, judge, records


def main(
    data: Path,
    student: str = ENCODER,
    teacher: str = "google/flan-t5-large",
    rows: int = 3080,
    training_rows: int = 10003,
    calls: int = 1000,
    self_trained: Annotated[bool, typer.Option(help="An encoder that teaches first learns from the rows.")] = False,
) -> None:
    unlabelled, test = records(banking(data, "train")[:training_rows], 0), banking(data, "test")[:rows]
    questions = test[0]["questions"]
    with TemporaryDirectory() as name:
        scratch, start = Path(name), time.process_time()
        model = as_teacher(teacher, scratch)
        if self_trained:
            judge("The teacher, with no data", model, test)
            model = system_one.calibrate(model, unlabelled, questions, progress=False).model
            judge("The teacher, from the unlabelled rows", model, test)
        out = scratch / "taught"
        taught = system_one.distill(model, unlabelled, questions, out, student=student, calls=calls, progress=False)
        print(taught)
        judge(f"Distilled, after {time.process_time() - start:.0f} CPU s in all", taught.model, test)


if __name__ == "__main__":
    typer.run(main)
