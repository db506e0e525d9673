"""A T5 as two graphs: transformers' encoder, and `TreeDecoder`.

In int8 the last digits of a float decide how the next layer rounds. So a row is padded by a rule that looks at its own
size alone, and is read only beside rows that are padded alike.
"""

import copy
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad
from transformers.activations import NewGELUActivation

from hub_audit.modeling.graphs import Traced
from system_one.backends.seq2seq.network import DecoderBatch, Network
from system_one.backends.seq2seq.rows import DecoderRow, EncoderRow, Room, sorted_batches
from system_one.backends.seq2seq.t5 import FOLDED_ROOM, TreeDecoder
from system_one.runtime.batching import batches_by_length
from system_one.runtime.shapes import bucket
from system_one.runtime.slots import SlotReads
from system_one.runtime.tree_rows import MAX_SLOTS

ENCODER, DECODER = "encoder", "decoder"
ENCODER_TOKENS = 384  # in a batch, for each thread. More fall out of the processor's cache.
# The decoder reads a prompt as a multiple of this many tokens. That padding costs less than more batches would.
PROMPT_STEP = 64


class ExportedNetwork(Network):
    places_nodes = True

    def encoder_batches(self, prompts: Sequence[EncoderRow], tokens: int) -> Iterable[list[EncoderRow]]:
        return batches_by_length(prompts, min(tokens, ENCODER_TOKENS * torch.get_num_threads()), most_padding=0)

    def decoder_batches(self, rows: Sequence[DecoderRow], tokens: int) -> Iterable[list[DecoderRow]]:
        def lengths(row: DecoderRow) -> tuple[int, int]:
            return len(row.replies), bucket(len(row.prompt), PROMPT_STEP)

        return sorted_batches(rows, lengths, Room(min(tokens, MAX_SLOTS), 0), Room(FOLDED_ROOM * tokens, 0))

    def encode(self, tokens: Tensor, real: Tensor) -> Tensor:
        return self.model.graphs(ENCODER, tokens=tokens)[0]

    def decode(self, batch: DecoderBatch, reads: SlotReads) -> None:
        spare = bucket(batch.real.shape[1], PROMPT_STEP) - batch.real.shape[1]
        rows = {"tokens": batch.tokens, "ends": batch.ends}
        rows |= {"states": pad(batch.states, (0, 0, 0, spare)), "real": pad(batch.real, (0, spare))}
        if batch.tokens.numel() == 1:  # onnxruntime sums a product with one vector in another order
            rows = {name: torch.cat([each, each]) for name, each in rows.items()}
        hidden, logits = self.model.graphs(DECODER, **rows, scored=reads.scored())
        reads.fill(logits, hidden)


class _Encoder(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.stack = model.get_encoder()

    def forward(self, tokens: Tensor) -> Tensor:
        return self.stack(input_ids=tokens).last_hidden_state


class _BalancedHead(nn.Module):
    """An output layer with the same log-probabilities, which loses far less to rounding.

    A few of the last hidden state's channels are hundreds of times the rest, and their weights are nearly the same for
    every token of the vocabulary. Left so, they set the scale and cause nearly all of int8's error. What all tokens
    share is dropped, since a softmax ignores it, and each channel is scaled by how much its weights differ.
    """

    def __init__(self, head: nn.Linear) -> None:
        super().__init__()
        centred = head.weight.detach() - head.weight.detach().mean(0)
        spreads = centred.std(0).clamp(min=torch.finfo(centred.dtype).tiny)
        self.spreads, self.weight = nn.Parameter(spreads), nn.Parameter(centred / spreads)

    def forward(self, hidden: Tensor) -> Tensor:
        return linear(hidden * self.spreads, self.weight)


def _with_single_operators(module: nn.Module) -> nn.Module:
    """A copy on the same weights. T5 spells out its normalisation and its GELU, which take far longer step by step."""
    copied = copy.deepcopy(module, {id(weight): weight for weight in module.parameters()})
    layer: Any
    for name, layer in list(copied.named_modules()):
        if type(layer).__name__.endswith("T5LayerNorm"):
            normalization = nn.RMSNorm(len(layer.weight), layer.variance_epsilon)
            normalization.weight = layer.weight
            copied.set_submodule(name, normalization)
        elif type(layer) is NewGELUActivation:
            copied.set_submodule(name, nn.GELU("tanh"))
    return copied


def traced_t5(model: Any) -> dict[str, Traced]:
    """Each graph is checked on a lone token, and past the distance at which positions are no longer told apart."""
    config, generator = model.config, torch.Generator()
    far = config.relative_attention_max_distance + 2

    def prompts(rows: int, length: int) -> dict[str, Tensor]:
        return {"tokens": torch.randint(config.vocab_size, (rows, length), generator=generator)}

    def replies(rows: int, width: int, prompt: int) -> dict[str, Tensor]:
        ends = torch.full((rows, width), width)
        ends[:, 1:2] = 2  # a branch of one node
        real = torch.ones(rows, prompt, dtype=torch.long)
        real[0, -1] = 0
        states = torch.randn(rows, prompt, config.d_model, generator=generator) / 8
        scored = torch.tensor([[0, 0], [rows - 1, width - 1]] * 2)
        return prompts(rows, width) | {"ends": ends, "states": states, "real": real, "scored": scored}

    decoder = TreeDecoder(model)
    decoder.head = _BalancedHead(decoder.head)
    nodes, prompt = {0: "rows", 1: "nodes"}, {0: "rows", 1: "tokens"}
    return {
        ENCODER: Traced(
            _with_single_operators(_Encoder(model)),
            prompts(2, 5),
            {"tokens": prompt},
            ["states"],
            checks=[prompts(3, 1), prompts(1, far)],
        ),
        DECODER: Traced(
            _with_single_operators(decoder),
            replies(3, 5, 7),
            {"tokens": nodes, "ends": nodes, "states": prompt, "real": prompt, "scored": {0: "slots"}},
            ["hidden", "logits"],
            keep_floats=["*.DenseReluDense.wo.weight"],  # their inputs' outliers would cause most of the error
            checks=[replies(2, 1, PROMPT_STEP), replies(1, far, 2)],
        ),
    }
