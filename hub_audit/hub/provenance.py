"""Where a model came from, told without any path of this machine."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import metadata_load

from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.layout import CARD
from hub_audit.artifact.sources import Source, open_source


def describe_source(
    name_or_dir: str | os.PathLike[str], files: Iterable[str | os.PathLike[str]], revision: str | None = None
) -> dict[str, Any]:
    """A Hub repo's id and commit, or the names and hashes of local `files`; and the licence that its card states.

    `files` are names inside the source, or paths. For a repo, pass as `revision` the commit that was read.
    """
    path = Path(name_or_dir).expanduser()
    source = Source(path.parent) if path.is_file() else open_source(name_or_dir, revision=revision)
    # A card that merely lies beside a lone checkpoint file may describe something else.
    licence = None if path.is_file() else _licence(source)
    if source.repo_id:
        return {"source": source.repo_id, "revision": source.commit, "license": licence}
    paths = [source.folder / file if (source.folder / file).is_file() else Path(file) for file in files]
    return {"files": {_name(file, source.folder): sha256_file(file) for file in sorted(paths)}, "license": licence}


def _name(file: Path, folder: Path) -> str:
    file, folder = file.absolute(), folder.absolute()
    return file.relative_to(folder).as_posix() if file.is_relative_to(folder) else file.name


def _licence(source: Source) -> str | None:
    with suppress(OSError, ValueError, yaml.YAMLError):  # no card, or none that can be read: the licence is unknown
        match (metadata_load(source.fetch([CARD]) / CARD) or {}).get("license"):
            case str(licence) | [str(licence)]:
                return licence
    return None


def derived_from(name_or_dir: str | os.PathLike[str], model: Any, revision: str | None = None) -> dict[str, Any]:
    """The provenance of what is made from the artifact that `model` was loaded from. A folder adds no new origin."""
    origin = describe_source(name_or_dir, [], revision)
    known = {key: value for key, value in origin.items() if value}
    return model.provenance | known | {"base_manifest_sha256": model.manifest_sha256}
