"""LLaDA and Dream give their authors' numbers wherever their layers are."""

import pytest

import hf_sedd
from tests.compare import assert_same
from tests.devices.placing import placed
from tests.hf_sedd.decoders import FAMILIES, LARGE, reference
from tests.hf_sedd.test_decoder import authors_log_probs, log_probs


def outputs(model, name):
    reply = model.generate(reference(name).prompt_ids, max_new_tokens=16, steps=8, temperature=0)
    bound = hf_sedd.evaluate(model, "To be, or not to be", draws=2).bits_per_token
    return {"log_probs": log_probs(model, name), "reply": reply.tolist(), "bound": bound}


def outputs_when_placed(folder, name, placement):
    with placed(hf_sedd.load(folder), placement) as model:
        return outputs(model, name)


@pytest.mark.parametrize("name", FAMILIES)
def test_it_gives_the_same_on_two_accelerators_and_from_disk(simulated, tmp_path, name):
    hf_sedd.convert(LARGE / name / "hub", folder := tmp_path / "model")
    expected = outputs(hf_sedd.load(folder), name) | {"log_probs": authors_log_probs(name)}
    for placement in ("two", "offloaded"):
        assert_same(simulated(outputs_when_placed, folder, name, placement), expected, 1e-4)
    on_disk = hf_sedd.load(folder, device_map={"": "disk"}, offload_folder=tmp_path / "offload")
    assert_same(outputs(on_disk, name), expected, 1e-4)
