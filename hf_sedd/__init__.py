"""SEDD, the score-entropy discrete diffusion language model, as audited Hugging Face artifacts."""

from typing import TYPE_CHECKING

from hub_audit.common.exports import lazy_exports

if TYPE_CHECKING:  # for editors and type checkers, which cannot follow a lazy export
    from hf_sedd.comparison import Comparison as Comparison
    from hf_sedd.comparison import compare_samplers as compare_samplers
    from hf_sedd.configuration_decoder import DecoderConfig as DecoderConfig
    from hf_sedd.configuration_sedd import SEDDConfig as SEDDConfig
    from hf_sedd.conversion import convert as convert
    from hf_sedd.demo import load_demo as load_demo
    from hf_sedd.diffusion_model import DiffusionModel as DiffusionModel
    from hf_sedd.exporting import export as export
    from hf_sedd.formats.v1_schema import ARTIFACT_SCHEMA as ARTIFACT_SCHEMA
    from hf_sedd.formats.v1_schema import validate_artifact_config as validate_artifact_config
    from hf_sedd.generation.options import GenerationOptions as GenerationOptions
    from hf_sedd.legacy import load_hf_sedd_model as load_hf_sedd_model
    from hf_sedd.likelihood import Bound as Bound
    from hf_sedd.likelihood import evaluate as evaluate
    from hf_sedd.loading import load as load
    from hf_sedd.modeling_decoder import DecoderModel as DecoderModel
    from hf_sedd.modeling_masked_lm import MaskedLMModel as MaskedLMModel
    from hf_sedd.modeling_sedd import SEDDModel as SEDDModel
    from hf_sedd.snapshots import Snapshot as Snapshot
    from hf_sedd.snapshots import resolving as resolving
    from hf_sedd.snapshots import rewrite_marked as rewrite_marked
    from hf_sedd.training.api import train as train
    from hf_sedd.training.collator import ReplyCollator as ReplyCollator
    from hf_sedd.training.run import Trained as Trained
    from hf_sedd.wrapping import wrap as wrap
    from hub_audit.artifact.hashing import sha256_file as sha256_file

_HOMES = {
    "ARTIFACT_SCHEMA": "hf_sedd.formats.v1_schema",
    "DecoderConfig": "hf_sedd.configuration_decoder",
    "DecoderModel": "hf_sedd.modeling_decoder",
    "MaskedLMModel": "hf_sedd.modeling_masked_lm",
    "SEDDConfig": "hf_sedd.configuration_sedd",
    "SEDDModel": "hf_sedd.modeling_sedd",
    "convert": "hf_sedd.conversion",
    "evaluate": "hf_sedd.likelihood",
    "export": "hf_sedd.exporting",
    "load": "hf_sedd.loading",
    "load_demo": "hf_sedd.demo",
    "load_hf_sedd_model": "hf_sedd.legacy",
    "sha256_file": "hub_audit.artifact.hashing",
    "validate_artifact_config": "hf_sedd.formats.v1_schema",
    "wrap": "hf_sedd.wrapping",
    "DiffusionModel": "hf_sedd.diffusion_model",
    "resolving": "hf_sedd.snapshots",
    "rewrite_marked": "hf_sedd.snapshots",
    "Snapshot": "hf_sedd.snapshots",
    "compare_samplers": "hf_sedd.comparison",
    "Comparison": "hf_sedd.comparison",
    "train": "hf_sedd.training.api",
    "Trained": "hf_sedd.training.run",
    "ReplyCollator": "hf_sedd.training.collator",
    "Bound": "hf_sedd.likelihood",
    "GenerationOptions": "hf_sedd.generation.options",
}
if not TYPE_CHECKING:  # or a misspelt name would pass for one
    __all__ = list(_HOMES)
    __getattr__ = lazy_exports(__name__, _HOMES)
