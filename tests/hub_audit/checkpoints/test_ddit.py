"""`inspect`, `scan` and `convert` on the files of SEDD's successors."""

import shutil

import pytest
import torch
from safetensors.torch import load_file

from tests.hf_sedd.successors import FAMILIES, REFUSED, SUCCESSORS, checkpoint
from tests.hub_audit.checkpoints.helpers import assert_identical, inspect, mlp, run, saved, scan

NAMED = FAMILIES | REFUSED | {"bd3lm": "BD3-LM"}
WITH_HUB = [name for name in NAMED if name != "mdlm-sedd"]


@pytest.mark.parametrize("name", NAMED)
def test_inspect_names_the_family_in_every_layout(tmp_path, name):
    hub = [SUCCESSORS / name / "hub"] if name in WITH_HUB else []
    for file in (checkpoint(name), shutil.copy(checkpoint(name), tmp_path), *hub):
        report = inspect(file, "--profile", "sedd")
        verdict = "BLOCKED" if name in REFUSED else "RECOGNISED"
        assert report["verdict"].startswith(f"{verdict}: {NAMED[name]}, 16 wide with 2 blocks.")
        assert (report["family"], report["command"] is None) == (NAMED[name], name in REFUSED)


@pytest.mark.parametrize("config", [None, "{"])
def test_without_a_config_the_family_is_not_guessed(tmp_path, config):
    shutil.copy(SUCCESSORS / "duo/hub/model.safetensors", tmp_path)
    if config:
        (tmp_path / "config.json").write_text(config)
    assert "no config that names its family" in inspect(tmp_path, "--profile", "sedd")["verdict"]


@pytest.mark.parametrize("name", NAMED)
def test_scan_finds_a_runs_family_and_config(name):
    [row] = scan(SUCCESSORS / name / "run")
    assert (row["family"], row["blocked"]) == (NAMED[name].lower(), "no tokenizer")


@pytest.mark.parametrize("group", ["ema", "ema.shadow_params"])
@pytest.mark.parametrize("name", WITH_HUB)
def test_the_average_is_written_as_its_authors_publish_it(tmp_path, name, group):
    run("convert", checkpoint(name), tmp_path, "--group", group)

    found, published = (load_file(folder / "model.safetensors") for folder in (tmp_path, SUCCESSORS / name / "hub"))
    for trainers_own in ("limiting_distribution", "sampling_eps_min", "sampling_eps_max"):
        found.pop(trainers_own, None)
        published.pop(trainers_own, None)
    assert_identical(found, published)


def test_any_list_of_averages_is_named_if_it_repeats_the_parameters(tmp_path):
    model = torch.nn.Sequential(mlp(), torch.nn.BatchNorm1d(4), mlp())
    averages = {name: torch.rand_like(value) for name, value in model.named_parameters()}
    file = saved(tmp_path, {"model": model.state_dict(), "ema": {"shadow_params": list(averages.values())}})

    run("convert", file, tmp_path / "out", "--group", "ema")

    assert_identical(load_file(tmp_path / "out/model.safetensors"), model.state_dict() | averages)


def test_one_that_does_not_keeps_its_numbers(tmp_path):
    averages = [torch.ones(4), torch.ones(4, 4)]
    file = saved(tmp_path, {"model": mlp().state_dict(), "ema": {"shadow_params": averages}})

    run("convert", file, tmp_path / "out", "--group", "ema")

    assert list(load_file(tmp_path / "out/model.safetensors")) == ["shadow_params.0", "shadow_params.1"]
