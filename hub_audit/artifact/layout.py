"""The names in an artifact's folder, and which of them a loader would pick up."""

from fnmatch import fnmatchcase
from pathlib import Path

MANIFEST = "inference_metadata.json"
SIGNATURE = "model.sig"
CARD = "README.md"
GIT_ATTRIBUTES = ".gitattributes"
CONFIG = "config.json"
WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"

# What transformers, peft or a family reads without being asked to. A Trainer's own files are not among them.
LOADABLE_FILES = (
    *("*.safetensors", "*.index.json", "pytorch_model*.bin", "*.gguf", "adapter_config.json", "adapter_model.*"),
    *("*.py", CONFIG, "generation_config.json", "calibration.json", "*processor_config.json"),
    *("tokenizer*.json", "tokenizer.model*", "vocab.*", "merges.txt", "*.model", "tekken.json"),
    *("added_tokens.json", "special_tokens_map.json", "chat_template.*", "audio_tokenizer_config.json"),
)
LOADABLE_FOLDERS = ("additional_chat_templates", "custom_generate")
# What file managers, editors, git and Python leave behind, as a file or a folder.
LITTER = (".*", "__pycache__", "__macosx", "thumbs.db", "desktop.ini", "*~")

# Without the first line, git on Windows rewrites line endings and so changes the hashes.
GIT_RULES = ("* -text", "*.safetensors filter=lfs diff=lfs merge=lfs -text")


def is_weights(name: str) -> bool:
    return name.endswith(".safetensors")


def matches(name: str, patterns: tuple[str, ...]) -> bool:
    # In lower case, because macOS and Windows open Model.safetensors when asked for model.safetensors.
    return any(fnmatchcase(name.lower(), pattern) for pattern in patterns)


def is_litter(name: str) -> bool:
    return any(matches(part, LITTER) for part in name.split("/"))


def is_loadable(name: str) -> bool:
    first, nested, _ = name.partition("/")
    return not is_litter(name) and matches(first, LOADABLE_FOLDERS if nested else LOADABLE_FILES)


def is_inside(name: str) -> bool:
    """Whether `name` stays inside the folder on every operating system."""
    return name.isprintable() and not {"\\", ":"} & set(name) and not {"", ".", ".."} & set(name.split("/"))


def files_under(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def loadable_files(folder: Path) -> set[str]:
    """Looks only where loaders do: a training run's folder may hold many checkpoints further down."""
    names = {path.name for path in folder.iterdir()}
    names |= {f"{inner}/{name}" for inner in LOADABLE_FOLDERS for name in files_under(folder / inner)}
    return set(filter(is_loadable, names))


def with_git_rules(attributes: str) -> str:
    lines = attributes.splitlines()
    return "\n".join([*lines, *(rule for rule in GIT_RULES if rule not in lines)]) + "\n"
