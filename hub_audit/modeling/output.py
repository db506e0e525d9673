"""Save a model together with its card, in a folder that is free for it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from huggingface_hub import EvalResult

from hub_audit.artifact.errors import ArtifactError
from hub_audit.artifact.layout import MANIFEST
from hub_audit.artifact.manifest import Manifest, read_manifest
from hub_audit.artifact.sources import Source
from hub_audit.artifact.verification import stray_faults
from hub_audit.artifact.writers import FOLDER_LOCK
from hub_audit.hub.cards import PathName, write_card
from hub_audit.modeling.staging import STAGING_PREFIX, claimed_files, sole_artifact_writer, staged

if TYPE_CHECKING:
    from hub_audit.modeling.model import AuditedModel, WeightWriter


def check_output(out: PathName, overwrite: bool) -> None:
    """Refuse an occupied output before any work is done. What an interrupted first save left does not occupy it."""
    folder = Path(out).expanduser()
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise NotADirectoryError(f"{nearest} is a file, and an artifact is a folder. Choose another path.")
    if not os.access(nearest, os.W_OK):
        raise PermissionError(f"{nearest} cannot be written to. Choose another path.")
    if overwrite or not folder.exists():
        return
    leftovers = {name.partition("/")[0] for name in claimed_files(folder)} - {MANIFEST} | {".DS_Store", FOLDER_LOCK}
    if any(path.name not in leftovers and not path.name.startswith(STAGING_PREFIX) for path in folder.iterdir()):
        raise FileExistsError(f"{out} is not empty. Choose another folder, or pass --overwrite.")


@contextmanager
def reserved_output(out: PathName, overwrite: bool) -> Iterator[None]:
    """Checks `out`, and keeps other writers from it while its artifact is being made."""
    with sole_artifact_writer(Path(out).expanduser()):
        check_output(out, overwrite)
        yield


def save_artifact(
    model: "AuditedModel",
    out: PathName,
    *,
    overwrite: bool = False,
    eval_results: Sequence[EvalResult] | None = None,
    write_weights: "WeightWriter | None" = None,
    **context: Any,
) -> Manifest:
    """Save `model` with its card. `write_weights` is `save_pretrained`'s, and the rest is `write_card`'s."""
    target = Path(out).expanduser()
    with reserved_output(out, overwrite):
        with staged(target) as folder:
            model.save_pretrained(folder, write_weights=write_weights)
            write_card(folder, eval_results=eval_results, **context)
        manifest = read_manifest(target)
        if faults := stray_faults(Source(target), manifest):
            raise ArtifactError(faults)
    return manifest
