"""The ways to spread a model over the simulated devices."""

import tempfile
from contextlib import contextmanager, nullcontext

import torch

from system_one import SystemOne
from tests.devices import simdev

# The devices of the layers up to the first block, and of the rest.
PLACEMENTS = {
    "one": ("sim:1", "sim:1"),
    "two": ("sim:0", "sim:1"),
    "offloaded": ("sim:0", "cpu"),
    "no float64": ("sim:0", "sim:0"),
}


@contextmanager
def placed(model, placement):
    """The model saved, and loaded again with that placement's device map."""
    limits = simdev.without_float64() if placement == "no float64" else nullcontext()
    with tempfile.TemporaryDirectory() as folder, limits:
        model.save_pretrained(folder)
        yield model.from_pretrained(folder, device_map=device_map(model, *PLACEMENTS[placement]))


def device_map(model, first, second):
    """Cut where the second block of the last stack starts. Layers that share a weight stay together."""
    if first == second:
        return first
    stacks = [each for each in model.modules() if isinstance(each, torch.nn.ModuleList)]
    stack = [each for each in stacks if not any(each in other[:].modules() for other in stacks)][-1]
    places, owners, device = {}, {}, first
    for name, part in _parts(model, stack):
        device = second if part is stack[1] else device
        weights = list(part.parameters())
        places[name] = next((owners[weight] for weight in weights if weight in owners), device)
        owners |= dict.fromkeys(weights, places[name])
    return places


def _parts(module, stack, prefix=""):
    """The blocks of `stack`, and the largest modules and the buffers around them."""
    for name, _ in module.named_buffers(recurse=False):
        yield prefix + name, torch.nn.Identity()
    for name, child in module.named_children():
        if stack in child.modules():
            yield from _parts(child, stack, f"{prefix}{name}.")
        else:
            yield prefix + name, child


def without_priors(model, **options):
    """An engine that reads nothing but the request, where its backend would measure a prior first."""
    measures = "content_free" in model.engine.backend.settings_read
    return SystemOne(model, **({"content_free": False} if measures else {}), **options)
