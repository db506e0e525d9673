"""An NLU++ sentence at a random depth in ten contexts' worth of Shakespeare, beside the sentence alone.

python -m benchmarks.windows DATA
"""

import random
import re
import time
from pathlib import Path

import typer

from benchmarks.data import INTENT, Row, as_examples, nlupp_sentences, nlupp_spans, show
from system_one.engine import SystemOne
from system_one.evaluation.evaluate import evaluate
from system_one.wrapping.wrap import wrapped

CONTEXTS = 10
TOPICS = ("card", "loan", "mortgage", "overdraft", "restaurant", "parking", "wifi", "spa", "gym", "pets")
_ANSWERS_SOMETHING = re.compile(
    r"\s(?!I\b)[A-Z]|\d|\b(?:pounds?|crowns?|marks?|ducats?|pence|day|morrow|night|week|month|year)", re.ASCII
)


def prose(data: Path, split: str) -> list[str]:
    """The plays' sentences, less those with a name, a sum or a day, which would be right answers too."""
    speeches = (data / "tinyshakespeare.txt").read_text(encoding="utf-8").split("\n\n")
    sentences = []
    for speech in speeches[split == "test" :: 2]:
        text = re.sub(r"\n(?!I\b)(.)", lambda line: f" {line[1].lower()}", speech[speech.find(":") + 1 :])
        sentences += [each[0].upper() + each[1:] for each in re.findall(r"\w[^.?!]*[.?!]", text)]
    lower_case = {"i", *re.findall(r"\b[a-z]+", " ".join(speeches))}
    return [
        each
        for each in sentences
        if not _ANSWERS_SOMETHING.search(each) and lower_case.issuperset(re.findall("[a-z]+", each.lower()))
    ]


def topic_rows(data: Path, split: str) -> list[Row]:
    """The sentences that are about exactly one of `TOPICS`, each topic in turn."""
    question = {"type": "choice", "instructions": INTENT, "criteria": dict.fromkeys(TOPICS)}
    by_topic: dict[str, list[Row]] = {topic: [] for topic in TOPICS}
    for sentence in nlupp_sentences(data, split):
        if len(topics := [each for each in sentence.get("intents", []) if each in TOPICS]) == 1:
            row = {"state": sentence["text"], "questions": {"q": question}, "labels": {"q": topics[0]}}
            by_topic[topics[0]].append(row)
    return [row for turn in zip(*by_topic.values(), strict=False) for row in turn]


def buried(row: Row, sentences: list[str], tokens: int, engine: SystemOne, draw: random.Random) -> Row:
    text = []
    while tokens > 0:
        text.append(draw.choice(sentences))
        tokens -= len(engine.tokenizer.tokenize(text[-1]))
    text.insert(draw.randint(0, len(text)), row["state"] + "." * (row["state"][-1] not in ".?!"))
    return row | {"state": " ".join(text)}


def main(
    data: Path,
    backbone: str = "google/flan-t5-base",
    context: int = 512,
    rows: int = 30,
    split: str = "test",
    window_tokens: int | None = None,
) -> None:
    engine = wrapped(backbone, dtype="float32", context=context, windows=True, window_tokens=window_tokens).engine
    sentences, draw = prose(data, split), random.Random(0)
    sets = {"choice": topic_rows(data, split)[:rows]}
    if engine.settings.backend != "embedding":
        sets["spans"] = [row for row in nlupp_spans(data, split) if row["labels"]["q"]][:rows]
    for name, short in sets.items():
        long = [buried(row, sentences, CONTEXTS * context, engine, draw) for row in short]
        for title, chosen in (("alone", short), (f"in {CONTEXTS * context:,} tokens", long)):
            show(f"{name}, {len(chosen)} rows, {title}", evaluate(engine, as_examples(chosen)).overall)
    for contexts in (2, 5, 10, 20):
        row = buried(sets["choice"][0], sentences, contexts * context, engine, draw)
        start = time.process_time()
        engine.system_one(row["state"], row["questions"])
        print(f"{contexts:2} contexts: {(time.process_time() - start) / contexts:.3f} CPU s for each", flush=True)


if __name__ == "__main__":
    typer.run(main)
