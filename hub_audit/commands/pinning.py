"""The commands that bring other libraries' and other people's models under the audit."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.filesize import decimal

import hub_audit
from hub_audit.artifact.errors import some_of
from hub_audit.commands.printing import print_differences, print_facts, print_notes
from hub_audit.common.terminal import JsonFlag, print_json

if TYPE_CHECKING:
    from hub_audit.hub.locks import LockChange


def seal(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A model that was saved as safetensors.")],
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="A further file, folder or glob in DIR to hash and publish. Repeatable."),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(help="What it was made from: a folder or REPO[@REVISION].", show_default="an adapter's"),
    ] = None,
    allow_non_finite: Annotated[bool, typer.Option("--allow-non-finite", help="Accept NaNs and infinities.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Seal again after the files have changed.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a manifest for a transformers, PEFT, sentence-transformers or diffusers folder."""
    result = hub_audit.seal(
        folder, include=include or (), base=base, allow_non_finite=allow_non_finite, overwrite=overwrite
    )
    manifest, origin = result.manifest, result.manifest.provenance
    print_notes(result.notes)
    if as_json:
        print_json({"ok": True, "path": folder, "manifest_sha256": manifest.sha256, **asdict(result)})
        return
    size = decimal(sum(record.size_bytes for record in manifest.files.values()))
    done = f"Sealed {folder}" if result.written else f"{folder} is sealed already"
    print(f"{done}: a {manifest.family} model of {len(manifest.files)} files, {size}.")
    print_facts(
        manifest=manifest.sha256,
        base=origin.get("source") and f"{origin['source']}@{origin.get('revision')}",
        base_hash=origin.get("base_sha256"),
        left_out=f"{some_of(result.left_out, 30)} (take any with --include)" if result.left_out else None,
    )


def lock(
    repos: Annotated[
        list[str] | None, typer.Argument(metavar="[REPO[@REVISION]]...", help="The Hub repos to lock, check or update.")
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Further files to lock, such as a variant or one GGUF. Repeatable."),
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Hash the locked files, from the cache if there.")] = False,
    update: Annotated[bool, typer.Option("--update", help="Show what has changed, then lock that.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Write nothing.")] = False,
    file: Annotated[Path | None, typer.Option(help="The lock file.", show_default="the nearest models.lock")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Pin Hub models to a commit and to the SHA-256 of each file, in models.lock."""
    if check and update:
        raise ValueError("Pass --check or --update, not both. To look without writing, pass --update --dry-run.")
    if check and include:
        raise ValueError("--check hashes what is locked. To lock more with --include, leave --check out.")
    if check:
        entries = hub_audit.check_lock(*repos or (), lock_file=file)
        if as_json:
            print_json({"ok": True, "models": list(map(asdict, entries)), "faults": []})
            return
        for entry in entries:
            print(f"{entry.repo_id} passed: {len(entry.pin.files)} files at {entry.pin.commit}.")
        return

    def show(change: "LockChange") -> None:
        print_notes(change.notes)
        if not as_json:
            _print_change(change)

    changes = hub_audit.lock(
        *repos or (), lock_file=file, include=include or (), update=update, dry_run=dry_run, on_change=show
    )
    written = not dry_run and any(change.kind != "kept" for change in changes)
    if as_json:
        print_json({"ok": True, "written": written, "changes": list(map(asdict, changes))})
    else:
        print("Wrote the lock." if written else "The lock was not changed.")


def _print_change(change: "LockChange") -> None:
    name, pin = change.locked.repo_id, change.locked.pin
    if change.differences:
        print(f"{name}: {change.previous_commit} -> {pin.commit}")
        print_differences(change.differences, patches=True)
        if change.differences.same:
            print("  No locked file differs.")
    else:
        print(f"{name}: {'stays' if change.kind == 'kept' else f'{len(pin.files)} files'} at {pin.commit}")
