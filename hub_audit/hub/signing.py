"""OpenSSF model signatures, made and checked offline with an elliptic-curve key pair."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hub_audit.artifact.errors import ArtifactError, Fault
from hub_audit.artifact.layout import CARD, MANIFEST, SIGNATURE
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.sources import Source
from hub_audit.artifact.verification import check_files, open_manifest
from hub_audit.artifact.writers import sole_writer
from hub_audit.hub.commit_plan import files_with_card

try:
    import model_signing
    from cryptography.exceptions import InvalidSignature
    from model_signing._hashing.hashing import Digest
except ImportError as error:
    raise ImportError("Signatures need the sign extra: pip install 'hf-sedd[sign]'") from error

PathName = str | os.PathLike[str]
KEY_ERRORS = (ValueError, TypeError, AttributeError)  # the library lets each of these through for an unfit key
KEY_KINDS = "in PEM form on the curve P-256, P-384 or P-521"
# A licence may be added after signing, and `hf download --local-dir` keeps its records in `.cache`.
ALWAYS_UNSIGNED = (CARD, SIGNATURE, "LICENSE", "LICENSE.md", "LICENSE.txt", "NOTICE", ".cache", ".DS_Store")


class ManifestHashes(model_signing.hashing.Config):
    """Gives the library the manifest's hashes in place of a walk through the folder.

    The audit ties those to the files. So the signature covers exactly the artifact, the weights are not hashed twice,
    and a repo's signature can be checked without downloading them.
    """

    def __init__(self, manifest: Manifest, unsigned: Sequence[str] = ()) -> None:
        super().__init__()
        self.manifest = manifest
        self.unsigned = list(unsigned)

    def hash(self, model_path: Any, *, files_to_hash: Any = None) -> model_signing.manifest.Manifest:
        # Recorded in the signature for other OpenSSF verifiers, which do walk the folder. A Hub cache is all links.
        method = model_signing.manifest.SerializationType.from_args(
            {"method": "files", "hash_type": "sha256", "allow_symlinks": True, "ignore_paths": self.unsigned}
        )
        hashes = {name: record.sha256 for name, record in self.manifest.files.items()} | {
            MANIFEST: self.manifest.sha256
        }
        items = [method.new_item(name, Digest("sha256", bytes.fromhex(sha256))) for name, sha256 in hashes.items()]
        return model_signing.manifest.Manifest(self.manifest.family, items, method)


def sign(folder: PathName, private_key: PathName, *, password: str | None = None) -> Path:
    """Audit an artifact, then write its signature beside it, offline and in the OpenSSF format.

    Args:
        folder: The artifact.
        private_key: The path of an elliptic-curve key in PEM form.
        password: An encrypted key's.

    Returns:
        The signature's path.

    Raises:
        ArtifactError: The artifact failed its audit.
    """
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder. Give the folder of the artifact to sign.")
    signer = model_signing.signing.Config()
    secret: Any = password.encode() if password else None  # annotated as text there, but passed on as bytes
    try:
        signer.use_elliptic_key_signer(private_key=Path(private_key).expanduser(), password=secret)
    except KEY_ERRORS as error:
        raise ValueError(f"{private_key} is not a private key {KEY_KINDS}, or its password is wrong.") from error
    with sole_writer(path):
        manifest = open_manifest(Source(path))
        check_files(Source(path), manifest)
        draft = path / f".{SIGNATURE}.partial"
        signer.set_hashing_config(ManifestHashes(manifest, _unsigned(path, manifest))).sign(path, draft)
        return draft.replace(path / SIGNATURE)


def check_signature(source: Source, manifest: Manifest, public_key: PathName) -> None:
    """Raises ArtifactError unless the key's owner signed this manifest."""
    verifier = model_signing.verifying.Config().set_hashing_config(ManifestHashes(manifest))
    try:
        verifier.use_elliptic_key_verifier(public_key=Path(public_key).expanduser())
    except KEY_ERRORS as error:
        raise ValueError(f"{public_key} is not a public key {KEY_KINDS}.") from error
    path = source.fetch([SIGNATURE]) / SIGNATURE
    if not path.is_file():
        raise ArtifactError([Fault(SIGNATURE, "the file is missing, so the artifact is not signed")])
    try:
        verifier.verify(source.folder, path)
    except (InvalidSignature, LookupError, *KEY_ERRORS) as error:
        raise ArtifactError([Fault(SIGNATURE, _cause(error))]) from error


def _unsigned(folder: Path, manifest: Manifest) -> list[str]:
    """What other verifiers may find beside the model. The signature is published, so it names nothing that is not."""
    card = (folder / CARD).read_bytes() if (folder / CARD).is_file() else b""
    return sorted({*ALWAYS_UNSIGNED, *files_with_card(Source(folder), card)} - manifest.files.keys())


def _cause(error: Exception) -> str:
    if str(error).startswith("Key mismatch"):
        return "it was made with another key"
    if str(error).startswith("Signature mismatch"):
        return "it was made with this key, but for other files"
    return "it is damaged or forged"
