"""Multiple choice among NLU++'s ten commonest intents, with no data.

python -m benchmarks.multiple DATA BACKBONE
"""

from pathlib import Path

import typer

from benchmarks.data import nlupp_multiple
from system_one.engine import SystemOne
from system_one.wrapping.wrap import wrapped


def main(data: Path, backbone: str, rows: int = 300, split: str = "test") -> None:
    model, chosen = wrapped(backbone, dtype="float32"), nlupp_multiple(data, split)[:rows]
    engines = {"as wrapped": model.engine}
    if model.engine.settings.backend == "causal":
        engines["multiple=yes_no"] = SystemOne(model, multiple="yes_no")
    for name, engine in engines.items():
        replies = engine.system_one_batch([(row["state"], row["questions"]) for row in chosen])
        said = {(row, each) for row, reply in enumerate(replies) for each in reply["answers"]["q"]["choices"]}
        true = {(index, each) for index, row in enumerate(chosen) for each in row["labels"]["q"]}
        print(f"{backbone}, {name}: micro-F1 {2 * len(said & true) / (len(said) + len(true)):.3f}", flush=True)


if __name__ == "__main__":
    typer.run(main)
