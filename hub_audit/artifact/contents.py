"""Which files of another library's folder or repo are the model's: those that loaders read, and what those name."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from hub_audit.artifact.copies import EXPORT_FOLDERS, is_native
from hub_audit.artifact.layout import CARD, matches
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.references import ADAPTER_CONFIG, may_refer, named_paths
from hub_audit.artifact.roles import LOADER_FOLDERS, Role, role
from hub_audit.artifact.sources import Source

# What a seal notes in its manifest's provenance.
INCLUDED = "included"  # the files that were asked for by name
SCRIPTS_LEFT_OUT = "scripts_left_out"  # whether scripts that nothing names lay beside the model

LOADED = (Role.MODEL, Role.EXPORT)
# Loaders look into these with no config to send them there. A processor keeps its further tokenizers in folders.
_WHOLE_FOLDERS = (*LOADER_FOLDERS, *EXPORT_FOLDERS, "*.mlpackage")
_PROCESSOR_FOLDERS = ("*tokenizer", "*_processor")


@dataclass(frozen=True)
class Contents:
    """The names in a source's folder, and those that its repo is known to hold. A folder's name ends in a slash."""

    source: Source
    listed: Collection[str] = ()

    def entries(self, folder: str = "") -> set[str]:
        """What is directly in `folder`, but litter. It follows links, as loaders do."""
        names = set()
        for name in self.listed:
            if name.startswith(folder):
                first, slash, _ = name.removeprefix(folder).partition("/")
                names.add(folder + first + slash)
        if (self.source.folder / folder).is_dir():
            for path in (self.source.folder / folder).iterdir():
                names.add(folder + path.name + ("/" if path.is_dir() else ""))
        return {name for name in names if role(name) is not Role.LITTER}

    def has_file(self, name: str) -> bool:
        path = self.source.folder / name
        return name in self.listed or (os.path.lexists(path) and not path.is_dir())


@dataclass(frozen=True)
class ModelFiles:
    names: set[str]
    beside: set[str]  # the other files and folders in the places where loaders look

    @property
    def unnamed_scripts(self) -> set[str]:
        return {name for name in self.beside if role(name) is Role.SCRIPT}


def model_files(contents: Contents, also: Collection[str] = (), skip: Collection[str] = ()) -> ModelFiles:
    """Finds the model's files as a loader does, from the top down. Of a repo it fetches only settings and code.

    Args:
        contents: Where to look.
        also: Files that count in any case, as does what they name.
        skip: Files that count only if another names them.
    """
    found: set[str] = set()
    seen: set[str] = set()
    waiting = {"", *filter(contents.has_file, also)}
    while waiting:
        found |= waiting
        folders = {name for name in waiting if _is_folder(name)}
        entries = {entry for folder in folders for entry in contents.entries(folder)}
        seen |= entries
        reached = {entry for entry in entries if entry not in skip and _is_read_unasked(contents, entry)}
        # A loader that is sent to one file of a model reads its neighbours too.
        reached |= {name.removesuffix(name.rpartition("/")[2]) for name in waiting - folders if role(name) in LOADED}
        waiting = (reached | set(_named_files(contents, waiting - folders))) - found
    return ModelFiles({name for name in found if not _is_folder(name)}, seen - found)


def files_to_seal(source: Source, manifest: Manifest) -> set[str]:
    """The files of a sealed model that its manifest must list, since a loader could pick them up."""
    found = model_files(Contents(source, set(source.listed_names())), also=manifest.files)
    names = {name for name in found.names if role(name) is not Role.DOCUMENT}  # older seals list no tables
    if manifest.provenance.get(SCRIPTS_LEFT_OUT):
        return names
    return names | found.unnamed_scripts


def unrelated_files(source: Source, manifest: Manifest) -> set[str]:
    """What a sealed folder's manifest lists, though it is not the model's and nobody asked for it."""
    return manifest.files.keys() - model_files(Contents(source), also=included_files(manifest)).names


def included_files(manifest: Manifest) -> list[str]:
    noted = manifest.provenance.get(INCLUDED)
    return [name for name in manifest.files if isinstance(noted, list) and name in noted]


def _is_folder(name: str) -> bool:
    return name == "" or name.endswith("/")


def _is_read_unasked(contents: Contents, entry: str) -> bool:
    if not _is_folder(entry):
        return role(entry) in LOADED
    if role(entry) is Role.UNRELATED:
        return False
    steps = entry.removesuffix("/").split("/")
    if any(matches(step, _WHOLE_FOLDERS) for step in steps) or matches(steps[-1], _PROCESSOR_FOLDERS):
        return True
    # PEFT saves each adapter but the default one in a folder of its name. Beside a whole model, none is looked for.
    if len(steps) > 1 or not contents.has_file(entry + ADAPTER_CONFIG):
        return False
    has_weights = any(is_native(name) and role(name) is Role.MODEL for name in contents.entries())
    return contents.has_file(ADAPTER_CONFIG) or not has_weights


def _named_files(contents: Contents, names: Collection[str]) -> Iterator[str]:
    referring = list(filter(may_refer, names))
    folder = contents.source.fetch(referring)
    for name in referring:
        if not (folder / name).is_file():
            continue
        for path in named_paths(folder, name):
            is_there = _is_folder(path) or contents.has_file(path)
            if is_there and path != CARD and role(path) not in (Role.LITTER, Role.UNRELATED, Role.LICENCE):
                yield path
