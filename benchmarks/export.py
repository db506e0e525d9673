"""An encoder's export: how well it agrees with its model, and what the manual's snippet costs to start.

python -m venv plain && plain/bin/pip install onnxruntime tokenizers
python -m benchmarks.export DATA --python plain/bin/python
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import typer

import system_one
from benchmarks.data import banking

MANUAL = Path(__file__).parents[1] / "docs/export.md"
LANGUAGES = ("en", "de", "it", "tr", "ar", "zh")
REPORT = """
import re, sys, time
peak = re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0]
print(json.dumps([time.process_time(), int(peak) / 1000, "torch" in sys.modules]))
"""


def snippet() -> str:
    return re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[-1]


def snippets_function(parent: Path) -> Any:
    """The snippet's `answer`, on the export in `parent`."""
    variables: dict[str, Any] = {}
    with chdir(parent), redirect_stdout(StringIO()):
        exec(snippet(), variables)
    return variables["answer"]


def probabilities(model: system_one.SystemOneModel, texts: list[str], questions: dict[str, Any]) -> np.ndarray:
    """[texts, options], with the options in sorted order, as the graph has them."""
    replies = model.system_one_batch([(text, questions) for text in texts])
    return np.array([[p for _, p in sorted(reply["answers"]["team"]["probabilities"].items())] for reply in replies])


def show_withheld(data: Path, rows: int, model: Any, answer: Any, questions: dict[str, Any]) -> None:
    for language in LANGUAGES:
        path = data / f"xsid/{language}.test.conll"
        texts = re.findall(r"^# text ?[=:] (.+)", path.read_text("utf-8"), re.MULTILINE)[:rows] if path.exists() else []
        replies = model.system_one_batch([(text, questions) for text in texts])
        python = np.array(["cannot_read" in reply["answers"]["team"] for reply in replies], bool)
        graph = np.array([not answer(text)["team.chosen"].any() for text in texts], bool)
        print(
            f"{language}: of {len(texts)} texts Python withholds {python.sum()} and the graph {graph.sum()}, "
            f"which answers {(python & ~graph).sum()} of Python's"
        )


def main(
    data: Path,
    backbone: str = "sentence-transformers/all-MiniLM-L6-v2",
    rows: int = 300,
    quantize: bool = False,
    python: Path = Path(sys.executable),
) -> None:
    test = banking(data, "test")[:rows]
    texts, questions = [row["state"] for row in test], {"team": test[0]["questions"]["q"]}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        system_one.wrap(backbone, folder / "model")
        model = system_one.load(folder / "model", device="cpu", dtype="float32")
        export = system_one.export(model, folder / "served", quantize="int8" if quantize else None, questions=questions)
        exact, exported = (probabilities(each, texts, questions) for each in (model, export.model))
        changed = (exact.argmax(1) != exported.argmax(1)).mean()
        print(f"Export against model: probabilities within {np.abs(exact - exported).max():.1e}, {changed:.1%} changed")

        answer = snippets_function(folder)
        found = [answer(text) for text in texts]
        answered = np.array([each["team.chosen"].any() for each in found])
        gaps = np.abs(np.array([each["team.probabilities"] for each in found]) - exported)[answered]
        print(f"Snippet against export: within {gaps.max(initial=0):.1e}, with {(~answered).sum()} withheld")
        show_withheld(data, rows, export.model, answer, questions)

        start = time.perf_counter()
        command = [str(python.absolute()), "-I", "-c", snippet() + REPORT]
        printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
        seconds = time.perf_counter() - start
        cpu_seconds, megabytes, has_torch = json.loads(printed.splitlines()[-1])
        assert not has_torch
        print(f"First answer after {seconds:.2f} s ({cpu_seconds:.2f} CPU s), in {megabytes:.0f} MB")


if __name__ == "__main__":
    typer.run(main)
