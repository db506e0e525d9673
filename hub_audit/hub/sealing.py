"""Give a folder that another library saved a manifest, and change nothing else in it."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hub_audit.artifact.contents import (
    INCLUDED,
    SCRIPTS_LEFT_OUT,
    Contents,
    ModelFiles,
    included_files,
    model_files,
    unrelated_files,
)
from hub_audit.artifact.copies import duplicate_pickles, is_pickle
from hub_audit.artifact.errors import ArtifactError, Fault, some_of
from hub_audit.artifact.header import read_header
from hub_audit.artifact.layout import (
    CALIBRATION,
    CARD,
    CONFIG,
    GIT_ATTRIBUTES,
    INDEX,
    MANIFEST,
    SIGNATURE,
    is_inside,
    is_weights,
)
from hub_audit.artifact.links import link_faults
from hub_audit.artifact.manifest import (
    OPEN_SCHEMA,
    SCHEMA,
    FileRecord,
    Manifest,
    read_manifest,
    v1_layout_causes,
    write_manifest,
)
from hub_audit.artifact.recording import record_files
from hub_audit.artifact.references import ADAPTER_CONFIG, read_settings, stray_references
from hub_audit.artifact.roles import Role, role
from hub_audit.artifact.sources import Source
from hub_audit.artifact.verification import LFS_POINTER, NOT_PULLED, files_to_list, unchanged, v1_faults
from hub_audit.artifact.writers import sole_writer
from hub_audit.hub.bases import base_of
from hub_audit.hub.card_text import SAME_MODEL_AS
from hub_audit.hub.card_updates import update_card
from hub_audit.hub.pins import coverage_notes
from hub_audit.hub.provenance import card_facts

# The first of these files that a folder has tells its library.
LIBRARY_SIGNS = {
    "model_index.json": "diffusers",
    "modules.json": "sentence-transformers",
    ADAPTER_CONFIG: "peft",
    "diffusion_pytorch_model.safetensors": "diffusers",
    "diffusion_pytorch_model.safetensors.index.json": "diffusers",
    CONFIG: "transformers",
}
NEVER_HASHED = {MANIFEST, SIGNATURE, CARD, GIT_ATTRIBUTES}  # signing and publishing write them


@dataclass(frozen=True)
class Seal:
    manifest: Manifest
    written: bool  # False if the folder's manifest described it already
    left_out: list[str]  # what lies in the folder, but is not the model's
    notes: list[str]


def seal(
    folder: str | os.PathLike[str],
    *,
    include: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
    base: str | os.PathLike[str] | None = None,
    allow_non_finite: bool = False,
    overwrite: bool = False,
) -> Seal:
    """Write the manifest of a safetensors model, so that it can be verified, compared, signed and published.

    It lists the files that loaders read and those that their settings name. Nothing else is hashed or published.

    Args:
        folder: What transformers, PEFT, sentence-transformers or diffusers saved.
        include: Further files, folders or glob patterns, relative to `folder`. By default those of its last seal.
        base: The model that it was made from, as a folder, a repo or `repo@revision`. By default an adapter's is
            the one that its config names.
        allow_non_finite: Accept tensors with NaNs or infinities, as some masks and packed weights are.
        overwrite: Replace a manifest that describes other files.

    Returns:
        The manifest, and what was left out of it.

    Raises:
        ArtifactError: The weights are pickled, damaged, incomplete or not finite, or a link leads out of the folder.
        FileExistsError: The files have changed since the folder was sealed.
    """
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder. To pin a Hub repo, use `hub-audit lock`.")
    with sole_writer(path):
        previous = _previous_manifest(path, overwrite)
        included = _included(path, include, previous)
        found = model_files(Contents(Source(path)), also=included)
        names = found.names
        if previous and not (overwrite and previous.is_sealed):
            names = _files_as_before(path, previous) | included
        if faults := list(link_faults(path, names)) or [*_unfit_files(path, names), *stray_references(path, names)]:
            raise ArtifactError(faults)
        if not any(map(is_weights, names)):
            raise FileNotFoundError(
                f"{folder} holds no safetensors weights where a loader looks. Give the folder of a saved model, or "
                "make safetensors of a checkpoint with `hub-audit convert`."
            )
        with unchanged(path, names):
            accepted = allow_non_finite or bool(previous and not overwrite and not previous.is_finite)
            remedy = "; if that is meant, pass --allow-non-finite"
            files = record_files(path, names, allow_non_finite=accepted, non_finite_remedy=remedy)
        if previous and not overwrite:
            _require_same(folder, previous, files, base)
            manifest = previous
        else:
            manifest = _write(path, files, _description(path, files, base, previous, _choices(found, included)))
            if previous is None or manifest.sha256 != previous.sha256:
                (path / SIGNATURE).unlink(missing_ok=True)
            if not manifest.is_sealed:
                update_card(path, previous)
    return Seal(manifest, manifest is not previous, _left_out(path, names), _notes(path, manifest))


def _previous_manifest(folder: Path, overwrite: bool) -> Manifest | None:
    with suppress(ArtifactError):
        return read_manifest(folder)
    if (folder / MANIFEST).exists() and not overwrite:
        raise FileExistsError(f"{folder / MANIFEST} is damaged or in another format. Pass --overwrite to replace it.")
    return None


def _included(
    folder: Path, include: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], previous: Manifest | None
) -> set[str]:
    patterns = [include] if isinstance(include, str | os.PathLike) else list(include)
    if patterns and previous and not previous.is_sealed:
        raise ValueError(f"{folder} is a {previous.family} artifact, which holds only what its model saves.")
    if not patterns and previous:
        return {name for name in included_files(previous) if os.path.lexists(folder / name)}
    return {name for pattern in patterns for name in _matching_files(folder, Path(pattern).as_posix())}


def _matching_files(folder: Path, pattern: str) -> set[str]:
    if not is_inside(pattern):
        raise ValueError(f"--include takes a path inside {folder}, and relative to it, which {pattern} is not.")
    if (folder / pattern).is_file():
        names = {pattern}
    else:
        matched = [folder / pattern] if (folder / pattern).is_dir() else list(folder.glob(pattern))
        paths = (path for each in matched for path in (each, *each.rglob("*")) if not path.is_dir())
        names = {path.relative_to(folder).as_posix() for path in paths}
        names = {name for name in names if role(name) is not Role.LITTER}
    if not names - NEVER_HASHED:
        raise FileNotFoundError(f"--include {pattern} matches no file in {folder} that a manifest can list.")
    return names - NEVER_HASHED


def _files_as_before(folder: Path, previous: Manifest) -> set[str]:
    """What `previous` lists, and whatever its audit would find beside that."""
    still_there = {name for name in previous.files if os.path.lexists(folder / name)}
    return still_there | files_to_list(Source(folder), previous)


def _changed_files(previous: Manifest, files: dict[str, FileRecord]) -> set[str]:
    return {name for name in files.keys() | previous.files if files.get(name) != previous.files.get(name)}


def _require_same(folder: object, previous: Manifest, files: dict[str, FileRecord], base: object) -> None:
    if changed := _changed_files(previous, files):
        remedy = "If that is meant, pass --overwrite."
        raise FileExistsError(f"{folder} has changed since it was sealed, in {some_of(changed)}. {remedy}")
    if base is not None:
        raise FileExistsError(f"{folder} is sealed already. To record its base anew, pass --overwrite.")


def _unfit_files(folder: Path, names: set[str]) -> Iterator[Fault]:
    duplicates = duplicate_pickles(names)
    for name in sorted(names):
        if not is_inside(name):
            yield Fault(name, "not every system can hold a file of this name; rename it")
        elif not (folder / name).is_file():
            yield Fault(name, "it is a link that leads nowhere, or not an ordinary file")
        elif _is_pointer(folder / name):
            yield Fault(name, NOT_PULLED)
        elif is_pickle(name) and name not in duplicates:
            yield Fault(name, "loading a pickle can run code; make safetensors of it with `hub-audit convert`")


def _is_pointer(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(LFS_POINTER)) == LFS_POINTER


def _choices(found: ModelFiles, included: Collection[str]) -> dict[str, Any]:
    """What publishing and later audits must know of the choice of files. It names nothing that stays at home."""
    choices = {INCLUDED: sorted(included), SCRIPTS_LEFT_OUT: bool(found.unnamed_scripts)}
    return {key: value for key, value in choices.items() if value}


def _description(
    folder: Path,
    files: dict[str, FileRecord],
    base: str | os.PathLike[str] | None,
    previous: Manifest | None,
    choices: dict[str, Any],
) -> dict[str, Any]:
    description = {"weights_variant": None, "written_by": {"hf-sedd": version("hf-sedd")}}
    if previous and not previous.is_sealed:
        if scripts := {name for name in files.keys() - previous.files if role(name) is Role.SCRIPT}:
            raise ArtifactError(Fault(name, "it is not the model's code; move it elsewhere") for name in scripts)
        return description | {"family": previous.family} | _records_still_true(previous, files)
    library = next((library for sign, library in LIBRARY_SIGNS.items() if sign in files), "safetensors")
    provenance = card_facts(Source(folder)) | base_of(folder, files, base, previous) | choices
    return description | {"family": library, "provenance": provenance}


def _records_still_true(previous: Manifest, files: dict[str, FileRecord]) -> dict[str, Any]:
    """Of an artifact of ours that was edited by hand. Weights in other bytes are taken for other weights."""
    changed = _changed_files(previous, files)
    provenance, variant, stale = previous.provenance, previous.weights_variant, set[str]()
    if CALIBRATION in changed:
        stale = {"calibration", SAME_MODEL_AS}
    if any(map(is_weights, changed)):
        if CALIBRATION in files.keys() - changed:
            raise ArtifactError([Fault(CALIBRATION, "it was fitted to other weights; move it elsewhere")])
        stale, variant = {"training", "calibration", SAME_MODEL_AS}, None
        provenance = provenance | {"base_manifest_sha256": previous.sha256, "weights_changed": True}
    return {"weights_variant": variant, "provenance": {key: provenance[key] for key in provenance if key not in stale}}


def _write(folder: Path, files: dict[str, FileRecord], description: dict[str, Any]) -> Manifest:
    """In the first schema wherever that can describe the folder, so that every release can audit it."""
    draft = Manifest(**description, files=files, sha256="")
    fits = draft.is_finite and not v1_layout_causes(files) and not any(v1_faults(folder, draft))
    if fits and INDEX in files:
        stored = [(tensor.name, name) for name in draft.weight_files for tensor in read_header(folder / name).tensors]
        fits = sorted(stored) == sorted(read_settings(folder / INDEX)["weight_map"].items())
    if not fits and not draft.is_sealed:
        raise ValueError(f"{folder} is no longer a {draft.family} artifact. `hub-audit verify` lists the faults.")
    return write_manifest(folder, files, SCHEMA if fits else OPEN_SCHEMA, **description)


def _left_out(folder: Path, names: set[str]) -> list[str]:
    """A folder that holds nothing of the model's is given as one name. The card and the licence go with the model."""
    used = {"", *(f"{parent.as_posix()}/" for name in names for parent in Path(name).parents[:-1])}
    entries = {entry for each in used for entry in Contents(Source(folder)).entries(each)}
    licences = {entry for entry in entries if role(entry) is Role.LICENCE and "/" not in entry}
    return sorted(entries - names - used - licences - NEVER_HASHED)


def _notes(folder: Path, manifest: Manifest) -> list[str]:
    notes = coverage_notes(folder, manifest.files)
    if duplicates := duplicate_pickles(manifest.files):
        notes.append(
            f"Loaders prefer the safetensors to {some_of(duplicates)}. Unless moved out, those are published too."
        )
    if manifest.is_sealed and (unrelated := unrelated_files(Source(folder), manifest)):
        notes.append(
            f"The seal lists {some_of(unrelated)}, which no loader reads, so `publish` refuses it. Pass --overwrite."
        )
    return notes
