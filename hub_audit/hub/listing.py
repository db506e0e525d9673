"""Audit a Hub repo without downloading its weights, from the SHA-256 that the Hub lists for each of them."""

from huggingface_hub import HfApi
from huggingface_hub.hf_api import RepoFile

from hub_audit.artifact.errors import ArtifactError, Fault
from hub_audit.artifact.hub_errors import plain_hub_errors
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.sources import HubSource
from hub_audit.artifact.verification import faults_beside_weights, hash_fault, size_fault, weight_faults


def check_listing(source: HubSource, manifest: Manifest) -> None:
    """Raises ArtifactError with every fault. Files other than the weights are downloaded and hashed as usual."""
    listed = listed_files(source)
    faults = faults_beside_weights(source, manifest)
    for name in manifest.weight_files:
        record, entry = manifest.files[name], listed.get(name)
        if entry is None:
            faults.append(Fault(name, "the file is missing"))
        elif entry.lfs is None:  # kept in git itself, so it is small and has no listed SHA-256
            faults += weight_faults(source.fetch([name]), name, record)
        elif fault := size_fault(name, record, entry.size) or hash_fault(name, record, entry.lfs.sha256):
            faults.append(fault)
    if faults:
        raise ArtifactError(faults)


def listed_files(source: HubSource) -> dict[str, RepoFile]:
    with plain_hub_errors(source.repo_id):
        tree = HfApi(token=source.token).list_repo_tree(source.repo_id, revision=source.commit, recursive=True)
        return {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}
