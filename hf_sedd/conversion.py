"""From a checkpoint of SEDD or a successor, in any layout, to an audited artifact."""

import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from hf_sedd.checks import require_choice
from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.formats.audited_v1 import holds_v1
from hf_sedd.formats.checkpoint import OriginalFiles
from hf_sedd.formats.original import generation_config, network_config
from hf_sedd.formats.successors import Successor
from hf_sedd.loading import load
from hf_sedd.modeling_masked_lm import MaskedLMModel
from hf_sedd.modeling_sedd import SEDDModel
from hf_sedd.network.tokenizer import text_vocabulary
from hf_sedd.vocabulary import GPT2, GPT2_TOKENS, load_tokenizer
from hub_audit.artifact.layout import CONFIG, MANIFEST, WEIGHTS
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.sources import Source, open_source
from hub_audit.artifact.verification import open_manifest
from hub_audit.hub.provenance import describe_source
from hub_audit.modeling.output import reserved_output, save_artifact
from hub_audit.modeling.refresh import save_with_current_code

PathName = str | os.PathLike[str]
OTHER_TOKENS = "{} has a tokenizer of its own, with other tokens. Leave out --tokenizer."


def convert(
    source: PathName,
    out: PathName,
    *,
    tokenizer: PathName | None = None,
    weights: str | None = None,
    revision: str | None = None,
    overwrite: bool = False,
) -> Manifest:
    """Makes an audited artifact of a SEDD, MDLM, RADD, DUO or UDLM checkpoint. No pickle is executed.

    Args:
        source: A folder, a training run, a weights file or a Hub repo id. An artifact is refreshed, and keeps all
            that it has.
        out: The folder to write.
        tokenizer: A tokenizer's folder or repo, in place of the one that the source implies.
        weights: "online" or "ema". A training run gives its moving average by default, as the original samples.
        revision: The repo's branch, tag or commit.
        overwrite: Whether to replace what is in `out`.

    Returns:
        The artifact's manifest.

    Raises:
        ValueError: If it holds another model, which is named, or its tensors do not fit its config.
        FileExistsError: If `out` is not empty.
    """
    require_choice("weights", weights, (None, "online", "ema"))
    with reserved_output(out, overwrite):
        path = Path(source).expanduser()
        place = Source(path.parent) if path.is_file() else open_source(source, revision=revision)
        if Path(out).expanduser().resolve() == place.folder.resolve():
            raise ValueError(f"{out} holds the source, whose files would be replaced. Choose another folder.")
        is_audited = (place.fetch([MANIFEST]) / MANIFEST).is_file() and (not path.is_file() or path.name == WEIGHTS)
        if is_audited and not holds_v1(place):
            return _from_artifact(source, place, Path(out), tokenizer, weights)
        if is_audited:
            model = _from_v1(source, place, tokenizer, weights)
            return save_artifact(model, out, overwrite=overwrite, weights_file=place.folder / WEIGHTS)
        return save_artifact(_from_checkpoint(source, place, tokenizer, weights), out, overwrite=overwrite)


def _from_artifact(
    source: PathName, place: Source, out: Path, given_tokenizer: PathName | None, variant: str | None
) -> Manifest:
    """As `hub_audit.refresh` does, but an artifact without a tokenizer can be given one."""
    manifest = open_manifest(place)
    if manifest.family not in (SEDDModel.family, MaskedLMModel.family):
        raise ValueError(
            f"{source} is a {manifest.family} artifact, not a diffusion model. "
            "`hub-audit refresh` gives an artifact this release's code."
        )
    _require_variant(source, variant, manifest.weights_variant)
    model = load(place.repo_id or place.folder, revision=place.commit, manifest_sha256=manifest.sha256)
    added = None
    if model.tokenizer is None:
        added = _tokenizer_for(model, given_tokenizer, place)
        model.config.check_tokenizer(added)
    elif given_tokenizer and text_vocabulary(load_tokenizer(os.fspath(given_tokenizer))) != text_vocabulary(
        model.tokenizer
    ):
        raise ValueError(OTHER_TOKENS.format(source))
    return save_with_current_code(model, place, out, tokenizer=added)


