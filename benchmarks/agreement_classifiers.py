"""An NLI cross-encoder and a sequence classifier, beside transformers' own pipelines on the same rows.

python -m benchmarks.agreement_classifiers DATA
"""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typer
from transformers import pipeline

import system_one
from benchmarks.data import SETS

BATCH = 16

Probabilities = list[dict[str, float]]


def artifact_of(backbone: str, scratch: Path) -> system_one.SystemOneModel:
    system_one.wrap(backbone, scratch, overwrite=True)
    return system_one.load(scratch, device="cpu", dtype="float32")


def beside(title: str, model: Any, texts: list[str], question: Any, stock: Callable[[], Probabilities]) -> None:
    model.engine.warm({"q": question})
    start = time.process_time()
    replies = model.system_one_batch([(text, {"q": question}) for text in texts])
    middle = time.process_time()
    expected = stock()
    ratio = (middle - start) / (time.process_time() - middle)
    found = (reply["answers"]["q"]["probabilities"] for reply in replies)
    gap = max(abs(ours[name] - theirs[name]) for ours, theirs in zip(found, expected, strict=True) for name in theirs)
    print(f"{title}: probabilities differ by at most {gap:.1e} on {len(texts)} rows, in {ratio:.2f} of its CPU time")


def main(
    data: Path,
    nli: str = "facebook/bart-large-mnli",
    classifier: str = "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    rows: int = 100,
) -> None:
    # Sorted, so that the pipelines pay for as little padding as we do.
    tweets = sorted((row["state"] for row in SETS["vader"](data, "test")[:rows]), key=len)
    levels = ["negative", "neutral", "positive"]
    with TemporaryDirectory() as scratch:
        model, zero_shot = artifact_of(nli, Path(scratch)), pipeline("zero-shot-classification", nli, device="cpu")
        for multiple in (False, True):

            def entailed(multiple: bool = multiple) -> Probabilities:
                outputs = zero_shot(tweets, levels, multi_label=multiple, batch_size=BATCH)
                return [dict(zip(each["labels"], each["scores"], strict=True)) for each in outputs]

            question = {"type": "choice", "criteria": levels, "multiple": multiple}
            beside(f"{nli}, multiple={multiple}", model, tweets, question, entailed)

        model, classify = (
            artifact_of(classifier, Path(scratch)),
            pipeline("text-classification", classifier, device="cpu"),
        )

        def classified() -> Probabilities:
            outputs = classify(tweets, top_k=None, batch_size=BATCH)
            return [{each["label"]: each["score"] for each in output} for output in outputs]

        question = {"type": "choice", "criteria": list(classify.model.config.id2label.values())}
        beside(classifier, model, tweets, question, classified)


if __name__ == "__main__":
    typer.run(main)
