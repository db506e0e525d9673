"""The hashes of a model that has no manifest of ours, kept somewhere else: in a lock file, or by its adapter."""

import hashlib
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub.hf_api import RepoFile

from hub_audit.artifact.contents import model_files, spare_weights
from hub_audit.artifact.errors import ArtifactError, Fault
from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.layout import MANIFEST, is_inside
from hub_audit.artifact.manifest import SHA256
from hub_audit.artifact.references import outside_code, stray_references
from hub_audit.artifact.sources import COMMIT, HubSource, Source
from hub_audit.artifact.verification import HASH_THREADS
from hub_audit.hub.listing import listed_files


@dataclass(frozen=True)
class Pin:
    commit: str | None  # None for a folder
    files: dict[str, str]  # the SHA-256 of each file that a loader needs

    @property
    def sha256(self) -> str:
        """Of what `sha256sum` prints for the files, in the order of their names."""
        lines = (f"{sha256}  {name}\n" for name, sha256 in sorted(self.files.items()))
        return hashlib.sha256("".join(lines).encode()).hexdigest()


def parse_pin(commit: object, files: object) -> Pin | None:
    """None unless stored values make a sound pin."""
    if not (commit is None or (isinstance(commit, str) and COMMIT.fullmatch(commit))) or not isinstance(files, dict):
        return None
    sound = files and all(is_inside(name) and SHA256.fullmatch(str(sha256)) for name, sha256 in files.items())
    return Pin(commit, files) if sound else None


def pin(source: Source, *, download_weights: bool = True) -> Pin:
    """Hash what a loader needs of `source`. Without `download_weights`, large files get the hash that the Hub lists.

    Raises ArtifactError if a cached file is not the one that the Hub lists, or if the settings point outside the files.
    """
    listed = listed_files(source) if isinstance(source, HubSource) and not source.offline else {}
    names = _needed(model_files(source.folder, listed)) | (listed.keys() & {MANIFEST})
    if not names:
        raise FileNotFoundError(f"{source.repo_id or source.folder} holds no model files that can be read from here.")
    known = {} if download_weights else {name: sha256 for name in names if (sha256 := _listed_sha256(listed.get(name)))}
    known = {name: sha256 for name, sha256 in known.items() if not name.endswith(".json")}  # those are read below
    hashes = _hashes(source.fetch(names - known.keys()), names - known.keys())
    faults = [
        Fault(name, f"the cached copy is not what the Hub lists; delete {(source.folder / name).resolve()}")
        for name in sorted(names - known.keys())
        if listed and not _is_as_listed(source.folder / name, hashes.get(name), listed.get(name))
    ]
    if faults := faults or list(stray_references(source.folder, names)):
        raise ArtifactError(faults)
    return Pin(source.commit, dict(sorted((known | hashes).items())))


def check_pin(source: Source, expected: Pin, only: Collection[str] | None = None) -> None:
    """Raises ArtifactError with every fault. It asks the Hub only for the files that are not cached."""
    names = set(expected.files if only is None else only)
    hashes = _hashes(source.fetch(names), names)
    cure = "; delete it from the cache, and it is downloaded again" if source.repo_id else ""
    faults = [
        Fault(name, f"its SHA-256 is not the pinned one{cure}", expected.files[name], hashes[name])
        if name in hashes
        else Fault(name, "the file is missing")
        for name in sorted(names)
        if hashes.get(name) != expected.files[name]
    ]
    strays = _needed(model_files(source.folder, expected.files)) - expected.files.keys()
    faults += [Fault(name, "a loader could pick this file up, but it is not pinned") for name in sorted(strays)]
    if faults:
        raise ArtifactError(faults)


def coverage_notes(folder: Path, names: Collection[str]) -> list[str]:
    """What the hashes of these files leave open."""
    return [
        f"With trust_remote_code=True, {reference} comes from another repo, which these hashes do not cover."
        for reference in outside_code(folder, names)
    ]


def _needed(names: set[str]) -> set[str]:
    return names - spare_weights(names)


def _hashes(folder: Path, names: set[str]) -> dict[str, str]:
    present = [name for name in names if (folder / name).is_file()]
    with ThreadPoolExecutor(HASH_THREADS) as pool:
        return dict(zip(present, pool.map(sha256_file, (folder / name for name in present)), strict=True))


def _listed_sha256(entry: RepoFile | None) -> str | None:
    return entry.lfs.sha256 if entry and entry.lfs and SHA256.fullmatch(entry.lfs.sha256) else None


def _is_as_listed(path: Path, sha256: str | None, entry: RepoFile | None) -> bool:
    if entry is None or sha256 is None:
        return False
    if entry.lfs:
        return sha256 == entry.lfs.sha256
    with path.open("rb") as stream:  # git's own id of a file
        blob = hashlib.file_digest(stream, lambda: hashlib.sha1(b"blob %d\0" % path.stat().st_size))
    return blob.hexdigest() == entry.blob_id
