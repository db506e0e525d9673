"""Time and peak memory of the checkpoint commands, each as a whole process. Needs 6 GiB of free disk for a minute.

Files are freshly written, so they are read from the page cache. Exits with 1 if a target is missed.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

MIB = 2**20
SHARD_MIB = 256
ROUNDS = 7
TENSOR_ROWS = 1024  # which make a tensor 8 MiB
MODEL_COUNTS = (100, 1000)
HUB_AUDIT = Path(sys.executable).with_name("hub-audit")

# A child's peak memory starts at its parent's, so this process stays small and leaves torch to these programs.
MAKE_FILES = """
import sys, torch
from pathlib import Path
from safetensors.torch import save_file

folder, (rows, *counts) = Path(sys.argv[1]), map(int, sys.argv[2:])
weights = {f"layers.{n}.weight": torch.rand(rows, 2048) for n in range(256)}
torch.save(dict(list(weights.items())[:128]), folder / "1GiB.pt")
torch.save(weights, folder / "2GiB.pt")
small = {name: torch.ones(4) for name in list(weights)[:100]}
for count in counts:
    for n in range(count):
        model = folder / str(count) / f"owner{n % 10}" / f"model{n}"
        model.mkdir(parents=True)
        save_file(small, model / "model.safetensors")
        (model / "config.json").write_text("{}")
"""
INSPECT = "import sys, hub_audit; hub_audit.inspect_checkpoint(sys.argv[1])"
TORCH_LOAD = "import sys, torch; torch.load(sys.argv[1], weights_only=True)"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float
    lines: int

    def __str__(self) -> str:
        return f"{self.seconds:6.2f} s {self.peak_mib:6.0f} MiB"


def run(command: Command) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        lines = sum(1 for _ in process.stdout or ())
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This command failed: {command}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / (MIB if sys.platform == "darwin" else 1024), lines)


def compare(commands: dict[str, Command], rounds: int) -> list[Cost]:
    """Runs the commands in turn, and gives each one's median time and greatest memory."""
    turns = [[run(command) for command in commands.values()] for _ in range(rounds)]
    costs = [
        Cost(statistics.median(cost.seconds for cost in runs), max(cost.peak_mib for cost in runs), runs[0].lines)
        for runs in zip(*turns, strict=True)
    ]
    for name, cost in zip(commands, costs, strict=True):
        print(f"{name:<36}{cost}")
    return costs


def judge(result: str, target: str, met: bool) -> bool:
    print(f"  {result} (target: {target}): {'met' if met else 'MISSED'}\n")
    return met


def benchmark_inspect(file: Path) -> bool:
    ours: dict[str, Command] = {
        "hub-audit inspect": [HUB_AUDIT, "inspect", file],
        "inspect_checkpoint": [sys.executable, "-c", INSPECT, file],
    }
    *costs, loaded = compare(ours | {"torch.load 1 GiB": [sys.executable, "-c", TORCH_LOAD, file]}, ROUNDS)
    met = True
    for name, cost in zip(ours, costs, strict=True):
        ratio = loaded.seconds / cost.seconds
        met &= judge(f"{name}: {ratio:.1f} times as fast", "8 times, under 80 MiB", ratio >= 8 and cost.peak_mib < 80)
    return met


def benchmark_scan(folder: Path) -> bool:
    scans: dict[str, Command] = {
        f"scan {n:,} models": [HUB_AUDIT, "scan", folder / str(n), "--json"] for n in MODEL_COUNTS
    }
    few, many = compare(scans, ROUNDS)
    ratio = many.seconds / few.seconds
    found_all = (few.lines, many.lines) == MODEL_COUNTS
    return judge(f"{ratio:.1f} times as long", "at most 12 times", ratio <= 12 and found_all)


def benchmark_convert(file: Path) -> bool:
    command: Command = [HUB_AUDIT, "convert", file, file.with_name("out"), "--max-shard-size", f"{SHARD_MIB}MiB"]
    ours, imports = compare({"convert 2 GiB": command, "imports alone": [HUB_AUDIT, "convert", "--help"]}, rounds=1)
    extra = ours.peak_mib - imports.peak_mib
    return judge(f"{extra:.0f} MiB above the imports", f"under one shard of {SHARD_MIB} MiB", extra < SHARD_MIB)


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run([sys.executable, "-c", MAKE_FILES, folder, *map(str, (TENSOR_ROWS, *MODEL_COUNTS))])
        met = [benchmark_inspect(folder / "1GiB.pt"), benchmark_scan(folder), benchmark_convert(folder / "2GiB.pt")]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
