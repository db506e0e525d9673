"""Lock Hub models to their bytes, check them against the lock, and move the lock on."""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from huggingface_hub.errors import RevisionNotFoundError

from hub_audit.artifact.copies import is_pickle, whole_name
from hub_audit.artifact.errors import ArtifactError, Fault, some_of
from hub_audit.artifact.references import ADAPTER_CONFIG
from hub_audit.artifact.roles import role
from hub_audit.artifact.sources import HubSource, open_repo
from hub_audit.artifact.writers import sole_writer
from hub_audit.hub.differences import Differences, changes, compare, unshared
from hub_audit.hub.lock_file import Locked, LockFile, lock_path, read_lock
from hub_audit.hub.lock_search import note_lock
from hub_audit.hub.names import is_repo_id, named_base
from hub_audit.hub.pins import MAY_BE_READ, check_pin, coverage_notes, pin


@dataclass(frozen=True)
class LockChange:
    """What locking did with one repo."""

    locked: Locked
    kind: Literal["added", "updated", "kept"]
    previous_commit: str | None = None
    differences: Differences | None = None
    notes: tuple[str, ...] = ()


def lock(
    *repos: str,
    lock_file: str | os.PathLike[str] | None = None,
    include: str | Iterable[str] = (),
    update: bool = False,
    dry_run: bool = False,
    on_change: Callable[[LockChange], object] = lambda change: None,
    token: str | bool | None = None,
) -> list[LockChange]:
    """Download and hash what a loader needs of each repo, and record it. An adapter's base is locked with it.

    Args:
        repos: Each as `owner/name` or `owner/name@revision`.
        lock_file: By default the nearest `models.lock` in or above the working folder, or a new one in it.
        include: Files, folders or glob patterns to lock too in each of `repos`, such as a variant or one GGUF file.
        update: Move locked repos to what their revision names now: these, or with none named all.
        dry_run: Write nothing.
        on_change: Is given each repo's result, before anything is written.
        token: For private and gated repos. By default the one that is logged in.

    Returns:
        A result for each repo. If any of them fails, the file stays as it was.
    """
    if not repos and not update:
        raise ValueError("Name a repo to lock, or pass --check or --update.")
    patterns = [include] if isinstance(include, str) else list(include)
    if patterns and not repos:
        raise ValueError("Name the repo that --include is for.")
    path = lock_path(lock_file)
    with nullcontext() if dry_run else sole_writer(path):
        locks = read_lock(path, missing_ok=not update)
        waiting, results = list(repos or [each.repo_id for each in locks.models.values()]), []
        for name in waiting:  # it grows meanwhile, by the bases of adapters
            change, base = _lock_one(locks, name, patterns if name in repos else [], update, token)
            locks.put(change.locked)
            results.append(change)
            on_change(change)
            named = {each.partition("@")[0].lower() for each in waiting} | locks.models.keys()
            if base and base.partition("@")[0].lower() not in named:
                waiting.append(base)
        if not dry_run and any(change.kind != "kept" for change in results):
            locks.write()
        if not dry_run:
            note_lock(locks)
    return results


def check_lock(
    *repos: str, lock_file: str | os.PathLike[str] | None = None, token: str | bool | None = None
) -> list[Locked]:
    """Hash the locked files of these repos, or of all. What is cached needs no connection, and the rest is fetched.

    Args:
        *repos: Hub repos that the lock holds.
        lock_file: By default the nearest `models.lock` in or above the working folder.
        token: For private and gated repos. By default the one that is logged in.

    Returns:
        The entries that were checked.

    Raises:
        ArtifactError: With every fault of every repo, each file named as `owner/name/file`.
    """
    locks = read_lock(lock_path(lock_file))
    entries = [locks.require(repo) for repo in repos] or list(locks.models.values())
    note_lock(locks)
    faults: list[Fault] = []
    for entry in entries:
        try:
            check_pin(open_locked(entry, token=token), entry.pin)
        except ArtifactError as error:
            faults += [replace(fault, file=f"{entry.repo_id}/{fault.file}") for fault in error.faults]
    if faults:
        raise ArtifactError(faults)
    return entries


