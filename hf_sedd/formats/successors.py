"""What MDLM, RADD, DUO, UDLM and BD3-LM mean by their DDiT, read from a run's nested config or the Hub's flat one."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from transformers import GenerationConfig

from hf_sedd.configuration_sedd import SEDDConfig
from hf_sedd.formats import radd
from hf_sedd.formats.base import Format
from hf_sedd.formats.checkpoint import Checkpoint
from hf_sedd.formats.original import differences, shape_mismatches
from hf_sedd.formats.weights import Weight
from hf_sedd.generation.settings import default_generation_config
from hf_sedd.network.tokenizer import text_vocabulary
from hf_sedd.vocabulary import BERT, BERT_TOKENS, GPT2, GPT2_TOKENS
from hub_audit.checkpoints.ddit.configs import setting
from hub_audit.checkpoints.ddit.tensors import OUTPUT_BIAS, TIME_BIAS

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
    "BD3-LM": {"graph": "absorb", "predicts": "probabilities", "time_conditioning": False},
    "D3PM": {"graph": "absorb", "predicts": "probabilities", "time_conditioning": True},
    "RADD": {"graph": "absorb", "predicts": "probabilities", "time_conditioning": False},
    "DUO": {"graph": "uniform", "predicts": "probabilities", "time_conditioning": True},
    "UDLM": {"graph": "uniform", "predicts": "probabilities", "time_conditioning": True},
}
TOKENIZERS_BY_NAME = {"gpt2": GPT2, "bert-base-uncased": BERT}
TOKENIZERS_BY_STATES = {GPT2_TOKENS: GPT2, GPT2_TOKENS + 1: GPT2, BERT_TOKENS: BERT}  # the one more is a mask or [PAD]


class SuccessorFormat(Format):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self.files = checkpoint.ddit_files
        self.family, self.original = str(self.files.successor_family()), self.files.read_config()
        self.records, self.variant = self.files.read_records(checkpoint.wanted_variant)
        self.states = self.records[OUTPUT_BIAS].numel

    @classmethod
    def detect(cls, checkpoint: Checkpoint) -> bool:
        return checkpoint.ddit_files.successor_family() is not None

    @cached_property
    def tokenizer(self) -> Any:
        """A run names it. A Hub config names none, and then it is that of the published models of this size."""
        name = setting(self.original, "data.tokenizer_name_or_path")
        named = TOKENIZERS_BY_NAME.get(name, name) if isinstance(name, str) else TOKENIZERS_BY_STATES.get(self.states)
        tokenizer = self.checkpoint.find_tokenizer(named, f"{self.states:,} states")
        # DUO's loader adds a padding token to a tokenizer that has none, and it is a state like any other.
        if self.family == "DUO" and tokenizer.pad_token is None and len(tokenizer) == self.states - 1:
            tokenizer.add_special_tokens({"pad_token": "[PAD]"})
        return tokenizer

    @cached_property
    def config(self) -> SEDDConfig:
        settings = {name: self._require(paths) for name, paths in SIZES.items()} | DIFFUSIONS[self.family]
        if (timed := setting(self.original, "algo.time_conditioning", "time_conditioning")) is not None:
            settings["time_conditioning"] = timed
        if setting(self.original, "noise.type") == "geometric":
            limits = {name: self._require((f"noise.{name}",)) for name in ("sigma_min", "sigma_max")}
            settings |= {"noise": "geometric", **limits}
        if settings["graph"] == "absorb" and self.family != "RADD":
            settings["mask_id"] = self._mask_id()
        if self.family == "BD3-LM" and setting(self.original, "algo.cross_attn", "cross_attn", default=True):
            settings["attention_block"] = self._require(("block_size",))
        # A Hub config may hold a cond_dim that the network was not built with.
        timeless = self.family == "RADD" or TIME_BIAS not in self.records
        cond_dim = radd.COND_DIM if timeless else self.records[TIME_BIAS].numel
        config = SEDDConfig(vocab_size=self.states, cond_dim=cond_dim, **settings)
        config.check_tokenizer(self.tokenizer)
        return config

    def generation_config(self) -> GenerationConfig:
        tokenizer = self.tokenizer
        sampling: dict[str, Any] = {"predictor": "analytic"}  # which is their ancestral step
        if self.family == "BD3-LM":
            steps = max(128, self._require(("block_size",)))  # one mask a pass
            sampling = {"schedule": "even", "unmasking": "random", "steps": steps, "top_p": 0.9}
            sampling["eos_token_id"] = tokenizer.eos_token_id
        # MDLM's loader, which all but RADD took over, opens every text with BOS, or with CLS if there is none.
        is_framed = setting(self.original, "data.add_special_tokens", "data.insert_train_special", default=True)
        if self.family != "RADD" and is_framed:
            sampling["start_token_id"] = tokenizer.bos_token_id if tokenizer.bos_token else tokenizer.cls_token_id
        return default_generation_config(**sampling)

    def tensors(self) -> Iterator[tuple[str, Weight]]:
        shapes = {name: record.shape for name, record in self.records.items()}
        if self.family == "RADD" and self.config.num_hidden_layers <= len(shapes):
            self.files.refuse_mismatches(differences(radd.radd_shapes(self.config), shapes))
            return iter(radd.as_ddit(self.config, self.records).items())
        self.files.refuse_mismatches(shape_mismatches(self.config, shapes))
        return iter(self.records.items())

    def provenance(self) -> dict[str, Any]:
        return {"architecture": self.family} | self.checkpoint.describe({self.files.config, self.files.weights})

    def _mask_id(self) -> int | None:
        """No config records it: their code takes the tokenizer's own mask, and appends one only if there is none."""
        tokenizer = self.tokenizer
        if len(text_vocabulary(tokenizer)) == self.states - 1 == tokenizer.mask_token_id:
            return None  # an artifact's tokenizer, which names the appended mask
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
