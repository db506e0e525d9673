"""An encoder backend's `outputs` as one graph. It has no mask: only rows of one length are read together.

Padding would change the last digits of a row's floats, and in int8 those decide how the next layer rounds.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor

from hub_audit.modeling.graphs import Graphs, Traced
from system_one.prompting.tokenizer import Framed, Tokenizer

NETWORK = "network"
BATCH_TOKENS = 512  # for each thread. More gain nothing, and take memory.
LONGEST_CHECK = 1100  # in tokens, which is past the windows of local attention
_SAMPLE = "The parcel that Maria ordered on 3 May has not come, and she would like her money back."

Outputs = Callable[[dict[str, Any], Tensor], Tensor]


class _TokenRow(Protocol):
    tokens: list[int]
    token_types: list[int]


TokenRow = TypeVar("TokenRow", bound=_TokenRow)


class _Network(torch.nn.Module):
    def __init__(self, backbone: torch.nn.Module, outputs: Outputs) -> None:
        super().__init__()
        self.backbone, self._outputs = backbone, outputs

    def forward(self, **arguments: Tensor) -> Tensor:
        return self._outputs(arguments, torch.ones_like(arguments["input_ids"]))


def traced_encoder(
    backbone: torch.nn.Module, outputs: Outputs, tokenizer: Tokenizer, in_pairs: bool, takes_token_types: bool
) -> dict[str, Traced]:
    """The graph is checked on the shortest row and on a long one, where a network may take another path."""
    words = tokenizer.unbounded(_SAMPLE).ids

    def row(length: int) -> Framed:
        text = (words * length)[:length]
        return tokenizer.frame(text, words[:1]) if in_pairs else tokenizer.frame(text)

    has_types = takes_token_types and any(row(1).token_types)

    def batch(length: int, rows: int) -> dict[str, Tensor]:
        framed = row(length)
        columns = {"input_ids": framed.ids} | ({"token_type_ids": framed.token_types} if has_types else {})
        return {name: torch.tensor([values] * rows) for name, values in columns.items()}

    room = min(tokenizer.context or LONGEST_CHECK, LONGEST_CHECK) - len(row(0).ids)
    example = batch(min(room, 5), rows=2)
    axes = {name: {0: "rows", 1: "tokens"} for name in example}
    checks = [batch(1, rows=3), batch(room, rows=1)]
    has_outliers = getattr(backbone.config, "model_type", None) == "modernbert"  # a fixed scale rounds it badly
    network = _Network(backbone, outputs)
    return {NETWORK: Traced(network, example, axes, ["outputs"], checks=checks, has_outliers=has_outliers)}


def batches_of_one_length(rows: Iterable[TokenRow], token_budget: int) -> Iterator[list[TokenRow]]:
    budget = min(token_budget, BATCH_TOKENS * torch.get_num_threads())
    for length, group in groupby(sorted(rows, key=_length), _length):
        alike, size = list(group), max(budget // max(length, 1), 1)
        for start in range(0, len(alike), size):
            yield alike[start : start + size]


def graph_outputs(graphs: Graphs, rows: Sequence[_TokenRow]) -> Tensor:
    """[rows, ...], for rows of one length."""
    inputs = {"input_ids": np.array([row.tokens for row in rows], np.int64)}
    if "token_type_ids" in graphs.input_names(NETWORK):
        inputs["token_type_ids"] = np.array([row.token_types for row in rows], np.int64)
    return torch.from_numpy(graphs.run(NETWORK, inputs)[0])


def _length(row: _TokenRow) -> int:
    return len(row.tokens)
