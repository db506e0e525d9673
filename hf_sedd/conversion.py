"""From a checkpoint of a diffusion model, in any layout, to an audited artifact."""

import os
from pathlib import Path

import torch

from hf_sedd.checks import require_choice
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.formats.base import Format
from hf_sedd.formats.checkpoint import OTHER_TOKENS, Checkpoint, PathName
from hf_sedd.formats.decoders import DreamFormat, LLaDAFormat, refuse_other_families
from hf_sedd.formats.sedd import AuditedV1Format, SEDDFormat
from hf_sedd.formats.successors import SuccessorFormat
from hf_sedd.loading import MODEL_CLASSES, load
from hf_sedd.network.tokenizer import text_vocabulary
from hf_sedd.vocabulary import load_tokenizer
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.verification import open_manifest
from hub_audit.modeling.output import reserved_output, save_artifact
from hub_audit.modeling.refresh import save_with_current_code

# Those that a config tells come first, since the others look into the weights.
FORMATS: tuple[type[Format], ...] = (AuditedV1Format, LLaDAFormat, DreamFormat, SuccessorFormat, SEDDFormat)


def convert(
    source: PathName,
    out: PathName,
    *,
    tokenizer: PathName | None = None,
    weights: str | None = None,
    revision: str | None = None,
    overwrite: bool = False,
) -> Manifest:
    """Makes an audited artifact of a checkpoint of SEDD, MDLM, RADD, DUO, UDLM, BD3-LM, LLaDA or Dream.

    No pickle is executed, and none of the source's code. The weights keep their type, and are copied piece by piece.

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
        checkpoint = Checkpoint.open(source, revision, tokenizer, weights)
        if Path(out).expanduser().resolve() == checkpoint.source.folder.resolve():
            raise ValueError(f"{out} holds the source, whose files would be replaced. Choose another folder.")
        if checkpoint.is_audited and not AuditedV1Format.detect(checkpoint):
            return _refreshed(checkpoint, Path(out))
        if not checkpoint.file:  # the config beside a lone file may be another model's
            refuse_other_families(source, checkpoint.hub_config)
        layout = next(each for each in FORMATS if each.detect(checkpoint))(checkpoint)
        return save_artifact(_without_weights(layout), out, overwrite=overwrite, write_weights=layout.write_weights)


def _without_weights(layout: Format) -> DiffusionModel:
    config, dtype = layout.config, layout.dtype()
    config.check_tokenizer(layout.tokenizer)
    model_class = next(each for each in MODEL_CLASSES.values() if each.config_class is type(config))
    with torch.device("meta"):
        model = model_class._from_config(config, dtype=dtype)
    model.tokenizer, model.generation_config = layout.tokenizer, layout.generation_config()
    model.provenance, model.weights_variant = layout.provenance(), layout.variant
    return model


def _refreshed(checkpoint: Checkpoint, out: Path) -> Manifest:
    """As `hub_audit.refresh` does, but an artifact without a tokenizer can be given one."""
    source, given = checkpoint.source, checkpoint.given_tokenizer
    manifest = open_manifest(source)
    if manifest.family not in MODEL_CLASSES:
        raise ValueError(
            f"{checkpoint.name} is a {manifest.family} artifact, not a diffusion model. "
            "`hub-audit refresh` gives an artifact this release's code."
        )
    checkpoint.require_variant(manifest.weights_variant)
    model = load(source.repo_id or source.folder, revision=source.commit, manifest_sha256=manifest.sha256)
    if model.tokenizer is None:
        model.tokenizer = checkpoint.tokenizer_for(model.config.tokens)
        model.config.check_tokenizer(model.tokenizer)
        return save_with_current_code(model, source, out, tokenizer=model.tokenizer)
    if given and text_vocabulary(load_tokenizer(os.fspath(given))) != text_vocabulary(model.tokenizer):
        raise ValueError(OTHER_TOKENS.format(checkpoint.name))
    return save_with_current_code(model, source, out)
