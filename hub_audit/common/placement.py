"""Putting a model of any family on the device that was asked for. Importing this does not import torch."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from hub_audit.artifact.errors import first_line

if TYPE_CHECKING:
    import torch

AUTO = "auto"
Model = TypeVar("Model", bound="torch.nn.Module")


def load_onto(device: str | None, load: Callable[..., Model]) -> Model:
    """The model that `load` gives, on `device`: a GPU if there is one by default, and with "auto" every GPU.

    `load` takes `device_map` and `destination` as `from_pretrained` does. It is not called if the device is unusable.
    """
    from hub_audit.modeling.graphs import is_exported

    if device == AUTO:
        return load(device_map=AUTO)
    place = usable_device(device)
    model = load(destination=place)
    if not device and is_exported(getattr(model, "config", None)):
        return model  # it runs on the CPU, though there may be a GPU
    return model.to(place)


def usable_device(name: str | None) -> "torch.device":
    """The one device that `name` stands for. For "auto" that is the first that a model would be spread over."""
    import torch

    wanted: str | torch.device | None = name
    if not name or name == AUTO:
        wanted = torch.accelerator.current_accelerator(check_available=True)
    try:
        return torch.empty(0, device=wanted).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = first_line(error)
        raise ValueError(f"The device {name} cannot be used ({cause}). Try --device cpu.") from error
