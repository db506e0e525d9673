"""Everything that decides where a training run ends."""

from dataclasses import dataclass

LORA_RATE, FULL_RATE = 5e-4, 5e-5


@dataclass(frozen=True)
class Recipe:
    epochs: float = 2.0
    batch_size: int = 8  # rows, on each process
    learning_rate: float | None = None  # by default LORA_RATE or FULL_RATE
    lora_rank: int = 16  # 0 trains every weight
    precision: str = "float32"
    held_out: float = 0.1  # the share of the rows that calibrates the result and is not trained on
    seed: int = 0

    def __post_init__(self) -> None:
        if not (self.epochs > 0 and self.batch_size > 0 and self.rate > 0):
            raise ValueError("The epochs, the batch size and the learning rate must be above 0.")
        if self.lora_rank < 0 or not 0 <= self.held_out < 1:
            raise ValueError("The LoRA rank must be at least 0, and the held-out share at least 0 and below 1.")

    @property
    def rate(self) -> float:
        default = LORA_RATE if self.lora_rank else FULL_RATE
        return default if self.learning_rate is None else self.learning_rate
