"""Ours and its peers do the same work in turns, on one thread."""

import os
import platform
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any

import torch

Contestant = Callable[[], Sequence[Any]]
"""It goes from the rows' texts to an answer for each, so tokenising is part of its time."""


@dataclass(frozen=True)
class Timed:
    answers: Sequence[Any]
    seconds: Sequence[float]
    """The CPU time of each round, which counts all of the process's threads."""

    @property
    def rows_a_second(self) -> float:
        return len(self.answers) / median(self.seconds)

    def times_as_fast_as(self, peer: "Timed") -> float:
        """The median over the rounds. Within a round, both met the same load on the machine."""
        return median(theirs / ours for ours, theirs in zip(self.seconds, peer.seconds, strict=True))

    def agreement(self, others: Sequence[Any]) -> float:
        """The share of its answers that equal `others`. With the labels, that is its accuracy."""
        return mean(answer == other for answer, other in zip(self.answers, others, strict=True))


def use_one_thread() -> None:
    """For torch and the tokenizers. Any other engine must be told for itself."""
    torch.set_num_threads(1)
    os.environ["TOKENIZERS_PARALLELISM"] = "false"


def race(contestants: Mapping[str, Contestant], rounds: int) -> dict[str, Timed]:
    """A first round is not timed: it gives the answers, and lets each one warm up."""
    answers = {name: contestant() for name, contestant in contestants.items()}
    seconds: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            start = time.process_time()
            contestant()
            seconds[name].append(time.process_time() - start)
    return {name: Timed(answers[name], seconds[name]) for name in contestants}


def in_calls(classify: Callable[[list[str]], Sequence[Any]], texts: list[str], size: int) -> list[Any]:
    """The answers, from calls of `size` rows each."""
    return [answer for start in range(0, len(texts), size) for answer in classify(texts[start : start + size])]


def show(timed: Mapping[str, Timed], labels: Sequence[Any], exact: str) -> None:
    """A line for each. A flip is an answer other than that of the contestant named `exact`."""
    width = max(map(len, timed))
    for name, each in timed.items():
        accuracy, flips = each.agreement(labels), 1 - each.agreement(timed[exact].answers)
        print(f"{name:{width}}  {each.rows_a_second:8.1f} rows a second, accuracy {accuracy:.3f}, flips {flips:.1%}")


def processor() -> str:
    """A virtual machine often hides the model's name, so its family and vector instructions go with it."""
    vectors, info = torch.backends.cpu.get_cpu_capability(), Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    if "model name" not in fields:
        return f"{platform.machine()}, {vectors}"
    return f"{fields['model name']}, family {fields.get('cpu family', 'unknown')}, {vectors}"
