"""The public labelled sets that the System One benchmarks read, as labelled requests.

`folder` holds the sets that docs/accuracy.md credits. Settings are chosen on the "train" split and reported on "test".
"""

import csv
import json
import random
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from system_one.data import requests
from system_one.data.labels import Example, to_example
from system_one.data.rows import RowFile
from system_one.evaluation.metrics import Metrics

Row = dict[str, Any]

COMPARED = ("banking10", "vader", "nlupp-intents")  # the sets that the peer can read too
INTENT = "What is the customer's intent?"
SPAN_SLOTS = {"person_name": "text", "amount_of_money": "number", "date": "date"}


def _row(state: str, question: dict[str, Any], label: Any) -> Row:
    return {"state": state, "questions": {"q": question}, "labels": {"q": label}}


def as_examples(rows: list[Row]) -> list[Example]:
    return [to_example(requests.Row(line, **row), f"row {line}") for line, row in enumerate(rows, 1)]


def as_file(rows: list[Row], path: Path) -> RowFile:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return RowFile(path)


def with_shots(rows: list[Row], training: list[Row], shots: int) -> list[Row]:
    """Rows that share one question, which gains that many examples of each label."""
    by_label: dict[Any, list[Row]] = {}
    for row in training:
        by_label.setdefault(row["labels"]["q"], []).append(row)
    examples = [{"state": row["state"], "label": label} for label, own in by_label.items() for row in own[:shots]]
    return [_row(row["state"], row["questions"]["q"] | {"examples": examples}, row["labels"]["q"]) for row in rows]


def show(title: str, metrics: Metrics) -> None:
    figures = {name: getattr(metrics, name) for name in ("accuracy", "f1", "ece", "found_auroc")}
    cells = (f"{name} {each.value:.3f} ({each.low:.2f}-{each.high:.2f})" for name, each in figures.items() if each)
    print(f"{title:42}", *cells, flush=True)


def _shuffled(rows: list[Any], seed: int = 0) -> list[Any]:
    return random.Random(seed).sample(rows, len(rows))


def banking(folder: Path, split: str, intents: int = 77) -> list[Row]:
    """Choose among a fixed random subset of the intents."""
    names = _shuffled(json.loads((folder / "banking77/categories.json").read_text()))[:intents]
    question = {"type": "choice", "instructions": INTENT, "criteria": dict.fromkeys(names)}
    with (folder / f"banking77/{split}.csv").open(encoding="utf-8", newline="") as file:
        rows = [
            _row(row["text"], question, row["category"]) for row in csv.DictReader(file) if row["category"] in names
        ]
    return _shuffled(rows)


def vader(folder: Path, split: str) -> list[Row]:
    """Three levels in equal shares, cut at mean ratings of -0.5 and 0.5. Odd ids train, even ids test."""
    levels = ["negative", "neutral", "positive"]
    question = {"type": "score", "instructions": "What is the sentiment of this tweet?", "criteria": levels}
    by_level: list[list[Row]] = [[], [], []]
    for line in _shuffled((folder / "vader/tweets_GroundTruth.txt").read_text(encoding="utf-8").splitlines()):
        number, rating, text = line.split("\t")
        if int(number) % 2 == (split == "train"):
            level = (float(rating) > -0.5) + (float(rating) >= 0.5)
            by_level[level].append(_row(text, question, level))
    return [row for trio in zip(*by_level, strict=False) for row in trio]


def _nlupp(folder: Path, split: str) -> tuple[dict[str, Any], list[Row]]:
    """Folds 0 to 9 train, 10 to 19 test."""
    examples = [
        example | {"domain": domain}
        for domain in ("banking", "hotels")
        for fold in (range(10) if split == "train" else range(10, 20))
        for example in json.loads((folder / f"nlupp/{domain}/fold{fold}.json").read_text(encoding="utf-8"))
    ]
    return json.loads((folder / "nlupp/ontology.json").read_text(encoding="utf-8")), _shuffled(examples)


def nlupp_sentences(folder: Path, split: str) -> list[Row]:
    """As the set has them, each with its `text` and any `intents` and `slots`."""
    return _nlupp(folder, split)[1]


def nlupp_intents(folder: Path, split: str) -> list[Row]:
    """Yes and no in turn: a sentence with one of its intents, then that question about a sentence without it."""
    ontology, examples = _nlupp(folder, split)
    draw = random.Random(0)
    rows = []
    for example in examples:
        if intents := example.get("intents"):
            intent = draw.choice(intents)
            question = {"type": "noul", "instructions": ontology["intents"][intent]["description"]}
            others = [e for e in examples if e["domain"] == example["domain"] and intent not in e.get("intents", [])]
            rows += [_row(example["text"], question, True), _row(draw.choice(others)["text"], question, False)]
    return rows


