"""What one publishing commit adds to a repo and removes from it."""

import base64
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hub_audit.artifact.errors import ArtifactError, Fault, some_of
from hub_audit.artifact.layout import CARD, GIT_ATTRIBUTES, MANIFEST, SIGNATURE, is_inside, with_git_rules
from hub_audit.artifact.links import link_faults
from hub_audit.artifact.manifest import Manifest, read_manifest
from hub_audit.artifact.roles import Role, role
from hub_audit.artifact.sources import HubSource, Source
from hub_audit.artifact.verification import files_to_list, open_manifest
from hub_audit.hub.card_updates import card_of_replaced_model, card_to_publish

PICTURE_LINK = re.compile(r"""(?:\]\(|src=["'])(?:\./)?([^)"']+\.(?:png|jpe?g|gif|svg|webp))""", re.IGNORECASE)


@dataclass(frozen=True)
class CommitPlan:
    uploads: dict[str, Path | bytes]
    deletions: list[str]


def plan_commit(folder: Path, manifest: Manifest, repo_id: str, head: HubSource | None, overwrite: bool) -> CommitPlan:
    """Only the artifact and its card go up, never the rest of the folder. `head` is None for a new repo."""
    card = _card(folder, head, repo_id)
    extras = [name for name in (SIGNATURE, *files_with_card(Source(folder), card)) if (folder / name).is_file()]
    if faults := list(link_faults(folder, [CARD, *extras])):
        raise ArtifactError(faults)
    uploads: dict[str, Path | bytes] = {name: folder / name for name in (*manifest.files, MANIFEST, *extras)}
    # The repo's own rules stay, because its other large files depend on them.
    uploads[GIT_ATTRIBUTES] = with_git_rules((_remote_file(head, GIT_ATTRIBUTES) or b"").decode()).encode()
    uploads[CARD] = card
    return CommitPlan(uploads, _deletions(head, manifest, set(uploads), overwrite) if head else [])


def files_with_card(source: Source, card: bytes) -> list[str]:
    """The source's licence files, and the names of the pictures that the card shows."""
    names = {*source.listed_names(), *(path.name for path in source.folder.iterdir() if path.is_file())}
    licences = sorted(name for name in names if "/" not in name and role(name) is Role.LICENCE)
    return [*licences, *filter(is_inside, PICTURE_LINK.findall(card.decode(errors="replace")))]


def refuse_unrelated_files(folder: Path, manifest: Manifest) -> None:
    """A seal may list what is not the model's: those of hf-sedd 0.2 took nearly all that lay in the folder."""
    if not manifest.is_sealed:
        return
    from hub_audit.artifact.contents import unrelated_files  # a model's own code has no use for it

    if unrelated := unrelated_files(Source(folder), manifest):
        raise ValueError(
            f"The seal of {folder} lists files that no loader reads, so nothing was published: "
            f"{some_of(unrelated, 30)}. Run `hub-audit seal {folder} --overwrite`, with --include for any that "
            "the model needs."
        )
    if faults := list(link_faults(folder, manifest.files)):
        raise ArtifactError(faults)


def refuse_stale_signature(folder: Path, manifest: Manifest) -> None:
    """Without the public key, all that can be told is whether the signature speaks of this manifest."""
    if not (folder / SIGNATURE).exists():
        return
    with suppress(ValueError, KeyError, TypeError):
        envelope = json.loads((folder / SIGNATURE).read_bytes())["dsseEnvelope"]
        if manifest.sha256.encode() in base64.b64decode(envelope["payload"]):
            return
    raise ArtifactError([Fault(SIGNATURE, "it is not a signature of this artifact; sign again, or remove it")])


def previous_manifest(source: Source) -> Manifest | None:
    try:
        return open_manifest(source)
    except ArtifactError:
        return None


def _deletions(head: HubSource, manifest: Manifest, uploads: set[str], overwrite: bool) -> list[str]:
    previous = previous_manifest(head)
    owned = set(previous.files) if previous else set()
    foreign = files_to_list(head, manifest) - owned
    if foreign and not overwrite:
        raise FileExistsError(
            f"{head.repo_id} holds model files that no manifest there lists: {some_of(foreign)}. "
            "Choose another repo, or pass --overwrite to replace them."
        )
    if previous is None or previous.sha256 != manifest.sha256:
        owned.add(SIGNATURE)
    return sorted((owned | foreign).intersection(head.listed_names()) - uploads)


def _card(folder: Path, head: HubSource | None, repo_id: str) -> bytes:
    own = (folder / CARD).read_bytes() if (folder / CARD).is_file() else None
    previous = previous_manifest(head) if head else None
    in_repo = _remote_file(head, CARD)
    if head and in_repo and previous is None and files_to_list(head, read_manifest(folder)):
        in_repo = card_of_replaced_model(in_repo) if own is None else None
    return card_to_publish(folder, own, in_repo, previous, repo_id)


def _remote_file(head: HubSource | None, name: str) -> bytes | None:
    return (head.fetch([name]) / name).read_bytes() if head and name in head.listed_names() else None
