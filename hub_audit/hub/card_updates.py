"""Keep a card true of its artifact, on saving and on publishing, without losing what its author wrote."""

from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import CardData, RepoCard

from hub_audit.artifact.files import replace_file
from hub_audit.artifact.layout import CARD
from hub_audit.artifact.manifest import Manifest, read_manifest
from hub_audit.artifact.running import IS_BUNDLED
from hub_audit.hub.card_lines import (
    FILES_SECTION,
    PUBLISHED,
    card_lines,
    generated_lines,
    read_ledger,
    short_hash,
    with_ledger,
)
from hub_audit.hub.card_notes import read_metadata, with_metadata, with_notes
from hub_audit.hub.card_text import (
    REPO_PLACEHOLDER,
    described_model,
    files_section,
    model_digests,
    plain_card,
)

FIGURES = "model-index"
BASE_MODEL = "base_model"
LICENCE = ("license", "license_name", "license_link")


def card_to_save(folder: Path, new: bytes | None, old: bytes, previous: Manifest | None) -> bytes:
    """The card of the artifact in `folder`, which replaces the `previous` one with its `old` card.

    `new` is the card that came with the artifact, if any did.
    """
    if b"\0" in old:  # UTF-16, which publishing refuses. Its list of files will tell then what it describes.
        return new or old
    manifest, old_text = read_manifest(folder), decoded_card(old)
    if new is None:
        card = _brought_up_to_date(old_text, previous, folder)
    else:
        card = _in_place_of(decoded_card(new), manifest, old_text, previous)
    return encoded_card(card, like=old)


def update_card(folder: Path, previous: Manifest | None) -> None:
    """For a manifest that has just replaced `previous` in place. A folder without a card gets none."""
    if (folder / CARD).is_file():
        replace_file(folder / CARD, card_to_save(folder, None, (folder / CARD).read_bytes(), previous))


def card_to_publish(
    folder: Path, own: bytes | None, in_repo: bytes | None, previous: Manifest | None, repo_id: str
) -> bytes:
    """The folder's `own` card with what was written on the Hub, or else the card that is `in_repo`, or a new one."""
    manifest = read_manifest(folder)
    if own is not None:
        card = _brought_up_to_date(decoded_card(own), None, folder)
        if generated_lines(card):
            card = _with_edits_from_the_hub(card, manifest, decoded_card(in_repo or b""), previous)
    elif in_repo is not None:
        card = _brought_up_to_date(decoded_card(in_repo), previous, folder)
    else:
        card = _new_card(folder)
    metadata = read_metadata(card)
    if _value(metadata, BASE_MODEL) == repo_id:  # it was made from an earlier commit of this very repo
        del metadata[BASE_MODEL]
        earlier = read_metadata(decoded_card(in_repo or b""))
        if _value(earlier, BASE_MODEL) not in (None, repo_id):
            metadata[BASE_MODEL] = earlier[BASE_MODEL]
    try:
        return with_metadata(card, metadata).replace(REPO_PLACEHOLDER, repo_id).encode()
    except UnicodeEncodeError:
        raise ValueError(f"{CARD} is not UTF-8 text, which the Hub needs. Save it as UTF-8.") from None


def with_tags(card: bytes, tags: Iterable[str]) -> bytes:
    if not tags:
        return card
    text = decoded_card(card)
    metadata = read_metadata(text)
    try:
        present = RepoCard(f"---\n{metadata.get('tags', '')}\n---\n").data.get("tags") or []
    except Exception as error:  # PyYAML's, which an artifact's own code may not import
        raise ValueError(f"The tags in {CARD} are not valid YAML, so none can be added. Mend them.") from error
    present = [present] if isinstance(present, str) else present
    joined = list(dict.fromkeys([*present, *tags]))
    if joined == present:
        return card
    return encoded_card(with_metadata(text, metadata | {"tags": CardData(tags=joined).to_yaml() + "\n"}), like=card)


def card_of_replaced_model(card: bytes) -> bytes:
    """What can stay of a card whose weights, which no manifest lists, are being replaced."""
    return _without_figures(decoded_card(card)).encode("utf-8", "surrogateescape")


