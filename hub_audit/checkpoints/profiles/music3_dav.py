"""Could a MiniMax Music 3 `dav.pth` turn audio into the model's discrete tokens?"""

from collections.abc import Mapping
from typing import Any

from hub_audit.checkpoints.profiles.profile import Profile
from hub_audit.checkpoints.profiles.search import CheckpointIndex

QUANTIZER = ("quantizer", "rvq", "vq")
CONFIG = ("config", "cfg", "architecture", "hparams", "hyper_parameters", "args")
FLOW_VAE = ("waveform_analysis_encoder_weights", "continuous_gaussian_posterior_heads", "continuous_flow_weights")
DISCRETE = ("rvq_or_vq_quantizer_weights", "codebook_embedding_weights")
TOKENIZER_NEEDS = {
    "waveform_analysis_encoder_weights": "encoder weights",
    "rvq_or_vq_quantizer_weights": "quantizer weights",
    "codebook_embedding_weights": "codebook weights",
    "serialized_architecture_config": "an architecture config",
}


def _unprovable(_: CheckpointIndex) -> bool:
    """Names and shapes cannot show what a token means."""
    return False


def _conclude(_: CheckpointIndex, has: Mapping[str, bool]) -> dict[str, Any]:
    missing = [what for capability, what in TOKENIZER_NEEDS.items() if not has[capability]]
    if all(has[part] for part in FLOW_VAE) and not any(has[part] for part in DISCRETE):
        reason = "only a continuous Flow-VAE path exists: an encoder, both heads and a flow, no quantizer or codebook."
    elif missing:
        reason = f"a discrete tokenizer cannot be built from this file. It is missing {', '.join(missing)}."
    else:
        reason = "candidate tokenizer weights and a config exist, but no implementation is verified to run them."
    return {"verdict": f"BLOCKED: {reason}"}


MUSIC3_DAV = Profile(
    searches=("generator", "62000_generator", "encoder", "decoder", *QUANTIZER, "codebook", "codec", "tokenizer"),
    capabilities={
        "waveform_analysis_encoder_weights": lambda file: file.has_weights("encoder"),
        "continuous_gaussian_posterior_heads": lambda file: all(map(file.has_weights, ("mean_proj", "logs_proj"))),
        "rvq_or_vq_quantizer_weights": lambda file: file.has_weights(*QUANTIZER),
        "codebook_embedding_weights": lambda file: file.has_weights("codebook"),
        "waveform_decoder_weights": lambda file: all(map(file.has_weights, ("decoder", "dec_in_proj"))),
        "continuous_flow_weights": lambda file: file.has_weights("flow"),
        "serialized_architecture_config": lambda file: file.has_setting(*CONFIG),
        "native_tokenizer_weight_set": lambda file: (
            file.has_weights("encoder") and file.has_weights(*QUANTIZER) and file.has_weights("codebook")
        ),
        "compatible_executable_tokenizer_api_verified": _unprovable,
        "native_discrete_tokenizer_complete": _unprovable,
        "can_encode_native_music3_tokens": _unprovable,
    },
    conclude=_conclude,
)
