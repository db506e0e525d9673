"""banking77 with a sentence encoder, through the commands, and SetFit on the same 200 rows.

pip install setfit==1.2.0
python -m benchmarks.embedding DATA
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean
from typing import Any

import typer

from benchmarks.data import Row, banking

FEW = 200


def children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def command(*arguments: object) -> tuple[Any, float]:
    """Its result, and its CPU seconds from start to end, imports and loading included."""
    before = children_seconds()
    line = [sys.executable, "-m", "system_one", *map(str, arguments), "--json"]
    result = json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)
    return result, children_seconds() - before


def with_setfit(backbone: str, training: list[Row], test: list[Row], steps: int, folder: Path) -> tuple[float, float]:
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(backbone)
    dataset = Dataset.from_list([{"text": row["state"], "label": row["labels"]["q"]} for row in training])
    arguments = TrainingArguments(str(folder), num_iterations=steps, save_strategy="no", report_to="none")
    start = time.process_time()
    Trainer(model, arguments, train_dataset=dataset).train()
    spent = time.process_time() - start
    found = model.predict([row["state"] for row in test])
    return mean(str(each) == row["labels"]["q"] for each, row in zip(found, test, strict=True)), spent


def main(
    data: Path, backbone: str = "sentence-transformers/all-MiniLM-L6-v2", rows: int = 300, setfit_iterations: int = 20
) -> None:
    training, test = banking(data, "train"), banking(data, "test")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "questions.json").write_text(json.dumps(test[0]["questions"]))
        asked = ("-q", folder / "questions.json")

        def file(chosen: list[Row]) -> Path:
            lines = (json.dumps({"state": row["state"], "labels": row["labels"]}) + "\n" for row in chosen)
            (path := folder / f"{len(chosen)}.jsonl").write_text("".join(lines))
            return path

        command("wrap", backbone, folder / "0")
        for count in (0, FEW, len(training)):
            model = folder / str(count)
            spent = command("calibrate", folder / "0", file(training[:count]), model, *asked)[1] if count else 0
            figures = command("evaluate", model, file(test[:rows]), *asked)[0]["overall"]
            accuracy = "{value:.3f} ({low:.2f}-{high:.2f})".format(**figures["accuracy"])
            print(f"{count:6} rows: {accuracy}, ECE {figures['ece']['value']:.3f}, in {spent:.0f} CPU s", flush=True)
        spent = command("batch", model, file(test), folder / "answers.jsonl", *asked)[1]
        print(f"batch: {len(test) / spent:.0f} rows a CPU second, over {len(test)} rows", flush=True)
        if setfit_iterations:
            figures = with_setfit(backbone, training[:FEW], test[:rows], setfit_iterations, folder / "setfit")
            print(f"SetFit, {FEW} rows: {figures[0]:.3f}, in {figures[1]:.0f} CPU s")


if __name__ == "__main__":
    typer.run(main)
