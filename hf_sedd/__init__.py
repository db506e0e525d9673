"""SEDD, the score-entropy discrete diffusion language model, as audited Hugging Face artifacts."""

from typing import TYPE_CHECKING

from hub_audit.exports import lazy_exports

if TYPE_CHECKING:
    from hf_sedd.configuration_sedd import SEDDConfig
    from hf_sedd.demo import load_demo
    from hf_sedd.formats.convert import convert
    from hf_sedd.formats.v1_schema import ARTIFACT_SCHEMA, validate_artifact_config
    from hf_sedd.legacy import load_hf_sedd_model
    from hf_sedd.likelihood import evaluate
    from hf_sedd.loading import load
    from hf_sedd.modeling_masked_lm import MaskedLMModel
    from hf_sedd.modeling_sedd import SEDDModel
    from hf_sedd.wrapping import wrap
    from hub_audit.artifact.hashing import sha256_file

__all__ = [
    "ARTIFACT_SCHEMA",
    "MaskedLMModel",
    "SEDDConfig",
    "SEDDModel",
    "convert",
    "evaluate",
    "load",
    "load_demo",
    "load_hf_sedd_model",
    "sha256_file",
    "validate_artifact_config",
    "wrap",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "ARTIFACT_SCHEMA": "hf_sedd.formats.v1_schema",
        "MaskedLMModel": "hf_sedd.modeling_masked_lm",
        "SEDDConfig": "hf_sedd.configuration_sedd",
        "SEDDModel": "hf_sedd.modeling_sedd",
        "convert": "hf_sedd.formats.convert",
        "evaluate": "hf_sedd.likelihood",
        "load": "hf_sedd.loading",
        "load_demo": "hf_sedd.demo",
        "load_hf_sedd_model": "hf_sedd.legacy",
        "sha256_file": "hub_audit.artifact.hashing",
        "validate_artifact_config": "hf_sedd.formats.v1_schema",
        "wrap": "hf_sedd.wrapping",
    },
)