def _new_card(folder: Path) -> str:
    if IS_BUNDLED:
        return plain_card(folder)
    from hub_audit.hub.cards import render_card

    return render_card(folder)


def _brought_up_to_date(card: str, previous: Manifest | None, folder: Path) -> str:
    """A card of the same model only gets the new hashes. Of another model's, only what its author wrote stays."""
    manifest = read_manifest(folder)
    if manifest.is_sealed or _describes(card, previous, manifest):
        return FILES_SECTION.sub(lambda _: files_section(manifest), card, count=1)
    if generated_lines(card):
        return _in_place_of(_new_card(folder), manifest, card, previous)
    return FILES_SECTION.sub(lambda _: files_section(manifest), _without_figures(card), count=1)


def _without_figures(card: str) -> str:
    return with_metadata(card, {key: entry for key, entry in read_metadata(card).items() if key != FIGURES})


def _describes(card: str, previous: Manifest | None, manifest: Manifest) -> bool:
    """Whether the card is about this manifest's model. One that lists no files is about the artifact beside it."""
    listed = described_model(card)
    if previous and (listed is None or listed in model_digests(previous)):
        return bool(model_digests(previous) & model_digests(manifest))
    return listed is None or listed in model_digests(manifest)


def _in_place_of(card: str, manifest: Manifest, old_card: str, previous: Manifest | None) -> str:
    """A generated card, with the notes and the author's own metadata from the one that it replaces."""
    generated, kept = read_metadata(card), read_metadata(old_card)
    replaced = [key for key in (FIGURES, BASE_MODEL) if key in generated]
    if not _describes(old_card, previous, manifest):
        replaced.append(FIGURES)
    if previous:
        origin = previous.provenance
        if _value(kept, BASE_MODEL) == origin.get("source"):
            replaced.append(BASE_MODEL)
        if all(_value(kept, key) == origin.get(key) for key in LICENCE):
            replaced += LICENCE
        if previous.family != manifest.family:
            replaced += ["library_name", "pipeline_tag", "tags"]
    kept = {key: entry for key, entry in kept.items() if key not in replaced}
    if "license" in kept:
        generated = {key: entry for key, entry in generated.items() if key not in LICENCE}
    card = with_notes(with_metadata(card, generated | kept), old_card, generated_lines(old_card))
    published = read_ledger(old_card, PUBLISHED)
    return card if published is None else with_ledger(card, PUBLISHED, published)


def _with_edits_from_the_hub(card: str, manifest: Manifest, in_repo: str, previous: Manifest | None) -> str:
    """What an earlier publication brought is the folder's to change or withdraw. The rest stays in the repo."""
    metadata, generated = read_metadata(card), generated_lines(card)
    lines = {line.digest for line in card_lines(card) if line.text.strip()}
    from_folder = {*(lines - generated), *map(short_hash, metadata)}
    published = read_ledger(in_repo, PUBLISHED)
    # Without that ledger, a note in the repo may be an earlier wording of one in the folder.
    if previous is None or published is not None or lines <= generated:
        left_behind = {*(published or ()), *generated_lines(in_repo)}
        theirs = {key: entry for key, entry in read_metadata(in_repo).items() if short_hash(key) not in left_behind}
        if not _describes(in_repo, previous, manifest):
            for key in (FIGURES, BASE_MODEL):
                theirs.pop(key, None)
        if "license" in metadata or (previous and _value(theirs, "license") == previous.provenance.get("license")):
            theirs = {key: entry for key, entry in theirs.items() if key not in LICENCE}
        card = with_notes(with_metadata(card, metadata | theirs | metadata), in_repo, left_behind)
    return with_ledger(card, PUBLISHED, from_folder)


def _value(metadata: dict[str, str], key: str) -> str | None:
    return metadata[key].partition(":")[2].strip("\"' \n") if key in metadata else None


def decoded_card(card: bytes) -> str:
    """Bytes of another encoding pass through as they are."""
    return card.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")


def encoded_card(card: str, like: bytes) -> bytes:
    """With the line ends of the card that it replaces."""
    if b"\r\n" in like:
        card = card.replace("\n", "\r\n")
    return card.encode("utf-8", "surrogateescape")
