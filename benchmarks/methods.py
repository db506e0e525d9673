"""SEDD beside MDLM, each trained on Tiny Shakespeare by the guide's command, and what following a run costs.

python -m benchmarks.methods DATA OUT
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any
from unittest.mock import patch

import typer

import hf_sedd
from hf_sedd.cli import app
from hf_sedd.judging import Judge
from hf_sedd.training import run
from hf_sedd.training.following import Follower
from hf_sedd.training.preparation import TokenCache

FOLLOWING = [
    *((Follower, name) for name in ("check", "on_train_begin", "on_log", "on_save")),
    (TokenCache, "on_train_begin"),
    (run, "draw_curves"),
]


@contextmanager
def timed(parts: list[tuple[Any, str]]) -> Iterator[list[float]]:
    """The CPU seconds of each call of these functions."""
    calls: list[float] = []

    def timing(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            start = time.process_time()
            result = function(*arguments, **options)
            calls.append(time.process_time() - start)
            return result

        return call

    with ExitStack() as stack:
        for owner, name in parts:
            stack.enter_context(patch.object(owner, name, timing(getattr(owner, name))))
        yield calls


def main(
    data: Path,
    out: Path,
    method: Annotated[list[str] | None, typer.Option(help="By default both.")] = None,
    steps: int = 500,
    judge: str = "openai-community/gpt2",
    samples: int = 32,
    sampling_steps: str = "16,64,256",
    options: Annotated[str, typer.Option(help="Further ones for `hf-sedd train`.")] = "",
) -> None:
    text, scorer = data / "tinyshakespeare.txt", Judge(judge)
    for name in method or ["sedd", "mdlm"]:
        command = ["train", str(text), str(out / name), "--method", name, "--steps", str(steps), "--license", "mit"]
        start = time.process_time()
        with timed(FOLLOWING) as following, timed([(run, "estimate_bound")]) as closing:
            app([*command, *options.split()], standalone_mode=False)
        seconds = time.process_time() - start - sum(closing)
        counts = list(map(int, sampling_steps.split(",")))
        print(hf_sedd.compare_samplers(hf_sedd.load(out / name), scorer, steps=counts, samples=samples))
        print(
            f"{name}: {seconds:.0f} CPU s, of which following took {sum(following) / seconds:.1%}. "
            f"The closing bound took {sum(closing):.0f} s more.",
            flush=True,
        )


if __name__ == "__main__":
    typer.run(main)
