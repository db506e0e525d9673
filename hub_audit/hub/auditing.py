"""Audit an artifact without loading it or running its code."""

import os
from dataclasses import dataclass
from typing import Literal

from hub_audit.artifact.layout import SIGNATURE
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.sources import HubSource, Source, open_source
from hub_audit.artifact.verification import check_files, open_manifest
from hub_audit.hub.listing import check_listing
from hub_audit.hub.names import name_and_revision, scratch_cache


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
    finite: bool = True  # False if it was sealed with NaNs or infinities


def verify(
    folder_or_repo: str | os.PathLike[str],
    *,
    revision: str | None = None,
    manifest_sha256: str | None = None,
    public_key: str | os.PathLike[str] | None = None,
    download_weights: bool = True,
    token: str | bool | None = None,
) -> Audit:
    """Audit an artifact without loading it or running its code.

    Args:
        folder_or_repo: A folder, a Hub repo or `repo@revision`.
        revision: The repo's branch, tag or commit.
        manifest_sha256: The digest that its manifest must have.
        public_key: The PEM key that must have signed it.
        download_weights: If False, a repo's weights are judged by the hashes that the Hub lists for them.
        token: For private and gated repos. By default the one that is logged in.

    Returns:
        What was proved.

    Raises:
        ArtifactError: With every fault that was found.
    """
    name, named_revision = name_and_revision(folder_or_repo)
    if revision and named_revision and revision != named_revision:
        raise ValueError(f"There are two revisions, {named_revision} and {revision}. Give one.")
    revision = revision or named_revision
    with scratch_cache() as scratch:
        cache = None if download_weights else scratch
        source = open_source(name, revision=revision, token=token, cache_dir=cache, live=True)
        manifest = trusted_manifest(source, revision, manifest_sha256, public_key)
        signature: Literal["verified", "unchecked", "absent"] = "verified"
        if public_key is None:
            signature = "unchecked" if source.has(SIGNATURE) else "absent"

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
        finite=manifest.is_finite,
    )


def trusted_manifest(
    source: Source, revision: str | None, manifest_sha256: str | None, public_key: str | os.PathLike[str] | None
) -> Manifest:
    """The source's manifest, once it has passed the digest and the key that were given."""
    if revision and not source.repo_id:
        raise ValueError(f"{source.folder} is a folder, and only a Hub repo has revisions. Leave the revision out.")
    manifest = open_manifest(source, manifest_sha256)
    if public_key is not None:
        from hub_audit.hub.signing import check_signature

        check_signature(source, manifest, public_key)
    return manifest
