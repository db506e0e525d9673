"""A model whose backbone is replaced by its graphs, with as much of its calibration as still holds."""

import copy
from dataclasses import dataclass, replace

import torch

from hub_audit.exporting.export import export_graphs
from system_one.backends.registry import MODULES, backend_class, stored_backend
from system_one.calibration import Calibration
from system_one.configuration_system_one import SystemOneConfig
from system_one.modeling_system_one import SystemOneModel
from system_one.runtime.exported import ExportedBackbone
from system_one.runtime.modules import evaluating, is_compiled


@dataclass(frozen=True)
class Rounded:
    calibration: Calibration
    notes: list[str]
    """What it has lost, and how to get that back."""


def require_exportable(config: SystemOneConfig) -> None:
    backend = stored_backend(config)
    if not backend.exports:
        others = ", ".join(name for name in MODULES if backend_class(name).exports)
        raise ValueError(
            f"This backbone is {backend.description}, and its backend, {backend.name}, cannot be exported. "
            f"These can: {others}."
        )
    if getattr(config, "quantization_config", None) is not None:
        raise ValueError("This model's weights are rounded already. Wrap it without --quantize, and export that.")


def with_graphs(model: SystemOneModel, quantize: str | None) -> SystemOneModel:
    """It has no calibration and no provenance yet. `model` stays as it is."""
    own = model.engine.backend
    backend = type(own)(_plain_backbone(model), model.tokenizer, own.settings, own.token_budget)
    with evaluating(backend.model):
        graphs = export_graphs(backend.traced(), quantize)
    settings = backend.settings.to_dict()
    fixed = {name: settings[name] for name in backend.settings_in_graphs if name in backend.settings_read}
    config = SystemOneConfig(backbone_config=backend.model.config, settings=settings)
    config.backbone_config.dtype = torch.float32
    backbone = ExportedBackbone(config.backbone_config, graphs, backend.graph_facts(), fixed)
    exported = SystemOneModel(config, backbone).eval()
    exported.tokenizer, exported.weights_variant = model.tokenizer, model.weights_variant
    return exported


def after_rounding(calibration: Calibration) -> Rounded:
    """The fits stay, since rounding moves the readings little. What was shown or measured on exact readings goes.

    A question that had a promised error rate abstains, so that no program takes an answer for a promised one.
    """
    kept = calibration.without_promises()
    notes = []
    if calibration.promises:
        meanwhile = " Until then every answer says that it abstained." if kept.promises else ""
        notes.append(f"A promise does not survive rounding. To make it again, calibrate the export.{meanwhile}")
    taught = [each.name for each in calibration.questions if each.examples]
    if taught:
        notes.append(
            f"The export does not store {', '.join(map(repr, taught))}, since what examples teach does not survive "
            "rounding. Give the questions with their examples, or calibrate the export on them."
        )
    questions = tuple(each for each in calibration.questions if not each.examples)
    return Rounded(replace(kept, first_uses={}, questions=questions), notes)


def _plain_backbone(model: SystemOneModel) -> torch.nn.Module:
    """In float32 on the CPU. It is a copy unless the model's own is so already."""
    backbone = model.backbone
    if (
        getattr(model, "hf_device_map", None)
        or is_compiled(backbone)
        or getattr(model, "_hf_peft_config_loaded", False)
    ):
        raise ValueError("This model is spread over devices, compiled or adapted. Save it, and export the folder.")
    if all(weight.is_cpu and weight.dtype == torch.float32 for weight in backbone.parameters()):
        return backbone
    return copy.deepcopy(backbone).to("cpu", torch.float32)
