"""Lists of people and of parties in CrossNER's sentences about politics, with no labels.

python -m benchmarks.entities DATA
"""

import random
from pathlib import Path

import typer

from benchmarks.data import as_examples, crossner_parties, crossner_people
from system_one.evaluation.metrics import measure
from system_one.fitting.observations import judged, observe
from system_one.wrapping.wrap import wrapped


def main(
    data: Path, backbone: str = "google/flan-t5-large", rows: int = 100, split: str = "test", dtype: str = "auto"
) -> None:
    engine = wrapped(backbone, dtype=dtype).engine
    for name, read in (("people", crossner_people), ("parties", crossner_parties)):
        every = read(data, split)
        observations = observe(engine, as_examples(random.Random(0).sample(every, min(rows, len(every)))))
        metrics = measure([outcome for _, outcome in judged(engine, observations, engine.calibration)])
        f1 = f"{metrics.f1.value:.3f} ({metrics.f1.low:.2f}-{metrics.f1.high:.2f})" if metrics.f1 else "0 of no names"
        print(f"{name:8} set F1 {f1}, whole list right {metrics.accuracy.value:.3f}", flush=True)


if __name__ == "__main__":
    typer.run(main)
