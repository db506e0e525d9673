"""A network whose three parts are ONNX graphs, if its config says that it was exported."""

from typing import Any, Self

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from hf_sedd.diffusion.cache import KeyValueCache
from hf_sedd.diffusion.inputs import Inputs
from hf_sedd.diffusion.network import Network
from hub_audit.modeling.graphs import Graphs

MODULATIONS, ENCODER, OUTPUT_LAYER = "modulations", "encoder", "output_layer"
TOKENS_PER_RUN = 512  # past this, the activations fall out of the cache
NOT_TRAINABLE = "An export cannot be trained. Train the model that it was made from, and export the result."


class Exportable(Network):
    """Comes before a network among a model's bases, and stands in for it when there are `graphs`."""

    graphs: Graphs | None

    def modulations(self, sigma: Tensor) -> list[Tensor]:
        if not self.graphs:
            return super().modulations(sigma)
        if MODULATIONS not in self.graphs.layout["names"]:
            return []
        return self.graphs(MODULATIONS, sigma=sigma.float())

    def encode(self, ids: Tensor, modulations: list[Tensor], attention_mask: Tensor | None = None) -> Tensor:
        """An export reads rows of one length together, and no padding: in int8, even masked padding moves a result."""
        if not self.graphs:
            return super().encode(ids, modulations, attention_mask)
        real = torch.ones_like(ids, dtype=torch.bool) if attention_mask is None else attention_mask.bool()
        lengths = real.sum(-1)
        runs = []
        for length in filter(None, lengths.unique().tolist()):
            for rows in (lengths == length).nonzero()[:, 0].split(max(1, TOKENS_PER_RUN // length)):
                columns = real[rows].nonzero()[:, 1].view(-1, length)
                inputs = {"input_ids": ids[rows[:, None], columns].long()}
                for each in modulations:
                    inputs["modulations"] = each.expand(len(ids), -1)[rows]
                runs.append((rows[:, None], columns, *self.graphs(ENCODER, **inputs)))
        if not runs:
            raise ValueError("The input has no token to read.")
        features = torch.zeros(*ids.shape, runs[0][-1].shape[-1], dtype=torch.float32)
        for rows, columns, found in runs:
            features[rows, columns] = found
        return features

    def encode_inputs(self, inputs: Inputs, modulations: list[Tensor]) -> BaseModelOutput:
        if not self.graphs:
            return super().encode_inputs(inputs, modulations)
        if inputs.visible is not None:
            raise ValueError("An export of a block model has no bound. Evaluate the model that it was made from.")
        return Network.encode_inputs(self, inputs, modulations)

    def new_cache(self) -> KeyValueCache | None:
        return None if self.graphs else super().new_cache()

    def output_logits(self, features: Tensor) -> Tensor:
        if not self.graphs:
            return super().output_logits(features)
        if not features.numel():
            return features.new_zeros(*features.shape[:-1], self.config.vocab_size)
        (logits,) = self.graphs(OUTPUT_LAYER, features=features.reshape(-1, features.shape[-1]))
        return logits.view(*features.shape[:-1], -1)

    def train(self, mode: bool = True) -> Self:
        if mode and self.graphs:
            raise ValueError(NOT_TRAINABLE)
        return super().train(mode)

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """`torch.compile` the network's blocks. An export has none, and is refused."""
        if self.graphs:
            raise ValueError("An export runs in onnxruntime, so torch cannot compile it. Use it as it is.")
        super().compile(*args, **kwargs)
