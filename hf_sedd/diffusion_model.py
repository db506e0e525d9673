"""What every diffusion language model offers, whatever its network."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import torch
from torch import Tensor
from transformers import GenerationConfig
from transformers.utils import GENERATION_CONFIG_NAME, ModelOutput

from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.diffusion.loss import IGNORED, mean_loss
from hf_sedd.generation.mixin import SamplingMixin
from hf_sedd.generation.pipeline import SEDDPipeline
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.network.exported import Exportable
from hf_sedd.network.inputs import check_ids, check_labels, check_sigma
from hub_audit.modeling.graphs import Graphs, is_exported
from hub_audit.modeling.model import AuditedModel


@dataclass
class SEDDOutput(ModelOutput):
    loss: Tensor | None = None  # in nats for each scored token
    logits: Tensor | None = None  # log-scores (batch, length, vocab_size), which are not normalised


class DiffusionModel(AuditedModel, Exportable, SamplingMixin):
    """A language model that writes by denoising a whole text at once. Get one from `load` or `AutoModel`.

    Attributes:
        tokenizer: From the audited files, or None.
        manifest_sha256: The digest of the artifact that it was loaded from or saved to.
    """

    pipelines: ClassVar[dict[str, type]] = {"text-generation": SEDDPipeline}
    supports_gradient_checkpointing = True
    _supports_sdpa = True

    if TYPE_CHECKING:  # or nn.Module's annotation would make a tensor of all that transformers adds

        def __getattr__(self, name: str) -> Any: ...

    def __init__(self, config: DiffusionConfig, *inputs: Any, **kwargs: Any) -> None:
        super().__init__(config, *inputs, **kwargs)
        self.graphs = Graphs(config.graphs) if is_exported(config) else None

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
        """The log-scores log(p_σ(y) / p_σ(x)) of noised tokens x, or the training loss of clean ones.

        Args:
            input_ids: [batch, length].
            sigma: The noise level, as one number or [batch]. Give this or `labels`.
            attention_mask: [batch, length], with 0 at padding.
            labels: [batch, length]. The model then draws the noise itself. Places labelled -100, and padding, are
                neither noised nor scored.
            token_type_ids: Not read.
            return_dict: False gives a tuple.
            taper: Times below this count less in the loss.

        Returns:
            `logits` of shape [batch, length, vocab_size], or the `loss` in nats for each scored token.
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

    def log_probs(
        self, input_ids: Tensor, sigma: Tensor | float | None = None, attention_mask: Tensor | None = None
    ) -> Tensor:
        """log p(clean token | `input_ids`). Under the absorbing graph, a token that is no mask is certain.

        Args:
            input_ids: [batch, length].
            sigma: The noise level, needed only with `time_conditioning`.
            attention_mask: [batch, length], with 0 at padding.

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
        real = check_ids(config, input_ids, attention_mask, config.vocab_size)
        modulations = self.modulations(check_sigma(1.0 if sigma is None else sigma, input_ids))
        features = self.encode(input_ids, modulations, None if real.all() else real)
        log_probs = self.clean_log_probs(self.output_logits(features))
        ids = input_ids.to(log_probs.device)[..., None]
        certain = torch.where(torch.arange(config.vocab_size, device=ids.device) == ids, 0.0, -torch.inf)
        return torch.where(config.build_graph().can_move(ids), log_probs, certain)

    def require_tokenizer(self) -> Any:
        """The tokenizer, or a ValueError that says how to add one."""
        if self.tokenizer is None:
            raise ValueError("This model has no tokenizer. Set model.tokenizer, or add one with `hf-sedd convert`.")
        return self.tokenizer

    def _save_companions(self, folder: Path) -> None:
        super()._save_companions(folder)
        if self.tokenizer is not None:
            self.config.check_tokenizer(self.tokenizer)
        SamplingSettings.resolve(self.generation_config)
        self.generation_config.to_json_file(folder / GENERATION_CONFIG_NAME)

    def _load_companions(self, folder: Path) -> None:
        super()._load_companions(folder)
        self.generation_config = GenerationConfig.from_pretrained(folder)
