"""Give a folder that another library saved a manifest, and change nothing else in it."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from hub_audit.artifact.contents import folder_contents, is_model_file, is_pickle, spare_weights
from hub_audit.artifact.errors import ArtifactError, Fault, some_of
from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.layout import CARD, CONFIG, INDEX, MANIFEST, SIGNATURE, is_inside, is_weights, loadable_files
from hub_audit.artifact.manifest import (
    OPEN_SCHEMA,
    SCHEMA,
    FileRecord,
    Manifest,
    read_manifest,
    v1_layout_causes,
    write_manifest,
)
from hub_audit.artifact.references import ADAPTER_CONFIG, read_settings, stray_references
from hub_audit.artifact.sources import Source
from hub_audit.artifact.tensors import CheckpointError
from hub_audit.artifact.verification import (
    HASH_THREADS,
    LFS_POINTER,
    NOT_PULLED,
    non_finite_fault,
    unchanged,
    v1_faults,
)
from hub_audit.artifact.weights import WeightScan, scan_weights
from hub_audit.artifact.writers import sole_writer
from hub_audit.hub.names import named_base, open_named, scratch_cache
from hub_audit.hub.pins import coverage_notes, pin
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


@dataclass(frozen=True)
class Seal:
    manifest: Manifest
    written: bool  # False if the folder's manifest described it already
    left_out: list[str]  # what lies in the folder, but is not the model's
    notes: list[str]


def seal(
    folder: str | os.PathLike[str],
    *,
    base: str | os.PathLike[str] | None = None,
    allow_non_finite: bool = False,
    overwrite: bool = False,
) -> Seal:
    """Write the manifest of a safetensors model, so that it can be verified, compared, signed and published.

    Args:
        folder: What transformers, PEFT, sentence-transformers or diffusers saved.
        base: The model that it was made from, as a folder, a repo or `repo@revision`. By default an adapter's is
            the one that its config names.
        allow_non_finite: Accept tensors with NaNs or infinities, as some masks and packed weights are.
        overwrite: Replace a manifest that describes other files.

    Returns:
        The manifest, and what was left out of it.

    Raises:
        ArtifactError: The weights are pickled, damaged, incomplete or not finite.
        FileExistsError: The files have changed since the folder was sealed.
    """
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder. To pin a Hub repo, use `hub-audit lock`.")
    with sole_writer(path):
        previous = _previous_manifest(path, overwrite)
        present = list(folder_contents(path))
        names = set(filter(is_model_file, present))
        if previous and not previous.is_sealed:  # one of our own models, which lists only what it saved
            names = loadable_files(path) | previous.files.keys() & set(present)
        if faults := [*_unfit_files(path, names), *stray_references(path, names)]:
            raise ArtifactError(faults)
        if not any(map(is_weights, names)):
            raise FileNotFoundError(f"{folder} holds no safetensors weights. Give the folder of a saved model.")
        with unchanged(path, names):
            accepted = previous and not overwrite and not previous.is_finite
            scans = _scan(path, names, allow_non_finite or bool(accepted))
            files = {name: _record(path / name, scans.get(name)) for name in sorted(names)}
        if previous and not overwrite:
            _require_same(folder, previous, files, base)
            manifest = previous
        else:
            manifest = _write(path, files, scans, _description(path, names, base, previous))
            if previous is None or manifest.sha256 != previous.sha256:
                (path / SIGNATURE).unlink(missing_ok=True)
    notes = coverage_notes(path, names)
    if spare := spare_weights(names):
        notes.append(f"Loaders prefer the safetensors to {some_of(spare)}. Unless moved out, those are published too.")
    return Seal(manifest, manifest is not previous, sorted(set(present) - names - {MANIFEST, SIGNATURE, CARD}), notes)


def _previous_manifest(folder: Path, overwrite: bool) -> Manifest | None:
    with suppress(ArtifactError):
        return read_manifest(folder)
    if (folder / MANIFEST).exists() and not overwrite:
        raise FileExistsError(f"{folder / MANIFEST} is damaged or in another format. Pass --overwrite to replace it.")
    return None


def _require_same(folder: object, previous: Manifest, files: dict[str, FileRecord], base: object) -> None:
    if changed := {name for name in files.keys() | previous.files if files.get(name) != previous.files.get(name)}:
        remedy = "If that is meant, pass --overwrite."
        raise FileExistsError(f"{folder} has changed since it was sealed, in {some_of(changed)}. {remedy}")
    if base is not None:
        raise FileExistsError(f"{folder} is sealed already. To record its base anew, pass --overwrite.")


def _unfit_files(folder: Path, names: set[str]) -> Iterator[Fault]:
    spare = spare_weights(names)
    for name in sorted(names):
        if not is_inside(name):
            yield Fault(name, "not every system can hold a file of this name; rename it")
        elif not (folder / name).is_file():
            yield Fault(name, "it is a link that leads nowhere, or not an ordinary file")
        elif _is_pointer(folder / name):
            yield Fault(name, NOT_PULLED)
        elif is_pickle(name) and name not in spare:
            yield Fault(name, "loading a pickle can run code; make safetensors of it with `hub-audit convert`")


def _is_pointer(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(LFS_POINTER)) == LFS_POINTER


def _scan(folder: Path, names: set[str], allow_non_finite: bool) -> dict[str, WeightScan]:
    def scan(name: str) -> WeightScan:
        try:
            found = scan_weights(folder / name)
        except CheckpointError as error:
            raise ArtifactError([Fault(name, error.cause)]) from error
        if not allow_non_finite and (fault := non_finite_fault(name, found)):
            raise ArtifactError([replace(fault, cause=f"{fault.cause}; if that is meant, pass --allow-non-finite")])
        return found

    weights = sorted(filter(is_weights, names))
    with ThreadPoolExecutor(HASH_THREADS) as pool:
        return dict(zip(weights, pool.map(scan, weights), strict=True))


def _record(path: Path, scan: WeightScan | None) -> FileRecord:
    size = path.stat().st_size
    if scan is None:
        return FileRecord(size, sha256_file(path))
    return FileRecord(size, str(scan.sha256), len(scan.tensors), scan.dtypes, len(scan.non_finite) or None)


def _description(
    folder: Path, names: set[str], base: str | os.PathLike[str] | None, previous: Manifest | None
) -> dict[str, Any]:
    description = {"weights_variant": None, "written_by": {"hf-sedd": version("hf-sedd")}}
    if previous and not previous.is_sealed:
        return description | {key: getattr(previous, key) for key in ("family", "weights_variant", "provenance")}
    library = next((library for sign, library in LIBRARY_SIGNS.items() if sign in names), "safetensors")
    provenance = card_facts(Source(folder))
    adapters = sorted((name for name in names if name.rpartition("/")[2] == ADAPTER_CONFIG), key=len)
    if base is not None:
        provenance |= _base_facts(base)
    elif adapters:
        if (named := named_base(folder / adapters[0])) is None:
            raise ValueError(f"{adapters[0]} names no base model. Name it with --base.")
        try:
            provenance |= _base_facts(named)
        except (OSError, ValueError) as error:
            raise OSError(f"The adapter's base cannot be read, so name it with --base. {error}") from error
    return description | {"family": library, "provenance": provenance}


def _base_facts(name: str | os.PathLike[str]) -> dict[str, Any]:
    with scratch_cache() as cache:
        source = open_named(name, cache_dir=cache)
        pinned = pin(source, download_weights=False)
    if not any(is_weights(file) or is_pickle(file) for file in pinned.files):
        raise FileNotFoundError(f"{name} holds no weights that can be read from here.")
    place = {"source": source.repo_id, "revision": source.commit} if source.repo_id else {}
    return place | {"base_sha256": pinned.sha256, "files": pinned.files}


def _write(
    folder: Path, files: dict[str, FileRecord], scans: dict[str, WeightScan], description: dict[str, Any]
) -> Manifest:
    """In the first schema wherever that can describe the folder, so that every release can audit it."""
    draft = Manifest(**description, files=files, sha256="")
    fits = draft.is_finite and not v1_layout_causes(files) and not any(v1_faults(folder, draft))
    if fits and INDEX in files:
        stored = [(tensor.name, name) for name, scan in scans.items() for tensor in scan.tensors]
        fits = sorted(stored) == sorted(read_settings(folder / INDEX)["weight_map"].items())
    if not fits and not draft.is_sealed:
        raise ValueError(f"{folder} is no longer a {draft.family} artifact. `hub-audit verify` lists the faults.")
    return write_manifest(folder, files, SCHEMA if fits else OPEN_SCHEMA, **description)