def open_locked(locked: Locked, **hub_options: Any) -> HubSource:
    return open_repo(locked.repo_id, revision=locked.pin.commit, **hub_options)


def _lock_one(
    locks: LockFile, name: str, patterns: list[str], update: bool, token: str | bool | None
) -> tuple[LockChange, str | None]:
    """Also gives the base, if the repo is an adapter."""
    repo_id, _, revision = name.partition("@")
    if not is_repo_id(repo_id):
        raise ValueError(f"{repo_id} is not a Hub repo id such as owner/name. For a folder, use `hub-audit seal`.")
    if old := locks.get(repo_id):
        repo_id, revision = old.repo_id, revision or old.revision
        if not update and revision != old.revision:
            raise ValueError(f"{repo_id} is locked at {old.revision}. Pass --update to move it to {revision}.")
        if not update and not patterns:
            return LockChange(old, "kept"), None
    commit = old.pin.commit if old and not update else None  # including more files moves nothing
    source = open_repo(repo_id, revision=commit or revision or None, token=token, live=True)
    if source.offline:
        raise OSError(f"Locking {repo_id} needs the Hub's list of its files. Unset HF_HUB_OFFLINE.")
    listed = set(source.listed_names())
    kept = listed & old.pin.files.keys() if old else set()
    new = Locked(repo_id, revision or "main", pin(source, include=kept | _matching(repo_id, listed, patterns)))
    if old and commit:
        check_pin(source, old.pin)
    notes, base = coverage_notes(source.folder, new.pin.files), _base(source.folder, new)
    if pickles := list(filter(is_pickle, new.pin.files)):
        notes.append(f"Loading a pickle can run code, and its tensors are not compared: {some_of(pickles)}.")
    if left_out := {name for name in listed - new.pin.files.keys() if role(name) in MAY_BE_READ}:
        notes.append(f"No loader takes these unasked, so they are locked only with --include: {some_of(left_out)}.")
    if ADAPTER_CONFIG in new.pin.files and base is None:
        notes.append(f"{ADAPTER_CONFIG} names no Hub repo as the base, so the base is not locked.")
    if old is None or old == new:
        return LockChange(new, "kept" if old else "added", notes=tuple(notes)), base
    differences = _differences(old, source.folder, new, token)
    if differences is None:
        notes.append("The locked commit is gone from the Hub and the cache, so only the files' hashes are compared.")
        differences = Differences(list(changes(old.pin.files, new.pin.files)), [], [], [])
    return LockChange(new, "updated", old.pin.commit, differences, tuple(notes)), base


def _matching(repo_id: str, listed: Collection[str], patterns: list[str]) -> set[str]:
    names = set()
    for pattern in patterns:
        inside = pattern.rstrip("/") + "/"
        # A sharded model is also known by the name that it would have as one file.
        found = {name for name in listed if fnmatchcase(name, pattern) or whole_name(name) == pattern}
        found |= {name for name in listed if name.startswith(inside)}
        if not found:
            raise FileNotFoundError(f"--include {pattern} matches no file of {repo_id}.")
        names |= found
    return names


def _base(folder: Path, adapter: Locked) -> str | None:
    base = named_base(folder / ADAPTER_CONFIG) if ADAPTER_CONFIG in adapter.pin.files else None
    return base if base and is_repo_id(base.partition("@")[0]) else None


def _differences(old: Locked, folder: Path, new: Locked, token: str | bool | None) -> Differences | None:
    before = open_locked(old, token=token)
    try:
        check_pin(before, old.pin, only=unshared(old.pin.files, new.pin.files)[0])
    except OSError as error:
        if isinstance(error.__cause__, RevisionNotFoundError):
            return None
        raise
    return compare(before.folder, old.pin.files, folder, new.pin.files)