def _from_v1(source: PathName, place: Source, given_tokenizer: PathName | None, variant: str | None) -> SEDDModel:
    model = SEDDModel.from_pretrained(place.repo_id or place.folder, revision=place.commit)
    _require_variant(source, variant, model.weights_variant)
    config = OriginalFiles(place.folder / CONFIG, place.folder / WEIGHTS).read_config()
    origin = describe_source(place.repo_id or place.folder, [], place.commit)
    model.provenance |= origin | {"files": model.provenance["files"]}
    model.tokenizer = _tokenizer_for(model, given_tokenizer, place, config["tokenizer"]["identifier"])
    return model


def _from_checkpoint(
    source: PathName, place: Source, given_tokenizer: PathName | None, variant: str | None
) -> SEDDModel:
    path = Path(source).expanduser()
    files = OriginalFiles.around(path) if path.is_file() else OriginalFiles.inside(place)
    family = files.successor_family()
    if family:
        model = _from_successor(files, family, variant, given_tokenizer, place)
    else:
        model = _from_original(files, variant)
        model.tokenizer = _tokenizer_for(model, given_tokenizer, place)
    model.provenance |= describe_source(source, {files.config, files.weights}, place.commit)
    return model


def _require_variant(source: PathName, wanted: str | None, stored: str | None) -> None:
    if wanted not in (None, stored):
        raise ValueError(f"{source} holds one set of weights, which is not the {wanted} one. Leave out --weights.")


def _tokenizer_for(model: DiffusionModel, given: PathName | None, place: Source, named: str | None = None) -> Any:
    tokens = model.config.tokens
    implied = GPT2 if tokens == GPT2_TOKENS else None
    return _find_tokenizer(given, place, named or implied, f"{tokens:,} tokens")


def _from_original(files: OriginalFiles, variant: str | None) -> SEDDModel:
    original = files.read_config()
    config = network_config(original)
    tensors, variant = files.read_weights(config, variant)
    model = _holding(config, tensors)
    model.generation_config, model.weights_variant = generation_config(original), variant
    return model


def _from_successor(
    files: OriginalFiles, family: str, variant: str | None, given_tokenizer: PathName | None, place: Source
) -> SEDDModel:
    """With its tokenizer, on which its mask depends."""
    records, variant = files.read_records(variant)
    successor = Successor(family, files.read_config(), records)
    tokenizer = _find_tokenizer(given_tokenizer, place, successor.tokenizer_name, f"{successor.states:,} states")
    successor.add_padding(tokenizer)
    config = successor.network_config(tokenizer)
    config.check_tokenizer(tokenizer)
    files.refuse_mismatches(successor.mismatches(config))

    model = _holding(config, successor.load(config))
    model.generation_config = successor.generation_config(tokenizer)
    model.tokenizer, model.weights_variant, model.provenance = tokenizer, variant, {"architecture": family}
    return model


def _holding(config: SEDDConfig, tensors: dict[str, Tensor]) -> SEDDModel:
    with torch.device("meta"):
        model = SEDDModel(config)
    model.load_state_dict(tensors, assign=True)
    return model


def _find_tokenizer(given: PathName | None, place: Source, named: str | None, size: str) -> Any:
    """The one given, else the one beside the weights, else the one that the config names or implies."""
    beside = place.folder if (place.folder / "tokenizer_config.json").is_file() and not place.repo_id else None
    if given and beside:
        ours, theirs = (text_vocabulary(load_tokenizer(os.fspath(name))) for name in (given, beside))
        shorter, longer = sorted((ours, theirs), key=len)
        # One more may be a padding token. With any other size, at most one of the two fits the model.
        if len(longer) - len(shorter) <= 1 and not shorter.items() <= longer.items():
            raise ValueError(OTHER_TOKENS.format(beside))
    if name := given or beside or named:
        return load_tokenizer(os.fspath(name))
    raise ValueError(
        f"The model has {size}, which does not tell its tokenizer, and none lies beside it. "
        "Pass --tokenizer with its folder or Hub repo id."
    )
