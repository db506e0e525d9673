"""`system-one batch` on a folder of Parquet files, in one process and on two Dask workers, as whole commands.

python -m benchmarks.cluster DATA
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import psutil
import pyarrow
import typer
from pyarrow import compute, dataset, parquet

import system_one
from benchmarks.data import banking
from benchmarks.peers.timing import processor
from system_one.wrapping.wrap import wrapped

WORKERS = 2
LOOK_SECONDS = 0.5


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    """Of all the command's processes, from their start."""
    seconds: float
    peak_mib: float
    """Of the largest of them."""


def write_lake(folder: Path, texts: list[str], files: int, rows: int) -> None:
    """Each row ends in its number, so that no cache can help."""
    numbered = ({"id": number, "text": f"{text} #{number}"} for number, text in enumerate(cycle(texts)))
    for file in range(files):
        path = folder / f"day={file // 10}" / f"rows-{file}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        parquet.write_table(pyarrow.Table.from_pylist(list(islice(numbered, rows))), path)


def batch(folder: Path, rows: str, out: str, *options: str) -> Cost:
    arguments = ["batch", "model", rows, out, "-q", "questions.json", *options]
    start, used, peak = time.perf_counter(), dict[int, float](), 0
    command = psutil.Popen([sys.executable, "-m", "system_one", *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for process in (command, *command.children(recursive=True)):
                used[process.pid] = sum(process.cpu_times()[:2])
                peak = max(peak, process.memory_info().rss)
        time.sleep(LOOK_SECONDS)
    if command.returncode:
        raise RuntimeError(f"The batch ended with {command.returncode}.")
    return Cost(sum(used.values()), time.perf_counter() - start, peak / 2**20)


def answers_in(folder: Path) -> Any:
    schemas = {parquet.read_schema(path).to_string(show_schema_metadata=False) for path in folder.rglob("*.parquet")}
    table = dataset.dataset(folder, partitioning="hive").to_table().sort_by("id")
    each_once = table["id"].to_pylist() == list(range(len(table)))
    print(f"{folder.name}: {len(table):,} rows, each once: {each_once}, schemas: {len(schemas)}")
    return table


def exported(backbone: str, out: Path) -> None:
    system_one.export(wrapped(backbone, dtype="float32"), out, quantize="int8")


def main(
    data: Path, backbone: str = "sentence-transformers/all-MiniLM-L6-v2", files: int = 100, rows: int = 2000
) -> None:
    examples, total = banking(data, "train"), files * rows
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        exported(backbone, folder / "model")
        (folder / "questions.json").write_text(json.dumps(examples[0]["questions"]))
        write_lake(folder / "lake", [row["state"] for row in examples], files, rows)
        costs = {"one process": batch(folder, "lake", "alone")}
        costs["workers"] = batch(folder, "lake", "shared", "--workers", str(WORKERS))
        few = batch(folder, "lake/day=0", "few", "--workers", str(WORKERS))
        alone, shared = answers_in(folder / "alone"), answers_in(folder / "shared")

    print(f"{total:,} rows in {files} files, on {processor()}")
    for name, cost in costs.items():
        busy, each = cost.cpu_seconds / cost.seconds, 1000 * cost.cpu_seconds / total
        print(f"{name}: {each:.3f} CPU ms a row, {total / cost.seconds:.0f} rows a second, {busy:.2f} cores busy")
    print(f"A worker's peak is {costs['workers'].peak_mib:.0f} MiB, and {few.peak_mib:.0f} on the first ten files.")
    differing = compute.sum(compute.not_equal(alone["q.answer"], shared["q.answer"])).as_py()
    distance = compute.max(compute.abs(compute.subtract(alone["q.probability"], shared["q.probability"]))).as_py()
    print(f"{differing} answers differ, and probabilities by at most {distance}.")
    print(
        f"On workers a row takes {costs['workers'].cpu_seconds / costs['one process'].cpu_seconds:.3f} times the CPU."
    )


if __name__ == "__main__":
    typer.run(main)
