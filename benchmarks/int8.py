"""One backbone's float32 and int8 artifacts: the memory of their weights, and their accuracy with no data.

python -m benchmarks.int8 DATA
"""

import tempfile
import time
from pathlib import Path
from statistics import mean

import torch
import typer

from benchmarks.data import COMPARED, SETS, as_examples, show
from system_one.evaluation.evaluate import evaluate
from system_one.modeling_system_one import SystemOneModel
from system_one.runtime.int8 import is_int8
from system_one.wrapping.wrap import wrap

MOST_MEMORY, MOST_LOSS = 0.35, 0.02


def weight_bytes(model: torch.nn.Module) -> int:
    def parts(weight: torch.Tensor) -> list[torch.Tensor]:
        return [getattr(weight, name) for name in ("qdata", "scale", "zero_point")] if is_int8(weight) else [weight]

    return sum(part.nbytes for weight in model.parameters() for part in parts(weight))


def measure(data: Path, backbone: str, rows: int, quantize: str | None) -> tuple[int, float]:
    """The bytes of the weights, and the mean accuracy."""
    label = quantize or "float32"
    with tempfile.TemporaryDirectory() as folder:
        manifest = wrap(backbone, folder, dtype="float32", quantize=quantize)
        model, accuracies, start = SystemOneModel.from_pretrained(folder), [], time.process_time()
        for name in COMPARED:
            metrics = evaluate(model.engine, as_examples(SETS[name](data, "test")[:rows])).overall
            accuracies.append(metrics.accuracy.value)
            show(f"{label}, {name}", metrics)
    held, stored = weight_bytes(model), sum(manifest.files[name].size_bytes for name in manifest.weight_files)
    print(f"{label}: {held / 2**20:.0f} MiB of weights, {stored / 2**20:.0f} MiB on disk", end=", ")
    print(f"mean accuracy {mean(accuracies):.3f}, {time.process_time() - start:.0f} CPU s", flush=True)
    return held, mean(accuracies)


def main(data: Path, backbone: str = "google/flan-t5-base", rows: int = 300) -> None:
    full_bytes, full_accuracy = measure(data, backbone, rows, None)
    int8_bytes, int8_accuracy = measure(data, backbone, rows, "int8")
    share, loss = int8_bytes / full_bytes, full_accuracy - int8_accuracy
    print(f"int8 takes {share:.3f} of the memory, and changes the mean accuracy by {-loss:+.3f}.")
    raise typer.Exit(share > MOST_MEMORY or loss > MOST_LOSS)


if __name__ == "__main__":
    typer.run(main)
