"""A small chat model trained with the default recipe on training rows, and judged on test rows.

python -m benchmarks.training DATA
"""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from benchmarks.data import as_examples, as_file, banking, nlupp_fours, nlupp_spans, show
from system_one import SystemOne, SystemOneModel, wrap
from system_one.evaluation.evaluate import evaluate
from system_one.training.run import TrainingJob, train

# Each task's rows, and the settings to train for.
TASKS: dict[str, tuple[Any, dict[str, Any]]] = {
    "banking20": (partial(banking, intents=20), {}),
    "spans": (nlupp_spans, {}),
    "set": (nlupp_fours, {"attention": "set", "set_size": 4, "readout": "codes", "spans": "pointer"}),
}


def main(
    data: Path,
    backbone: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    rows: int = 300,
    training_rows: int = 600,
    only: Annotated[list[str] | None, typer.Option(help=", ".join(TASKS))] = None,
) -> None:
    with TemporaryDirectory() as scratch:
        base = Path(scratch, "base")
        wrap(backbone, base)
        for name in only or TASKS:
            read, settings = TASKS[name]
            lessons, test = read(data, "train")[:training_rows], read(data, "test")[:rows]
            out = Path(scratch, name)
            start = time.process_time()
            train(TrainingJob(str(base), as_file(lessons, Path(scratch, "rows.jsonl")), out, settings=settings))
            print(f"{name}: {len(lessons)} rows in {(time.process_time() - start) / 60:.1f} CPU minutes")

            model = SystemOneModel.from_pretrained(out)
            show(f"{name}, {len(test)} test rows", evaluate(model.engine, as_examples(test)).overall)
            if name == "spans":
                absent = [(row["state"], row["questions"]) for row in test if row["labels"]["q"] is None]
                nulls = sum(reply["answers"]["q"]["found"] < 0.5 for reply in model.system_one_batch(absent))
                print(f"{nulls} of {len(absent)} absent values answered null")
            if name == "set":
                show("set, one question a row", evaluate(SystemOne(model, set_size=1), as_examples(test)).overall)
                labels = [label for row in test for label in row["labels"].values()]
                print(f"always answering no: accuracy {labels.count(False) / len(labels):.3f}")


if __name__ == "__main__":
    typer.run(main)
