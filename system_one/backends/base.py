"""What the engine asks of a kind of backbone."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any, ClassVar

import torch

from system_one.backends.tree import Layout, Tree
from system_one.questions.options import OptionQuestion
from system_one.settings import Settings
from system_one.slot_reader import SlotReader

# Past this a CPU gains nothing from a larger batch, and its activations fall out of the cache.
CPU_TOKEN_BUDGET = 2048


class Backend(ABC):
    """Its `reader` lays requests out as trees with slots, and refuses what it cannot answer. `run` fills them."""

    trainable: ClassVar[tuple[str, ...] | None] = ()
    """The question types that training can teach it. None means all."""
    reads_logits: ClassVar[bool] = True

    def __init__(self, model: Any, token_budget: int) -> None:
        if (model.get_output_embeddings() is not None) != self.reads_logits:
            fault = "has no output layer to score replies" if self.reads_logits else "gives logits, not a text's vector"
            raise ValueError(f"A {type(model).__name__} {fault}. Load it with another class, or name another backend.")
        self.model, self.token_budget = model, token_budget

    @classmethod
    def over(cls, model: Any, tokenizer: Any, settings: Settings, token_budget: int) -> "Backend":
        return cls(model, token_budget)

    @staticmethod
    @abstractmethod
    def auto_class(config: Any) -> Any:
        """The Auto class that builds this architecture. A ValueError says why there is none."""

    @abstractmethod
    def reader(self, tokenizer: Any, settings: Settings, calibration: Any) -> SlotReader: ...

    @abstractmethod
    def run(self, trees: Sequence[Tree]) -> None:
        """Fills every slot that the trees want."""

    @abstractmethod
    def compile(self, mode: str | None) -> None: ...

    def cost(self, tree: Tree) -> int:
        """How many tokens `run` would read for the slots that the tree wants now."""
        return len(Layout(tree))

    def first_use_cost(self, question: OptionQuestion) -> int:
        """How many it has yet to read, once, for the question itself."""
        return 0

    def forget(self) -> None:
        """Drops what was measured on the backbone, which a backend keeps in cached properties."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                vars(self).pop(name, None)

    @property
    def device(self) -> torch.device:
        return input_device(self.model)

    @property
    def batch_tokens(self) -> int:
        return min(self.token_budget, CPU_TOKEN_BUDGET) if self.device.type == "cpu" else self.token_budget


def input_device(model: Any) -> torch.device:
    """Offloaded embeddings report `meta`, and accelerate then moves the inputs itself."""
    device = model.get_input_embeddings().weight.device
    return torch.device("cpu") if device.type == "meta" else device


def is_compiled(model: Any) -> bool:
    """Only the modules know: any engine, or the user, may have compiled them."""
    return any(module._compiled_call_impl for module in model.modules())


def uncompiled(model: Any) -> AbstractContextManager[Any]:
    """Runs it eagerly."""
    return torch.compiler.set_stance("force_eager") if is_compiled(model) else nullcontext()


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """No dropout and no gradients."""
    was_training = model.training
    if was_training:
        model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        if was_training:
            model.train()
