"""The layers between a text's pooled vector and its embedding."""

from typing import Any

from torch import Tensor, nn
from torch.nn.functional import normalize

ACTIVATIONS = {*nn.modules.activation.__all__, "Identity"} - {"MultiheadAttention", "Threshold"}  # these need arguments


class Dense(nn.Module):
    """Its tensors have the names that sentence-transformers stores them under."""

    def __init__(self, in_features: int, out_features: int, bias: bool, activation: str, residual: bool) -> None:
        super().__init__()
        if activation not in ACTIVATIONS:
            raise ValueError(f"torch.nn has no activation {activation!r}.")
        self.linear = nn.Linear(in_features, out_features, bias)
        self.activation_function = getattr(nn, activation)()
        self.residual: nn.Module | None = None
        if residual:
            self.residual = (
                nn.Identity() if in_features == out_features else nn.Linear(in_features, out_features, False)
            )

    def forward(self, vectors: Tensor) -> Tensor:
        output = self.activation_function(self.linear(vectors))
        if self.residual is None:
            return output
        return output + self.residual(vectors).to(output.device)


class Normalize(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return normalize(vectors.float()).to(vectors.dtype)


class Truncate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors[:, : self.width]


LAYERS = {"dense": Dense, "layer_norm": nn.LayerNorm, "normalize": Normalize, "truncate": Truncate}


def make_layer(kind: str, **arguments: Any) -> nn.Module:
    return LAYERS[kind](**arguments)


def with_head(backbone: Any) -> Any:
    """Gives it the `sentence_head` that its config describes, if any. The weights are yet to be loaded."""
    layers = getattr(backbone.config, "sentence_head", None)
    if layers:
        head = nn.Sequential(*(make_layer(**layer) for layer in layers))
        backbone.sentence_head = head.to(backbone.dtype).train(backbone.training)
    return backbone
