"""System One beside llama.cpp's server, on the same tokens and one thread, in CPU time.

python -m benchmarks.llama_cpp FOLDER_OF_LLAMA_SERVER
"""

import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

import torch
import typer

from benchmarks.decisions import Bench
from benchmarks.llama_cpp_peer import Server, serving, write_gguf
from system_one.wrapping.wrap import wrapped

Request = tuple[str, dict[str, Any]]

# Its best settings depend on the processor, so each of these runs. It gives BLAS only batches of 32 tokens or more.
PEER_SETTINGS = {"flash attention": "-fa on", "plain attention": "-fa off", "flash, no BLAS": "-fa on -ub 31"}
# Each state opens with another word, so that a prompt cache keeps the chat template's start but no earlier state.
OPENINGS = ("Note", "Memo", "Mail", "Log", "Text")
SHORT_REQUESTS = 4  # in a round: another process's CPU time comes in hundredths of a second
TOLERANCES = {"F16": 0.01, "Q8_0": 0.1, "int8": 0.1}


@dataclass
class Runner:
    """`answer` gives each question's probability of yes."""

    name: str
    answer: Callable[[Request], list[float]]
    clock: Callable[[], float] = time.process_time
    seconds: list[float] = field(default_factory=list)
    found: list[float] = field(default_factory=list)

    def run(self, requests: list[Request]) -> None:
        start = self.clock()
        self.found += [probability for request in requests for probability in self.answer(request)]
        self.seconds.append((self.clock() - start) / len(requests))


def ask_ours(model: Any, request: Request) -> list[float]:
    return [answer["noul"] for answer in model.system_one(*request)["answers"].values()]


def ask_peer(bench: Bench, server: Server, request: Request) -> list[float]:
    state, questions = request
    texts = [bench.model.engine.render(state, question) for question in questions.values()]
    prompts = bench.tokenizer(texts, add_special_tokens=False).input_ids
    return [server.probability_of_yes(prompt, *bench.no_yes) for prompt in prompts]


def compare(title: str, runners: list[Runner], rounds: list[list[Request]]) -> bool:
    """Prints each one's median time against the first's, and says whether all agree with its probabilities."""
    for requests in rounds:
        for runner in runners:
            runner.run(requests)
    print(title)
    first, agreed = runners[0], True
    for runner in runners:
        gap = max(abs(a - b) for a, b in zip(runner.found, first.found, strict=True))
        agreed &= all(gap <= most for kind, most in TOLERANCES.items() if kind in runner.name)
        taken, spread = median(runner.seconds), f"{min(runner.seconds):.3f}-{max(runner.seconds):.3f}"
        ratio = taken / median(first.seconds)
        print(f"  {runner.name:34}{taken:7.3f} s ({spread}), {ratio:.2f} times ours, off by {gap:.1e}", flush=True)
    return agreed


def main(programs: Path, backbone: str = "HuggingFaceTB/SmolLM2-135M-Instruct", rounds: int = 3) -> None:
    torch.set_num_threads(1)
    bench = Bench(backbone, "cpu", "float32")
    ours = {"float32": bench.model, "int8": wrapped(backbone, dtype="float32", quantize="int8", content_free=False)}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_gguf(bench.model.backbone, bench.tokenizer, folder / "F16")
        quantize = [programs / "llama-quantize", folder / "F16", folder / "Q8_0", "Q8_0", "1"]
        subprocess.run(list(map(str, quantize)), check=True, capture_output=True)
        servers = {
            f"llama.cpp {kind}, {way}": stack.enter_context(serving(programs, folder / kind, *settings.split()))
            for kind in ("F16", "Q8_0")
            for way, settings in PEER_SETTINGS.items()
        }

        def runners() -> list[Runner]:
            return [Runner(f"ours {kind}", partial(ask_ours, model)) for kind, model in ours.items()] + [
                Runner(name, partial(ask_peer, bench, server), server.cpu_seconds) for name, server in servers.items()
            ]

        for runner in runners():
            runner.run([bench.request(16, 2)])  # first uses: our probes, and everyone's page faults
        agreed, openings = True, cycle(OPENINGS)
        for state_tokens, count, repeats in ((16, 1, SHORT_REQUESTS), (512, 16, 1)):
            state, questions = bench.request(state_tokens - 2, count)
            requests = [(f"{next(openings)}: {state}", questions) for _ in range(rounds * repeats)]
            for server in servers.values():
                server.tokens_read = 0
            title = f"{count} question(s) on {state_tokens} tokens"
            agreed &= compare(title, runners(), [requests[n * repeats : (n + 1) * repeats] for n in range(rounds)])
            read = bench.model.system_one(*requests[0])["usage"]["input_tokens"]
            print(f"  We read {read} tokens, and llama.cpp {server.tokens_read / len(requests):.0f}.", flush=True)
    raise typer.Exit(not agreed)


if __name__ == "__main__":
    typer.run(main)
