"""The audit in front of any library's `from_pretrained`."""

import os
from pathlib import Path
from typing import Any

from hub_audit.artifact.errors import ArtifactError, Fault
from hub_audit.artifact.layout import MANIFEST
from hub_audit.artifact.manifest import read_manifest
from hub_audit.artifact.references import ADAPTER_CONFIG
from hub_audit.artifact.sources import Source, open_repo, open_source
from hub_audit.artifact.verification import check_files
from hub_audit.hub.auditing import trusted_manifest
from hub_audit.hub.lock_file import Locked, lock_path, read_lock
from hub_audit.hub.lock_search import find_lock, refuse_if_locked_elsewhere
from hub_audit.hub.locks import open_locked
from hub_audit.hub.names import is_repo_id, named_base
from hub_audit.hub.pins import check_pin, parse_pin

PathName = str | os.PathLike[str]


def verified(
    name_or_folder: PathName,
    *,
    revision: str | None = None,
    manifest_sha256: str | None = None,
    public_key: PathName | None = None,
    lock_file: PathName | None = None,
    token: str | bool | None = None,
    cache_dir: PathName | None = None,
    local_files_only: bool = False,
) -> str:
    """Audit a model, and give the local folder that holds it. Nothing is loaded, and none of its code is run.

    A locked repo is checked against the lock, and any other model against its own manifest.

    Args:
        name_or_folder: A folder or a Hub repo.
        revision: The repo's branch, tag or commit. For a locked repo it must be the locked one.
        manifest_sha256: The digest that its manifest must have.
        public_key: The PEM key that must have signed it.
        lock_file: A lock that the repo must be in. By default, a `models.lock` in or above the working folder, or
            the calling code's, holds for the repos that it names.
        token: For private and gated repos. By default the one that is logged in.
        cache_dir: The Hub cache.
        local_files_only: Make no request.

    Returns:
        A path for `from_pretrained`.

    Raises:
        ArtifactError: With every fault that was found.
        ValueError: Two locks disagree, or the repo was locked on this machine by one that is not found from here.
    """
    options: dict[str, Any] = {"token": token, "cache_dir": cache_dir, "local_files_only": local_files_only}
    source: Source
    if locked := _locked(name_or_folder, revision, lock_file, is_pinned=bool(revision or manifest_sha256)):
        source = open_locked(locked, **options)
        check_pin(source, locked.pin)
    else:
        source = open_source(name_or_folder, revision=revision, **options)
        if not (source.fetch([MANIFEST]) / MANIFEST).exists():
            remedy = f"hub-audit {'lock' if source.repo_id else 'seal'} {name_or_folder}"
            raise ArtifactError([Fault(MANIFEST, f"the file is missing; if the model never had one, run `{remedy}`")])
    if not locked or manifest_sha256 is not None or public_key is not None:
        check_files(source, trusted_manifest(source, revision, manifest_sha256, public_key))
    return os.fspath(source.folder.absolute())


def verified_base(
    adapter: PathName, *, folder: PathName | None = None, lock_file: PathName | None = None, **hub_options: Any
) -> str:
    """Audit an adapter's base, and give the local folder that holds it.

    PEFT's own loaders would fetch the base by name, as it is today. This is the one that the adapter was sealed
    with, or for an adapter that is only locked, the locked one.

    Args:
        adapter: The path that `verified` gave for the adapter.
        folder: Where a copy of the base is, in place of its repo or of the path in the adapter's config.
        lock_file: As for `verified`.
        hub_options: `token`, `cache_dir` and `local_files_only`.

    Raises:
        ArtifactError: The base's files are not the recorded ones.
    """
    path = Path(adapter).expanduser()
    if not path.is_dir():
        raise NotADirectoryError(f"{adapter} is not a folder. Give the path that `verified` returns for the adapter.")
    origin = read_manifest(path).provenance if (path / MANIFEST).exists() else {}
    pinned = parse_pin(origin.get("revision"), origin.get("files")) if "base_sha256" in origin else None
    if pinned and pinned.commit and folder is None:
        source: Source = open_repo(origin["source"], revision=pinned.commit, **hub_options)
    else:
        named = folder or (named_base(path / ADAPTER_CONFIG) if (path / ADAPTER_CONFIG).is_file() else None)
        if named is None:
            raise ValueError(f"{adapter} names no base model.")
        if pinned is None:
            return verified(folder or str(named).partition("@")[0], lock_file=lock_file, **hub_options)
        if not Path(named).expanduser().is_dir():
            raise NotADirectoryError(f"The base is not at {named}. Say where it is with folder=.")
        source = Source(Path(named).expanduser())
    check_pin(source, pinned)
    return os.fspath(source.folder.absolute())


def _locked(name: PathName, revision: str | None, lock_file: PathName | None, is_pinned: bool) -> Locked | None:
    """`is_pinned` is whether the caller has said what to load, so that no lock is needed to tell."""
    is_folder = Path(name).is_dir()
    repo_id = name if isinstance(name, str) else Path(name).as_posix()
    if not is_repo_id(repo_id) or (is_folder and not isinstance(name, str)):
        return None
    locks = find_lock(repo_id) if lock_file is None else read_lock(lock_path(lock_file))
    if locks is None:
        if not (is_pinned or is_folder):
            refuse_if_locked_elsewhere(repo_id)
        return None
    locked = locks.get(repo_id) if is_folder else locks.require(repo_id)
    if locked and revision not in (None, locked.revision, locked.pin.commit):
        raise ValueError(
            f"{locks.path} holds {name} at {locked.revision}, not {revision}. Move it with `hub-audit lock --update`."
        )
    return locked
