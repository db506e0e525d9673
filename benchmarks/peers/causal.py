"""A causal language model beside transformers' decision pipeline on the same weights. Each writes its own prompts.

python -m benchmarks.peers.causal DATA
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import typer
from transformers import pipeline

import system_one
from benchmarks.data import banking
from benchmarks.peers.timing import processor, race, use_one_thread
from system_one.wrapping.wrap import wrapped

SENTENCES = 20  # in a long state, which makes about 300 tokens
TOPICS = ("a card", "a transfer", "a refund", "a fee", "an exchange rate", "a PIN", "a cash machine", "a top-up")


@dataclass(frozen=True)
class Work:
    states: list[str]
    questions: dict[str, Any]


def workloads(data: Path, rows: int) -> dict[str, Work]:
    """There is one long state for every sixteen short ones."""
    test = banking(data, "test", intents=10)
    texts = [row["state"] for row in test]
    starts = range(0, max(rows // 16, 1) * SENTENCES, SENTENCES)
    long = [" ".join(texts[start : start + SENTENCES]) for start in starts]
    yes_no = {topic: {"type": "noul", "instructions": f"Does the customer ask about {topic}?"} for topic in TOPICS}
    one = {TOPICS[0]: yes_no[TOPICS[0]]}
    return {
        "One yes/no, short states": Work(texts[:rows], one),
        "One choice of ten, short states": Work(texts[:rows], test[0]["questions"]),
        "One yes/no, long states": Work(long, one),
        "Eight yes/no, long states": Work(long, yes_no),
    }


def main(
    data: Path,
    backbone: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    dtype: str = "float32",
    rows: int = 16,
    rounds: int = 3,
) -> None:
    use_one_thread()
    model, decide = wrapped(backbone, dtype=dtype), pipeline("decision", backbone, device="cpu", dtype=dtype)
    print(f"{backbone} in {dtype}, on one thread of {processor()}")
    for name, work in workloads(data, rows).items():
        ours = partial(system_one.predict, model, work.states, work.questions, progress=False)
        requests = [{"state": state, "questions": work.questions} for state in work.states]
        timed = race({"ours": ours, "peer": partial(decide, requests)}, rounds)
        seconds = {who: 1 / each.rows_a_second for who, each in timed.items()}
        print(
            f"{name}: {seconds['ours']:.3f} s a row against the pipeline's {seconds['peer']:.3f}, "
            f"{timed['ours'].times_as_fast_as(timed['peer']):.1f} times as fast",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
