"""The names in an artifact's folder."""

from fnmatch import fnmatchcase
from pathlib import Path

MANIFEST = "inference_metadata.json"
SIGNATURE = "model.sig"
CARD = "README.md"
GIT_ATTRIBUTES = ".gitattributes"
CONFIG = "config.json"
CALIBRATION = "calibration.json"
WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"
GRAPH_SUFFIX = ".onnx"

# Without the first line, git on Windows rewrites line endings and so changes the hashes.
GIT_RULES = ("* -text", "*.safetensors filter=lfs diff=lfs merge=lfs -text")


def is_weights(name: str) -> bool:
    return name.endswith(".safetensors")


def matches(name: str, patterns: tuple[str, ...]) -> bool:
    # In lower case, because macOS and Windows open Model.safetensors when asked for model.safetensors.
    return any(fnmatchcase(name.lower(), pattern) for pattern in patterns)


def is_inside(name: str) -> bool:
    """Whether `name` stays inside the folder on every operating system."""
    return name.isprintable() and not {"\\", ":"} & set(name) and not {"", ".", ".."} & set(name.split("/"))


def files_under(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def with_git_rules(attributes: str) -> str:
    lines = attributes.splitlines()
    return "\n".join([*lines, *(rule for rule in GIT_RULES if rule not in lines)]) + "\n"
