"""How often the drift signal is raised, on samples of banking77 that have changed and on samples that have not.

python -m benchmarks.drift DATA
"""

import random
from pathlib import Path

import typer
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import system_one
from benchmarks.data import banking, xsid
from system_one import SystemOneModel
from system_one.evaluation.drift import Sighting, counted, drift_between
from system_one.questions.registry import parse_question
from system_one.wrapping.wrap import wrapped

LABELLED = (200, 1000)
SAMPLE_ROWS = (100, 500)
TRANSLATED_AT_ONCE = 50


def in_german(texts: list[str], translator: str) -> list[str]:
    tokenizer, model = AutoTokenizer.from_pretrained(translator), AutoModelForSeq2SeqLM.from_pretrained(translator)
    prompts, translated = [f"translate English to German: {text}" for text in sorted(texts, key=len)], []
    for start in range(0, len(prompts), TRANSLATED_AT_ONCE):
        batch = tokenizer(prompts[start : start + TRANSLATED_AT_ONCE], padding=True, return_tensors="pt")
        replies = model.generate(**batch, max_new_tokens=batch["input_ids"].shape[1] + 8, num_beams=1)
        translated += tokenizer.batch_decode(replies, skip_special_tokens=True)
    return translated


def sightings(model: SystemOneModel, texts: list[str]) -> list[Sighting]:
    questions = model.questions
    question = parse_question(questions["q"])
    replies = model.system_one_batch([(text, questions) for text in texts])
    return [Sighting.of(question, dict(reply["answers"]["q"])) for reply in replies]


def main(
    data: Path,
    backbone: str = "sentence-transformers/all-MiniLM-L6-v2",
    translator: str = "google-t5/t5-small",
    samples: int = 100,
) -> None:
    plain, test = wrapped(backbone, dtype="float32"), banking(data, "test")
    later = test[max(LABELLED) :]
    intents = list(test[0]["questions"]["q"]["criteria"])
    german = in_german([row["state"] for row in later[: max(SAMPLE_ROWS)]], translator)
    for labelled in LABELLED:
        model = system_one.calibrate(plain, test[:labelled], progress=False).model
        (usual,) = model.calibration.usual.values()
        unchanged = sightings(model, [row["state"] for row in later])
        foreign = sightings(model, [row["state"] for row in xsid(data, "test")])
        half = set(intents[: (len(intents) + 1) // 2])
        pools = {
            "unchanged": unchanged,
            "half of the intents": [
                each for each, row in zip(unchanged, later, strict=True) if row["labels"]["q"] in half
            ],
            "a quarter from another field": [*unchanged[: 3 * len(foreign)], *foreign],
            "in German": sightings(model, german),
        }
        for name, pool in pools.items():
            draw, raised = random.Random(0), []
            for rows in SAMPLE_ROWS:
                taken = (counted(draw.sample(pool, min(rows, len(pool)))) for _ in range(samples))
                drifts = (drift_between(usual, counts) for counts in taken)
                raised.append(f"{sum(bool(each and each.has_drifted) for each in drifts)} at {rows} rows")
            print(
                f"{labelled} labels, {name} ({len(pool)} rows): of {samples} samples, {', '.join(raised)}", flush=True
            )


if __name__ == "__main__":
    typer.run(main)
