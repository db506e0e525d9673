"""Whether `--max-error` and `--coverage` hold, over random splits of banking77's test rows.

python -m benchmarks.promises DATA
"""

from pathlib import Path

import numpy as np
import typer

from benchmarks.data import as_examples, banking
from system_one.evaluation.calibrate import calibrate
from system_one.fitting.bounds import error_threshold, set_threshold
from system_one.wrapping.wrap import wrapped

HELD_OUT = (100, 300, 1000)


def main(
    data: Path,
    backbone: str = "sentence-transformers/all-MiniLM-L6-v2",
    fitted_rows: int = 1000,
    splits: int = 200,
    max_error: float = 0.05,
    coverage: float = 0.9,
) -> None:
    model, test = wrapped(backbone, dtype="float32"), banking(data, "test")
    calibrate(model, as_examples(banking(data, "train")[:fitted_rows]))
    answers = [reply["answers"]["q"] for reply in model.system_one_batch((r["state"], r["questions"]) for r in test)]
    pairs = [(answer, row["labels"]["q"]) for answer, row in zip(answers, test, strict=True)]
    sureness = np.array([answer["confidence"] for answer in answers])
    right = np.array([answer["choice"] == label for answer, label in pairs])
    of_truth = np.array([answer["probabilities"][label] for answer, label in pairs])
    print(f"{len(test)} scored rows, {right.mean():.3f} of them right")

    for held in HELD_OUT:
        draw, results = np.random.default_rng(0), []
        for _ in range(splits):
            own, rest = np.split(draw.permutation(len(test)), [held])
            threshold = error_threshold(sureness[own].tolist(), right[own].tolist(), max_error)
            answered = rest[sureness[rest] >= (np.inf if threshold is None else threshold)]
            exceeded = (~right[answered]).sum() > max_error * len(answered)
            covered = (of_truth[rest] >= set_threshold(of_truth[own].tolist(), coverage)).mean()
            results.append((exceeded, len(answered) / len(rest), covered))
        print(held, "held out: exceeded in {:.3f}, {:.3f} answered, coverage {:.3f}".format(*np.mean(results, 0)))


if __name__ == "__main__":
    typer.run(main)
