"""Sealing and checking a folder, and checking a lock, beside one pass of `hashlib.file_digest`.

Time is the processor's, summed over threads, and files come from the page cache. Memory is the peak of this whole
process, on Linux. The weights are written in pieces, so that they never count towards it.
"""

import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hub_audit import seal, verified
from hub_audit.artifact.hashing import sha256_file
from hub_audit.hub.lock_file import Locked, LockFile
from hub_audit.hub.pins import Pin

SIZES_MIB = (512, 2048)
TENSOR_MIB = 16
REPO, COMMIT = "owner/name", "0" * 40


def write_weights(path: Path, mib: int) -> None:
    size = TENSOR_MIB << 20
    entry = {"dtype": "F32", "shape": [size // 4]}
    tensors = {f"layer.{n}": entry | {"data_offsets": [n * size, (n + 1) * size]} for n in range(mib // TENSOR_MIB)}
    header, piece = json.dumps(tensors).encode(), np.random.default_rng(0).random(1 << 18, np.float32).tobytes()
    with path.open("wb") as stream:
        stream.write(len(header).to_bytes(8, "little") + header)
        stream.writelines(piece for _ in range(mib))


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def measure(cache: Path, mib: int) -> None:
    folder = cache / "models--owner--name/snapshots" / COMMIT
    folder.mkdir(parents=True)
    (folder / "config.json").write_text('{"model_type": "bert"}')
    write_weights(folder / "model.safetensors", mib)
    lock = LockFile(cache / "models.lock", {})
    lock.put(Locked(REPO, "main", Pin(COMMIT, {path.name: sha256_file(path) for path in folder.iterdir()})))
    lock.write()
    works: dict[str, Callable[[], object]] = {
        "hash": lambda: sha256_file(folder / "model.safetensors"),
        "seal": lambda: seal(folder, overwrite=True),
        "check a seal": lambda: verified(folder),
        "check a lock": lambda: verified(REPO, lock_file=lock.path, cache_dir=cache, local_files_only=True),
    }
    rounds = [{name: cpu_seconds(work) for name, work in works.items()} for _ in range(7)]
    passes = (f"{name} {statistics.median(r[name] / r['hash'] for r in rounds):.2f}" for name in list(works)[1:])
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
    print(f"{mib:,} MiB, in hash passes: {', '.join(passes)}. The peak is {peak:.0f} MiB.")


def main() -> None:
    for mib in SIZES_MIB:
        with TemporaryDirectory() as cache:
            measure(Path(cache), mib)
    print(f"torch was imported: {'torch' in sys.modules}")


if __name__ == "__main__":
    main()
