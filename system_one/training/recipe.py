"""Everything that decides where a training run ends."""

from dataclasses import dataclass
from typing import Any

from hub_audit.common.model_options import given

LORA_RATE, FULL_RATE = 5e-4, 5e-5
ENCODER_RATE, ENCODER_WIDTH = 1e-4, 384  # a wider encoder takes smaller steps
LANGUAGE_MODEL = {"epochs": 2.0, "batch_size": 8, "lora_rank": 16}
ENCODER = {"epochs": 3.0, "batch_size": 16, "lora_rank": 0}
TEACHER_CALLS = 1000


@dataclass(frozen=True)
class Recipe:
    """What is None depends on the backbone."""

    epochs: float | None = None
    batch_size: int | None = None  # rows, on each process
    learning_rate: float | None = None
    lora_rank: int | None = None  # 0 trains the weights themselves
    precision: str = "float32"
    held_out: float = 0.1  # the share of the rows that calibrates the result and is not trained on
    seed: int = 0

    def __post_init__(self) -> None:
        if not all(each is None or each > 0 for each in (self.epochs, self.batch_size, self.learning_rate)):
            raise ValueError("The epochs, the batch size and the learning rate must be above 0.")
        if (self.lora_rank or 0) < 0 or not 0 <= self.held_out < 1:
            raise ValueError("The LoRA rank must be at least 0, and the held-out share at least 0 and below 1.")

    def for_language_model(self) -> "Recipe":
        return self._filled(LANGUAGE_MODEL, FULL_RATE)

    def for_encoder(self, width: int) -> "Recipe":
        return self._filled(ENCODER, ENCODER_RATE * min(1, ENCODER_WIDTH / width))

    def _filled(self, defaults: dict[str, Any], full_rate: float) -> "Recipe":
        fields = defaults | given(**vars(self))
        fields.setdefault("learning_rate", LORA_RATE if fields["lora_rank"] else full_rate)
        return Recipe(**fields)
