"""Extractive QA models and a token classifier, through their artifacts, beside stock transformers.

python -m benchmarks.agreement_spans DATA

DATA holds nlupp/ (Casanueva et al., 2022) and crossner/ (Liu et al., 2021). Times are CPU seconds, a row at a time.
"""

import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import typer
from transformers import AutoModelForQuestionAnswering, AutoTokenizer, pipeline

from benchmarks.agreement_classifiers import artifact_of
from benchmarks.data import Row, crossner_people, nlupp_spans
from system_one.values.ranges import Span
from system_one.values.words import to_whole_words

QA_MODELS = ["distilbert/distilbert-base-cased-distilled-squad", "deepset/tinyroberta-squad2"]


@dataclass(frozen=True)
class StockAnswer:
    span: Span
    beats_no_answer: bool


def timed(answer: Callable[[Any], Any], rows: Sequence[Any]) -> tuple[list[Any], float]:
    answer(rows[0])  # the first call probes the backbone
    start = time.process_time()
    answers = list(map(answer, rows))
    return answers, time.process_time() - start


def compare_qa(backbone: str, rows: list[Row], folder: Path) -> None:
    """Every question is asked as text, since stock transformers knows no other type."""
    model, tokenizer = artifact_of(backbone, folder), AutoTokenizer.from_pretrained(backbone)
    network = AutoModelForQuestionAnswering.from_pretrained(backbone).eval()

    def ours(row: Row) -> Any:
        return model.system_one(row["state"], {"q": row["questions"]["q"] | {"type": "text"}})["answers"]["q"]

    @torch.inference_mode()
    def stock(row: Row) -> StockAnswer:
        encoded = tokenizer(
            row["questions"]["q"]["instructions"], row["state"], return_offsets_mapping=True, return_tensors="pt"
        )
        offsets = encoded.pop("offset_mapping")[0].tolist()
        output = network(**encoded)
        start, end = output.start_logits[0].tolist(), output.end_logits[0].tolist()
        columns = [column for column, text in enumerate(encoded.sequence_ids()) if text == 1]
        score, first, last = max((start[a] + end[b], a, b) for a in columns for b in columns if a <= b)
        return StockAnswer((offsets[first][0], offsets[last][1]), score >= start[0] + end[0])

    (answers, our_time), (expected, stock_time) = timed(ours, rows), timed(stock, rows)
    knows_absence = model.engine.backend.presence.knows_absence  # type: ignore[attr-defined]
    same = absent = 0
    for row, answer, best in zip(rows, answers, expected, strict=True):
        span = best.span if best.beats_no_answer or not knows_absence else None
        given = answer["span"] and tuple(answer["span"])
        if given == span:
            same, absent = same + 1, absent + (span is None)
            continue
        cause = "stock cuts a word" if span and given == to_whole_words(row["state"], span) else "UNEXPLAINED"
        print(f"  {cause}: ours {answer['text']!r}, stock {span and row['state'][slice(*span)]!r}")
    print(
        f"{backbone}: the same on {same} of {len(rows)} rows, {absent} of them absent (it knows absence: "
        f"{knows_absence}); {our_time:.1f} s, stock {stock_time:.1f} s",
        flush=True,
    )


def compare_tagger(backbone: str, sentences: list[str], folder: Path) -> None:
    """A list has each value once, at its first place, so stock's repeats are left out."""
    model = artifact_of(backbone, folder)
    stock = pipeline("token-classification", backbone, device="cpu", aggregation_strategy="first")
    labels = {label.split("-", 1)[-1] for label in stock.model.config.id2label.values()} - {"O"}
    questions = {label: {"type": "text", "multiple": True, "instructions": label} for label in labels}
    replies, our_time = timed(lambda sentence: model.system_one(sentence, questions)["answers"], sentences)
    expected, stock_time = timed(stock, sentences)
    same = entities = 0
    for sentence, answers, found in zip(sentences, replies, expected, strict=True):
        ours = {(label, *value["span"]) for label in labels for value in answers[label]["values"]}
        firsts: dict[tuple[str, str], tuple[str, int, int]] = {}
        for each in found:
            label, start, end = each["entity_group"], each["start"], each["end"]
            firsts.setdefault((label, sentence[start:end].casefold()), (label, start, end))
        same, entities = same + (ours == set(firsts.values())), entities + len(firsts)
        for label, start, end in sorted(ours ^ set(firsts.values())):
            print(f"  only {'ours' if (label, start, end) in ours else 'stock'}: {label} {sentence[start:end]!r}")
    print(
        f"{backbone}: the same on {same} of {len(sentences)} rows, with {entities} entities; {our_time:.1f} s, "
        f"stock {stock_time:.1f} s"
    )


def main(data: Path, rows: int = 100, qa: list[str] = QA_MODELS, tagger: str = "dslim/bert-base-NER") -> None:
    with tempfile.TemporaryDirectory() as folder:
        for index, backbone in enumerate(qa):
            compare_qa(backbone, nlupp_spans(data, "test")[:rows], Path(folder, f"qa{index}"))
        compare_tagger(tagger, [row["state"] for row in crossner_people(data, "test")[:rows]], Path(folder, "tagger"))


if __name__ == "__main__":
    typer.run(main)
