"""Finding a name in ever longer states: one NLU++ sentence that has it, among banking77 sentences that have none.

python -m benchmarks.length DATA
"""

import random
from pathlib import Path

import typer

from benchmarks.data import as_examples, banking, nlupp_spans, show
from system_one.fitting.evaluate import evaluate
from system_one.wrapping import wrapped


def main(data: Path, backbone: str = "google/flan-t5-base", rows: int = 30) -> None:
    engine, draw = wrapped(backbone, dtype="float32").engine, random.Random(0)
    named = [row for row in nlupp_spans(data, "test") if row["questions"]["q"]["type"] == "text" and row["labels"]["q"]]
    others = [row["state"] for row in banking(data, "test")]
    for tokens in (128, 448, 1024, 1920):
        padded = []
        for row in named[:rows]:
            sentences = [row["state"] + "."]
            while len(engine.tokenizer(" ".join(sentences), verbose=False).input_ids) < tokens:
                sentences.insert(draw.randint(0, len(sentences)), draw.choice(others))
            padded.append(row | {"state": " ".join(sentences)})
        show(f"{tokens} tokens, {len(padded)} rows", evaluate(engine, as_examples(padded)).overall)


if __name__ == "__main__":
    typer.run(main)
