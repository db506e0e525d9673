"""SEDD and its successors as a transformers model. This is the entry file of every artifact with a DDiT."""

import math
import os
from typing import TYPE_CHECKING, Any, ClassVar

from torch import nn
from transformers import PreTrainedModel

from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.generation.pipeline import SEDDPipeline
from hf_sedd.generation.settings import default_generation_config
from hf_sedd.network.ddit import DDiT, initialise
from hf_sedd.network.layers import TokenEmbedding
from hf_sedd.network.linear import use_own_linear
from hub_audit.artifact.running import IS_BUNDLED
from hub_audit.artifact.sources import take_source

__all__ = ["SEDDConfig", "SEDDForMaskedLM", "SEDDModel", "SEDDPipeline"]


class SEDDModel(DiffusionModel, DDiT):
    """The diffusion transformer of SEDD, MDLM, RADD, DUO, UDLM and BD3-LM, as a `DiffusionModel`.

    Args:
        config: Its sizes, and the diffusion that it reverses.
    """

    config_class = SEDDConfig
    family = "sedd"
    auto_classes: ClassVar[dict[str, str]] = {"AutoModelForMaskedLM": "SEDDForMaskedLM"}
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

    def set_input_embeddings(self, value: Any) -> None:
        self.vocab_embed = TokenEmbedding(value.weight) if type(value) is nn.Embedding else value

    def get_output_embeddings(self) -> Any:
        return None if self.graphs else self.output_layer.linear

    def set_output_embeddings(self, new_embeddings: Any) -> None:
        use_own_linear(new_embeddings)
        self.output_layer.linear = new_embeddings

    def _resize_rows(self, rows: int, pad_to_multiple_of: int | None, mean_resizing: bool) -> None:
        before = self.config.vocab_size
        PreTrainedModel._resize_token_embeddings(self, rows, pad_to_multiple_of, mean_resizing)
        if self.config.scale_by_sigma:  # the scores are divided by the number of tokens, and the old ones must stay
            self.output_layer.linear.bias.data += math.log((self.vocab_embed.num_embeddings - 1) / (before - 1))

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


class SEDDForMaskedLM(SEDDModel):
    logits_first = True
