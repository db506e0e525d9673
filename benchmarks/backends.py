"""Each backend beside flan-t5-large, on the jobs that it can do, through `system-one compare`.

python -m benchmarks.backends DATA
"""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import typer
from typer.testing import CliRunner

from benchmarks.data import SETS, Row, as_file, crossner_people, nlupp_sentences
from system_one.cli import app

NLI = ("facebook/bart-large-mnli", "cross-encoder/nli-MiniLM2-L6-H768")
QA = ("distilbert/distilbert-base-cased-distilled-squad", "deepset/tinyroberta-squad2")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TAGGER = "dslim/bert-base-NER"


@dataclass(frozen=True)
class Job:
    rows: Callable[[Path], list[Row]]
    backbones: tuple[str, ...]


def polar_tweets(data: Path) -> list[Row]:
    """Without the neutral ones, which a two-way classifier has no label for."""
    sides = {0: "negative", 2: "positive"}
    question = {"type": "choice", "instructions": "What is the sentiment of this tweet?", "criteria": [*sides.values()]}
    polar = (row for row in SETS["vader"](data, "test") if row["labels"]["q"] in sides)
    return [row | {"questions": {"q": question}, "labels": {"q": sides[row["labels"]["q"]]}} for row in polar]


def named_people(data: Path) -> list[Row]:
    """Sentences with a name and without one, in turn."""
    question = {"type": "text", "instructions": "What is the name of the person?"}
    by_presence: dict[bool, list[Row]] = {True: [], False: []}
    for sentence in nlupp_sentences(data, "test"):
        name = sentence.get("slots", {}).get("person_name", {}).get("text")
        by_presence[bool(name)].append({"state": sentence["text"], "questions": {"q": question}, "labels": {"q": name}})
    return [row for pair in zip(*by_presence.values(), strict=False) for row in pair]


JOBS = {
    "Ten intents": Job(lambda data: SETS["banking10"](data, "test"), (*NLI, ENCODER)),
    "Positive or negative": Job(polar_tweets, (*NLI, SENTIMENT)),
    "Yes/no": Job(lambda data: SETS["nlupp-intents"](data, "test"), NLI),
    "Names, amounts and dates": Job(lambda data: SETS["nlupp-spans"](data, "test"), QA),
    "A name in a chat": Job(named_people, (*QA, TAGGER)),
    "Everyone in a sentence": Job(lambda data: crossner_people(data, "test"), (TAGGER,)),
}


def line(trial: dict[str, Any], reference_seconds: float) -> str:
    if not trial["report"]:
        return f"  {trial['model']}: {next(iter(trial['refused'].values()))}"
    figures = trial["report"]["overall"]
    accuracy, share = figures["accuracy"], trial["seconds_per_row"] / reference_seconds
    return (
        f"  {trial['model']}: accuracy {accuracy['value']:.2f} ({accuracy['low']:.2f}-{accuracy['high']:.2f}), "
        f"F1 {figures['f1']['value']:.2f}, ECE {figures['ece']['value']:.2f}, time {share:.3f}"
    )


def main(data: Path, reference: str = "google/flan-t5-large", rows: int = 100, only: str | None = None) -> None:
    """Times are shares of the reference's, which comes first. They are CPU times, so that other work does not count."""
    with TemporaryDirectory() as scratch, patch("time.perf_counter", time.process_time):
        for title, job in JOBS.items():
            if only not in (None, title):
                continue
            file = as_file(job.rows(data)[:rows], Path(scratch, "rows.jsonl"))
            command = ["compare", str(file.path), reference, *job.backbones, "--device", "cpu", "--json"]
            result = CliRunner().invoke(app, command, catch_exceptions=False)
            if result.exit_code:
                raise SystemExit(result.output)
            trials = json.loads(result.stdout)["models"]
            print(title, *(line(trial, trials[0]["seconds_per_row"]) for trial in trials), sep="\n", flush=True)


if __name__ == "__main__":
    typer.run(main)
