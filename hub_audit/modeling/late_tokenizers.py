"""A tokenizer that is saved or pushed after its model, as a Trainer and most scripts do.

It overwrites files that the manifest lists, and transformers offers no hook for it. So once a model has been saved, two
methods of tokenizers are wrapped. They act only on an artifact whose manifest this very process wrote, check that the
tokenizer suits the model, and list the new files. Loading is no more lenient for it.
"""

import filecmp
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, HfApi
from transformers import AutoTokenizer, PreTrainedTokenizerBase

from hub_audit.artifact.hashing import sha256_file
from hub_audit.artifact.layout import CARD, MANIFEST, files_under
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.roles import is_tokenizer_file, loadable_files
from hub_audit.artifact.sources import Source, open_repo
from hub_audit.hub.card_updates import with_tags
from hub_audit.hub.commit_plan import previous_manifest
from hub_audit.modeling.saving import list_again


@dataclass(frozen=True)
class SavedModel:
    accept: Callable[[Any], Any]
    """From a tokenizer to the one to write for it, or a ValueError."""
    model: weakref.ref[Any]

    def write(self, tokenizer: Any, save: Callable[[Any], Any], folder: Path, manifest: Manifest) -> Any:
        accepted = self.accept(tokenizer)
        paths = save(accepted)
        written = [Path(path).relative_to(folder).as_posix() for path in paths if Path(path).is_file()]
        listed = list_again(folder, manifest, written)
        _saved_models()[listed.sha256] = self
        model = self.model()
        if model is not None and model.manifest_sha256 == manifest.sha256:
            model.tokenizer, model.manifest_sha256 = accepted, listed.sha256
        return paths


def expect_tokenizer(model: Any, accept: Callable[[Any], Any]) -> None:
    """For the artifact that `model` has just saved."""
    _saved_models()[model.manifest_sha256] = SavedModel(accept, weakref.ref(model))


def tokenizer_saved_before(folder: Path, config: Any) -> Any:
    """The tokenizer in `folder`, unless it came with the artifact that is there."""
    if not (folder / "tokenizer_config.json").is_file():
        return None
    manifest = previous_manifest(Source(folder))
    listed = {name: record.sha256 for name, record in manifest.files.items()} if manifest else {}
    names = filter(is_tokenizer_file, loadable_files(folder))
    if all(listed.get(name) == sha256_file(folder / name) for name in names):
        return None
    with suppress(Exception):  # a damaged one is simply replaced
        return AutoTokenizer.from_pretrained(folder, config=config, trust_remote_code=False)
    return None


def _saved_models() -> dict[str, SavedModel]:
    """By the digests of their manifests. Every artifact's copy of this code shares them, and one pair of wrappers."""
    base: Any = PreTrainedTokenizerBase
    if not hasattr(base, "_audited_models"):
        base._audited_models = {}
        base.save_pretrained = _saving_into_artifacts(base.save_pretrained)
        base.push_to_hub = _pushing_into_artifacts(base.push_to_hub)
    return base._audited_models


def _own_manifest(source: Source) -> Manifest | None:
    manifest = previous_manifest(source)
    return manifest if manifest and manifest.sha256 in _saved_models() else None


def _saving_into_artifacts(stock: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(stock)
    def save_pretrained(tokenizer: Any, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:
        def save(accepted: Any) -> Any:
            return stock(accepted, save_directory, *args, **kwargs)

        folder = Path(save_directory)
        _complete_copied_checkpoint(folder)
        manifest = _own_manifest(Source(folder))
        if manifest is None:
            return save(tokenizer)
        is_pushed = kwargs.pop("push_to_hub", False)  # the stock push would leave the manifest behind
        paths = _saved_models()[manifest.sha256].write(tokenizer, save, folder, manifest)
        if is_pushed:
            tokenizer.push_to_hub(**{"repo_id": folder.resolve().name} | kwargs)
        return paths

    return save_pretrained


def _complete_copied_checkpoint(folder: Path) -> None:
    """Before a Trainer pushes a checkpoint, it copies only the weights and configs up into its output folder."""
    present = previous_manifest(Source(folder))
    for checkpoint in folder.glob("checkpoint-*"):
        manifest = _own_manifest(Source(checkpoint))
        if manifest is None:
            continue
        weights = manifest.weight_files
        is_listed = present and all(present.files.get(name) == manifest.files[name] for name in weights)
        if not is_listed and filecmp.cmpfiles(checkpoint, folder, weights, shallow=False)[0] == weights:
            for name in (*manifest.other_files, MANIFEST):
                (folder / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(checkpoint / name, folder / name)
            return


def _pushing_into_artifacts(stock: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(stock)
    def push_to_hub(tokenizer: Any, repo_id: str, **options: Any) -> Any:
        token, revision = options.get("token"), options.get("revision")
        api = HfApi(token=token)
        full_id = api.create_repo(repo_id, private=options.get("private"), exist_ok=True).repo_id
        with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as draft:
            manifest, folder = None, Path(draft)
            with suppress(OSError):  # such as a branch that is yet to be made
                head = open_repo(full_id, revision=revision, token=token, cache_dir=cache, live=True)
                manifest = _own_manifest(head)
            if manifest is None:
                return stock(tokenizer, repo_id, **options)
            if (head.fetch([CARD]) / CARD).is_file():
                (folder / CARD).write_bytes(with_tags((head.folder / CARD).read_bytes(), options.get("tags") or ()))
            _saved_models()[manifest.sha256].write(
                tokenizer, lambda each: each.save_pretrained(draft), folder, manifest
            )
            return api.create_commit(
                full_id,
                [CommitOperationAdd(name, folder / name) for name in files_under(folder)],
                commit_message=options.get("commit_message") or "Upload tokenizer",
                commit_description=options.get("commit_description"),
                revision=revision,
                create_pr=options.get("create_pr"),
                parent_commit=head.commit,
            )

    return push_to_hub
