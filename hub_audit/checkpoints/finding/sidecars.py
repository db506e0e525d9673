"""The config and tokenizer that lie beside a model. `<stem>.config.json` wins over `config.json`, and so on."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hub_audit.artifact.tensors import MAX_HEADER_BYTES
from hub_audit.checkpoints.finding.walk import Folder

TOKENIZERS = {
    ("tokenizer.json",): "tokenizer.json",
    ("vocab.json", "merges.txt"): "BPE",
    ("tokenizer.model",): "SentencePiece",
    ("spiece.model",): "SentencePiece",
    ("spm.model",): "SentencePiece",
    ("source.spm",): "SentencePiece",
    ("sentencepiece.bpe.model",): "SentencePiece",
    ("vocab.json",): "character-level",
    ("vocab.txt",): "WordPiece",
}


@dataclass(frozen=True)
class Config:
    values: dict[str, Any]
    is_adapter: bool = False
    problem: str | None = None

    def text(self, key: str) -> str | None:
        return value if isinstance(value := self.values.get(key), str) else None


NO_CONFIG = Config({}, problem="no config")


def find_tokenizer(folder: Folder, stem: str) -> str | None:
    for prefix in (f"{stem}.", ""):
        for names, kind in TOKENIZERS.items():
            if all(prefix + name in folder.files for name in names):
                return kind
    return None


def find_config(folder: Folder, stem: str) -> Config:
    names = ("adapter_config.json", "config.json") if "adapter" in stem else ("config.json", "adapter_config.json")
    for prefix in (f"{stem}.", ""):
        for name in names:
            if prefix + name in folder.files:
                return _read_config(folder.path / (prefix + name), is_adapter=name.startswith("adapter"))
    return NO_CONFIG


def _read_config(file: Path, is_adapter: bool) -> Config:
    try:
        if not file.is_file() or file.stat().st_size > MAX_HEADER_BYTES:
            raise ValueError("it is a dead link, or no ordinary config file")
        if not isinstance(values := json.loads(file.read_bytes()), dict):
            raise ValueError("it is not a JSON object")
    except (ValueError, OSError, RecursionError) as error:
        return Config({}, is_adapter, f"{file.name} does not parse: {error}")
    return Config(values, is_adapter)
