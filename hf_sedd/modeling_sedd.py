"""SEDD as a transformers model. This is the entry file of every SEDD artifact."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from torch import Tensor, nn
from transformers import GenerationConfig
from transformers.utils import GENERATION_CONFIG_NAME, ModelOutput

from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.diffusion.draws import Generators, seeded
from hf_sedd.diffusion.loss import IGNORED, mean_loss
from hf_sedd.formats.audited_v1 import holds_v1, load_v1
from hf_sedd.generation.canvas import Callback, Request
from hf_sedd.generation.pipeline import SEDDPipeline
from hf_sedd.generation.settings import SamplingSettings, default_generation_config
from hf_sedd.generation.text import complete_texts
from hf_sedd.generation.tokens import continue_prompts, fill_masks
from hf_sedd.network.ddit import DDiT, initialise
from hf_sedd.network.inputs import check_ids, check_labels, check_sigma
from hub_audit.model import AuditedModel
from hub_audit.sources import take_source


@dataclass
class SEDDOutput(ModelOutput):
    loss: Tensor | None = None  # in nats for each scored token
    logits: Tensor | None = None  # log-scores (batch, length, vocab_size), which are not normalised


class SEDDModel(AuditedModel, DDiT):
    config_class = SEDDConfig
    family = "sedd"
    pipelines: ClassVar[dict[str, type]] = {"text-generation": SEDDPipeline}
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    _no_split_modules: ClassVar[list[str]] = ["Block", "OutputLayer"]
    _keep_in_fp32_modules_strict: ClassVar[list[str]] = ["inv_freq"]

    if TYPE_CHECKING:  # or nn.Module's annotation would make a tensor of all that transformers adds

        def __getattr__(self, name: str) -> Any: ...

    def __init__(self, config: SEDDConfig) -> None:
        super().__init__(config)
        self.add_layers(config)
        self.generation_config = default_generation_config()
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,
        sigma: Tensor | float | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        return_dict: bool | None = None,
        taper: float = 0.0,
    ) -> Any:
        """The log-scores of noised `input_ids` at the noise level `sigma`, or the training loss of clean `labels`.

        With `labels`, the model draws the noise itself and returns no logits. Positions labelled -100, and padding,
        are neither noised nor scored, and times below `taper` count less. `token_type_ids` are not read.
        """
        if (sigma is None) == (labels is None):
            raise ValueError("Pass either sigma, for the log-scores at that noise level, or labels, for the loss.")
        real = check_ids(self.config, input_ids, attention_mask, self.config.vocab_size)
        mask = None if attention_mask is None or real.all() else real
        if labels is None:
            output = SEDDOutput(logits=self.log_scores(input_ids, check_sigma(sigma, input_ids), mask))
        else:
            labels = check_labels(self.config, labels, real, IGNORED)
            output = SEDDOutput(loss=mean_loss(self, input_ids, labels, mask, taper))
        return output if (self.config.return_dict if return_dict is None else return_dict) else output.to_tuple()

    def generate(self, input_ids: Tensor | None = None, attention_mask: Tensor | None = None, **options: Any) -> Tensor:
        """Each prompt followed by `max_new_tokens` sampled ones, as token ids. Masks in a prompt are filled too.

        `options` are `generator` (one, or one for each sequence) or `seed`, a `callback` that gets a `GenerationStep`
        after each step, a `generation_config`, and any field of `SamplingSettings`.
        """
        return continue_prompts(self, input_ids, attention_mask, self._request(**options))

    def infill(self, input_ids: Tensor, attention_mask: Tensor | None = None, **options: Any) -> Tensor:
        """`input_ids` with a sampled token in place of every `config.mask_token_id`. `options` are `generate`'s."""
        return fill_masks(self, input_ids, attention_mask, self._request(**options))

    def generate_text(self, prompts: str | Sequence[str] = "", **options: Any) -> list[str]:
        """Text in, text out: fills each `<mask:N>` with N tokens, or continues a prompt that has no gap."""
        texts = [prompts] if isinstance(prompts, str) else list(prompts)
        extend_gaps = options.get("max_new_tokens") is not None
        return complete_texts(self, self.require_tokenizer(), texts, self._request(**options), extend_gaps)

    def require_tokenizer(self) -> Any:
        if self.tokenizer is None:
            raise ValueError("This model has no tokenizer. Set model.tokenizer, or add one with `hf-sedd convert`.")
        return self.tokenizer

    def get_input_embeddings(self) -> nn.Module:
        return self.vocab_embed

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:
        """Audit and load an artifact, or a folder or repo in the audited v1 layout."""
        options = dict(kwargs)
        source = take_source(pretrained_model_name_or_path, options)
        if holds_v1(source):
            return load_v1(cls, source, *args, **options)
        if source.commit:
            kwargs["revision"] = source.commit
        return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)

    def _request(
        self,
        generator: Generators = None,
        seed: int | None = None,
        callback: Callback | None = None,
        token_type_ids: Tensor | None = None,
        **settings: Any,
    ) -> Request:
        if seed is not None:
            if generator is not None:
                raise ValueError("Pass either seed or generator, not both.")
            generator = seeded(seed)
        return Request(SamplingSettings.resolve(self.generation_config, **settings), generator, callback)

    def _init_weights(self, module: nn.Module) -> None:
        initialise(module)

    def _save_companions(self, folder: Path) -> None:
        super()._save_companions(folder)
        if self.tokenizer is not None:
            self.config.check_tokenizer(self.tokenizer)
        SamplingSettings.resolve(self.generation_config)
        self.generation_config.to_json_file(folder / GENERATION_CONFIG_NAME)

    def _load_companions(self, folder: Path) -> None:
        super()._load_companions(folder)
        self.generation_config = GenerationConfig.from_pretrained(folder)
