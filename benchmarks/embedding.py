"""banking77 with a sentence encoder, through the commands, beside TF-IDF and a linear SVM on the same rows.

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
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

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


def with_tf_idf(training: list[Row], test: list[Row]) -> tuple[float, float]:
    """The accuracy of words and pairs of words, and the CPU seconds of fitting."""
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC(random_state=0))
    start = time.process_time()
    model.fit([row["state"] for row in training], [row["labels"]["q"] for row in training])
    spent = time.process_time() - start
    found = model.predict([row["state"] for row in test])
    return mean(str(each) == row["labels"]["q"] for each, row in zip(found, test, strict=True)), spent


def main(data: Path, backbone: str = "sentence-transformers/all-MiniLM-L6-v2", rows: int = 300) -> None:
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
    for count in (FEW, len(training)):
        right, spent = with_tf_idf(training[:count], test[:rows])
        print(f"TF-IDF and a linear SVM, {count:6} rows: {right:.3f}, in {spent:.1f} CPU s")


if __name__ == "__main__":
    typer.run(main)
