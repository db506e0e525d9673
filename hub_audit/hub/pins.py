"""The hashes of a model that has no manifest of ours, kept somewhere else: in a lock file, or by its adapter."""

import hashlib
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub.hf_api import RepoFile

from hub_audit.artifact.contents import Contents, model_files
from hub_audit.artifact.copies import is_export, is_gguf, is_native, spare_copies, whole_name
from hub_audit.artifact.errors import ArtifactError, Fault, some_of
from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.layout import MANIFEST, files_under, is_inside
from hub_audit.artifact.manifest import SHA256
from hub_audit.artifact.references import is_settings, outside_code, stray_references
from hub_audit.artifact.roles import Role, role
from hub_audit.artifact.sources import COMMIT, HubSource, Source
from hub_audit.artifact.verification import HASH_THREADS
from hub_audit.hub.commit_plan import previous_manifest
from hub_audit.hub.listing import listed_files

MAY_BE_READ = (Role.MODEL, Role.EXPORT, Role.SCRIPT, Role.UNKNOWN)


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


def pin(source: Source, *, include: Collection[str] = (), download_weights: bool = True) -> Pin:
    """Hash what a loader needs of `source`. Without `download_weights`, large files get the hash that the Hub lists.

    `include` names further files of a repo.

    Raises ArtifactError if a cached file is not the one that the Hub lists, or if the settings point outside the files.
    """
    listed = listed_files(source) if isinstance(source, HubSource) and not source.offline else {}
    names = needed_files(source, listed, include)
    if MANIFEST in listed:  # what its author sealed is needed to check it
        published = previous_manifest(source)
        names |= {MANIFEST, *(listed.keys() & published.files if published else ())}
    _require_one_gguf(source, listed, names)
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
    faults = []
    for name in sorted(names):
        if name not in hashes:
            faults.append(Fault(name, "the file is missing"))
        elif hashes[name] != expected.files[name]:
            # The blob, since the cache would only link to it again.
            cure = f"; to download it again, delete {(source.folder / name).resolve()}" if source.repo_id else ""
            faults.append(Fault(name, f"its SHA-256 is not the pinned one{cure}", expected.files[name], hashes[name]))
    if only is None:
        for name in sorted(needed_files(source, expected.files) - expected.files.keys()):
            if role(name) is not Role.DOCUMENT and not is_export(name):  # older pins may hold neither
                cure = f"; delete {source.folder / name}" if source.repo_id else ""
                faults.append(Fault(name, f"a loader could pick this file up, but it is not pinned{cure}"))
    if faults:
        raise ArtifactError(faults)


def needed_files(source: Source, listed: Collection[str], include: Collection[str] = ()) -> set[str]:
    """What a loader takes when it is asked for nothing special, among `listed` and what the source's folder holds."""
    contents = Contents(source, listed)
    if not source.repo_id:  # its names are published with an adapter, so they must be the model's alone
        return model_files(contents, skip=spare_copies(model_files(contents).names)).names
    everything = {name for name in (*listed, *files_under(source.folder)) if role(name) in MAY_BE_READ}
    spare = spare_copies(everything)
    found = model_files(contents, skip=spare)
    names = found.unnamed_scripts | model_files(contents, also=include, skip=spare).names
    has_own_code = any(name.endswith(".py") for name in found.names)
    is_stock_layout = any(map(is_settings, found.names)) and any(map(is_native, found.names))
    if has_own_code or not (is_stock_layout or any(map(is_gguf, everything))):  # then nothing tells what is read
        names |= everything - spare
    return names


def coverage_notes(folder: Path, names: Collection[str]) -> list[str]:
    """What the hashes of these files leave open."""
    return [
        f"With trust_remote_code=True, {reference} comes from another repo, which these hashes do not cover."
        for reference in outside_code(folder, names)
    ]


def _require_one_gguf(source: Source, listed: Collection[str], names: set[str]) -> None:
    choices = {whole_name(name) for name in listed if is_gguf(name)}
    if choices and not any(is_gguf(name) or (is_native(name) and role(name) is Role.MODEL) for name in names):
        raise ValueError(
            f"{source.repo_id} holds {len(choices)} GGUF models, and a loader takes the one that you name: "
            f"{some_of(choices, 30)}. Choose with `hub-audit lock {source.repo_id} --include PATTERN`."
        )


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
