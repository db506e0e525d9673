"""The ways in which torch pickled tensors before 1.0, and names that the reader cannot vouch for."""

import re
from collections import OrderedDict, namedtuple

import pytest
import torch
from safetensors.torch import load_file

from hub_audit.checkpoints.formats import torch_tensors
from tests.hub_audit.checkpoints.helpers import assert_identical, inspect, refusal, run, saved

pytestmark = pytest.mark.filterwarnings("ignore")
Pair = namedtuple("Pair", "first second")


class Pickled:
    def __init__(self, *reduction):
        self.reduction = reduction

    def __reduce_ex__(self, protocol):
        return self.reduction


class Scaled:
    """A class that the reader cannot know."""


def tensor_of_0_2(tensor):
    return Pickled(torch.FloatTensor, (), (tensor.storage(), 0, tuple(tensor.shape), tensor.stride()))


OLD_FORMS = {
    "0.4": lambda data: Pickled(torch.nn.Parameter, (data, True)),
    "0.3": lambda data: Pickled(torch.nn.Parameter, (), (data, None, None, True, False)),
    "0.3 with a gradient": lambda data: Pickled(torch.nn.Parameter, (), (data, data + 1, None, True, False)),
    "0.2": lambda data: Pickled(torch.nn.Parameter, (), (tensor_of_0_2(data), None, None, True, False)),
}


def old_module(form, mapping=OrderedDict):
    model = torch.nn.Sequential(torch.nn.Conv2d(1, 2, 3, bias=False), torch.nn.BatchNorm2d(2), torch.nn.Linear(2, 3))
    expected = model.state_dict()
    for layer in model:
        pairs = [[name, None if value is None else form(value.data)] for name, value in layer._parameters.items()]
        vars(layer)["_parameters"] = mapping(pairs)
    return model, expected


def converted(file):
    run("convert", file, file.with_name("out.safetensors"))
    return load_file(file.with_name("out.safetensors"))


@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.parametrize("form", OLD_FORMS)
def test_old_module_converts_to_the_state_dict_that_torch_loads(tmp_path, form, zipped):
    model, expected = old_module(OLD_FORMS[form])
    file = saved(tmp_path, model, _use_new_zipfile_serialization=zipped)
    assert_identical(torch.load(file, weights_only=False).state_dict(), expected)  # the imitation is sound
    assert_identical(converted(file), expected)
    assert inspect(file)["state_dict"]["tensor_count"] == len(expected)


def test_old_module_from_python_2(tmp_path):
    model, expected = old_module(OLD_FORMS["0.4"], lambda pairs: Pickled(OrderedDict, (pairs,)))
    assert_identical(converted(saved(tmp_path, model)), expected)


@pytest.mark.parametrize("form", OLD_FORMS)
def test_old_parameters_outside_a_module(tmp_path, form):
    data = torch.arange(6.0).view(2, 3)
    found = converted(saved(tmp_path, {"fc.weight": OLD_FORMS[form](data), "fc.bias": tensor_of_0_2(data[0])}))
    assert_identical(found, {"fc.weight": data, "fc.bias": data[0]})


def test_the_check_catches_a_reader_that_misnames_parameters(tmp_path, monkeypatch):
    monkeypatch.setattr(torch_tensors, "VARIABLE_CLASS", re.compile("nothing"))
    model, _ = old_module(OLD_FORMS["0.4"])
    file = saved(tmp_path, {"model": model, "rng": [torch.ones(1)]})
    assert "no tensor is named 'model.0.weight.0'" in refusal("convert", file, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "form",
    [
        lambda data: Pickled(Scaled, (data, 0.5)),
        lambda data: Pickled(Scaled, (), (data, data * 2)),
        lambda data: Pickled(Scaled, (), {"data": data}),
    ],
)
def test_a_parameter_of_an_unknown_class_is_refused(tmp_path, form):
    assert "object of an unknown kind" in refusal("convert", saved(tmp_path, old_module(form)[0]), tmp_path / "out")


def test_a_parameter_that_holds_no_tensor_is_reported(tmp_path):
    model, _ = old_module(lambda data: Pickled(Scaled, (data.tolist(),)))
    assert "Left out: 0.weight, 1.weight" in run("convert", saved(tmp_path, model), tmp_path / "out").stdout


def test_true_positions_are_names(tmp_path):
    a, b = torch.ones(1), torch.zeros(1)
    contents = {"w.named": Pair(a, b), "w.tuple": (a + 1,), "w.list": [(b + 3,)], "w.x": a + 4}
    expected = {"w.named.0": a, "w.named.1": b, "w.tuple.0": a + 1, "w.list.0.0": b + 3, "w.x": a + 4}
    assert_identical(converted(saved(tmp_path, contents)), expected)


def test_a_scripted_recurrent_network_passes_the_check(tmp_path):
    model = torch.nn.LSTM(2, 3)
    torch.jit.script(model).save(tmp_path / "lstm.pt")
    assert_identical(converted(tmp_path / "lstm.pt"), model.state_dict())
