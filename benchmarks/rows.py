"""The peak memory of `system-one batch` from Parquet to Parquet, with every column kept, as the rows grow tenfold.

The backend is a stub that runs no network. All else is real: reading, tokenising, answering, spooling and writing.
"""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pyarrow
import torch
from pyarrow import parquet

from benchmarks.measuring import resident_mib
from system_one.backends.embedding.backend import EmbeddingBackend
from system_one.backends.encoder import EncoderInput
from system_one.cli import app
from tests.system_one.tiny_encoders import embedding_model

SIZES = (100_000, 1_000_000)
QUESTIONS = {"team": {"type": "choice", "criteria": ["card", "refund"]}}
VECTORS = torch.eye(2)


def fill_by_length(_: EmbeddingBackend, rows: Sequence[EncoderInput]) -> None:
    for row in rows:
        row.tokens_read, row._output = len(row), VECTORS[len(row) % 2]


def answer(folder: Path) -> None:
    """In a process of its own, which prints its memory before the first row and at its peak."""
    model, before = embedding_model(), resident_mib()
    paths = [str(folder / name) for name in ("rows.parquet", "out.parquet", "questions.json")]
    with (
        patch.object(EmbeddingBackend, "run", fill_by_length),
        patch("system_one.commands.batch_file.load_model", lambda *_, **__: model),
    ):
        app(
            ["batch", "stub", *paths[:2], "-q", paths[2], "--keep-columns", "--chunk-rows", "512"],
            standalone_mode=False,
        )
    print(before, resident_mib("VmHWM"))


def measure(count: int, folder: Path) -> float:
    numbers = range(count)
    rows = {
        "id": numbers,
        "text": [f"card {n * 7919}" for n in numbers],
        "opened": [date(2026, 1, 1) + timedelta(n % 365) for n in numbers],
    }
    parquet.write_table(table := pyarrow.table(rows), folder / "rows.parquet", row_group_size=count)
    (folder / "questions.json").write_text(json.dumps(QUESTIONS))
    start = time.perf_counter()
    printed = subprocess.run(
        [sys.executable, "-m", "benchmarks.rows", folder], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    before, peak = map(float, printed.split()[-2:])
    written = parquet.read_table(folder / "out.parquet")
    assert written.select(table.column_names) == table and written["team.answer"].null_count == 0
    seconds = time.perf_counter() - start
    print(f"{count:,} rows: {peak:.0f} MiB at the peak, {peak - before:.0f} over the start, in {seconds:.0f} s")
    return peak


def main() -> None:
    peaks = []
    for count in SIZES:
        with TemporaryDirectory() as folder:
            peaks.append(measure(count, Path(folder)))
    print(f"Ten times the rows take {peaks[1] / peaks[0]:.3f} times the memory.")


if __name__ == "__main__":
    if sys.argv[1:]:
        answer(Path(sys.argv[1]))
    else:
        main()
