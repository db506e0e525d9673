"""The memory of `hf-sedd train` on random letters, by the size of the text, with and without whitespace. On Linux.

python -m benchmarks.training_memory
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

import hf_sedd
from benchmarks.measuring import resident_mib

ALPHABETS = {"with whitespace": b"abcdefghijklmnopqrstuvwxyz     \n", "without": b"abcdefghijklmnopqrstuvwxyz"}
STEPS = 4
BYTES_AT_ONCE = 10**6


def write_text(path: Path, size: int, alphabet: bytes) -> None:
    generator, letters = np.random.default_rng(0), np.frombuffer(alphabet, np.uint8)
    with path.open("wb") as file:
        for start in range(0, size, BYTES_AT_ONCE):
            file.write(generator.choice(letters, min(BYTES_AT_ONCE, size - start)).tobytes())


def measure(text: Path, batch_size: int) -> None:
    """In a process of its own. The peak is taken apart for all up to the first step, and for the steps after it."""
    before: list[float] = []

    def on_step(step: int, steps: int, loss: float | None) -> None:
        if step == 1 and not before:
            before.extend([resident_mib("VmHWM"), time.process_time()])
            Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        if step == STEPS:
            training = resident_mib("VmHWM")
            print(f"{training:.0f} MiB while training; {before[0]:.0f} MiB and {before[1]:.0f} CPU s to the first step")
            sys.exit()

    hf_sedd.train(text, text.with_name("out"), batch_size=batch_size, progress=on_step)


def main(
    megabytes: Annotated[list[float] | None, typer.Option(help="By default 10 and 100.")] = None,
    batch_size: int = 32,
    text: Annotated[Path | None, typer.Option(hidden=True)] = None,
) -> None:
    if text is not None:
        measure(text, batch_size)
        return
    for kind, alphabet in ALPHABETS.items():
        for size in megabytes or [10, 100]:
            with TemporaryDirectory() as folder:
                file = Path(folder, "text.txt")
                write_text(file, int(size * 10**6), alphabet)
                options = ["--text", str(file), "--batch-size", str(batch_size)]
                command = [sys.executable, "-m", "benchmarks.training_memory", *options]
                found = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
            tokens = 0.9 * size * 10**6 / 2**20  # a byte each, less the tenth that is held out
            print(f"{size:g} MB {kind}, whose tokens take {tokens:.0f} MiB: {found.strip()}", flush=True)


if __name__ == "__main__":
    typer.run(main)
