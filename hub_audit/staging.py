"""Replace an artifact so that a crash at any moment loses nothing.

New files are written to a hidden folder inside the target, then renamed into place with the manifest last. Before
the first rename, a claim file in the hidden folder records every name that the old or the new artifact owns, so
that a later save can tell an interrupted one's leftovers from the user's own files.
"""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hub_audit.card_text import refresh_card
from hub_audit.errors import ArtifactError
from hub_audit.layout import CARD, GIT_ATTRIBUTES, MANIFEST, SIGNATURE, files_under, is_inside, with_git_rules
from hub_audit.manifest import read_manifest

STAGING_PREFIX = ".staging-"
CLAIM = ".claim.json"


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yields an empty folder to write an artifact in, and then moves that into `target`."""
    if target.exists() and not target.is_dir():
        raise NotADirectoryError(f"{target} is a file, and an artifact is a folder. Choose another path.")
    created = not target.exists()
    target.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=target))
    try:
        yield staging
        _carry_over(target, staging)
        names = files_under(staging)
        stale = (_owned_files(target) | claimed_files(target)) - set(names)
        (staging / CLAIM).write_text(json.dumps([*names, *stale]), encoding="utf-8")
    except BaseException:
        shutil.rmtree(staging, ignore_errors=True)
        if created:
            with suppress(OSError):
                target.rmdir()
        raise
    for name in sorted(names, key=lambda name: name == MANIFEST):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(target / name)
    for name in stale - {CARD, GIT_ATTRIBUTES}:
        (target / name).unlink(missing_ok=True)
    for leftover in target.glob(f"{STAGING_PREFIX}*"):
        shutil.rmtree(leftover)


def claimed_files(target: Path) -> set[str]:
    """The names that interrupted saves were about to write or remove."""
    names: set[str] = set()
    for claim in target.glob(f"{STAGING_PREFIX}*/{CLAIM}"):
        with suppress(ValueError):  # cut short, so that save had moved nothing
            names.update(json.loads(claim.read_bytes()))
    return set(filter(is_inside, names))


def _owned_files(target: Path) -> set[str]:
    try:
        return {*read_manifest(target).files, SIGNATURE}
    except ArtifactError:
        return set()


def _carry_over(target: Path, staging: Path) -> None:
    """Keep the user's git rules, and their card with its hashes brought up to date."""
    attributes, card = target / GIT_ATTRIBUTES, target / CARD
    rules = attributes.read_text("utf-8", "surrogateescape") if attributes.is_file() else ""
    (staging / GIT_ATTRIBUTES).write_bytes(with_git_rules(rules).encode("utf-8", "surrogateescape"))
    if card.is_file() and not (staging / CARD).exists():
        (staging / CARD).write_bytes(refresh_card(card.read_bytes(), read_manifest(staging)))
