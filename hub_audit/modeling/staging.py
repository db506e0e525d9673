"""Replace an artifact so that a crash at any moment loses nothing.

New files are written to a hidden folder inside the target, then renamed into place with the manifest last. Before
the first rename, a claim file in the hidden folder records every name that the old or the new artifact owns, so
that the next writer can finish an interrupted save, or tell its leftovers from the user's own files.
"""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hub_audit.artifact.errors import ArtifactError
from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.layout import CARD, GIT_ATTRIBUTES, MANIFEST, SIGNATURE, files_under, is_inside, with_git_rules
from hub_audit.artifact.manifest import Manifest, read_manifest
from hub_audit.artifact.writers import sole_writer
from hub_audit.hub.card_updates import card_to_save

STAGING_PREFIX = ".staging-"
CLAIM = ".claim.json"


@contextmanager
def sole_artifact_writer(target: Path) -> Iterator[None]:
    """Locks `target`, and finishes a replacement that was cut off there, so that the folder can be an input too."""
    with sole_writer(target):
        if (target / MANIFEST).is_file():
            for claim in target.glob(f"{STAGING_PREFIX}*/{CLAIM}"):
                if _can_finish(claim.parent, target):
                    _move_in(claim.parent, target)
                    break
        yield


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yields an empty folder to write an artifact in, and then moves that into `target`."""
    if target.exists() and not target.is_dir():
        raise NotADirectoryError(f"{target} is a file, and an artifact is a folder. Choose another path.")
    with sole_artifact_writer(target):
        created = not target.exists()
        target.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=target))
        try:
            yield staging
            _carry_over(target, staging)
            names = {*files_under(staging), *_owned_files(target), *claimed_files(target)}
            (staging / CLAIM).write_text(json.dumps(sorted(names)), encoding="utf-8")
        except BaseException:
            shutil.rmtree(staging, ignore_errors=True)
            if created:
                with suppress(OSError):
                    target.rmdir()
            raise
        _move_in(staging, target)


def claimed_files(target: Path) -> set[str]:
    """The names that interrupted saves were about to write or remove."""
    names: set[str] = set()
    for claim in target.glob(f"{STAGING_PREFIX}*/{CLAIM}"):
        with suppress(ValueError):  # cut short, so that save had moved nothing
            names.update(json.loads(claim.read_bytes()))
    return set(filter(is_inside, names))


def _can_finish(staging: Path, target: Path) -> bool:
    """Whether its claim is whole, and each of its files is either still staged or in place."""
    with suppress(ArtifactError, ValueError, OSError):
        json.loads((staging / CLAIM).read_bytes())
        return all(
            sha256_file((staging if (staging / name).exists() else target) / name) == record.sha256
            for name, record in read_manifest(staging).files.items()
        )
    return False


def _move_in(staging: Path, target: Path) -> None:
    """Every step can be repeated until the last, the manifest's rename."""
    names = set(files_under(staging)) - {CLAIM}
    for name in claimed_files(target) - names - read_manifest(staging).files.keys() - {CARD, GIT_ATTRIBUTES}:
        (target / name).unlink(missing_ok=True)
    for leftover in set(target.glob(f"{STAGING_PREFIX}*")) - {staging}:
        shutil.rmtree(leftover)
    for name in sorted(names, key=lambda name: (name == MANIFEST, name)):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(target / name)
    shutil.rmtree(staging)


def _previous_manifest(target: Path) -> Manifest | None:
    try:
        return read_manifest(target)
    except ArtifactError:
        return None


def _owned_files(target: Path) -> set[str]:
    previous = _previous_manifest(target)
    return {*previous.files, SIGNATURE} if previous else set()


def _carry_over(target: Path, staging: Path) -> None:
    """Keep the user's git rules, and of their card all that is still true."""
    attributes, card = target / GIT_ATTRIBUTES, target / CARD
    rules = attributes.read_text("utf-8", "surrogateescape") if attributes.is_file() else ""
    (staging / GIT_ATTRIBUTES).write_bytes(with_git_rules(rules).encode("utf-8", "surrogateescape"))
    if card.is_file():
        new = (staging / CARD).read_bytes() if (staging / CARD).exists() else None
        (staging / CARD).write_bytes(card_to_save(staging, new, card.read_bytes(), _previous_manifest(target)))
