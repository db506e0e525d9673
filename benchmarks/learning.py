"""What the benchmarks of learning from few labels share. Their rows all ask one question, named "q"."""

import time
from collections import Counter
from statistics import mean
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import system_one
from benchmarks.data import Row

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def texts(rows: list[Row]) -> list[str]:
    return [row["state"] for row in rows]


def labels(rows: list[Row]) -> list[Any]:
    return [row["labels"]["q"] for row in rows]


def records(rows: list[Row], labelled: int | None = None) -> list[dict[str, Any]]:
    """Without their question, and with labels on the first so many."""
    kept = [{"state": row["state"], "labels": row["labels"]} for row in rows[:labelled]]
    return kept + [{"state": row["state"]} for row in rows[len(kept) :]]


def balanced(rows: list[Row], each: int) -> list[Row]:
    """The first so many of each label."""
    seen, chosen = Counter[Any](), []
    for row, label in zip(rows, labels(rows), strict=True):
        seen[label] += 1
        if seen[label] <= each:
            chosen.append(row)
    return chosen


def judge(title: str, model: Any, test: list[Row]) -> None:
    figures = system_one.evaluate(model, records(test), test[0]["questions"], progress=False).overall
    accuracy = "{value:.3f} ({low:.2f}-{high:.2f})".format(**vars(figures.accuracy))
    print(f"{title}: accuracy {accuracy}, ECE {figures.ece.value:.3f}, on {len(test)} rows", flush=True)


def judge_peer(title: str, found: Any, test: list[Row]) -> None:
    right = mean(float(each == label) for each, label in zip(found, labels(test), strict=True))
    print(f"{title}: accuracy {right:.3f}", flush=True)


def judge_tf_idf(training: list[Row], test: list[Row]) -> None:
    """Words and pairs of words."""
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC(random_state=0))
    start = time.process_time()
    model.fit(texts(training), labels(training))
    title = f"TF-IDF and a linear SVM, {len(training)} labels, {time.process_time() - start:.1f} CPU s"
    judge_peer(title, model.predict(texts(test)), test)
