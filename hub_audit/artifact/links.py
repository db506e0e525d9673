"""Links out of a folder, through which sealing or publishing it would take a file from elsewhere."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from hub_audit.artifact.errors import Fault


def link_faults(folder: Path, names: Iterable[str]) -> Iterator[Fault]:
    """Those of `names` that lie outside `folder`. A snapshot of the Hub cache is all links, and is no fault."""
    home = folder.resolve()
    for name in sorted(names):
        target = Path(os.path.realpath(folder / name))
        if not target.is_relative_to(home) and not _is_cached_blob(target):
            yield Fault(name, f"a link leads it out of the folder, to {target}; copy the file in, or remove the link")


def _is_cached_blob(path: Path) -> bool:
    """A cache keeps a file in its repo's `blobs`, or one level down in the `blobs` that its repos share."""
    owner = path.parent.parent
    if path.parent.name == "blobs":
        return owner.name.startswith("models--")
    return owner.name == "blobs" and any(owner.parent.glob("models--*"))
