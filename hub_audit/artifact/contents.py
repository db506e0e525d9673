"""Which files of another library's folder belong to the model.

No list can name all that every library reads. So every file counts, except those known to be something else.
"""

import re
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from hub_audit.artifact.layout import MANIFEST, SIGNATURE, is_litter, is_weights, matches

OTHER_FILES = (
    *(MANIFEST, SIGNATURE, "*.lock", "*.cdx.json", "*.pem", "*.pub", "*.key"),
    *("*.md", "*.rst", "*.pdf", "*.html", "*.ipynb", "readme.txt", "licen[cs]e", "licen[cs]e.txt", "notice"),
    *("*.png", "*.jpg", "*.jpeg", "*.gif", "*.svg", "*.webp", "*.wav", "*.mp3", "*.mp4"),
    *("*.csv", "*.tsv", "*.jsonl", "*.parquet", "*.log", "*.tfevents.*", "*_results.json", "trainer_state.json"),
    *("training_args.bin", "optimizer.pt", "optimizer.bin", "scheduler.pt", "scheduler.bin", "scaler.pt"),
    "rng_state*.pth",
)
OTHER_FOLDERS = ("checkpoint-[0-9]*", "runs", "logs", "wandb")

PICKLES = ("*.bin", "*.pt", "*.pth", "*.ckpt", "*.pkl", "*.pickle", "*.joblib")
EXPORTS = (
    *("onnx/*", "openvino/*", "coreml/*", "*.mlpackage/*", "*openvino_*.bin", "*openvino_*.xml"),
    *("*.onnx", "*.onnx_data", "*.h5", "*.msgpack", "*.ot", "*.tflite", "*.gguf"),
)
SHARD = re.compile(r"-\d+-of-\d+")
INDEX_NAME = re.compile(r"(.+)\.(safetensors|bin)\.index(\.\w+)?\.json")


def is_model_file(name: str) -> bool:
    *folders, file = name.split("/")
    return not (is_litter(name) or matches(file, OTHER_FILES) or any(matches(each, OTHER_FOLDERS) for each in folders))


def folder_contents(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[str]:
    """Every name but litter. It follows links, as loaders do, and gives a folder of other things as one name."""
    above |= {folder.resolve()}
    for path in sorted(folder.iterdir()):
        if is_litter(path.name):
            continue
        if not path.is_dir():
            yield path.name
        elif matches(path.name, OTHER_FOLDERS):
            yield f"{path.name}/"
        elif path.resolve() not in above:
            yield from (f"{path.name}/{name}" for name in folder_contents(path, above))


def model_files(folder: Path, listed: Collection[str] = ()) -> set[str]:
    """Those in `folder`, if it exists, and among the names that a repo lists."""
    return set(filter(is_model_file, [*(folder_contents(folder) if folder.is_dir() else ()), *listed]))


def is_pickle(name: str) -> bool:
    return matches(name, PICKLES) and not matches(name, EXPORTS)


def whole_name(name: str) -> str:
    """What the weights that this shard or index is a part of would be called as one file."""
    return SHARD.sub("", INDEX_NAME.sub(r"\1\3.\2", name))


def spare_weights(names: Collection[str]) -> set[str]:
    """Copies that a loader opens only on request: exports to other runtimes, and pickles beside their safetensors."""
    preferred = {whole_name(name) for name in names if not SHARD.search(name)}  # shards are found by their index

    def has_twin(name: str) -> bool:
        path = PurePosixPath(whole_name(name))
        twin = path.with_name(path.name.removeprefix("pytorch_")).with_suffix(".safetensors")
        return is_pickle(path.name) and str(twin) in preferred

    has_native = any(is_weights(name) or is_pickle(name) for name in names)
    return {name for name in names if has_twin(name) or (has_native and matches(name, EXPORTS))}
