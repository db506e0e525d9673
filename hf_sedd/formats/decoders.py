"""LLaDA and Dream, whose networks are transformers' own Llama and Qwen2 with attention in both directions."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import torch
from transformers import CONFIG_MAPPING, AutoModelForCausalLM, GenerationConfig, Qwen2Tokenizer
from transformers.activations import ACT2CLS

from hf_sedd.checks import require_count, require_number
from hf_sedd.configuration_decoder import DecoderConfig
from hf_sedd.formats.base import Format
from hf_sedd.formats.checkpoint import TOKENIZER_CONFIG, Checkpoint
from hf_sedd.formats.original import differences
from hf_sedd.formats.weights import Weight
from hf_sedd.generation.settings import default_generation_config
from hf_sedd.vocabulary import load_tokenizer
from hub_audit.artifact.layout import CONFIG, INDEX, WEIGHTS
from hub_audit.checkpoints.ddit.configs import read_config, setting
from hub_audit.checkpoints.formats.shards import read_index
from hub_audit.checkpoints.reader import read_checkpoint
from hub_audit.checkpoints.tree import CheckpointFile

WEIGHT_FILES = (WEIGHTS, INDEX, "pytorch_model.bin", "pytorch_model.bin.index.json")
HEAD = "lm_head.weight"
# By the start of their `architectures` or `model_type`, in lower case.
UNCHECKED_FAMILIES = {
    "lladamoe": "LLaDA-MoE",
    "llada2": "LLaDA2",
    "illada": "iLLaDA",
    "sdar": "SDAR",
    "a2d": "a tiny-a2d model",
    "diffusion_gemma": "DiffusionGemma",
}


class DecoderFormat(Format):
    """A Hub layout whose config and tensors go to a stock decoder by renaming alone."""

    family: ClassVar[str]
    architecture: ClassVar[str]
    end_of_turn: ClassVar[str]
    supported: ClassVar[dict[str, tuple[Any, ...]]] = {
        "rope_scaling": (None,),
        "rope_parameters.rope_type": ("default", None),
        "quantization_config": (None,),
    }
    """The values of each key under which the stock class computes the same. None means that it may be missing."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self.original = checkpoint.hub_config
        checkpoint.require_variant(self.variant)
        for key, values in self.supported.items():
            value = setting(self.original, key)
            if value not in values:
                found = f"its config has no {key}" if value is None else f"its {key} is {value!r:.60}"
                raise ValueError(
                    f"{checkpoint.name} holds {self.family}, and cannot be converted: {found}, and transformers' "
                    f"own decoder computes what {values[0]!r} does."
                )
        # All that can be refused without the weights is, before many gigabytes are fetched.
        self.config.check_tokenizer(self.tokenizer)

    @classmethod
    def detect(cls, checkpoint: Checkpoint) -> bool:
        return checkpoint.hub_config.get("architectures") == [cls.architecture]

    @abstractmethod
    def backbone_config(self) -> dict[str, Any]:
        """The stock decoder's, with its `model_type`."""

    @abstractmethod
    def diffusion_settings(self) -> dict[str, Any]:
        """Those of `DecoderConfig` in which the families differ."""

    @abstractmethod
    def sampling_settings(self) -> dict[str, Any]: ...

    def stock_name(self, name: str) -> str:
        return name

    def open_tokenizer(self, name: str | Path) -> Any:
        return load_tokenizer(name)

    @cached_property
    def config(self) -> DecoderConfig:
        backbone = self.backbone_config()
        heads, key_heads = backbone["num_attention_heads"], backbone["num_key_value_heads"]
        if backbone["hidden_size"] % heads or heads % key_heads:
            raise ValueError(f"The config's {heads} attention heads do not fit its width and its heads of keys.")
        return DecoderConfig(
            backbone_config=backbone | {"bos_token_id": None, "eos_token_id": None},
            vocab_size=backbone["vocab_size"],
            mask_id=self.count("mask_token_id", least=0),
            **self.diffusion_settings(),
        )

    @cached_property
    def tokenizer(self) -> Any:
        """With its mask declared, and no word of code of its own."""
        mask_id, size = self.config.mask_id, f"{self.config.vocab_size:,} tokens"
        tokenizer = self.checkpoint.find_tokenizer(None, size, self.open_tokenizer)
        tokenizer.init_kwargs.pop("auto_map", None)
        mask = tokenizer.convert_ids_to_tokens(mask_id)
        if mask is None or tokenizer.mask_token not in (None, mask):
            raise ValueError(
                f"The config's mask_token_id is {mask_id:,}, which is not the tokenizer's mask. "
                "Use the tokenizer that it was trained with."
            )
        tokenizer.add_special_tokens({"mask_token": mask})
        return tokenizer

    def generation_config(self) -> GenerationConfig:
        tokenizer = self.tokenizer
        ends = [tokenizer.eos_token_id, tokenizer.get_vocab().get(self.end_of_turn)]
        stops = [token for token in dict.fromkeys(ends) if token is not None]
        return default_generation_config(
            **self.sampling_settings(), eos_token_id=stops or None, pad_token_id=tokenizer.pad_token_id
        )

    def tensors(self) -> Iterator[tuple[str, Weight]]:
        tree, backbone = self.stored.tree, self.config.backbone_config
        records = {self.stock_name(name): record for name, record in tree.items()}
        if backbone.num_hidden_layers > len(records):  # and building that many, to name their tensors, could take hours
            causes = [f"its {len(records)} tensors are too few for {backbone.num_hidden_layers:,} layers"]
        else:
            with torch.device("meta"):
                stock = AutoModelForCausalLM.from_config(backbone).state_dict()
            if backbone.tie_word_embeddings:
                del stock[HEAD]
            expected = {name: tuple(tensor.shape) for name, tensor in stock.items()}
            causes = list(differences(expected, {name: record.shape for name, record in records.items()}))
        if causes:
            raise ValueError(f"{self.checkpoint.name} does not fit its {CONFIG}: {'; '.join(causes)}.")
        return ((f"backbone.{name}", records[name]) for name in expected)

    def provenance(self) -> dict[str, Any]:
        files = [self.checkpoint.source.folder / CONFIG, *self.stored.files]
        return {"architecture": self.family} | self.checkpoint.describe(files)

    @cached_property
    def stored(self) -> CheckpointFile:
        source = self.checkpoint.source
        if self.checkpoint.file and self.checkpoint.file.name != CONFIG:
            return read_checkpoint(self.checkpoint.file)
        for name in WEIGHT_FILES:
            file = source.fetch([name]) / name
            if file.is_file():
                if name.endswith(".json"):
                    source.fetch(set(read_index(file).values()))
                return read_checkpoint(file)
        raise FileNotFoundError(f"{self.checkpoint.name} holds no weights: no {WEIGHTS}, and no {INDEX}.")

    def count(self, *keys: str, default: int | None = None, least: int = 1) -> int:
        """The whole number at the first of `keys` that has one."""
        value = setting(self.original, *keys, default=default)
        require_count(f"The config's {keys[0]}", value, least)
        return value

    def positive(self, *keys: str, default: float) -> float:
        value = setting(self.original, *keys, default=default)
        require_number(f"The config's {keys[0]}", value, "above 0", lambda number: number > 0)
        return float(value)

    def rope_parameters(self) -> dict[str, Any]:
        theta = self.positive("rope_theta", "rope_parameters.rope_theta", default=10_000)
        return {"rope_type": "default", "rope_theta": theta}


