"""Which tensors are the model, and how they are counted."""

import pytest
import torch
from torch.optim.swa_utils import AveragedModel

from tests.hub_audit.checkpoints.helpers import inspect, mlp, saved, stepped_adam


def roles(report):
    return {group["path"]: group["role"] for group in report["groups"]}


@pytest.mark.parametrize(
    ("model_key", "optimizer_key"),
    [("model", "optimizer"), ("model_state_dict", "optimizer_state_dict"), ("netG", "optimG"), ("a", "b")],
)
def test_one_layer_model_is_chosen_over_adams_state(tmp_path, model_key, optimizer_key):
    model = mlp()
    report = inspect(saved(tmp_path, {optimizer_key: stepped_adam(model).state_dict(), model_key: model.state_dict()}))
    assert report["state_dict_path"] == f"$.{model_key}"
    assert roles(report) == {f"$.{model_key}": "weights", f"$.{optimizer_key}": "optimizer"}
    assert [group["tensor_count"] for group in report["groups"]] == [2, 6]


@pytest.mark.parametrize("key", ["ema", "model_ema", "state_dict_ema", "emaStateDict", "swa_model"])
def test_model_is_chosen_over_its_larger_ema_copy(tmp_path, key):
    model = mlp()
    report = inspect(saved(tmp_path, {key: AveragedModel(model).state_dict(), "model": model.state_dict()}))
    assert roles(report) == {"$.model": "weights", f"$.{key}": "ema"}
    assert report["state_dict_path"] == "$.model"


def test_ema_is_chosen_when_it_is_all_that_was_kept(tmp_path):
    assert inspect(saved(tmp_path, {"model": None, "ema": mlp()}))["state_dict_path"] == "$.ema"


@pytest.mark.parametrize(
    ("generator", "discriminator"),
    [("generator", "discriminator"), ("G", "D"), ("net_g", "net_d"), ("generator", "mpd"), ("vocoder", "disc")],
)
def test_generator_is_chosen_over_its_larger_discriminator(tmp_path, generator, discriminator):
    report = inspect(saved(tmp_path, {discriminator: mlp(3).state_dict(), generator: mlp().state_dict()}))
    assert report["state_dict_path"] == f"$.{generator}"
    assert roles(report)[f"$.{discriminator}"] == "other"


@pytest.mark.parametrize("suffix", ["", "_state_dict"])
def test_encoder_and_decoder_are_one_model(tmp_path, suffix):
    encoder, decoder = mlp(2), mlp()
    parts = {f"encoder{suffix}": encoder.state_dict(), f"decoder{suffix}": decoder.state_dict()}
    report = inspect(
        saved(tmp_path, {**parts, "optimizer": stepped_adam(encoder).state_dict(), "loss": torch.ones(())})
    )
    assert roles(report) == {"$": "weights", "$.loss": "other", "$.optimizer": "optimizer"}
    assert report["state_dict"]["total_numel"] == 60
    assert [group["tensor_count"] for group in report["prefix_groups"].values()] == [4, 2]


def test_lightning_layout_and_a_saved_tuple_are_understood(tmp_path):
    model = mlp()
    weights, optimizer = model.state_dict(), stepped_adam(model).state_dict()
    callbacks = {"ModelCheckpoint": {"best_model_score": torch.ones(())}}
    lightning = {"epoch": 1, "state_dict": weights, "optimizer_states": [optimizer], "callbacks": callbacks}
    assert roles(inspect(saved(tmp_path, lightning))) == {
        "$.state_dict": "weights",
        "$.callbacks": "other",
        "$.optimizer_states": "optimizer",
    }
    assert roles(inspect(saved(tmp_path, (optimizer, weights)))) == {"$[1]": "weights", "$[0]": "optimizer"}


def test_parameter_names_are_not_mistaken_for_roles(tmp_path):
    weights = {name: torch.ones(2) for name in ("ema.weight", "loss.weight", "opt.bias", "step")}
    assert roles(inspect(saved(tmp_path, weights))) == {"$": "weights"}


@pytest.mark.parametrize("zipped", [True, False])
def test_tied_tensors_count_once_and_other_views_of_one_storage_do_not(tmp_path, zipped):
    base = torch.arange(32.0)
    square = base[:16].view(4, 4)
    views = {"a": square, "tied": square.detach(), "later": base[16:].view(4, 4), "flat": base[:16], "turned": square.T}
    weights = inspect(saved(tmp_path, views, _use_new_zipfile_serialization=zipped))["state_dict"]
    assert (weights["tensor_count"], weights["tied_tensor_count"]) == (5, 1)
    assert (weights["total_numel"], weights["tensor_bytes"]) == (64, 256)


def test_prefix_groups_look_past_wrappers(tmp_path):
    names = ["module._orig_mod.encoder.a", "module.encoder.b", "_orig_mod.head.weight"]
    groups = inspect(saved(tmp_path, {name: torch.ones(2, 3) for name in names}))["prefix_groups"]
    assert {prefix: group["tensor_count"] for prefix, group in groups.items()} == {"encoder": 2, "head": 1}
    assert groups["head"]["examples"] == [{"name": names[2], "shape": [2, 3], "dtype": "float32", "numel": 6}]
