"""The other tests here show something only as long as the simulator keeps CUDA's rules."""

import pytest
import torch

from tests.devices import simdev


def there_and_back():
    with simdev.counting() as events:
        total = torch.arange(4).to("sim:0").to("sim:1").sum().item()
    return total, simdev.totals(events)


def mix_devices():
    return torch.ones(2, device="sim:0") + torch.ones(2)


def use_float64():
    with simdev.without_float64():
        torch.ones(2, device="sim:0").double()


def test_each_copy_is_counted(simulated):
    assert simulated(there_and_back) == (6, {"upload": 1, "peer": 1, "sync": 1})


def test_devices_do_not_mix(simulated):
    with pytest.raises(RuntimeError, match="same device"):
        simulated(mix_devices)


def test_float64_can_be_refused(simulated):
    with pytest.raises(TypeError, match="float64"):
        simulated(use_float64)
