import json

import torch
from typer.testing import CliRunner

from hub_audit.cli import app


def run(*args, exit_code=0):
    result = CliRunner().invoke(app, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def inspect(*args):
    return json.loads(run("inspect", *args, "--json").stdout)


def refusal(*args):
    """The diagnosis that a command gives under --json."""
    reply = json.loads(run(*args, "--json", exit_code=2).stdout)
    assert reply["status"] == "ERROR"
    return reply["error"]


def scan(*args):
    return [json.loads(line) for line in run("scan", *args, "--json").stdout.splitlines()]


def saved(folder, contents, name="checkpoint.pt", **options):
    torch.save(contents, folder / name, **options)
    return folder / name


def mlp(layers=1, width=4):
    return torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(layers)))


def stepped_adam(model):
    optimizer = torch.optim.Adam(model.parameters())
    sum(parameter.sum() for parameter in model.parameters()).backward()
    optimizer.step()
    return optimizer


def assert_identical(found, expected):
    assert found.keys() == expected.keys()
    for name, tensor in expected.items():
        assert (found[name].dtype, found[name].shape) == (tensor.dtype, tensor.shape), name
        assert _raw(found[name]) == _raw(tensor), name


def _raw(tensor):
    return bytes(tensor.detach().clone(memory_format=torch.contiguous_format).untyped_storage())
