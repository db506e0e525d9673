"""What an artifact says of itself."""

import os
from dataclasses import dataclass
from pathlib import Path

from hub_audit.artifact.errors import ArtifactError, Fault
from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.sources import open_source
from hub_audit.hub.auditing import trusted_manifest


@dataclass(frozen=True)
class Description:
    """An artifact's `manifest`, its `commit` if it is a repo, its local `folder`, and its `code` by file name."""

    manifest: Manifest
    commit: str | None
    folder: Path
    code: dict[str, str]


def describe(
    folder_or_repo: str | os.PathLike[str], *, revision: str | None = None, manifest_sha256: str | None = None
) -> Description:
    """Read an artifact's manifest and code, without touching its weights or running anything.

    Args:
        folder_or_repo: A folder or a Hub repo.
        revision: The repo's branch, tag or commit.
        manifest_sha256: The digest that the manifest must have.

    Returns:
        The manifest, and the code, which was checked against it.

    Raises:
        ArtifactError: If the manifest is missing or not the pinned one, or the code is not what it lists.
    """
    source = open_source(folder_or_repo, revision=revision)
    manifest = trusted_manifest(source, revision, manifest_sha256, None)
    names = [name for name in manifest.files if name.endswith(".py")]
    folder = source.fetch(names)
    for name in names:
        found = sha256_file(folder / name) if (folder / name).is_file() else None
        if found != manifest.files[name].sha256:
            raise ArtifactError([Fault(name, "it is not the listed file", manifest.files[name].sha256, found)])
    code = {name: (folder / name).read_text(encoding="utf-8", errors="replace") for name in names}
    return Description(manifest, source.commit, folder, code)
