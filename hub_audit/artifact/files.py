"""Reading and writing a folder's small files."""

import json
from pathlib import Path
from typing import Any


def read_json(path: Path) -> Any:
    """None if the file is not JSON."""
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return None


def write_sorted_json(path: Path, value: Any) -> None:
    """As transformers writes a config or an index, with the same line ends on every system."""
    path.write_bytes(json.dumps(value, indent=2, sort_keys=True).encode() + b"\n")


def replace_file(path: Path, content: bytes) -> None:
    """Whole or not at all."""
    draft = path.with_name(f".{path.name}.partial")
    draft.write_bytes(content)
    draft.replace(path)
