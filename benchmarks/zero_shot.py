"""A backbone with no data, beside transformers' zero-shot classification pipeline on the same rows.

python -m benchmarks.zero_shot DATA
"""

import time
from pathlib import Path
from statistics import mean
from typing import Any

import typer
from transformers import pipeline

from benchmarks.data import COMPARED, SETS, Row, as_examples, show
from system_one.evaluation.evaluate import evaluate
from system_one.wrapping.wrap import wrapped

HYPOTHESES = {"banking10": "The customer's intent is {}.", "vader": "The sentiment of this tweet is {}."}
BATCH = 16


def by_entailment(classify: Any, name: str, rows: list[Row]) -> float:
    """The pipeline's accuracy. A yes/no question becomes a statement, which the text entails or contradicts."""
    if name not in HYPOTHESES:
        right = []
        for asked in {row["questions"]["q"]["instructions"] for row in rows}:
            own = [row for row in rows if row["questions"]["q"]["instructions"] == asked]
            claim = "The intent is" + asked.removeprefix("is the intent").rstrip("?")
            found = classify([row["state"] for row in own], [claim], hypothesis_template="{}.", batch_size=BATCH)
            right += [(each["scores"][0] >= 0.5) == row["labels"]["q"] for each, row in zip(found, own, strict=True)]
        return mean(right)
    rows = sorted(rows, key=lambda row: len(row["state"]))  # so that it pays for as little padding as we do
    options = list(rows[0]["questions"]["q"]["criteria"])
    labels = {option.replace("_", " "): index if name == "vader" else option for index, option in enumerate(options)}
    texts = [row["state"] for row in rows]
    found = classify(texts, list(labels), hypothesis_template=HYPOTHESES[name], batch_size=BATCH)
    return mean(labels[each["labels"][0]] == row["labels"]["q"] for each, row in zip(found, rows, strict=True))


def main(
    data: Path, backbone: str = "google/flan-t5-large", peer: str = "facebook/bart-large-mnli", rows: int = 300
) -> None:
    engine, classify = wrapped(backbone, dtype="float32").engine, pipeline("zero-shot-classification", peer)
    ours, theirs = [], []
    for name in COMPARED:
        test = SETS[name](data, "test")[:rows]
        start = time.process_time()
        metrics = evaluate(engine, as_examples(test)).overall
        ours.append((metrics.accuracy.value, (middle := time.process_time()) - start))
        theirs.append((by_entailment(classify, name, test), time.process_time() - middle))
        show(name, metrics)
        print(f"  in {ours[-1][1]:.0f} CPU s; the peer has {theirs[-1][0]:.3f} in {theirs[-1][1]:.0f}", flush=True)
    for who, results in ((backbone, ours), (peer, theirs)):
        accuracies, times = zip(*results, strict=True)
        print(f"{who}: mean accuracy {mean(accuracies):.3f}, {sum(times):.0f} CPU s", flush=True)
    show("nlupp-spans", evaluate(engine, as_examples(SETS["nlupp-spans"](data, "test")[:rows])).overall)


if __name__ == "__main__":
    typer.run(main)
