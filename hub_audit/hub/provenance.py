"""Where a model came from, told without any path of this machine."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml
from huggingface_hub.repocard import REGEX_YAML_BLOCK

from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.layout import CARD, is_inside
from hub_audit.artifact.sources import Source, open_source
from hub_audit.hub.names import is_repo_id

LICENCE_KEYS = ("license", "license_name", "license_link")


def describe_source(
    name_or_dir: str | os.PathLike[str], files: Iterable[str | os.PathLike[str]], revision: str | None = None
) -> dict[str, Any]:
    """A Hub repo's id and commit, or the names and hashes of local `files`; and the licence that its card states.

    `files` are names inside the source, or paths. For a repo, pass as `revision` the commit that was read.
    """
    path = Path(name_or_dir).expanduser()
    source = Source(path.parent) if path.is_file() else open_source(name_or_dir, revision=revision)
    # A card that merely lies beside a lone checkpoint file may describe something else.
    stated = {} if path.is_file() else card_facts(source)
    licence = {"license": None} | {key: stated[key] for key in LICENCE_KEYS if key in stated}
    if source.repo_id:
        return {"source": source.repo_id, "revision": source.commit, **licence}
    paths = [source.folder / file if (source.folder / file).is_file() else Path(file) for file in files]
    return {"files": {_name(file, source.folder): sha256_file(file) for file in sorted(paths)}, **licence}


def _name(file: Path, folder: Path) -> str:
    file, folder = file.absolute(), folder.absolute()
    return file.relative_to(folder).as_posix() if file.is_relative_to(folder) else file.name


def card_facts(source: Source) -> dict[str, Any]:
    """The licence, `datasets` and `base_model` that the card states. Nothing, if there is none that can be read."""
    stated: dict[str, Any] = {}
    with suppress(OSError, ValueError, yaml.YAMLError):
        text = (source.fetch([CARD]) / CARD).read_text("utf-8-sig")
        stated = ((front := REGEX_YAML_BLOCK.search(text)) and yaml.safe_load(front[2])) or {}
    facts: dict[str, Any] = {}
    for key in ("license", "datasets", "base_model") if isinstance(stated, dict) else ():
        values = stated[key] if isinstance(stated.get(key), list) else [stated.get(key)]
        # Trainers fill cards with local paths too.
        facts[key] = [value for value in values if isinstance(value, str) and (key == "license" or is_repo_id(value))]
    if len(licences := facts.pop("license", [])) == 1:
        facts["license"] = licences[0]
    if facts.get("license") == "other":  # the Hub's word for a licence that the card names itself
        name, link = stated.get("license_name"), stated.get("license_link")
        if isinstance(name, str):
            facts["license_name"] = name
        if isinstance(link, str) and link.startswith(("https://", "http://")):
            facts["license_link"] = link
        elif isinstance(link, str) and source.repo_id and is_inside(link):  # a file of that repo
            facts["license_link"] = f"https://huggingface.co/{source.repo_id}/blob/{source.commit}/{quote(link)}"
    return {key: value for key, value in facts.items() if value}


def derived_from(name_or_dir: str | os.PathLike[str] | None, model: Any, revision: str | None = None) -> dict[str, Any]:
    """The provenance of what is made from the artifact that `model` was loaded from. A folder adds no new origin."""
    origin = describe_source(name_or_dir, [], revision) if name_or_dir else {}
    known = {key: value for key, value in origin.items() if value}
    return model.provenance | known | {"base_manifest_sha256": model.manifest_sha256}
