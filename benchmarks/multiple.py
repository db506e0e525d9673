"""Multiple choice with no data: NLU++'s ten commonest intents, and GoEmotions' 27 emotions.

python -m benchmarks.multiple DATA BACKBONE
"""

import time
from pathlib import Path

import numpy as np
import typer

from benchmarks.data import Row, goemotions, nlupp_multiple
from system_one.engine import SystemOne
from system_one.evaluation.metrics import bootstrap
from system_one.wrapping.wrap import wrapped

SETS = {"nlupp": nlupp_multiple, "goemotions": goemotions}


def micro_f1(counts: np.ndarray) -> float:
    """Each row has how many options were rightly chosen, and how many were chosen plus how many are true."""
    right, both = counts.sum(0)
    return 2 * right / max(both, 1)


def report(title: str, engine: SystemOne, rows: list[Row]) -> None:
    engine.warm(rows[0]["questions"])
    start = time.process_time()
    replies = engine.system_one_batch([(row["state"], row["questions"]) for row in rows])
    seconds = (time.process_time() - start) / len(rows)
    counts = []
    for row, reply in zip(rows, replies, strict=True):
        chosen, true = set(reply["answers"]["q"]["choices"]), set(row["labels"]["q"])
        counts.append([len(chosen & true), len(chosen) + len(true)])
    f1 = bootstrap(micro_f1, np.array(counts))
    assert f1
    print(f"{title}: micro-F1 {f1.value:.3f} ({f1.low:.2f}-{f1.high:.2f}), {seconds:.2f} CPU s a row", flush=True)


def main(
    data: Path,
    backbone: str,
    rows: int = 300,
    split: str = "test",
    dtype: str = "float32",
    only: list[str] = list(SETS),  # noqa: B006
    yes_no: bool = False,
) -> None:
    """With `yes_no`, a language model is also asked whether each option applies."""
    model = wrapped(backbone, dtype=dtype)
    for name in only:
        chosen = SETS[name](data, split)[:rows]
        report(name, model.engine, chosen)
        if yes_no:
            report(f"{name}, multiple=yes_no", SystemOne(model, multiple="yes_no"), chosen)


if __name__ == "__main__":
    typer.run(main)
