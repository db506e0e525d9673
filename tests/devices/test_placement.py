"""Each family's loader takes the same names of devices."""

from unittest.mock import patch

import pytest
import torch
import typer
from transformers import PreTrainedModel

import hf_sedd
import system_one
from hf_sedd.cli import app
from hf_sedd.demo import DEMO_FOLDER
from system_one.cli import app as system_one_app
from tests.commands import runner
from tests.hf_sedd.tiny import tiny_model as tiny_sedd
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


@pytest.mark.parametrize("family", [app, system_one_app], ids=["diffusion", "System One"])
def test_every_command_that_runs_a_model_takes_a_device(family):
    commands = typer.main.get_command(family).commands
    without = {
        name for name, command in commands.items() if not any("--device" in each.opts for each in command.params)
    }
    assert without <= {"convert", "wrap", "export"}  # these write an artifact, on the CPU


def types_on_a_device(folder, build):
    """Each weight's and buffer's: after a move from the CPU, when loaded for the device, and by a device map."""
    (model := build()).half().save_pretrained(folder)
    load = hf_sedd.load if build is tiny_sedd else system_one.load
    widened, changed = model.from_pretrained(folder), model.from_pretrained(folder)
    assert widened.dtype == torch.float32
    next(changed.parameters()).data.add_(1e-6)
    assert changed.to("sim:0").dtype == model.from_pretrained(folder).to("sim:0", torch.float32).dtype == torch.float32
    ways = [widened.to("sim:0"), load(folder, device="sim:0"), model.from_pretrained(folder, device_map="sim:0")]
    assert {each.dtype for each in ways} == {torch.float16}
    return [[tensor.dtype for tensor in (*each.parameters(), *each.buffers())] for each in ways]


@pytest.mark.parametrize("build", [tiny_sedd, tiny_model], ids=["diffusion", "System One"])
def test_an_accelerator_gets_the_stored_type_however_the_model_comes_there(simulated, tmp_path, build):
    moved, loaded, mapped = simulated(types_on_a_device, tmp_path, build)
    assert moved == loaded == mapped
