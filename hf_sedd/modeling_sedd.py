"""SEDD and its successors as a transformers model. This is the entry file of every artifact with a DDiT."""

import os
from typing import TYPE_CHECKING, Any, ClassVar

from torch import nn

from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.generation.pipeline import SEDDPipeline
from hf_sedd.generation.settings import default_generation_config
from hf_sedd.network.ddit import DDiT, initialise
from hub_audit.artifact.running import IS_BUNDLED
from hub_audit.artifact.sources import take_source

__all__ = ["SEDDConfig", "SEDDModel", "SEDDPipeline"]


class SEDDModel(DiffusionModel, DDiT):
    """The diffusion transformer of SEDD, MDLM, RADD, DUO and UDLM, as a `DiffusionModel`.

    Args:
        config: Its sizes, and the diffusion that it reverses.
    """

    config_class = SEDDConfig
    family = "sedd"
    _no_split_modules: ClassVar[list[str]] = ["Block", "OutputLayer"]
    _keep_in_fp32_modules_strict: ClassVar[list[str]] = ["inv_freq"]

    def __init__(self, config: SEDDConfig) -> None:
        super().__init__(config)
        if not self.graphs:
            self.add_layers(config)
        self.generation_config = default_generation_config()
        self.post_init()

    def get_input_embeddings(self) -> Any:
        return None if self.graphs else self.vocab_embed

    if not (TYPE_CHECKING or IS_BUNDLED):  # the signature is the inherited one, and a v1 folder brings its own code

        @classmethod
        def from_pretrained(
            cls, pretrained_model_name_or_path: str | os.PathLike[str], *args: Any, **kwargs: Any
        ) -> Any:
            """Audit and load an artifact, or a folder or repo in the audited v1 layout."""
            from hf_sedd.formats.audited_v1 import holds_v1, load_v1

            options = dict(kwargs)
            source = take_source(pretrained_model_name_or_path, options)
            if holds_v1(source):
                return load_v1(cls, source, *args, **options)
            if source.commit:
                kwargs["revision"] = source.commit
            return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)

    def _unused_modules(self) -> frozenset[str]:
        return frozenset({"hf_sedd.formats.audited_v1"})

    def _init_weights(self, module: nn.Module) -> None:
        initialise(module)