def nlupp_fours(folder: Path, split: str) -> list[Row]:
    """Four yes/no questions a sentence, out of the twelve commonest intents: one or two hold."""
    ontology, examples = _nlupp(folder, split)
    counts = Counter(intent for example in _nlupp(folder, "train")[1] for intent in example.get("intents", []))
    common = [intent for intent, _ in counts.most_common(12)]
    rows = []
    for number, example in enumerate(examples):
        intents = random.Random(number).sample(common, len(common))
        if held := [intent for intent in intents if intent in example.get("intents", [])][:2]:
            asked = _shuffled([*held, *(intent for intent in intents if intent not in example["intents"])][:4], number)
            questions = {
                name: {"type": "noul", "instructions": ontology["intents"][name]["description"]} for name in asked
            }
            labels = {name: name in held for name in asked}
            rows.append({"state": example["text"], "questions": questions, "labels": labels})
    return rows


def nlupp_multiple(folder: Path, split: str) -> list[Row]:
    """Any of the ten commonest intents."""
    ontology, examples = _nlupp(folder, split)
    counts = Counter(intent for example in _nlupp(folder, "train")[1] for intent in example.get("intents", []))
    criteria = {intent: ontology["intents"][intent]["description"] for intent, _ in counts.most_common(10)}
    question = {"type": "choice", "multiple": True, "instructions": INTENT, "criteria": criteria}
    return [_row(e["text"], question, [each for each in e.get("intents", []) if each in criteria]) for e in examples]


def nlupp_spans(folder: Path, split: str) -> list[Row]:
    """Names, amounts and dates, present and absent in turn."""
    ontology, examples = _nlupp(folder, split)
    pairs: list[tuple[Row, Row]] = []
    for slot, kind in SPAN_SLOTS.items():
        question = {"type": kind, "instructions": ontology["slots"][slot]["description"]}
        present = [_row(e["text"], question, e["slots"][slot]["text"]) for e in examples if slot in e.get("slots", {})]
        absent = [_row(e["text"], question, None) for e in examples if slot not in e.get("slots", {})]
        pairs += zip(present, absent, strict=False)
    return [row for pair in _shuffled(pairs) for row in pair]


def crossner_people(folder: Path, split: str) -> list[Row]:
    """Everyone who is named in a sentence about politics."""
    return _crossner(folder, split, "What are the names of the people mentioned?", ("person", "politician"))


def crossner_parties(folder: Path, split: str) -> list[Row]:
    return _crossner(folder, split, "Which political parties are mentioned?", ("politicalparty",))


def _crossner(folder: Path, split: str, instructions: str, kinds: tuple[str, ...]) -> list[Row]:
    question, rows = {"type": "text", "multiple": True, "instructions": instructions}, []
    for block in (folder / f"crossner/politics.{split}.txt").read_text(encoding="utf-8").strip().split("\n\n"):
        tagged = [line.split("\t") for line in block.splitlines()]
        names: list[str] = []
        for word, tag in tagged:
            if tag[2:] in kinds:
                names.append(word if tag.startswith("B-") else f"{names.pop()} {word}")
        rows.append(_row(" ".join(word for word, _ in tagged), question, list(dict.fromkeys(names))))
    return rows


def goemotions(folder: Path, split: str) -> list[Row]:
    """Any of 27 emotions. The set's label "neutral" is none of them."""
    names = (folder / "goemotions/labels.txt").read_text(encoding="utf-8").split()
    emotions = [name for name in names if name != "neutral"]
    question = {"type": "choice", "multiple": True, "instructions": "Which emotions does the writer express?"}
    rows = []
    path = folder / "goemotions" / ("dev.tsv" if split == "train" else "test.tsv")
    for line in path.read_text(encoding="utf-8").splitlines():
        text, numbers, _ = line.split("\t")
        labels = [names[int(number)] for number in numbers.split(",")]
        rows.append(_row(text, question | {"criteria": emotions}, [each for each in labels if each in emotions]))
    return _shuffled(rows)


def xsid(folder: Path, split: str, language: str = "en") -> list[Row]:
    """Requests to a voice assistant, with the intents' English names in words. Each language has the same rows."""
    labelled = []
    path = folder / f"xsid/{language}.{'valid' if split == 'train' else 'test'}.conll"
    for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
        notes = dict(re.findall(r"^# (\S+) = (.*)$", block, re.MULTILINE))
        intent = notes["intent"].replace("weather/find", "find weather").rpartition("/")[2]
        labelled.append((notes["text"], re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", intent).lower()))
    question = {"type": "choice", "instructions": INTENT, "criteria": sorted({intent for _, intent in labelled})}
    return _shuffled([_row(text, question, intent) for text, intent in labelled])


SETS: dict[str, Callable[[Path, str], list[Row]]] = {
    "banking77": banking,
    "banking10": lambda folder, split: banking(folder, split, 10),
    "vader": vader,
    "nlupp-intents": nlupp_intents,
    "nlupp-spans": nlupp_spans,
}
