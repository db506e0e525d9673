"""What every diffusion language model offers, whatever its network."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import torch
from torch import Tensor
from transformers import GenerationConfig
from transformers.utils import GENERATION_CONFIG_NAME, ModelOutput

from hf_sedd.diffusion.blocks import encode_after_clean_blocks
from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.diffusion.inputs import Inputs
from hf_sedd.diffusion.loss import mean_loss
from hf_sedd.generation.mixin import SamplingMixin
from hf_sedd.generation.pipeline import SEDDPipeline
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.network.exported import Exportable
from hf_sedd.network.inputs import apparent_sigma, check_inputs, check_labels, check_sigma
from hf_sedd.network.vocabulary import VocabularyMixin
from hub_audit.modeling.graphs import Graphs, is_exported
from hub_audit.modeling.model import AuditedModel


@dataclass
class SEDDOutput(ModelOutput):
    loss: Tensor | None = None  # in nats for each scored token
    logits: Tensor | None = None  # (batch, length, vocab_size), not normalised
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


@dataclass
class FeatureOutput(ModelOutput):
    """The features come first, where whatever takes an `AutoModel` for an encoder looks for them."""

    last_hidden_state: Tensor | None = None
    logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


class DiffusionModel(VocabularyMixin, AuditedModel, Exportable, SamplingMixin):
    """A language model that writes by denoising a whole text at once. Get one from `load` or `AutoModel`.

    Attributes:
        tokenizer: From the audited files, or None.
        manifest_sha256: The digest of the artifact that it was loaded from or saved to.
    """

    logits_first: ClassVar[bool] = False  # true of the class that AutoModelForMaskedLM loads
    pipelines: ClassVar[dict[str, type]] = {"text-generation": SEDDPipeline}
    supports_gradient_checkpointing = True
    _supports_sdpa = True

    if TYPE_CHECKING:  # or nn.Module's annotation would make a tensor of all that transformers adds

        def __getattr__(self, name: str) -> Any: ...

    def __init__(self, config: DiffusionConfig, *inputs: Any, **kwargs: Any) -> None:
        config._check()  # `from_pretrained` sets its arguments on a config that was checked already
        super().__init__(config, *inputs, **kwargs)
        self.graphs = Graphs(config.graphs) if is_exported(config) else None

    def forward(
        self,
        input_ids: Tensor | None = None,
        sigma: Tensor | float | None = None,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        return_dict: bool | None = None,
        taper: float = 0.0,
        *,
        inputs_embeds: Tensor | None = None,
        position_ids: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
    ) -> Any:
        """The logits of the tokens under the masks; with `sigma`, the log-scores; with `labels`, the training loss.

        Args:
            input_ids: [batch, length].
            sigma: The noise level of `input_ids`, as one number or [batch]. The `logits` are then the log-scores
                log(p_σ(y) / p_σ(x)). Without it, a network that reads time takes it from each row's share of masks.
            attention_mask: [batch, length], with 0 at padding.
            labels: A copy of `input_ids`, which must be clean: the model draws the noise itself. Places labelled -100,
                and padding, are neither noised nor scored.
            token_type_ids: Not read.
            return_dict: False gives a tuple.
            taper: Times below this count less in the loss.
            inputs_embeds: [batch, length, width], in place of `input_ids`.
            position_ids: [batch, length] or [1, length]. By default the tokens count from 0, and padding does not.
            output_hidden_states: Whether to return the embeddings and each layer's output.
            output_attentions: Whether to return each layer's weights, [batch, heads, length, length].

        Returns:
            `logits` of shape [batch, length, vocab_size], or the `loss` in nats for each scored token. With neither
            `sigma` nor `labels`, also the `last_hidden_state`.
        """
        if sigma is not None and labels is not None:
            raise ValueError("Pass either sigma, for the log-scores at that noise level, or labels, for the loss.")
        config = self.config
        inputs = replace(
            check_inputs(self, input_ids, attention_mask, inputs_embeds, position_ids, labels),
            output_hidden_states=config.output_hidden_states if output_hidden_states is None else output_hidden_states,
            output_attentions=config.output_attentions if output_attentions is None else output_attentions,
        )
        if labels is None:
            output = self._prediction(inputs, sigma)
        else:
            labels = check_labels(config, labels, self.text_in(inputs))
            noised = mean_loss(self, inputs, labels, taper)
            output = SEDDOutput(noised.loss, None, noised.encoded.hidden_states, noised.encoded.attentions)
        return output if (config.return_dict if return_dict is None else return_dict) else output.to_tuple()

    def _prediction(self, inputs: Inputs, sigma: Tensor | float | None) -> ModelOutput:
        ids = inputs.ids
        levels = apparent_sigma(self.config, ids, self.text_in(inputs)) if sigma is None else check_sigma(sigma, ids)
        encoded = self.encode_inputs(inputs, self.modulations(levels))
        layers = {"hidden_states": encoded.hidden_states, "attentions": encoded.attentions}
        logits = self.output_logits(encoded[0])
        if sigma is not None or self.config.predicts == "scores":
            logits = self.log_scores(logits, ids, levels)
        if sigma is not None:
            return SEDDOutput(logits=logits, **layers)

        is_mask = torch.arange(logits.shape[-1], device=logits.device) == self.config.mask_token_id
        logits = logits.masked_fill(is_mask, torch.finfo(logits.dtype).min)
        if self.logits_first:
            return SEDDOutput(logits=logits, **layers)
        return FeatureOutput(encoded[0], logits, **layers)

    def log_probs(
        self,
        input_ids: Tensor,
        sigma: Tensor | float | None = None,
        attention_mask: Tensor | None = None,
        *,
        clean_ids: Tensor | None = None,
    ) -> Tensor:
        """log p(clean token | `input_ids`). Under the absorbing graph, a token that is no mask is certain.

        Args:
            input_ids: [batch, length].
            sigma: The noise level, needed only with `time_conditioning`.
            attention_mask: [batch, length], with 0 at padding.
            clean_ids: Under block attention, the text without noise. Each block of `input_ids` then follows the clean
                blocks before it, as in training, and not the noised ones.

        Returns:
            [batch, length, vocab_size].

        Raises:
            ValueError: If the network predicts scores.
        """
        config = self.config
        if config.predicts != "probabilities":
            raise ValueError("This network predicts scores, not probabilities. Call the model with sigma for them.")
        if sigma is None and config.time_conditioning:
            raise ValueError("This network needs sigma, the noise level.")
        inputs = check_inputs(self, input_ids, attention_mask)
        modulations = self.modulations(check_sigma(1.0 if sigma is None else sigma, input_ids))
        if clean_ids is None:
            encoded = self.encode_inputs(inputs, modulations)
        else:
            real = self.text_in(inputs)
            clean = Inputs.of(check_labels(config, clean_ids, real), real)
            encoded = encode_after_clean_blocks(self, inputs, clean, modulations)
        log_probs = self.clean_log_probs(self.output_logits(encoded[0]))
        ids = input_ids.to(log_probs.device)[..., None]
        certain = torch.where(torch.arange(config.vocab_size, device=ids.device) == ids, 0.0, -torch.inf)
        return torch.where(config.build_graph().can_move(ids), log_probs, certain)

    def _check_companions(self) -> None:
        if self.tokenizer is not None:
            self.config.check_tokenizer(self.tokenizer)
        SamplingSettings.resolve(self.generation_config)

    def _save_companions(self, folder: Path) -> None:
        super()._save_companions(folder)
        self.generation_config.to_json_file(folder / GENERATION_CONFIG_NAME)

    def _load_companions(self, folder: Path) -> None:
        super()._load_companions(folder)
        self.generation_config = GenerationConfig.from_pretrained(folder)
