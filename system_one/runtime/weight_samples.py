"""A few values of each weight, which tell whether a model in memory has been trained since they were taken.

They outlast a move to another device and a change of type, which a calibration does too.
"""

import torch

SAMPLES_PER_TENSOR = 64
STORAGE_TYPES = (torch.float32, torch.bfloat16, torch.float16)

WeightSamples = dict[str, torch.Tensor]


def sample_weights(model: torch.nn.Module) -> WeightSamples:
    samples = {}
    for name, weight in model.named_parameters():
        values = weight.data
        is_plain = not (values.is_meta or hasattr(values, "__tensor_flatten__"))  # not offloaded, quantised or sharded
        if is_plain:
            step = values.numel() // SAMPLES_PER_TENSOR + 1
            samples[name] = values.reshape(-1)[::step].to("cpu", torch.float32, copy=True)
    return samples


def weights_differ(before: WeightSamples, model: torch.nn.Module) -> bool:
    now = sample_weights(model)
    for name in before.keys() & now.keys():
        if not any(torch.equal(before[name].to(dtype).float(), now[name]) for dtype in STORAGE_TYPES):
            return True
    return False
