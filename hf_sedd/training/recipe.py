"""Everything that decides where a training run ends."""

from dataclasses import dataclass, replace

from hf_sedd.checks import require_choice, require_count, require_number

OPTIMIZERS = ("adamw", "muon")
DTYPES = ("float32", "bfloat16")

# A new model is by default one that a CPU can train.
NEW_MODEL = {
    "hidden_size": 192,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "cond_dim": 16,
    "max_position_embeddings": 128,
    "dropout": 0.0,
}


@dataclass(frozen=True)
class Recipe:
    """`optimizer` and `learning_rate` default to what suits a new model, a full fine-tune or LoRA."""

    steps: int = 1000
    batch_size: int = 32  # on each process
    gradient_accumulation: int = 1
    optimizer: str | None = None
    learning_rate: float | None = None
    warmup: float = 0.05  # the share of the steps over which the rate rises; it then falls linearly to zero
    weight_decay: float = 0.0
    ema_decay: float = 0.999
    lora_rank: int | None = None
    precision: str = "float32"
    validation_fraction: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("steps", "batch_size", "gradient_accumulation"):
            require_count(name, getattr(self, name))
        require_count("seed", self.seed, least=0)
        for name in ("warmup", "ema_decay", "validation_fraction"):
            require_number(name, getattr(self, name), "of at least 0 and below 1", lambda value: 0 <= value < 1)
        require_number("weight_decay", self.weight_decay, "of at least 0", lambda value: value >= 0)
        require_choice("precision", self.precision, DTYPES)
        if self.optimizer is not None:
            require_choice("optimizer", self.optimizer, OPTIMIZERS)
        if self.learning_rate is not None:
            require_number("learning_rate", self.learning_rate, "above 0", lambda value: value > 0)
        if self.lora_rank is not None:
            require_count("lora_rank", self.lora_rank)

    def with_defaults(self, new_model: bool) -> "Recipe":
        rate = 3e-3 if new_model else 1e-3 if self.lora_rank else 1e-4
        optimizer = self.optimizer or ("muon" if new_model else "adamw")
        return replace(self, optimizer=optimizer, learning_rate=self.learning_rate or rate)
