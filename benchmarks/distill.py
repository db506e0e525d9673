"""VADER's sentiment in a sentence encoder: trained on labels, and distilled from a teacher with none.

python -m benchmarks.distill DATA
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

import system_one
from benchmarks.data import Row, vader
from benchmarks.learning import ENCODER, judge, judge_peer, judge_tf_idf, records, texts
from system_one.wrapping.loading import is_artifact


def in_int8(model: Path, out: Path) -> Any:
    return system_one.export(model, out, quantize="int8").model


def as_teacher(name: str, scratch: Path) -> Any:
    """An artifact is taken as it is, since a large one takes minutes to export."""
    if is_artifact(name):
        return system_one.load(name)
    system_one.wrap(name, scratch / "plain")
    return in_int8(scratch / "plain", scratch / "teacher")


def speed(title: str, model: Any, test: list[Row], rounds: int = 1) -> float:
    """Rows a CPU second through `predict`, after the question's first use."""
    questions = test[0]["questions"]
    model.engine.warm(questions)
    start = time.process_time()
    for _ in range(rounds):
        answers = system_one.predict(model, texts(test), questions, progress=False)
    rate = rounds * len(test) / (time.process_time() - start)
    found = [questions["q"]["criteria"].index(row["q.answer"]) if row["q.answer"] else None for row in answers]
    judge_peer(f"{title}, {rate:.1f} rows a CPU second", found, test)
    return rate


def main(
    data: Path,
    student: str = ENCODER,
    teacher: str = "google/flan-t5-large",
    rows: int = 600,
    training_rows: int = 1098,
    calls: int = 1000,
    only: Annotated[str | None, typer.Option(help="train or distill")] = None,
) -> None:
    training, test = vader(data, "train")[:training_rows], vader(data, "test")[:rows]
    questions = test[0]["questions"]
    with TemporaryDirectory() as name:
        scratch = Path(name)
        if only != "distill":
            start = time.process_time()
            trained = system_one.train(student, records(training), questions, scratch / "trained", progress=False)
            judge(f"Trained on {len(training)} labels in {time.process_time() - start:.0f} CPU s", trained.model, test)
            system_one.wrap(student, scratch / "frozen")
            head = system_one.calibrate(scratch / "frozen", records(training), questions, progress=False)
            judge("Calibrated on them", head.model, test)
            judge_tf_idf(training, test)
        if only != "train":
            large, start = as_teacher(teacher, scratch), time.process_time()
            taught = system_one.distill(
                large, records(training, 0), questions, scratch / "taught", student=student, calls=calls, progress=False
            )
            print(taught)
            judge(f"Distilled in {time.process_time() - start:.0f} CPU s", taught.model, test)
            small = in_int8(taught.path, scratch / "small")
            ratio = speed("Its export", small, test, rounds=3) / speed("The teacher's export", large, test)
            print(f"The student's export is {ratio:.1f} times as fast")


if __name__ == "__main__":
    typer.run(main)
