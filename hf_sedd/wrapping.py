"""From a pretrained masked language model to a diffusion artifact, with no training."""

import os
import re
from typing import Any

import torch
from transformers import MODEL_FOR_MASKED_LM_MAPPING, AutoModelForMaskedLM, AutoTokenizer, PreTrainedModel

from hf_sedd.checks import require_count
from hf_sedd.configuration_masked_lm import MaskedLMConfig
from hf_sedd.generation.settings import default_generation_config
from hf_sedd.modeling_masked_lm import MaskedLMModel
from hf_sedd.network.masked_lm import first_position
from hub_audit.artifact.hub_errors import plain_hub_errors
from hub_audit.artifact.layout import CONFIG
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.sources import open_source
from hub_audit.hub.provenance import describe_source
from hub_audit.modeling.loading import check_loaded_keys
from hub_audit.modeling.output import reserved_output, save_artifact
from hub_audit.modeling.wrapping import read_backbone_config, without_loading_noise

LONGEST_DEFAULT = 512
# docs/masked-lms.md has the table that these come from.
SAMPLING = {
    "predictor": "analytic",
    "unmasking": "confidence",
    "threshold": 0.25,
    "temperature": 0.4,
    "max_new_tokens": 16,
    "single_spaces": True,
}
RESERVED = re.compile(r"\[unused\d+\]|<\|.*\|>|\|\|\|.*\|\|\||madeupword\d+")


def wrap(
    masked_lm: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    revision: str | None = None,
    dtype: Any = "auto",
    length: int | None = None,
) -> Manifest:
    """Makes an audited diffusion artifact of a masked language model, with no training.

    Args:
        masked_lm: A folder or a Hub repo id, such as "answerdotai/ModernBERT-base".
        out: The folder to write.
        overwrite: Whether to replace what is in `out`.
        revision: The repo's branch, tag or commit.
        dtype: The type to store the weights in. By default their own.
        length: The context in tokens. By default the model's own, up to 512.

    Returns:
        The artifact's manifest.

    Raises:
        ValueError: If it is no masked language model, or its head cannot run apart from its encoder.
        FileExistsError: If `out` is not empty.
    """
    with reserved_output(out, overwrite):
        return save_artifact(
            wrapped(masked_lm, revision=revision, dtype=dtype, length=length), out, overwrite=overwrite
        )


def wrapped(
    masked_lm: str | os.PathLike[str], *, revision: str | None = None, dtype: Any = "auto", length: int | None = None
) -> MaskedLMModel:
    """`masked_lm` loaded and wrapped. `length` is the context in tokens: by default its own, up to 512."""
    source = open_source(masked_lm, revision=revision)
    config = read_backbone_config(source.fetch([CONFIG]), masked_lm)
    if (
        type(config) not in MODEL_FOR_MASKED_LM_MAPPING
        or config.is_encoder_decoder
        or getattr(config, "is_decoder", False)
    ):
        raise ValueError(f"{masked_lm} is a {config.model_type} model, not a masked language model such as BERT.")
    name, options = source.repo_id or source.folder, {"revision": source.commit, "trust_remote_code": False}
    with plain_hub_errors(str(masked_lm)), without_loading_noise():
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
        backbone, info = AutoModelForMaskedLM.from_pretrained(
            name, dtype=dtype, output_loading_info=True, use_kernels=False, **options
        )
    if info["missing_keys"] and not any(
        key.startswith(f"{backbone.base_model_prefix}.") for key in info["missing_keys"]
    ):
        raise ValueError(f"{masked_lm} has no head that predicts masked tokens. Wrap the model it was tuned from.")
    check_loaded_keys(source.folder, info | {"unexpected_keys": []})  # such as BERT's next-sentence head
    model = from_masked_lm(backbone, tokenizer, length)
    weights = [*source.folder.glob("*.safetensors")] or [*source.folder.glob("pytorch_model*.bin")]
    model.provenance = describe_source(masked_lm, [CONFIG, *weights], source.commit)
    return model


def from_masked_lm(backbone: PreTrainedModel, tokenizer: Any, length: int | None = None) -> MaskedLMModel:
    """Wraps a loaded model and its tokenizer."""
    if tokenizer.mask_token_id is None:
        raise ValueError("The tokenizer has no mask token, so the model was not trained to fill masks.")
    framed = tokenizer.encode(tokenizer.mask_token)
    at, states = framed.index(tokenizer.mask_token_id), backbone.config.vocab_size
    config = MaskedLMConfig(
        backbone_config=backbone.config,
        vocab_size=states,
        mask_id=tokenizer.mask_token_id,
        opening_ids=framed[:at],
        closing_ids=framed[at + 1 :],
        max_position_embeddings=_context(backbone, len(framed) - 1, length),
    )
    config.check_tokenizer(tokenizer)
    model = MaskedLMModel(config, backbone).eval()
    model.tokenizer = tokenizer
    reserved = {id_ for token, id_ in tokenizer.get_vocab().items() if RESERVED.fullmatch(token)}
    special = {id_ for id_, token in tokenizer.added_tokens_decoder.items() if token.special}
    never = sorted({*tokenizer.all_special_ids, *special, *reserved, *range(len(tokenizer), states)})
    model.generation_config = default_generation_config(**SAMPLING, suppress_tokens=never)
    _require_separable(model, framed, at)
    return model


def _context(backbone: PreTrainedModel, specials: int, length: int | None) -> int:
    limit = getattr(backbone.config, "max_position_embeddings", LONGEST_DEFAULT) - first_position(backbone)
    if length is None:
        return min(limit, LONGEST_DEFAULT) - specials
    require_count("length", length)
    if length > limit - specials:
        raise ValueError(f"length is {length:,}, and this model reads at most {limit - specials:,} tokens of text.")
    return length


@torch.no_grad()
def _require_separable(model: MaskedLMModel, framed: list[int], at: int) -> None:
    """Its encoder and then its head, run apart, must give what the model gives whole."""
    ids = torch.tensor([framed], device=model.input_device)
    whole = model.backbone(input_ids=ids).logits[0, at]
    try:
        apart = model.output_logits(model.encode(ids[:, at : at + 1], []))[0, 0]
        torch.testing.assert_close(apart, whole, rtol=0.02, atol=0.02 * float(whole.std()) + 1e-4)
    except (AssertionError, RuntimeError, TypeError, NotImplementedError) as error:
        kind = model.backbone.config.model_type
        raise ValueError(f"A {kind} model's head cannot be run apart from its encoder, as sampling needs.") from error
