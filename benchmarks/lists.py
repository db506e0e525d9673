"""All the names or amounts of a text that has zero to four, made of NLU++ sentences and values.

python -m benchmarks.lists DATA
"""

import random
from pathlib import Path
from statistics import mean

import typer

from benchmarks.data import Row, as_examples, nlupp_sentences
from system_one.evaluation.metrics import measure
from system_one.fitting.observations import judged, observe
from system_one.wrapping.wrap import wrapped

QUESTIONS = {
    "person_name": {"type": "text", "multiple": True, "instructions": "What are the names of the people mentioned?"},
    "amount_of_money": {"type": "number", "multiple": True, "instructions": "What amounts of money are mentioned?"},
}


def listing_rows(data: Path, split: str, slot: str, count: int) -> list[Row]:
    """In turn, one sentence whose value is replaced by several, and several sentences with a value each."""
    sentences, draw = nlupp_sentences(data, split), random.Random(0)
    without = [each for each in sentences if slot not in each.get("slots", {})]
    by_value = {str(each["slots"][slot]["value"]): each for each in sentences if slot in each.get("slots", {})}
    rows = []
    for number in range(count):
        chosen = draw.sample(list(by_value.values()), number % 5)
        values = [each["slots"][slot]["text"] for each in chosen]
        if len(values) > 1 and number % 2:
            start, end = chosen[0]["slots"][slot]["span"]
            text = f"{chosen[0]['text'][:start]}{', '.join(values[:-1])} and {values[-1]}{chosen[0]['text'][end:]}"
        else:
            texts = [each["text"] for each in chosen or [draw.choice(without)]]
            text = " ".join(each if each[-1] in ".?!" else f"{each}." for each in texts)
        rows.append({"state": text, "questions": {"q": QUESTIONS[slot]}, "labels": {"q": values}})
    return rows


def main(
    data: Path, backbone: str = "google/flan-t5-large", rows: int = 50, split: str = "test", dtype: str = "auto"
) -> None:
    engine = wrapped(backbone, dtype=dtype).engine
    outcomes = {}
    for slot in QUESTIONS:
        observations = observe(engine, as_examples(listing_rows(data, split, slot, rows)))
        outcomes[slot] = [outcome for _, outcome in judged(engine, observations, engine.calibration)]
    for name, each in (outcomes | {"both": [one for some in outcomes.values() for one in some]}).items():
        metrics, rightly_empty = measure(each), mean(one.correct for one in each if one.found and not one.found[1])
        assert metrics.f1
        print(
            f"{name:16} set F1 {metrics.f1.value:.3f} ({metrics.f1.low:.2f}-{metrics.f1.high:.2f}), "
            f"whole list right {metrics.accuracy.value:.3f}, empty when it should be {rightly_empty:.3f}"
        )


if __name__ == "__main__":
    typer.run(main)
