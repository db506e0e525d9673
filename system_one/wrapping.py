"""From a language model or sentence encoder to a System One artifact."""

import os
from typing import Any, Unpack

from transformers import (
    AutoModelForMultimodalLM,
    AutoProcessor,
    AutoTokenizer,
)

from hub_audit.artifact.hub_errors import plain_hub_errors
from hub_audit.artifact.layout import CONFIG
from hub_audit.artifact.manifest import Manifest
from hub_audit.artifact.sources import Source, open_source
from hub_audit.hub.provenance import describe_source
from hub_audit.modeling.loading import check_loaded_keys
from hub_audit.modeling.output import reserved_output, save_artifact
from hub_audit.modeling.wrapping import read_backbone_config, without_loading_noise
from system_one.backends.causal.backbone import Backbone
from system_one.backends.causal.causality import require_causal
from system_one.modeling_system_one import SystemOneModel, backbone_class
from system_one.quantizing import check_quantization, naming_quantization, naming_unsupported_layers, quantize_to_int8
from system_one.sentence_encoders import encoder_settings
from system_one.settings import D1_KEYS, LISTED_OPTIONS, Settings
from system_one.wrap_options import WrapOptions

# A list of options misleads causal backbones up to 1.7B, less so as they grow. Where that ends is a guess.
LISTING_PARAMETERS = 3_000_000_000
PROCESSOR_FILES = ("processor_config.json", "preprocessor_config.json")
DECISION_FILES = ("decision.json", "decision_template.jinja", "decision_config.json", "judge_config.json")
TASK_HEADS = ("Classification", "ForQuestionAnswering", "ForMultipleChoice", "ForDecision")
CHECK = {"check": {"type": "score", "criteria": ["a", "b"]}}


def wrap(
    backbone: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    **options: Unpack[WrapOptions],
) -> Manifest:
    """Makes an audited artifact of a language model, vision-language model or sentence encoder.

    Args:
        backbone: A folder or a Hub repo id, such as "google/flan-t5-large".
        out: The folder to write.
        overwrite: Whether to replace what is in `out`.
        **options: See `WrapOptions`.

    Returns:
        The artifact's manifest.

    Raises:
        ValueError: If the backbone cannot be read, or a setting is unfit.
        FileExistsError: If `out` is not empty.
    """
    with reserved_output(out, overwrite):
        return save_artifact(wrapped(backbone, **options), out, overwrite=overwrite)


def wrapped(
    backbone: str | os.PathLike[str],
    *,
    revision: str | None = None,
    dtype: Any = "auto",
    quantize: str | None = None,
    split_images: bool = False,
    **settings: Any,
) -> SystemOneModel:
    """`backbone` loaded and wrapped, with the defaults that suit its size. `settings` are the fields of `Settings`.

    `quantize="int8"` rounds the weights to a byte each. `dtype` is then the type that the model computes in.
    """
    source = open_source(backbone, revision=revision)
    sentence_encoder = encoder_settings(source)
    config = read_backbone_config(source.fetch([CONFIG]), backbone)
    if not sentence_encoder:
        _refuse_dropped_parts(source, config)
    check_quantization(quantize, config)
    settings = sentence_encoder | {key: value for key, value in settings.items() if value is not None}
    resolved = Settings.resolve(config, **settings)  # refuses a bad setting before the weights are fetched
    backend = resolved.backend
    auto_class = backbone_class(config, backend)
    name, options = source.repo_id or source.folder, {"revision": source.commit, "trust_remote_code": False}
    # A vision-language model that was tuned on text is often saved with its tokenizer alone.
    text_only = auto_class is AutoModelForMultimodalLM and not any(map(source.has, PROCESSOR_FILES))
    preprocessor = AutoTokenizer if text_only else AutoProcessor
    with plain_hub_errors(str(backbone)), without_loading_noise(), naming_quantization(config):
        tokenizer = preprocessor.from_pretrained(name, **options)
        loaded, loading_info = auto_class.from_pretrained(
            name, dtype=dtype, output_loading_info=True, use_kernels=False, **options
        )
    # Old checkpoints carry buffers that are no longer kept, so only what is missing or misshapen is a fault.
    # A sentence encoder is often saved without BERT's pooler, which it never uses.
    missing = [
        key for key in loading_info["missing_keys"] if not (backend == "embedding" and key.startswith("pooler."))
    ]
    check_loaded_keys(source.folder, loading_info | {"unexpected_keys": [], "missing_keys": missing})
    if backend == "causal" and resolved.attention == "causal":
        require_causal(Backbone(loaded))

    if not split_images and hasattr(getattr(tokenizer, "image_processor", None), "do_image_splitting"):
        tokenizer.image_processor.do_image_splitting = False  # tiles can multiply a picture's tokens by 17
    if backend == "causal" and not any(hasattr(config, key) for key in D1_KEYS):
        listed = LISTED_OPTIONS if loaded.num_parameters() >= LISTING_PARAMETERS else 0
        settings = {"codes": 2, "list_options": listed} | settings
    if quantize:
        quantize_to_int8(loaded)
    model = SystemOneModel.from_backbone(loaded, tokenizer, **settings)
    weights = [*source.folder.glob("*.safetensors")] or [*source.folder.glob("pytorch_model*.bin")]
    model.provenance = describe_source(backbone, [CONFIG, *weights], source.commit)
    model.engine.prepare("", CHECK)  # refuses what could never answer
    if quantize:
        with naming_unsupported_layers(config):
            model.system_one("A text.", CHECK)
    return model


def _refuse_dropped_parts(source: Source, config: Any) -> None:
    if names := [name for name in DECISION_FILES if source.has(name)]:
        raise ValueError(f"This is a decision model, and System One would not read it as its {names[0]} says.")
    if heads := [name for name in config.architectures or () if name.endswith(TASK_HEADS)]:
        raise ValueError(f"This is a {heads[0]}, and System One would not use its head. Wrap google/flan-t5-large.")
