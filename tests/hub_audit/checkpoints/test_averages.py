"""A moving average inside the state dict is not counted as weights, and a layer of that name is."""

import pytest
import torch
from safetensors.torch import load_file, save_file

from tests.hub_audit.checkpoints.helpers import assert_identical, inspect, mlp, refusal, run, saved, scan


def renamed(tensors, prefix, dot="."):
    return {prefix + name.replace(".", dot): tensor for name, tensor in tensors.items()}


def counts(file):
    return [(group["path"], group["role"], group["total_numel"]) for group in inspect(file)["groups"]]


@pytest.mark.parametrize(
    ("model", "average", "dot", "path"),
    [
        ("model.", "model_ema.", "", "model_ema"),
        ("model.", "model_ema.", ".", "model_ema"),
        ("module.model.", "module.model_ema.", "", "module.model_ema"),
        ("online_model.", "ema_model.", ".", "ema_model"),
        ("", "ema.", ".", "ema"),
        ("", "ema_", "_", "ema"),
        ("net.", "ema.module.", ".", "ema"),
        ("model.", "ema.ema_model.", ".", "ema"),
        ("denoiser.", "denoiser_ema.", ".", "denoiser_ema"),
        ("G.", "G_ema.", ".", "G_ema"),
        ("backbone.", "swa.module.", ".", "swa"),
        ("model.", "shadow.", "_", "shadow"),
    ],
)
def test_an_average_under_a_prefix_is_a_group_of_its_own(tmp_path, model, average, dot, path):
    weights, averaged = renamed(mlp(2).state_dict(), model), mlp(2).state_dict()
    file = tmp_path / "model.safetensors"
    save_file(weights | renamed(averaged, average, dot), file)

    assert counts(file) == [("$", "weights", 40), (f"$.{path}", "ema", 40)]
    assert [row["params"] for row in scan(tmp_path)] == [40]
    run("convert", file, tmp_path / "out", "--group", path)
    assert_identical(load_file(tmp_path / "out/model.safetensors"), averaged)


def test_stable_diffusions_layout(tmp_path):
    weights = renamed(mlp().state_dict(), "model.net.") | renamed(mlp(3).state_dict(), "first_stage_model.")
    counters = {"model_ema.decay": torch.tensor(0.9), "model_ema.num_updates": torch.tensor(7)}
    file = saved(tmp_path, {"state_dict": weights | counters | renamed(mlp().state_dict(), "model_ema.net", "")})

    assert counts(file) == [("$.state_dict", "weights", 80), ("$.state_dict.model_ema", "ema", 22)]
    assert "--group" in refusal("convert", file, tmp_path / "out")
    result = run("convert", file, tmp_path / "out", "--group", "state_dict")
    assert "Left out: $.state_dict.model_ema" in result.stdout
    assert_identical(load_file(tmp_path / "out/model.safetensors"), weights)
    assert counts(saved(tmp_path, weights | counters)) == [("$", "weights", 82)]  # as pruning leaves it


def test_an_unnamed_list_of_averages(tmp_path):
    averages = {f"ema.shadow_params.{index}": value.data for index, value in enumerate(mlp().parameters())}
    assert counts(saved(tmp_path, mlp().state_dict() | averages)) == [("$", "weights", 20), ("$.ema", "ema", 20)]


@pytest.mark.parametrize(
    "shapes",
    [
        {"stem.weight": (4, 3), "ema.conv.weight": (4, 4), "ema.norm.weight": (4,)},
        {"block.1.conv.weight": (4, 4), "block.2.ema.conv.weight": (4, 4)},
        {"vq.embedding.weight": (8, 4), "vq.ema_w": (8, 4), "vq.ema_cluster_size": (8,), "vq.embed_avg": (8, 4)},
        {"body.fc.weight": (4, 4), "body.wide.weight": (9, 9), "avg_pool.fc.weight": (4, 4)},
        {"net.weight": (4, 4), "schema.weight": (4, 4)},
    ],
)
def test_layers_with_such_names_stay_weights(tmp_path, shapes):
    file = saved(tmp_path, {name: torch.ones(shape) for name, shape in shapes.items()})
    assert [role for _, role, _ in counts(file)] == ["weights"]
