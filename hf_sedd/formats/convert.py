"""From a checkpoint of SEDD or a successor, in any layout, to an audited artifact."""

import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from hf_sedd.checks import require_choice
from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.formats.audited_v1 import holds_v1
from hf_sedd.formats.checkpoint import OriginalFiles
from hf_sedd.formats.original import generation_config, network_config
from hf_sedd.formats.successors import Successor
from hf_sedd.generation.settings import default_generation_config
from hf_sedd.modeling_sedd import SEDDModel
from hf_sedd.vocabulary import GPT2, GPT2_TOKENS, load_tokenizer
from hub_audit.artifact.layout import CONFIG, MANIFEST, WEIGHTS
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.sources import Source, open_source
from hub_audit.hub.provenance import describe_source
from hub_audit.modeling.output import reserved_output, save_artifact

PathName = str | os.PathLike[str]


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
        source: A folder, a training run, a weights file or a Hub repo id.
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
        model, kept_file = _read(source, out, tokenizer, weights, revision)
        return save_artifact(model, out, overwrite=overwrite, weights_file=kept_file)


def _read(
    source: PathName, out: PathName, tokenizer: PathName | None, weights: str | None, revision: str | None
) -> tuple[SEDDModel, Path | None]:
    """The model, and its weights file if that is to be kept byte for byte."""
    path = Path(source).expanduser()
    place = Source(path.parent) if path.is_file() else open_source(source, revision=revision)
    if Path(out).expanduser().resolve() == place.folder.resolve():
        raise ValueError(f"{out} holds the source, whose files would be replaced. Choose another folder.")

    kept_file = tokenizer_name = None
    if (place.fetch([MANIFEST]) / MANIFEST).is_file() and (not path.is_file() or path.name == WEIGHTS):
        model = SEDDModel.from_pretrained(place.repo_id or place.folder, revision=place.commit)
        if weights not in (None, model.weights_variant):
            raise ValueError(f"{source} holds one set of weights, which is not the {weights} one. Leave out --weights.")
        if holds_v1(place):
            kept_file = place.folder / WEIGHTS
            tokenizer_name = OriginalFiles(place.folder / CONFIG, kept_file).read_config()["tokenizer"]["identifier"]
            model.provenance |= describe_source(place.repo_id or place.folder, [], place.commit) | {
                "files": model.provenance["files"]
            }
    else:
        files = OriginalFiles.around(path) if path.is_file() else OriginalFiles.inside(place)
        family = files.successor_family()
        model = _from_successor(files, family, weights, tokenizer, place) if family else _from_original(files, weights)
        model.provenance |= describe_source(source, {files.config, files.weights}, place.commit)
        if family:
            return model, None

    if tokenizer is not None or model.tokenizer is None:
        tokens = model.config.tokens
        tokenizer_name = tokenizer_name or (GPT2 if tokens == GPT2_TOKENS else None)
        model.tokenizer = _find_tokenizer(tokenizer, place, tokenizer_name, f"{tokens:,} tokens")
    return model, kept_file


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
    model.generation_config = default_generation_config(predictor="analytic")  # which is their ancestral step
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
    if name := given or beside or named:
        return load_tokenizer(os.fspath(name))
    raise ValueError(
        f"The model has {size}, which does not tell its tokenizer, and none lies beside it. "
        "Pass --tokenizer with its folder or Hub repo id."
    )
