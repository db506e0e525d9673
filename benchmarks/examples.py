"""What three `examples` of each option add to a question.

python -m benchmarks.examples DATA BACKBONE SET...
"""

from pathlib import Path

import typer

from benchmarks.data import SETS, as_examples, show, with_shots
from system_one.evaluation.evaluate import evaluate
from system_one.wrapping.wrap import wrapped


def main(data: Path, backbone: str, sets: list[str], rows: int = 300, shots: int = 3) -> None:
    engine = wrapped(backbone, dtype="float32").engine
    for name in sets:
        test = SETS[name](data, "test")[:rows]
        show(f"{name}, no examples", evaluate(engine, as_examples(test)).overall)
        taught = with_shots(test, SETS[name](data, "train"), shots)
        show(f"{name}, {shots} an option", evaluate(engine, as_examples(taught)).overall)


if __name__ == "__main__":
    typer.run(main)
