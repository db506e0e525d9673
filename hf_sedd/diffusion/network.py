"""What the samplers, the bound and the loss need of a network.

Its pass comes in three parts, because they need each at a different rate: `modulations` depends on σ alone, `encode`
reads the text, and `logits_at` is needed only where a token can move. The config says what the logits mean, and this
class turns either meaning into scores.
"""

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from hf_sedd.diffusion.cache import KeyValueCache
from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.diffusion.inputs import Inputs

LOGITS_PER_CHUNK = 2**23
BYTES_PER_LOGIT = 256  # a step holds a few float32 copies of a chunk, which then take a tenth of the memory


class Network(nn.Module):
    config: DiffusionConfig

    def modulations(self, sigma: Tensor) -> list[Tensor]:
        """Whatever it derives from the noise levels: tensors with one row for each."""
        return []

    def encode(self, ids: Tensor, modulations: list[Tensor], attention_mask: Tensor | None = None) -> Tensor:
        """The features (batch, length, width) that `logits_at` reads. Padding takes up no position."""
        raise NotImplementedError

    def new_cache(self) -> KeyValueCache | None:
        """An empty cache for `encode_span`, or None if this network cannot read a part of a text alone."""
        return None

    def encode_span(
        self, ids: Tensor, modulations: list[Tensor], attention_mask: Tensor | None, cache: KeyValueCache, span: slice
    ) -> Tensor:
        """The features of the columns `span` of the whole canvas `ids`. Only those columns are run.

        Their keys and values replace those in `cache`, and the others are read from it, as an earlier call left them.
        The canvas may grow between calls. If it has not changed, the result is that of `encode`.
        """
        raise NotImplementedError

    def encode_inputs(self, inputs: Inputs, modulations: list[Tensor]) -> BaseModelOutput:
        """`encode`, with all that transformers' models take and give. The features are the `last_hidden_state`."""
        if not inputs.is_plain:
            raise ValueError("This network takes token ids alone, and shows neither its hidden states nor attentions.")
        text = self.text_in(inputs)
        return BaseModelOutput(self.encode(inputs.ids, modulations, None if text.all() else text))

    def text_in(self, inputs: Inputs) -> Tensor:
        """The places that hold neither padding nor the special tokens that the network itself puts around a text."""
        return torch.ones_like(inputs.ids, dtype=torch.bool) if inputs.real is None else inputs.real

    def output_logits(self, features: Tensor) -> Tensor:
        """(..., width) to (..., vocab_size)."""
        raise NotImplementedError

    @property
    def input_device(self) -> torch.device:
        """Where token ids are best kept. Offloaded embeddings are on no device, and fetch the ids themselves."""
        device = next(self.parameters()).device
        return torch.device("cpu") if device.type == "meta" else device

    @property
    def on_accelerator(self) -> bool:
        return self.input_device.type != "cpu"

    @property
    def rows_per_chunk(self) -> int:
        """How many positions' logits may exist at once: what suits a CPU's cache, or an accelerator's memory."""
        logits = LOGITS_PER_CHUNK
        if (device := self.input_device).type == "cuda":
            logits = torch.cuda.get_device_properties(device).total_memory // BYTES_PER_LOGIT
        elif self.on_accelerator:
            logits *= 4
        return max(1, logits // self.config.vocab_size)

    def logits_at(self, features: Tensor, places: Tensor) -> Tensor:
        """The logits (rows, vocab_size) at `places` (rows, 2), which are pairs of batch index and position."""
        return self.output_logits(features[places.to(features.device).unbind(-1)])

    def clean_log_probs(self, logits: Tensor) -> Tensor:
        """log p(clean token), in float32. The mask has none of it."""
        is_mask = torch.arange(logits.shape[-1], device=logits.device) == self.config.mask_token_id
        return logits.float().masked_fill(is_mask, -torch.inf).log_softmax(-1)

    def score_logits(self, logits: Tensor, sigma: Tensor, ids: Tensor) -> Tensor:
        """The log-scores of rows that hold `ids` at the noise `sigma`, less `log_score_offset`."""
        if self.config.predicts == "scores":
            return logits
        log_probs = self.clean_log_probs(logits)
        return self.config.build_graph().score_logits(log_probs, sigma.to(log_probs), ids.to(log_probs.device))

    def log_score_offset(self, sigma: Tensor) -> Tensor:
        """The part of the log-scores that depends on σ alone."""
        if self.config.predicts == "scores":
            return torch.zeros_like(sigma)
        return self.config.build_graph().score_offset(sigma)

    def log_scores(self, logits: Tensor, ids: Tensor, sigma: Tensor) -> Tensor:
        """Every log-score, (batch, length, vocab_size) in float32. That of a position's own token is 0."""
        own = ids.to(logits.device)
        sigma = sigma.to(logits.device, torch.float32).expand(len(ids)).repeat_interleave(ids.shape[1])
        rows = (
            self.score_logits(logits.flatten(0, 1), sigma, own.flatten().long()) + self.log_score_offset(sigma)[:, None]
        )
        return rows.view(logits.shape).scatter_(-1, own.long()[..., None], 0.0)
