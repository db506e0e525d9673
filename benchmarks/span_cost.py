"""What a text question costs beside a yes/no about the same state, in CPU time on one thread and in memory.

python -m benchmarks.span_cost
"""

from functools import partial
from pathlib import Path
from typing import Any

import typer
import yaml

import system_one
from benchmarks.measuring import cost
from benchmarks.peers.timing import processor, race, use_one_thread
from system_one.wrapping.wrap import wrapped

TOKENS = 200
YES_OR_NO = {"type": "noul", "instructions": "Does the writer ask for something?"}
TEXTS = {"a name": "Which person wrote this?", "a reason": "Why was this written?", "a code": "What is the reference?"}


def states_of(tokenizer: Any, count: int) -> list[str]:
    """The tuning documents, run together and cut to length."""
    documents = yaml.safe_load((Path(__file__).parent / "documents/train.yaml").read_text(encoding="utf-8"))
    texts, states = [each["text"] for each in documents], []
    for first in range(count):
        text = "\n".join((texts * 2)[-1 - 3 * first % len(texts) :: -1][:6])
        states.append(text[: tokenizer.unbounded(text).offsets[TOKENS][0]])
    return states


def main(backbone: str = "google/flan-t5-base", rows: int = 12, rounds: int = 2) -> None:
    use_one_thread()
    model = wrapped(backbone)
    states = states_of(model.engine.backend.tokenizer, rows)

    def one_at_a_time(question: dict[str, str]) -> list[Any]:
        return [system_one.predict(model, [state], {"q": question}, progress=False) for state in states]

    questions = {name: {"type": "text", "instructions": asked} for name, asked in TEXTS.items()}
    contestants = {name: partial(one_at_a_time, each) for name, each in ({"yes/no": YES_OR_NO} | questions).items()}
    timed = race(contestants, rounds)
    print(processor())
    for name in TEXTS:
        _, mebibytes = cost(contestants[name], "cpu")
        print(
            f"{name:10} {timed['yes/no'].times_as_fast_as(timed[name]):.2f} times a yes/no, adding {mebibytes:.0f} MiB"
        )


if __name__ == "__main__":
    typer.run(main)
