"""Publish an artifact as one commit: audit, upload, check what arrived, and only then tag."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from json import JSONDecodeError
from pathlib import Path
from typing import Any, cast

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import (
    HfHubHTTPError,
    LocalTokenNotFoundError,
    RepositoryNotFoundError,
    RevisionResolutionError,
)
from huggingface_hub.utils import build_hf_headers, get_session, hf_raise_for_status, validate_repo_id

from hub_audit.artifact.errors import ArtifactError, Fault
from hub_audit.artifact.hub_errors import plain_hub_errors
from hub_audit.artifact.layout import CARD
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.sources import COMMIT, HubSource, Source, open_repo
from hub_audit.artifact.verification import check_files, open_manifest, unchanged
from hub_audit.hub.card_updates import with_tags
from hub_audit.hub.commit_plan import (
    CommitPlan,
    plan_commit,
    previous_manifest,
    refuse_stale_signature,
    refuse_unrelated_files,
)
from hub_audit.hub.listing import check_listing


@dataclass(frozen=True)
class Publication:
    """What `publish` did: the `commit`, its `url`, and the digest that pins the artifact."""

    repo_id: str
    manifest_sha256: str
    uploaded: list[str]
    deleted: list[str]
    parent_commit: str | None  # None while the repo does not exist, or when a dry run could not read it
    tag: str | None
    commit: str | None = None  # this and `url` are None in a plan, as after a dry run
    url: str | None = None
    private: bool | None = None
    pull_request: str | None = None  # its URL
    pull_request_ref: str | None = None  # a revision, such as refs/pr/1
    sealed: bool = False  # whether another library loads it

    @property
    def load_line(self) -> str:
        """Python that loads exactly this."""
        pins = f'"{self.repo_id}", revision="{self.commit}", manifest_sha256="{self.manifest_sha256}"'
        if self.sealed:
            return f"hub_audit.verified({pins})"
        return f"AutoModel.from_pretrained({pins}, trust_remote_code=True)"


@dataclass(frozen=True)
class Prepared:
    publication: Publication
    plan: CommitPlan
    is_tagged: bool


def publish(
    folder: str | os.PathLike[str],
    repo_id: str,
    *,
    private: bool | None = None,
    tag: str | None = None,
    revision: str | None = None,
    commit_message: str | None = None,
    commit_description: str | None = None,
    create_pr: bool = False,
    overwrite: bool = False,
    dry_run: bool = False,
    on_plan: Callable[[Publication], object] = lambda planned: None,
    token: str | bool | None = None,
    tags: Sequence[str] = (),
) -> Publication:
    """Replace the artifact in a repo with the one in a folder. Until its one commit lands, the repo is as it was.

    Args:
        folder: The artifact, which is audited first.
        repo_id: As `owner/name`. It is created if need be.
        private: A new repo is private unless this is False. An existing one keeps its visibility: True refuses a
            public one, and the default refuses to put the first model into it.
        tag: Given to the commit once it has been checked. A tag never moves.
        revision: A branch or pull request, in place of main. A new branch starts from main.
        commit_message: By default it names the digest.
        commit_description: The commit's body.
        create_pr: Put the commit into a new pull request.
        overwrite: Allow replacing model files that no manifest in the repo lists.
        dry_run: Audit and plan, but change nothing.
        on_plan: Is given the files and the repo's visibility before anything is sent. It may raise to stop.
        token: By default the one that is logged in.
        tags: Words to find the model by, which join those in its card.

    Raises:
        ArtifactError: The folder, or what arrived, failed its audit.
        ValueError: The repo is not as private as asked, the Hub rejects the card, or a seal lists other files.
        OSError: The Hub failed or refused. The message says whether the commit landed.
    """
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder. Give the folder of the artifact to publish.")
    if tag and (create_pr or (revision or "").startswith("refs/pr/")):
        raise ValueError("A tag would release what is not reviewed yet. Merge, then publish again with the tag.")
    validate_repo_id(repo_id)
    api = HfApi(token=token)
    # A cache of its own: what is read back must come from the Hub, and must not disturb the user's cache.
    with plain_hub_errors(repo_id), tempfile.TemporaryDirectory() as cache:
        if not dry_run and not isinstance(token, str) and get_token() is None:
            raise LocalTokenNotFoundError
        manifest = open_manifest(Source(path))
        with unchanged(path, manifest.files):
            check_files(Source(path), manifest)
            refuse_stale_signature(path, manifest)
            refuse_unrelated_files(path, manifest)
            create = partial(api.create_repo, private=private is not False, exist_ok=True)
            if "/" not in repo_id and not dry_run:  # only the Hub knows whose it will be
                repo_id = create(repo_id).repo_id
            open_at = partial(open_repo, repo_id, token=token, cache_dir=cache, live=True)
            prepare = partial(
                _prepare, api, path, manifest, repo_id, private=private, tag=tag, overwrite=overwrite, tags=tags
            )
            head = None
            with _unless_absent(or_unreachable=dry_run):
                head = open_at(revision=None if _is_new_branch(api, repo_id, revision) else revision)
            prepared = prepare(head)
            on_plan(prepared.publication)
            if dry_run:
                return prepared.publication
            _check_card(api, prepared.plan)
            if head is None:
                create(repo_id)
                prepared = prepare(open_at())  # a new repo has git rules of its own
            if revision and _is_new_branch(api, repo_id, revision):
                api.create_branch(repo_id, branch=revision, revision=prepared.publication.parent_commit)
            planned, plan = prepared.publication, prepared.plan
            additions = [CommitOperationAdd(name, content) for name, content in plan.uploads.items()]
            _upload_large_files(api, repo_id, additions, revision=revision, create_pr=create_pr)

        try:
            commit = api.create_commit(
                repo_id,
                [*additions, *map(CommitOperationDelete, plan.deletions)],
                commit_message=commit_message or f"Publish artifact {manifest.sha256[:12]}",
                commit_description=commit_description,
                revision=revision,
                create_pr=create_pr,
                parent_commit=planned.parent_commit,
            )
        except JSONDecodeError as error:  # the client parses the card check's reply before it looks at the status
            raise OSError(f"The Hub answered with an error page for {repo_id}. Try again later.") from error
        with _after_commit(repo_id, commit.oid, commit.pr_revision):
            arrived = open_at(revision=commit.oid)
            check_listing(arrived, open_manifest(arrived, manifest.sha256))
            if tag and not prepared.is_tagged:
                api.create_tag(repo_id, tag=tag, revision=commit.oid)
            landed = replace(planned, commit=commit.oid, url=commit.commit_url)
            return replace(landed, pull_request=commit.pr_url, pull_request_ref=commit.pr_revision)


def _prepare(
    api: HfApi,
    folder: Path,
    manifest: Manifest,
    repo_id: str,
    head: HubSource | None,
    *,
    private: bool | None,
    tag: str | None,
    overwrite: bool,
    tags: Sequence[str],
) -> Prepared:
    """Everything that can be settled by reading the repo. `head` is None if there is none yet."""
    is_private = bool(api.model_info(repo_id).private) if head else private is not False
    if private and not is_private:
        raise ValueError(
            f"{repo_id} is public, so nothing was published. Make it private in its settings, or choose another repo."
        )
    if private is None and not is_private and head and not head.loadable_files():
        raise ValueError(
            f"{repo_id} is public, and holds no model yet, so nothing was published. "
            "Pass --public to let everyone have this one, or make the repo private in its settings."
        )
    is_tagged = bool(tag and head and _is_tagged(api, head, tag, manifest))
    plan = plan_commit(folder, manifest, repo_id, head, overwrite)
    plan.uploads[CARD] = with_tags(cast(bytes, plan.uploads[CARD]), [tags] if isinstance(tags, str) else tags)
    publication = Publication(
        repo_id=repo_id,
        manifest_sha256=manifest.sha256,
        uploaded=sorted(plan.uploads),
        deleted=plan.deletions,
        parent_commit=head.commit if head else None,
        tag=tag,
        private=is_private,
        sealed=manifest.is_sealed,
    )
    return Prepared(publication, plan, is_tagged)


def _is_new_branch(api: HfApi, repo_id: str, revision: str | None) -> bool:
    if revision is None or revision.startswith("refs/") or COMMIT.fullmatch(revision):
        return False
    with plain_hub_errors(repo_id):
        refs = api.list_repo_refs(repo_id)
    return revision not in {ref.name for ref in (*refs.branches, *refs.tags)}


def _check_card(api: HfApi, plan: CommitPlan) -> None:
    """The client asks this only with the commit, when the weights have gone up."""
    card = plan.uploads.get(CARD)
    if not isinstance(card, bytes):
        return
    response = get_session().post(
        f"{api.endpoint}/api/validate-yaml",
        json={"content": card.decode(), "repoType": "model"},
        headers=build_hf_headers(token=api.token),
    )
    if response.status_code == 400:
        reasons = " ".join(str(error.get("message")) for error in response.json().get("errors", ()))
        raise ValueError(f"The Hub rejects the metadata in {CARD}, so nothing was published. {reasons}")
    hf_raise_for_status(response)


@contextmanager
def _unless_absent(or_unreachable: bool) -> Iterator[None]:
    """A repo need not exist yet, and a dry run needs no connection. But a Hub that fails may hold anything."""
    try:
        yield
    except OSError as error:
        cause = error.__cause__
        if isinstance(cause, RevisionResolutionError):
            cause = cause.__cause__
        is_unreachable = not isinstance(cause, HfHubHTTPError)
        if not (isinstance(cause, RepositoryNotFoundError) or (or_unreachable and is_unreachable)):
            raise


@contextmanager
def _after_commit(repo_id: str, commit: str, pull_request_ref: str | None) -> Iterator[None]:
    """From here on, a failure no longer means that the repo is unchanged."""
    try:
        with plain_hub_errors(repo_id):
            yield
    except ArtifactError as error:
        landed = Fault(repo_id, f"the commit {commit} landed with these faults, and was not tagged")
        raise ArtifactError([*error.faults, landed]) from error
    except OSError as error:
        remedy = "The same command checks and tags it, with no second commit."
        if pull_request_ref:
            remedy = f"Its pull request is open. Check it with `hub-audit verify --revision {pull_request_ref}`."
        raise OSError(f"The commit {commit} landed, but publishing did not finish. {error} {remedy}") from error


def _is_tagged(api: HfApi, head: HubSource, tag: str, manifest: Manifest) -> bool:
    """Whether an earlier run gave `tag` to this very artifact. A tag on any other is refused: tags never move."""
    if tag not in {ref.name for ref in api.list_repo_refs(head.repo_id).tags}:
        return False
    source = open_repo(head.repo_id, revision=tag, token=head.token, cache_dir=head.cache_dir, live=True)
    tagged = previous_manifest(source)
    if tagged is None or tagged.sha256 != manifest.sha256:
        raise FileExistsError(f"{head.repo_id} already has the tag {tag}, on another artifact. Choose a new tag.")
    return True


def _upload_large_files(api: HfApi, repo_id: str, additions: list[CommitOperationAdd], **target: Any) -> None:
    try:
        # With no rules given, the client silently leaves out whatever the repo's .gitignore names.
        api.preupload_lfs_files(repo_id, additions, free_memory=False, gitignore_content="#", **target)
    except RuntimeError as error:  # how the client reports a transfer that broke off
        raise OSError(f"{error} {repo_id} is unchanged. Try again: finished uploads are kept.") from error
