"""What `calibrate` teaches a sentence encoder about banking77, from rows with and without labels, beside TF-IDF.

python -m benchmarks.embedding DATA
"""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import typer

import system_one
from benchmarks.data import Row, banking
from benchmarks.learning import ENCODER, balanced, judge, judge_tf_idf, labels, records, texts
from system_one.backends.embedding.backend import EmbeddingBackend
from system_one.backends.encoder import EncoderInput

FEW, EACH, SOME = 200, 3, 1000
ZIPF_DRAWS = 5
VECTORS: dict[str, Any] = {}


def reading_each_text_once() -> Any:
    """The weights never change here. `benchmarks.learning_cost` has the times."""
    run = EmbeddingBackend.run

    def remembering(backend: EmbeddingBackend, rows: Sequence[EncoderInput]) -> None:
        run(backend, [row for row in rows if row.text not in VECTORS])
        for row in rows:
            row.receive(VECTORS[row.text] if row.text in VECTORS else VECTORS.setdefault(row.text, row.output))

    return patch.object(EmbeddingBackend, "run", remembering)


def by_zipf(rows: list[Row], seed: int) -> list[Row]:
    """The n-th intent of a random order has one n-th as many rows as the first."""
    intents = sorted(set(labels(rows)))
    random.Random(seed).shuffle(intents)
    own = [[row for row in rows if row["labels"]["q"] == intent] for intent in intents]
    most = min(len(each) * rank for rank, each in enumerate(own, 1))
    return [row for rank, each in enumerate(own, 1) for row in each[: max(1, round(most / rank))]]


def accuracy_in_shares(model: Any, test: list[Row], like: list[Row]) -> float:
    """Over all the test rows, with each intent weighed by its share of the rows `like` which they should come."""
    shares, counts = Counter(labels(like)), Counter(labels(test))
    answers = system_one.predict(model, texts(test), test[0]["questions"], progress=False)
    right = Counter(label for label, row in zip(labels(test), answers, strict=True) if row["q.answer"] == label)
    return sum(shares[label] * right[label] / counts[label] for label in counts) / len(like)


def main(data: Path, backbone: str = ENCODER, rows: int = 3080, int8: bool = False) -> None:
    training, test = banking(data, "train"), banking(data, "test")[:rows]
    even = balanced(training, EACH)
    chosen = set(map(id, even))
    cases = {
        f"{SOME} unlabelled": records(training[:SOME], 0),
        "All unlabelled": records(training, 0),
        f"{FEW} labels alone": records(training[:FEW]),
        f"{FEW} labels, the rest unlabelled": records(training, FEW),
        f"{EACH} labels an intent alone": records(even),
        f"{EACH} labels an intent, the rest unlabelled": records(even)
        + records([row for row in training if id(row) not in chosen], 0),
        "All labelled": records(training),
    }
    with TemporaryDirectory() as scratch, reading_each_text_once():
        system_one.wrap(backbone, Path(scratch, "plain"))
        model = system_one.load(Path(scratch, "plain"))
        if int8:
            model = system_one.export(model, Path(scratch, "fast"), quantize="int8").model

        def fitted(given: list[dict[str, Any]]) -> Any:
            return system_one.calibrate(model, given, test[0]["questions"], progress=False).model

        judge("No data", model, test)
        for title, given in cases.items():
            judge(title, fitted(given), test)
        for seed in range(ZIPF_DRAWS):
            given = by_zipf(training, seed)
            before, after = (accuracy_in_shares(each, test, given) for each in (model, fitted(records(given, 0))))
            print(f"Zipf's law, {len(given)} unlabelled: from {before:.3f} with no data to {after:.3f}", flush=True)
    for labelled in (training[:FEW], even, training):
        judge_tf_idf(labelled, test)


if __name__ == "__main__":
    typer.run(main)
