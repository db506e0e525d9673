"""Each family's loader takes the same names of devices."""

from unittest.mock import patch

import pytest
from transformers import PreTrainedModel

import hf_sedd
import system_one
from hf_sedd.cli import app
from hf_sedd.demo import DEMO_FOLDER
from tests.commands import runner
from tests.system_one.tiny import tiny_model


@pytest.fixture(params=["diffusion", "System One"])
def load(request, tmp_path):
    if request.param == "diffusion":
        return lambda **options: hf_sedd.load(DEMO_FOLDER, **options)
    tiny_model().save_pretrained(tmp_path)
    return lambda **options: system_one.load(tmp_path, **options)


@pytest.mark.parametrize(("device", "device_map"), [("auto", "auto"), ("cpu", None), (None, None)])
def test_auto_leaves_the_placing_to_a_device_map(load, device, device_map):
    stock, given = PreTrainedModel.from_pretrained.__func__, []

    def recording(cls, *arguments, **options):
        given.append(options.get("device_map"))
        return stock(cls, *arguments, **options)

    with patch.object(PreTrainedModel, "from_pretrained", classmethod(recording)):
        load(device=device)
    assert set(given) == {device_map}


def test_a_device_that_cannot_be_used_is_named(load):
    with pytest.raises(ValueError, match="The device abacus cannot be used"):
        load(device="abacus")


def test_a_device_beside_a_device_map_is_refused():
    with pytest.raises(ValueError, match="not both"):
        hf_sedd.load(DEMO_FOLDER, device="cpu", device_map="auto")


def test_generate_writes_on_auto_what_it_writes_on_the_default_device():
    arguments = ["generate", "demo", "ROMEO:", "--max-new-tokens", 12, "--steps", 3, "--seed", 0]
    spread, default = runner(app)(*arguments, "--device", "auto"), runner(app)(*arguments)
    assert (spread.exit_code, spread.stdout) == (0, default.stdout)
