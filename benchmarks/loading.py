"""A verified load of a 680 MB artifact, beside the stock load and one pass of `hashlib.file_digest`.

Each load goes on to touch every weight, because the stock one only maps the file. Files come from the page cache.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from transformers import PreTrainedModel

from benchmarks.measuring import cost, in_turns
from benchmarks.sedd import random_small
from hf_sedd import SEDDModel, sha256_file
from hub_audit.common.model_options import quieten_transformers


def checksum(model: Any) -> float:
    return sum(float(weight.detach().sum()) for weight in model.parameters())


def compare(folder: Path) -> None:
    files, sums = list(folder.glob("*.safetensors")), set()
    size = sum(file.stat().st_size for file in files) / 2**20

    def verified() -> None:
        sums.add(checksum(SEDDModel.from_pretrained(folder)))

    def stock() -> None:
        sums.add(checksum(PreTrainedModel.from_pretrained.__func__(SEDDModel, folder)))

    ours, plain, hashing = in_turns(verified, stock, lambda: list(map(sha256_file, files)), rounds=9)
    peak = cost(verified, "cpu")[1]
    if len(sums) != 1:
        raise SystemExit("The two loads gave different weights.")
    print(f"{len(files)} file(s): verified {ours:.3f} s, stock {plain:.3f} s, one hash pass {hashing:.3f} s")
    print(
        f"  the audit adds {(ours - plain) / hashing:.2f} hash passes; the peak is {peak / size:.2f} times the weights"
    )


def main() -> None:
    quieten_transformers()
    model = random_small()
    for shard in ("1GB", "200MB"):
        with TemporaryDirectory() as folder:
            model.save_pretrained(folder, max_shard_size=shard)
            compare(Path(folder))


if __name__ == "__main__":
    main()
