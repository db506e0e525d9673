"""The commands that audit, sign and publish an artifact."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.filesize import decimal

import hub_audit
from hub_audit.artifact.errors import ArtifactError
from hub_audit.commands.printing import print_facts
from hub_audit.common.terminal import AUDIT_FAILED, JsonFlag, failure_report, print_json, printable, stderr

if TYPE_CHECKING:
    from hub_audit.hub.publishing import Publication

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="An artifact's folder.")]

CHECKS = {
    "full": "full: every file was hashed, and every weight is finite",
    "listed": "listed: the weights were not downloaded, but judged by the hashes that the Hub lists",
}
NOT_FINITE = "full: every file was hashed; it was sealed with NaNs or infinities"
SIGNATURES = {
    "verified": "made with the given key",
    "unchecked": "present, but not checked (pass --public-key)",
    "absent": "none",
}


def verify(
    source: Annotated[str, typer.Argument(metavar="DIR_OR_REPO", help="An artifact's folder or Hub repo.")],
    revision: Annotated[str | None, typer.Option(help="The repo's branch, tag or commit.")] = None,
    manifest_sha256: Annotated[
        str | None, typer.Option(metavar="HEX", help="The SHA-256 that its manifest must have.")
    ] = None,
    public_key: Annotated[Path | None, typer.Option(help="The PEM key that must have signed it.")] = None,
    download_weights: Annotated[bool, typer.Option(help="Read a repo's weights, or trust its listed hashes.")] = True,
    as_json: JsonFlag = False,
) -> None:
    """Audit an artifact without loading it or running its code."""
    try:
        audit = hub_audit.verify(
            source,
            revision=revision,
            manifest_sha256=manifest_sha256,
            public_key=public_key,
            download_weights=download_weights,
        )
    except ArtifactError as error:
        if not as_json:
            raise
        print_json(failure_report(error) | {"source": source})
        raise typer.Exit(AUDIT_FAILED) from error
    if as_json:
        print_json({"ok": True, **asdict(audit), "faults": []})
        return
    print(f"{source} passed: a {audit.family} artifact of {audit.file_count} files, {decimal(audit.size_bytes)}.")
    print_facts(
        commit=audit.commit,
        check=CHECKS[audit.check] if audit.finite or audit.check == "listed" else NOT_FINITE,
        manifest=audit.manifest_sha256 + (" (as pinned)" if audit.pinned else ""),
        signature=SIGNATURES[audit.signature],
    )


def publish(
    folder: Folder,
    repo: Annotated[str, typer.Argument(help="The Hub repo, as owner/name. It is created if need be.")],
    private: Annotated[
        bool | None,
        typer.Option(
            "--private/--public",
            help="A new repo's visibility. --private refuses an existing public one.",
            show_default="private",
        ),
    ] = None,
    tag: Annotated[str | None, typer.Option(help="A tag for the commit, given once it has been checked.")] = None,
    revision: Annotated[str | None, typer.Option(help="A branch or refs/pr/N to publish to, in place of main.")] = None,
    message: Annotated[str | None, typer.Option(help="The commit's message.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model that has no manifest.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Audit and show the plan, but change nothing.")] = False,
    as_json: JsonFlag = False,
    create_pr: Annotated[bool, typer.Option("--create-pr", help="Open a pull request with the commit.")] = False,
    space: Annotated[bool, typer.Option("--space", help="Also make a Space where people can try it.")] = False,
) -> None:
    """Audit an artifact, upload it as one commit, check what arrived, and tag it."""
    from hub_audit.hub.spaces import check_existing_space, check_space, publish_space

    if space:
        if create_pr or (revision or "").startswith("refs/pr/"):
            raise ValueError("A Space would show what is not reviewed yet. Merge, then publish again with --space.")
        check_space(folder)

    def announce(planned: "Publication") -> None:
        if space and (planned.parent_commit or not dry_run):  # a dry run may have no connection
            check_existing_space(planned, overwrite=overwrite)
        if not dry_run:
            heading = f"Publishing to {planned.repo_id}, which {_visibility_told(planned)}:"
            stderr.print("\n".join([heading, *_steps(planned)]), soft_wrap=True)

    result = hub_audit.publish(
        folder,
        repo,
        private=private,
        tag=tag,
        revision=revision,
        commit_message=message,
        create_pr=create_pr,
        overwrite=overwrite,
        dry_run=dry_run,
        on_plan=announce,
    )
    space_url = publish_space(result, overwrite=overwrite) if space and not dry_run else None
    if space_url and result.private:
        stderr.print("The model is private, so give the Space a secret HF_TOKEN that can read it.", soft_wrap=True)
    if as_json:
        print_json({"ok": True, **asdict(result), "dry_run": dry_run, "space": space_url})
    elif dry_run:
        unread = "" if result.parent_commit else " It does not exist yet or could not be read, so it counts as empty."
        print(f"Dry run: {result.repo_id}, which {_visibility_told(result)}, was not changed.{unread}")
        print(*_steps(result), sep="\n")
        print_facts(manifest=result.manifest_sha256, tag=result.tag)
    else:
        print(_headline(result))
        print_facts(
            commit=result.commit,
            manifest=result.manifest_sha256,
            tag=result.tag,
            revision=result.pull_request_ref,
            space=space_url,
        )
        print(f"Load exactly this with:\n  {result.load_line}")


def sign(
    folder: Folder,
    private_key: Annotated[Path, typer.Option(help="An elliptic-curve key in PEM form.")],
    password: Annotated[
        str | None,
        typer.Option(
            envvar="HUB_AUDIT_KEY_PASSWORD", help="An encrypted key's password. It is asked for if not given."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Audit an artifact and sign it, offline, in the OpenSSF format."""
    if password is None and b"ENCRYPTED" in private_key.expanduser().read_bytes():
        password = typer.prompt("The key's password", hide_input=True, err=True)
    signature = hub_audit.sign(folder, private_key, password=password)
    if as_json:
        print_json({"ok": True, "signature": signature})
    else:
        print(f"Signed: {signature}")


def _steps(plan: "Publication") -> list[str]:
    uploads = [f"  upload  {printable(name)}" for name in plan.uploaded]
    return uploads + [f"  delete  {printable(name)}" for name in plan.deleted]


def _visibility_told(plan: "Publication") -> str:
    return f"{'stays' if plan.parent_commit else 'will be'} {_visibility(plan.private)}"


def _headline(result: "Publication") -> str:
    repo = f"{result.repo_id} ({_visibility(result.private)})"
    if result.pull_request:
        return f"Opened a pull request on {repo}: {result.pull_request}"
    if result.commit == result.parent_commit:
        return f"{repo} holds this artifact already, so nothing was committed: {result.url}"
    return f"Published {repo}: {result.url}"


def _visibility(private: bool | None) -> str:
    return "private" if private else "public"
