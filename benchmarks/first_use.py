"""The first answer to banking77's 77 bare options beside a later one, and the accuracy that it buys.

python -m benchmarks.first_use DATA
"""

import time
from pathlib import Path

import typer

from benchmarks.data import as_examples, banking, show
from system_one.evaluation.evaluate import evaluate
from system_one.wrapping.wrap import wrapped


def main(data: Path, backbone: str = "HuggingFaceTB/SmolLM2-360M-Instruct", rows: int = 300) -> None:
    engine, test = wrapped(backbone, dtype="float32").engine, banking(data, "test")[:rows]
    engine.system_one("Hello.", {"other": ["a", "b"]})  # the backbone's own probes belong to no question
    times = []
    for row in (test[0], *test[:10]):
        start = time.process_time()
        engine.system_one(row["state"], row["questions"])
        times.append(time.process_time() - start)
    first, later = times[0], sum(times[1:]) / 10
    print(f"The first answer takes {first:.1f} s, and a later one {later:.2f} s: {first / later:.1f} times", flush=True)
    show("banking77, no data", evaluate(engine, as_examples(test)).overall)


if __name__ == "__main__":
    typer.run(main)
