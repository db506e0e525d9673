"""Everything that decides where a training run ends."""

from dataclasses import dataclass
from typing import Any, Self

from hf_sedd.checks import require_choice, require_count, require_number

# A new model is by default one that a CPU can train.
NEW_MODEL = {
    "hidden_size": 128,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "cond_dim": 16,
    "max_position_embeddings": 128,
    "dropout": 0.0,
}
METHODS: dict[str, dict[str, Any]] = {
    "sedd": {},
    # On the scores that these probabilities imply, the score entropy is MDLM's weighted cross-entropy.
    "mdlm": {"predicts": "probabilities", "time_conditioning": False},
}
# What the command and `train` call the fields of a new model's config.
SIZES = {
    "hidden_size": "hidden_size",
    "blocks": "num_hidden_layers",
    "heads": "num_attention_heads",
    "cond_dim": "cond_dim",
    "length": "max_position_embeddings",
    "dropout": "dropout",
    "graph": "graph",
    "noise": "noise",
    "method": "method",
}
VALIDATION_TOKENS = 2**17
FROM_SCRATCH = {"optimizer": "muon", "learning_rate": 5e-3, "weight_decay": 0.05, "taper": 0.3}
WITH_LORA = {"learning_rate": 1e-3}


@dataclass(frozen=True)
class DiffusionRecipe:
    """The defaults suit fine-tuning every weight. `choose` adapts them to a new model or to LoRA."""

    steps: int = 1000
    batch_size: int = 32  # on each process
    gradient_accumulation: int = 1
    optimizer: str = "adamw"
    learning_rate: float = 1e-4
    warmup: float = 0.03  # the share of the steps over which the rate rises; it then falls linearly to zero
    weight_decay: float = 0.0
    taper: float = 0.0  # see `mean_loss`
    ema_decay: float = 0.999
    lora_rank: int | None = None
    precision: str = "float32"
    validation_fraction: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("steps", "batch_size", "gradient_accumulation"):
            require_count(name, getattr(self, name))
        require_count("seed", self.seed, least=0)
        for name in ("warmup", "taper", "ema_decay", "validation_fraction"):
            require_number(name, getattr(self, name), "of at least 0 and below 1", lambda value: 0 <= value < 1)
        require_number("weight_decay", self.weight_decay, "of at least 0", lambda value: value >= 0)
        require_number("learning_rate", self.learning_rate, "above 0", lambda value: value > 0)
        require_choice("precision", self.precision, ("float32", "bfloat16"))
        require_choice("optimizer", self.optimizer, ("adamw", "muon"))
        if self.lora_rank is not None:
            require_count("lora_rank", self.lora_rank)

    @classmethod
    def choose(cls, new_model: bool, **given: Any) -> Self:
        if new_model and "lora_rank" in given:
            raise ValueError("LoRA adapts a trained model. Name one with --from.")
        defaults: dict[str, Any] = FROM_SCRATCH if new_model else WITH_LORA if "lora_rank" in given else {}
        return cls(**defaults | given)
