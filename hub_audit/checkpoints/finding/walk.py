"""Walk folders in search of models: breadth first, real folders before linked ones, and each once."""

import math
import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

SKIPPED = {".git", "node_modules", "target", "dist", "site-packages", "__pycache__", ".venv", "venv", ".locks"}
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
CACHED_REPO = re.compile(r"models--(.+)")


@dataclass(frozen=True)
class Folder:
    path: Path
    files: frozenset[str]


@dataclass(frozen=True)
class _Visit:
    path: Path
    levels_left: float
    is_root: bool = False


def identity(path: Path) -> object:
    """Equal for two paths that lead to the same file, through links of either kind."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino)


def hub_repo_id(folder: Path) -> str | None:
    """The repo that a folder of the Hub cache belongs to."""
    repos = (CACHED_REPO.fullmatch(name) for name, inner in pairwise(folder.resolve().parts) if inner == "snapshots")
    return next((repo[1].replace("--", "/") for repo in repos if repo), None)


def walk(roots: Sequence[Path], depth: int, warn: Callable[[str], object]) -> Iterator[Folder]:
    real, linked = deque(_Visit(root, depth, is_root=True) for root in roots), deque[_Visit]()
    levels_seen: dict[object, float] = {}
    while real or linked:
        visit = (real or linked).popleft()
        if levels_seen.get(key := identity(visit.path), -1) >= visit.levels_left:
            continue
        levels_seen[key] = visit.levels_left
        try:
            with os.scandir(visit.path) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            warn(f"{visit.path} could not be read and was skipped: {error.strerror}.")
            continue
        if not visit.is_root and not ENVIRONMENT_MARKS.isdisjoint(entries):
            continue

        folders = {name for name, entry in entries.items() if _is_folder(entry)}
        yield Folder(visit.path, frozenset(entries.keys() - folders))
        if CACHED_REPO.fullmatch(visit.path.name) and "snapshots" in folders:
            real.extend(_Visit(snapshot, math.inf) for snapshot in _snapshots(visit.path))
            continue
        for name in sorted(folders - SKIPPED):
            # A repo in the Hub cache is read whole, however deep the cache lies.
            levels_left = max(visit.levels_left - 1, 0 if CACHED_REPO.fullmatch(name) else -1)
            if levels_left >= 0 and not name.startswith("datasets--"):
                (linked if entries[name].is_symlink() else real).append(_Visit(visit.path / name, levels_left))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads to itself
        return False


def _snapshots(repo: Path) -> list[Path]:
    """The snapshot of `main` first, so that a file which several revisions share is listed with today's sidecars."""
    try:
        current = (repo / "refs" / "main").read_text(errors="replace").strip()
    except OSError:
        current = ""
    main = [snapshot for snapshot in (repo / "snapshots").glob("*") if snapshot.name == current]
    return [*main, repo / "snapshots"]