class LLaDAFormat(DecoderFormat):
    family, architecture, end_of_turn = "LLaDA", "LLaDAModelLM", "<|eot_id|>"
    supported: ClassVar[dict[str, tuple[Any, ...]]] = DecoderFormat.supported | {
        # Where one of these five is missing, its code builds something like GPT-2.
        "block_type": ("llama",),
        "activation_type": ("silu",),
        "layer_norm_type": ("rms",),
        "rope": (True,),
        "weight_tying": (False, True),
        "layer_norm_with_affine": (True, None),
        "block_group_size": (1, None),
        "clip_qkv": (None,),
        **dict.fromkeys(("alibi", "include_bias", "include_qkv_bias", "bias_for_layer_norm"), (False, None)),
        **dict.fromkeys(("attention_layer_norm", "input_emb_norm", "scale_logits"), (False, None)),
    }
    names: ClassVar[dict[str, str]] = {"wte": "model.embed_tokens", "ln_f": "model.norm", "ff_out": "lm_head"}
    names_in_a_block: ClassVar[dict[str, str]] = {
        "attn_norm": "input_layernorm",
        "q_proj": "self_attn.q_proj",
        "k_proj": "self_attn.k_proj",
        "v_proj": "self_attn.v_proj",
        "attn_out": "self_attn.o_proj",
        "ff_norm": "post_attention_layernorm",
        "ff_proj": "mlp.gate_proj",
        "up_proj": "mlp.up_proj",
        "ff_out": "mlp.down_proj",
    }

    def backbone_config(self) -> dict[str, Any]:
        width, heads = self.count("d_model"), self.count("n_heads")
        shares_keys = self.original.get("multi_query_attention")
        return {
            "model_type": "llama",
            "vocab_size": self.count("embedding_size", "vocab_size"),
            "hidden_size": width,
            "intermediate_size": self.count("mlp_hidden_size", default=width * self.count("mlp_ratio", default=4)),
            "num_hidden_layers": self.count("n_layers"),
            "num_attention_heads": heads,
            "num_key_value_heads": self.count("n_kv_heads", default=1 if shares_keys else heads),
            "max_position_embeddings": self.count("max_sequence_length"),
            "rope_parameters": self.rope_parameters(),
            "rms_norm_eps": self.positive("rms_norm_eps", default=1e-5),
            "tie_word_embeddings": bool(self.original["weight_tying"]),
        }

    def diffusion_settings(self) -> dict[str, Any]:
        return {"max_position_embeddings": self.count("max_sequence_length")}

    def sampling_settings(self) -> dict[str, Any]:
        """Those of its authors' chat."""
        length = min(128, self.config.max_position_embeddings // 2)
        order = {"schedule": "even", "unmasking": "confidence", "block_length": 32, "steps": 128}
        return order | {"max_new_tokens": length, "temperature": 0.0}

    def stock_name(self, name: str) -> str:
        match name.split("."):
            case ["model", "transformer", layer, "weight"] if layer in self.names:
                return f"{self.names[layer]}.weight"
            case ["model", "transformer", "blocks", number, layer, "weight"] if layer in self.names_in_a_block:
                return f"model.layers.{number}.{self.names_in_a_block[layer]}.weight"
        return name

    def open_tokenizer(self, name: str | Path) -> Any:
        """The released template opens a turn of the assistant even after its last reply, which training would learn."""
        tokenizer = super().open_tokenizer(name)
        template = tokenizer.chat_template
        if isinstance(template, str) and "add_generation_prompt" not in template:
            opening = r"\{\{[^{}]*<\|start_header_id\|>assistant[^{}]*\}\}(?=\s*\Z)"
            tokenizer.chat_template = re.sub(opening, r"{% if add_generation_prompt %}\g<0>{% endif %}", template)
        return tokenizer


class DreamFormat(DecoderFormat):
    family, architecture, end_of_turn = "Dream", "DreamModel", "<|im_end|>"
    supported: ClassVar[dict[str, tuple[Any, ...]]] = DecoderFormat.supported | {
        "use_sliding_window": (False, None),
        "hidden_act": ("silu", *ACT2CLS, None),
    }
    context = 2048  # what it was trained on. Its config still has Qwen2.5's.

    def backbone_config(self) -> dict[str, Any]:
        sizes = ("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
        return {key: self.count(key) for key in (*sizes, "max_position_embeddings")} | {
            "model_type": "qwen2",
            "num_key_value_heads": self.count("num_key_value_heads", "num_attention_heads"),
            "hidden_act": setting(self.original, "hidden_act", default="silu"),
            "rope_parameters": self.rope_parameters(),
            "rms_norm_eps": self.positive("rms_norm_eps", default=1e-6),
            "tie_word_embeddings": bool(self.original.get("tie_word_embeddings")),
        }

    def diffusion_settings(self) -> dict[str, Any]:
        context = min(self.context, self.count("max_position_embeddings"))
        return {"max_position_embeddings": context, "shifts_logits": True}

    def sampling_settings(self) -> dict[str, Any]:
        """Those of its README. Nothing predicts a text's first token, so one is given."""
        tokenizer = self.tokenizer
        return {
            "schedule": "proportional",
            "unmasking": "entropy",
            "tempered_confidence": True,
            "steps": 512,
            "max_new_tokens": min(512, self.config.max_position_embeddings // 2),
            "eps": 1e-3,
            "temperature": 0.2,
            "top_p": 0.95,
            "start_token_id": tokenizer.bos_token_id if tokenizer.bos_token else tokenizer.eos_token_id,
        }

    def open_tokenizer(self, name: str | Path) -> Any:
        """Its own class is Qwen2's under another name."""
        settings = Path(name, TOKENIZER_CONFIG).expanduser()
        if settings.is_file() and setting(read_config(settings), "tokenizer_class") == "DreamTokenizer":
            return Qwen2Tokenizer.from_pretrained(settings.parent)
        return super().open_tokenizer(name)


def refuse_other_families(name: object, config: Mapping[str, Any]) -> None:
    """A model that merely looks like one of ours may load without an error, and give other numbers."""
    architectures = config.get("architectures")
    architecture = str(architectures[0]) if architectures and isinstance(architectures, list) else ""
    if architecture in (LLaDAFormat.architecture, DreamFormat.architecture):
        return
    kind = str(config.get("model_type"))
    starts = (start for start in UNCHECKED_FAMILIES for each in (architecture, kind) if each.lower().startswith(start))
    family = UNCHECKED_FAMILIES.get(next(starts, ""))
    if family is None and kind.lower() in ("llada", "dream"):
        family = f"the architecture {architecture or None!r:.60}"
    if family:
        raise ValueError(
            f"{name} holds {family}, and cannot be converted: there are no outputs of its authors' code to check a "
            "conversion against. Of the large models, LLaDA (LLaDAModelLM) and Dream (DreamModel) convert."
        )
    if kind in CONFIG_MAPPING:
        raise ValueError(
            f"{name} holds a {kind} model, and no diffusion model. `hf-sedd wrap` makes one of a masked language model."
        )
