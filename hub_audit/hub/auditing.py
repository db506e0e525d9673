"""Audit an artifact without loading it or running its code."""

import os
import tempfile
from dataclasses import dataclass
from typing import Literal

from hub_audit.artifact.layout import SIGNATURE
from hub_audit.artifact.sources import HubSource, open_source
from hub_audit.artifact.verification import check_files, open_manifest
from hub_audit.hub.listing import check_listing


@dataclass(frozen=True)
class Audit:
    """What was proved about an artifact that passed."""

    source: str
    commit: str | None
    family: str
    manifest_sha256: str
    file_count: int
    size_bytes: int
    check: Literal["full", "listed"]  # whether the weights were read, or the Hub's listed hashes were trusted
    pinned: bool  # whether the manifest was compared with a digest from elsewhere
    signature: Literal["verified", "unchecked", "absent"]


def verify(
    folder_or_repo: str | os.PathLike[str],
    *,
    revision: str | None = None,
    manifest_sha256: str | None = None,
    public_key: str | os.PathLike[str] | None = None,
    download_weights: bool = True,
    token: str | bool | None = None,
) -> Audit:
    """Raises ArtifactError with every fault that was found.

    With `download_weights=False`, a repo's weights are judged by the hashes that the Hub lists for them.
    """
    with tempfile.TemporaryDirectory() as scratch:
        # A snapshot without weights in the user's cache would hide an older, whole one from offline loads.
        cache = None if download_weights else scratch
        source = open_source(folder_or_repo, revision=revision, token=token, cache_dir=cache, live=True)
        if revision and not source.repo_id:
            raise ValueError(
                f"{folder_or_repo} is a folder, and only a Hub repo has revisions. Leave the revision out."
            )
        manifest = open_manifest(source, manifest_sha256)
        signature: Literal["verified", "unchecked", "absent"] = "verified"
        if public_key is not None:
            from hub_audit.hub.signing import check_signature

            check_signature(source, manifest, public_key)
        elif isinstance(source, HubSource):
            signature = "unchecked" if SIGNATURE in source.listing else "absent"
        else:
            signature = "unchecked" if (source.folder / SIGNATURE).exists() else "absent"

        check: Literal["full", "listed"] = "full"
        if isinstance(source, HubSource) and not download_weights:
            check = "listed"
            check_listing(source, manifest)
        else:
            check_files(source, manifest)
    return Audit(
        source=os.fspath(folder_or_repo),
        commit=source.commit,
        family=manifest.family,
        manifest_sha256=manifest.sha256,
        file_count=len(manifest.files),
        size_bytes=sum(record.size_bytes for record in manifest.files.values()),
        check=check,
        pinned=manifest_sha256 is not None,
        signature=signature,
    )
