"""From a diffusion artifact to one whose network is ONNX graphs, which are taken from its torch modules."""

import copy
import os
from typing import Literal

import torch
from torch import Tensor, nn

from hf_sedd.demo import locate
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.loading import MODEL_CLASSES, load
from hf_sedd.network.exported import ENCODER, MODULATIONS, OUTPUT_LAYER
from hub_audit.artifact.manifest import Manifest
from hub_audit.exporting.export import check_export, export_graphs
from hub_audit.hub.card_text import SAME_MODEL_AS
from hub_audit.hub.data_names import without_file_names
from hub_audit.hub.provenance import derived_from
from hub_audit.modeling.graphs import Graphs, Traced, is_exported
from hub_audit.modeling.output import reserved_output, save_artifact

LONGEST_CHECK = 512  # in tokens. It is past the windows of attention that a short example would not reach.


def export(
    model: DiffusionModel | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    quantize: Literal["int8"] | None = None,
    revision: str | None = None,
    overwrite: bool = False,
) -> Manifest:
    """Writes an artifact whose network is ONNX graphs, which onnxruntime runs on a CPU.

    Args:
        model: A loaded model, which stays as it is, or an artifact's folder or Hub repo id.
        out: The folder to write.
        quantize: "int8" multiplies in integers, which is faster and moves the probabilities a little.
        revision: The repo's branch, tag or commit.
        overwrite: Whether to replace what is in `out`.

    Returns:
        The new artifact's manifest.

    Raises:
        ValueError: If it is an export already, or the graphs would not compute what the network does.
        ImportError: If the onnx extra is not installed.
        FileExistsError: If `out` is not empty.
    """
    check_export(quantize)
    with reserved_output(out, overwrite):
        name = None
        if isinstance(model, str | os.PathLike):
            name = locate(os.fspath(model))
            model = load(name, dtype=torch.float32, revision=revision)
        if getattr(model, "family", None) not in MODEL_CLASSES:
            raise TypeError(f"A {type(model).__name__} is no diffusion model. Get one from hf_sedd.load.")
        if is_exported(model.config):
            raise ValueError("This model is an export already. Export the model that it was made from.")
        exported = _with_graphs(model, export_graphs(_traced(_plain_network(model)), quantize))
        provenance = without_file_names(derived_from(name, model, revision))
        exported.provenance = {key: value for key, value in provenance.items() if key != SAME_MODEL_AS}
        return save_artifact(exported, out, overwrite=overwrite)


def _unfilled(model: DiffusionModel, **settings: object) -> DiffusionModel:
    """A model of this package's own class, with the same config but for `settings`, and no weights yet."""
    own_class = MODEL_CLASSES[model.family]
    config = own_class.config_class.from_dict(model.config.to_dict() | settings)
    with torch.device("meta"):
        return own_class(config).eval()


def _plain_network(model: DiffusionModel) -> DiffusionModel:
    """In float32 on the CPU and uncompiled, whatever code loaded it. It shares the weights that are so already."""
    tensors = dict(model.named_parameters(remove_duplicate=False)) | dict(model.named_buffers(remove_duplicate=False))
    plain = _unfilled(model)
    names = dict(plain.named_parameters(remove_duplicate=False)) | dict(plain.named_buffers(remove_duplicate=False))
    if tensors.keys() != names.keys() or any(tensor.is_meta for tensor in tensors.values()):
        raise ValueError("This model is offloaded, or has layers of another library. Save it, and export the folder.")
    for name, tensor in tensors.items():
        value = tensor.detach().to("cpu", torch.float32 if tensor.is_floating_point() else None)
        owner, _, attribute = name.rpartition(".")
        is_weight = isinstance(tensor, nn.Parameter)
        setattr(plain.get_submodule(owner), attribute, nn.Parameter(value, requires_grad=False) if is_weight else value)
    return plain


def _with_graphs(model: DiffusionModel, graphs: Graphs) -> DiffusionModel:
    exported = _unfilled(model, graphs=graphs.layout)
    exported.graphs, exported.generation_config = graphs, copy.deepcopy(model.generation_config)
    exported.tokenizer, exported.weights_variant = model.tokenizer, model.weights_variant
    return exported


class _Part(nn.Module):
    def __init__(self, network: DiffusionModel) -> None:
        super().__init__()
        self.network = network


class _Modulations(_Part):
    """Those of all layers, side by side."""

    def forward(self, sigma: Tensor) -> Tensor:
        return torch.cat(self.network.modulations(sigma), -1)


class _Encoder(_Part):
    def __init__(self, network: DiffusionModel) -> None:
        super().__init__(network)
        self.widths = [each.shape[-1] for each in network.modulations(torch.ones(1))]

    def forward(self, input_ids: Tensor, modulations: Tensor | None = None) -> Tensor:
        return self.network.encode(input_ids, [] if modulations is None else list(modulations.split(self.widths, -1)))


class _OutputLayer(_Part):
    def forward(self, features: Tensor) -> Tensor:
        return self.network.output_logits(features)


@torch.no_grad()
def _traced(network: DiffusionModel) -> dict[str, Traced]:
    config, generator = network.config, torch.Generator().manual_seed(0)
    modulations, encoder = _Modulations(network), _Encoder(network)

    def inputs(rows: int, length: int) -> dict[str, Tensor]:
        shape = (rows, min(length, config.max_position_embeddings))
        made = {"input_ids": torch.randint(config.vocab_size, shape, generator=generator)}
        if encoder.widths:
            made["modulations"] = modulations(torch.linspace(0.1, 3, rows))
        return made

    example = inputs(2, 7)
    axes = {"input_ids": {0: "rows", 1: "tokens"}, "modulations": {0: "rows"}}
    features = encoder(**example).flatten(0, 1)
    checks = [inputs(3, 1), inputs(1, LONGEST_CHECK)]
    output_layer, places = _OutputLayer(network), {"features": {0: "places"}}
    graphs = {
        ENCODER: Traced(encoder, example, axes, ["features"], checks=checks, has_outliers=True),
        OUTPUT_LAYER: Traced(output_layer, {"features": features}, places, ["logits"], has_outliers=True),
    }
    if encoder.widths:
        # It is run once for many tokens, so rounding it would save nothing and move them all.
        graphs[MODULATIONS] = Traced(
            modulations, {"sigma": torch.ones(2)}, {"sigma": {0: "rows"}}, ["modulations"], keep_floats=["*"]
        )
    return graphs
