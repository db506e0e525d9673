"""Give an artifact this release's code, and leave the rest of it as it is."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from hub_audit.artifact.errors import CHANGED_WHILE_READ, ArtifactError, Fault
from hub_audit.artifact.layout import CALIBRATION, CARD, CONFIG, MANIFEST, SIGNATURE
from hub_audit.artifact.links import link_faults
from hub_audit.artifact.manifest import Manifest, read_manifest
from hub_audit.artifact.roles import is_editable, loadable_files
from hub_audit.artifact.sources import Source
from hub_audit.artifact.verification import open_manifest, stray_faults
from hub_audit.hub.card_lines import with_rewritten_lines
from hub_audit.hub.card_text import written_by
from hub_audit.hub.card_updates import card_to_save, decoded_card, encoded_card
from hub_audit.hub.commit_plan import files_with_card
from hub_audit.hub.data_names import card_without_file_names, without_file_names
from hub_audit.hub.families import declared_families
from hub_audit.hub.names import open_named
from hub_audit.modeling.model import AuditedModel
from hub_audit.modeling.output import reserved_output
from hub_audit.modeling.saving import finish_config, list_again, list_saved_files, write_errors_as_os_errors
from hub_audit.modeling.staging import staged

PathName = str | os.PathLike[str]
WRITTEN_BY = re.compile(r"(?<=^- )Written by (?:[\w-]+ [\w.+]+, )*[\w-]+ [\w.+]+\.$", re.MULTILINE)


def refresh(
    artifact: PathName,
    out: PathName | None = None,
    *,
    manifest_sha256: str | None = None,
    overwrite: bool = False,
    accept_edits: bool = False,
) -> Manifest:
    """Saves an artifact again with this release's code, so that fixes reach those who load it with `AutoModel`.

    None of the artifact's own code is run. Its weights, tokenizer and calibration are kept byte for byte, and so are
    its provenance, its licence, and its card's text, figures and pictures. Only the name of a data file, which
    releases up to 0.2.0 recorded, is dropped. New code gives it a new digest, so a signature must be made again.

    Args:
        artifact: A folder, a Hub repo or `repo@revision`.
        out: The folder to write. By default, a folder is refreshed in place.
        manifest_sha256: The digest that its manifest must have.
        overwrite: Whether to replace what is in another `out`.
        accept_edits: First list the tokenizer's files and `generation_config.json` as they are now, in a folder where
            you changed them yourself. Every other file must still be intact.

    Returns:
        The new manifest.

    Raises:
        ArtifactError: It failed its audit.
        ValueError: It is of no family that is installed, or it is a repo and `out` is not given.
        FileExistsError: If `out` is not empty.
    """
    source = open_named(artifact)
    if out is None and source.repo_id:
        raise ValueError(f"{artifact} is a Hub repo. Give a folder to write, and then publish that.")
    if accept_edits and (out is not None or source.repo_id):
        raise ValueError("Edits are accepted in place, in a folder. Leave out the folder to write.")
    target = source.folder if out is None else Path(out).expanduser()
    with reserved_output(target, overwrite or target.resolve() == source.folder.resolve()):
        manifest = open_manifest(source, manifest_sha256)
        if manifest.is_sealed:
            raise ValueError(f"{artifact} is a sealed {manifest.family} folder, which carries none of our code.")
        family = next((each for each in declared_families() if each.name == manifest.family), None)
        if family is None:
            raise ValueError(f"{artifact} is of the family {manifest.family!r}, which no installed package declares.")
        with _edits_listed(source.folder, manifest) if accept_edits else nullcontext(manifest) as listed:
            # Loading audits it, and shows that this release's code can read it.
            model = family.model_class().from_pretrained(
                source.repo_id or source.folder, revision=source.commit, manifest_sha256=listed.sha256
            )
            if accept_edits:
                model._check_companions()
        return save_with_current_code(model, source, target)


@contextmanager
def _edits_listed(folder: Path, manifest: Manifest) -> Iterator[Manifest]:
    """If the block fails, the manifest, the card and the signature are as they were."""
    if CALIBRATION in manifest.files:
        raise ValueError(f"{folder} has a calibration, which holds only for its tokenizer as it was. Undo the edit.")
    before = {name: (folder / name).read_bytes() for name in (MANIFEST, CARD, SIGNATURE) if (folder / name).is_file()}
    try:
        yield list_again(folder, manifest, sorted(filter(is_editable, loadable_files(folder))))
    except BaseException:
        for name, content in before.items():
            (folder / name).write_bytes(content)
        raise


def save_with_current_code(model: AuditedModel, source: Source, out: Path, tokenizer: Any = None) -> Manifest:
    """Writes the files of `source`, which `model` was just loaded from, with the model's code and any `tokenizer`."""
    old, target = read_manifest(source.folder, model.manifest_sha256), out.expanduser()
    kept = [name for name in old.files if not name.endswith(".py")]
    with staged(target) as folder, write_errors_as_os_errors():
        _copy(source, kept, folder)
        model._write_code(folder)
        if tokenizer is not None:
            tokenizer.save_pretrained(os.fspath(folder))
        finish_config(folder, **model._code_references())
        new = list_saved_files(
            folder,
            family=old.family,
            weights_variant=old.weights_variant,
            provenance=without_file_names(old.provenance),
        )
        if changed := [name for name in kept if name != CONFIG and new.files[name] != old.files[name]]:
            raise ArtifactError(Fault(name, CHANGED_WHILE_READ) for name in changed)

        card = b""
        if (source.fetch([CARD]) / CARD).is_file():
            card = _refreshed_card((source.folder / CARD).read_bytes(), old, new)
            (folder / CARD).write_bytes(card_to_save(folder, None, card, old))
        extras = files_with_card(source, card)
        if new.sha256 == old.sha256:
            extras.append(SIGNATURE)
        if faults := list(link_faults(source.folder, [CARD, *extras])):  # as copies, they would be published
            raise ArtifactError(faults)
        _copy(source, [name for name in extras if source.has(name)], folder)
    if faults := stray_faults(Source(target), new):
        raise ArtifactError(faults)
    return new


def _refreshed_card(card: bytes, old: Manifest, new: Manifest) -> bytes:
    before = decoded_card(card)
    text = card_without_file_names(WRITTEN_BY.sub(lambda _: written_by(new), before), old.provenance)
    if text == before:
        return card
    return encoded_card(with_rewritten_lines(text, before), like=card)


def _copy(source: Source, names: list[str], folder: Path) -> None:
    source.fetch(names)
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source.folder / name, folder / name)
