"""Find the lock that holds for a program, whichever folder it was started from."""

import hashlib
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from huggingface_hub import constants

from hub_audit.hub.lock_file import LOCK_FILE, LockFile, read_lock

KNOWN_LOCKS = "hub-audit"  # among the Hub cache's hidden files, with a file that holds the path of each lock used here


def find_lock(repo_id: str) -> LockFile | None:
    """The nearest lock that names the repo, in or above the working folder or that of any calling file."""
    found = {}
    for folder in _starting_folders():
        for path in (each / LOCK_FILE for each in (folder, *folder.parents)):
            locks = read_lock(path, missing_ok=True)
            if locks.get(repo_id):
                found[locks.require(repo_id).pin.commit] = locks
                break
    if len(found) > 1:
        paths = " and ".join(str(locks.path) for locks in found.values())
        raise ValueError(f"{paths} lock {repo_id} to different commits. Say which holds, with lock_file=.")
    for locks in found.values():
        note_lock(locks)
        return locks
    return None


def note_lock(locks: LockFile) -> None:
    """Keep the lock's path on this machine, for `refuse_if_locked_elsewhere`."""
    path = os.fsencode(locks.path.resolve())
    with suppress(OSError):  # a cache may be read-only
        _notes_folder().mkdir(parents=True, exist_ok=True)
        (_notes_folder() / hashlib.sha256(path).hexdigest()).write_bytes(path)


def refuse_if_locked_elsewhere(repo_id: str) -> None:
    """A program that has lost sight of its lock must not take the branch in its place."""
    for note in sorted(_notes_folder().glob("*")):
        try:
            locks = read_lock(Path(os.fsdecode(note.read_bytes())))
        except (OSError, ValueError):  # gone, or another project's trouble
            continue
        if locks.get(repo_id):
            raise ValueError(
                f"{repo_id} is locked in {locks.path}, which is above neither the working folder nor the calling code. "
                'Pass that path as lock_file=, or revision="main" to follow the branch.'
            )


def _starting_folders() -> Iterator[Path]:
    files = [getattr(sys.modules.get("__main__"), "__file__", None)]  # a thread's stack does not reach it
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if not str(frame.f_globals.get("__name__")).startswith("hub_audit."):
            files.append(frame.f_globals.get("__file__"))
    folders = (Path(file).resolve().parent for file in files if isinstance(file, str))
    yield from dict.fromkeys([Path.cwd(), *folders])


def _notes_folder() -> Path:
    return Path(constants.HF_HUB_CACHE).expanduser() / ".locks" / KNOWN_LOCKS
