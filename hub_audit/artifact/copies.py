"""Which of a model's weight files are further copies of the same weights."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from hub_audit.artifact.layout import is_weights, matches
from hub_audit.artifact.roles import Role, role

PICKLES = ("*.bin", "*.pt", "*.pth", "*.ckpt", "*.pkl", "*.pickle", "*.joblib")
SHARD = re.compile(r"-\d+-of-\d+")
INDEX_NAME = re.compile(r"(.+)\.(safetensors|bin)\.index(\.\w+)?\.json")
# As loaders name the weights. A variant, such as fp16, stands before the suffix.
STOCK_NAME = re.compile(r"((?:diffusion_)?(?:pytorch_)?model|adapter_model)(?P<variant>\.\w+)?\.(safetensors|bin)")
REDUCED_ONNX = re.compile(r"_(fp16|u?int8|q\d\w*|q?u?int8_\w+|bnb4|quantized|O\d)(?=\.onnx)")
EXPORT_FOLDERS = ("onnx", "openvino", "coreml")


def is_pickle(name: str) -> bool:
    return matches(name, PICKLES) and role(name) is not Role.EXPORT


def is_gguf(name: str) -> bool:
    return matches(name, ("*.gguf",))


def is_export(name: str) -> bool:
    """Whether the file is for another runtime than PyTorch, or lies among such files."""
    others = ("*.h5", "*.msgpack", "*.ot", *(f"{folder}/*" for folder in EXPORT_FOLDERS))
    return role(name) is Role.EXPORT or is_gguf(name) or matches(name, others)


def is_native(name: str) -> bool:
    """Whether these are weights as PyTorch's libraries store them."""
    return is_weights(name) or is_pickle(name)


def whole_name(name: str) -> str:
    """What the weights that this shard or index is a part of would be called as one file."""
    return SHARD.sub("", INDEX_NAME.sub(r"\1\3.\2", name))


def duplicate_pickles(names: Collection[str]) -> set[str]:
    """The pickles beside their own safetensors, which loaders prefer."""
    preferred = {whole_name(name) for name in names if not SHARD.search(name)}  # shards are found by their index

    def has_safetensors(name: str) -> bool:
        path = PurePosixPath(whole_name(name))
        counterpart = path.with_name(path.name.removeprefix("pytorch_")).with_suffix(".safetensors")
        return is_pickle(path.name) and str(counterpart) in preferred

    return set(filter(has_safetensors, names))


def spare_copies(names: Collection[str]) -> set[str]:
    """The files that a loader opens only on request, since it has the same weights in another file."""
    spare = duplicate_pickles(names) | _beside_stock_weights(names)
    if any(is_native(name) and role(name) is Role.MODEL for name in names):
        return spare | {name for name in names if is_export(name) or name.startswith("original/")}
    ggufs = set(filter(is_gguf, names))
    if len(set(map(whole_name, ggufs))) > 1:
        spare |= ggufs
    return spare | {name for name in names if REDUCED_ONNX.search(name) and REDUCED_ONNX.sub("", name) in names}


def _beside_stock_weights(names: Collection[str]) -> set[str]:
    """Variants, Mistral's `consolidated` files, and the single-file checkpoints at the top of a pipeline."""
    paths = {name: PurePosixPath(whole_name(name)) for name in names if is_native(whole_name(name))}
    stock = {name: STOCK_NAME.fullmatch(path.name) for name, path in paths.items()}
    served = {paths[name].parent for name, match in stock.items() if match and not match["variant"]}
    spare = set()
    for name, path in paths.items():
        match = stock[name]
        is_other_form = bool(match and match["variant"]) or path.name.startswith("consolidated")
        is_whole_pipeline = bool(served) and "model_index.json" in names and "/" not in name and not match
        if (is_other_form and path.parent in served) or is_whole_pipeline:
            spare.add(name)
    return spare
