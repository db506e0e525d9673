"""An optional choice among some of banking77's intents, with rows of other sets mixed in.

python -m benchmarks.optional DATA
"""

from pathlib import Path
from typing import Any

import numpy as np
import typer

import system_one
from benchmarks.data import Row, banking, crossner_people, goemotions, nlupp_sentences, vader, xsid
from system_one.evaluation.metrics import proportion
from system_one.wrapping.wrap import wrapped


def foreign_texts(data: Path, split: str) -> list[str]:
    """Tweets, comments, requests to a voice assistant, sentences on politics and messages to a hotel, in turn."""
    politics = crossner_people(data, "dev" if split == "train" else split)
    sets = [vader(data, split), goemotions(data, split), xsid(data, split), politics]
    texts = [[row["state"] for row in rows] for rows in sets]
    texts.append([each["text"] for each in nlupp_sentences(data, split) if each["domain"] == "hotels"])
    return [text for turn in zip(*filter(None, texts), strict=False) for text in turn]


def choices(model: Any, texts: list[str], question: dict[str, Any]) -> list[str | None]:
    questions = {"q": question}
    return [reply["answers"]["q"]["choice"] for reply in model.system_one_batch([(each, questions) for each in texts])]


def share(flags: list[bool]) -> str:
    figure = proportion(np.array(flags))
    return f"{figure.value:.3f} ({figure.low:.2f}-{figure.high:.2f})"


def report(title: str, model: Any, own: list[Row], foreign: list[str], question: dict[str, Any]) -> None:
    chosen = choices(model, [row["state"] for row in own], question)
    line = f"{title:24} accuracy {share([each == row['labels']['q'] for each, row in zip(chosen, own, strict=True)])}"
    if question.get("optional"):
        line += f", null for foreign rows {share([each is None for each in choices(model, foreign, question)])}"
    print(line, flush=True)


def main(
    data: Path,
    backbone: str = "sentence-transformers/all-MiniLM-L6-v2",
    intents: int = 20,
    rows: int = 300,
    calibration_rows: int = 200,
    split: str = "test",
    dtype: str = "float32",
) -> None:
    """`rows` are of each sort. A fifth of the `calibration_rows` are foreign."""
    model = wrapped(backbone, dtype=dtype)
    own, foreign = banking(data, split, intents)[:rows], foreign_texts(data, split)[:rows]
    required = own[0]["questions"]["q"]
    optional = required | {"optional": True}
    report("required", model, own, foreign, required)
    report("optional", model, own, foreign, optional)
    if calibration_rows:
        others = foreign_texts(data, "train")[-(calibration_rows // 5) :]
        labelled = [{"state": text, "labels": {"q": []}} for text in others]
        for row in banking(data, "train", intents)[len(others) - calibration_rows :]:
            labelled.append({"state": row["state"], "labels": row["labels"]})
        fitted = system_one.calibrate(model, labelled, {"q": optional}, choose_readout=False, progress=False).model
        report("optional, calibrated", fitted, own, foreign, optional)


if __name__ == "__main__":
    typer.run(main)
