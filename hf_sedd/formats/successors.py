"""What MDLM, RADD, DUO and UDLM mean by their DDiT, read from a run's nested config or the Hub's flat one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from transformers import GenerationConfig

from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.formats import radd
from hf_sedd.formats.original import differences, shape_mismatches
from hf_sedd.generation.settings import default_generation_config
from hf_sedd.vocabulary import BERT, BERT_TOKENS, GPT2, GPT2_TOKENS
from hub_audit.artifact.tensors import TensorRecord
from hub_audit.checkpoints.ddit.configs import setting
from hub_audit.checkpoints.ddit.tensors import OUTPUT_BIAS, TIME_BIAS
from hub_audit.checkpoints.values import load_tensors

SIZES = {
    "hidden_size": ("model.hidden_size", "hidden_dim"),
    "num_hidden_layers": ("model.n_blocks", "n_blocks"),
    "num_attention_heads": ("model.n_heads", "n_heads"),
    "max_position_embeddings": ("model.length", "model_length"),
    "dropout": ("model.dropout", "dropout"),
}
DIFFUSIONS: dict[str, dict[str, Any]] = {
    "SEDD": {"graph": "absorb", "predicts": "scores", "time_conditioning": True},
    "MDLM": {"graph": "absorb", "predicts": "probabilities", "time_conditioning": False},
    "D3PM": {"graph": "absorb", "predicts": "probabilities", "time_conditioning": True},
    "RADD": {"graph": "absorb", "predicts": "probabilities", "time_conditioning": False},
    "DUO": {"graph": "uniform", "predicts": "probabilities", "time_conditioning": True},
    "UDLM": {"graph": "uniform", "predicts": "probabilities", "time_conditioning": True},
}
TOKENIZERS_BY_NAME = {"gpt2": GPT2, "bert-base-uncased": BERT}
TOKENIZERS_BY_STATES = {GPT2_TOKENS: GPT2, GPT2_TOKENS + 1: GPT2, BERT_TOKENS: BERT}  # the one more is a mask or [PAD]


@dataclass(frozen=True)
class Successor:
    family: str
    original: Mapping[str, Any]  # its own config
    records: dict[str, TensorRecord]

    @property
    def states(self) -> int:
        return self.records[OUTPUT_BIAS].numel

    @property
    def tokenizer_name(self) -> str | None:
        """The one that a run names. A Hub config names none, and then it is that of the published models this size."""
        if isinstance(name := setting(self.original, "data.tokenizer_name_or_path"), str):
            return TOKENIZERS_BY_NAME.get(name, name)
        return TOKENIZERS_BY_STATES.get(self.states)

    def add_padding(self, tokenizer: Any) -> None:
        """DUO's loader adds a padding token to a tokenizer that has none, and it is a state like any other."""
        if self.family == "DUO" and tokenizer.pad_token is None and len(tokenizer) == self.states - 1:
            tokenizer.add_special_tokens({"pad_token": "[PAD]"})

    def generation_config(self, tokenizer: Any) -> GenerationConfig:
        generation = default_generation_config(predictor="analytic")  # which is their ancestral step
        # MDLM's loader, which all but RADD took over, opens every text with BOS, or with CLS if there is none.
        is_framed = setting(self.original, "data.add_special_tokens", "data.insert_train_special", default=True)
        if self.family != "RADD" and is_framed:
            generation.start_token_id = tokenizer.bos_token_id if tokenizer.bos_token else tokenizer.cls_token_id
        return generation

    def network_config(self, tokenizer: Any) -> SEDDConfig:
        settings = {name: self._require(paths) for name, paths in SIZES.items()} | DIFFUSIONS[self.family]
        if (timed := setting(self.original, "algo.time_conditioning", "time_conditioning")) is not None:
            settings["time_conditioning"] = timed
        if setting(self.original, "noise.type") == "geometric":
            limits = {name: self._require((f"noise.{name}",)) for name in ("sigma_min", "sigma_max")}
            settings |= {"noise": "geometric", **limits}
        if settings["graph"] == "absorb" and self.family != "RADD":
            settings["mask_id"] = self._mask_id(tokenizer)
        # A Hub config may hold a cond_dim that the network was not built with.
        timeless = self.family == "RADD" or TIME_BIAS not in self.records
        cond_dim = radd.COND_DIM if timeless else self.records[TIME_BIAS].numel
        return SEDDConfig(vocab_size=self.states, cond_dim=cond_dim, **settings)

    def mismatches(self, config: SEDDConfig) -> list[str]:
        shapes = {name: record.shape for name, record in self.records.items()}
        if self.family == "RADD" and config.num_hidden_layers <= len(shapes):
            return list(differences(radd.radd_shapes(config), shapes))
        return list(shape_mismatches(config, shapes))

    def load(self, config: SEDDConfig) -> dict[str, Tensor]:
        tensors = {name: tensor.float() for name, tensor in load_tensors(self.records).items()}
        return radd.as_ddit(config, tensors) if self.family == "RADD" else tensors

    def _mask_id(self, tokenizer: Any) -> int | None:
        """No config records it: their code takes the tokenizer's own mask, and appends one only if there is none."""
        if tokenizer.mask_token_id is not None and len(tokenizer) != self.states:
            raise ValueError(
                f"The tokenizer has {len(tokenizer):,} tokens, a mask among them, but the model has {self.states:,}. "
                "Use the tokenizer that it was trained with."
            )
        return tokenizer.mask_token_id

    def _require(self, paths: tuple[str, ...]) -> Any:
        if (value := setting(self.original, *paths)) is None:
            raise ValueError(f"The config has no {' or '.join(paths)}, so it is not a whole {self.family} config.")
        return value
