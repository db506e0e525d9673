"""The commands that tell a reviewer what an artifact holds."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

import hub_audit
from hub_audit.commands.printing import print_differences, print_facts, print_patches
from hub_audit.common.terminal import AUDIT_FAILED, JsonFlag, print_json, printable

Side = Annotated[str, typer.Argument(help="A folder, a Hub repo, or REPO@REVISION.")]


def diff(
    before: Side,
    after: Side,
    as_json: JsonFlag = False,
    patch: Annotated[bool, typer.Option("--patch", help="Show the lines of code that differ.")] = False,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with 1 if they differ.")] = False,
) -> None:
    """Show what changed between two artifacts or revisions: files, config, tensors and code."""
    differences = hub_audit.diff(before, after)
    if as_json:
        print_json({"ok": not (exit_code and not differences.same), **asdict(differences)})
    elif differences.same:
        print("The artifacts are the same.")
    else:
        print_differences(differences, patches=patch)
    if exit_code and not differences.same:
        raise typer.Exit(AUDIT_FAILED)


def code(artifact: Side, as_json: JsonFlag = False) -> None:
    """Tell whether an artifact's code is what a release of this package bundles, without running it."""
    review = hub_audit.review_code(artifact)
    release = "the installed hf-sedd" if review.release == "installed" else f"hf-sedd {review.release}"
    size = f"{review.lines:,} lines in {len(review.files)} file{'s' * (len(review.files) != 1)}"
    if as_json:
        print_json({"ok": review.known, **asdict(review)})
    else:
        if not review.files:
            print(f"{artifact} carries no code.")
        elif review.release is None:
            print(f"The code of {artifact}, {size}, is not this package's. Read it before you trust it.")
        else:
            verdict = "differs from" if review.changes else "is byte for byte"
            print(f"The code of {artifact}, {size}, {verdict} what {release} bundles.")
        print_facts(commit=review.commit)
        for reference in review.outside:
            print(printable(f"Its settings name {reference}, which would come from another repo."))
        print_patches(review.changes)
    if not review.known:
        raise typer.Exit(AUDIT_FAILED)


def bom(artifact: Side, as_json: JsonFlag = False) -> None:
    """Audit an artifact, and print its CycloneDX bill of materials. With --json it is on one line."""
    print(json.dumps(hub_audit.bom(artifact), indent=None if as_json else 2))
