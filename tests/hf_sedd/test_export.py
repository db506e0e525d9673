"""Exports against the models that they were made from. Exporting is slow, so the tests share three."""

import json
import pickle
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from torch.testing import assert_close
from transformers import AutoModel

import hf_sedd
import hub_audit
from hf_sedd.cli import app
from hub_audit.modeling.graphs import Graphs
from tests.commands import runner
from tests.compare import assert_same
from tests.end_to_end.families import MASKED_LM
from tests.hf_sedd.masked_lms import tiny_masked_lm
from tests.hf_sedd.test_samplers import OPTIONS
from tests.hf_sedd.tiny import tiny_model

TEXT = "To be, or not to be: that is the question. " * 3
IDS = torch.randint(6, 50, (5, 37), generator=torch.Generator().manual_seed(0))
REAL = torch.stack([torch.arange(37) >= 4, torch.arange(37) < 1, *[torch.arange(37) >= 0] * 3])
SIGMA = torch.tensor([0.1, 0.5, 1.0, 2.0, 4.0])


def ddit():
    return tiny_model(num_hidden_layers=1)


def with_an_outlier():
    """One channel is 30 times the others where the blocks read it, and they give it a thirtieth of the weight."""
    model = tiny_model(hidden_size=64, num_hidden_layers=1)
    (block,) = model.blocks
    for norm, layer in ((block.norm1, block.attn_qkv), (block.norm2, block.mlp[0])):
        norm.weight.data[3] *= 30
        layer.weight.data[:, 3] /= 30
    return model


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """Each model, and its float32 export. The masked one is exported as AutoModel loads it."""
    base, first, second = (tmp_path_factory.mktemp("model") for _ in range(3))
    tiny_masked_lm().save_pretrained(base)
    hf_sedd.export(ddit(), first)
    hf_sedd.export(AutoModel.from_pretrained(base, trust_remote_code=True), second)
    return {"ddit": (ddit(), hf_sedd.load(first)), "masked": (tiny_masked_lm(), hf_sedd.load(second))}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    base = tmp_path_factory.mktemp("base")
    with_an_outlier().save_pretrained(base)
    result = runner(app)("export", base, tmp_path_factory.mktemp("int8"), "--quantize", "int8", "--json")
    return Path(json.loads(result.stdout)["path"])


@pytest.fixture(scope="module")
def rounded(folder):
    return hf_sedd.load(folder)


def as_kind(model, settings):
    """What the network's output means is outside its graphs, so one export serves for every kind of DDiT."""
    copy = pickle.loads(pickle.dumps(model))
    copy.config.update(settings)
    return copy


@pytest.mark.parametrize(
    ("network", "settings"),
    [
        ("ddit", {}),
        ("ddit", {"predicts": "probabilities", "scale_by_sigma": False}),
        ("ddit", {"graph": "uniform", "noise": "geometric", "scale_by_sigma": False}),
        ("ddit", {"mask_id": 5}),
        ("masked", {}),
    ],
)
def test_float32_gives_its_models_scores_bound_and_samples(pairs, network, settings):
    model, exported = (as_kind(each, settings) for each in pairs[network])
    assert_close(exported(IDS, SIGMA, REAL).logits[REAL], model(IDS, SIGMA, REAL).logits[REAL], atol=1e-4, rtol=0)
    bounds = [hf_sedd.evaluate(each, TEXT, draws=4).bits_per_token for each in (model, exported)]
    assert bounds[1] == pytest.approx(bounds[0], abs=1e-4)
    for name in ("diffusion", "blocks") if "graph" in settings else OPTIONS:
        options = OPTIONS[name] | {"max_new_tokens": 5, "steps": 3, "seed": 0}
        assert torch.equal(exported.generate(IDS, REAL, **options), model.generate(IDS, REAL, **options)), name


def test_int8_moves_the_scores_a_little_despite_an_outlier(rounded):
    """They move by 5%, and would by 8% if the tokens were not rotated."""
    exact, near = (model(IDS, SIGMA).logits for model in (with_an_outlier(), rounded))
    assert 0 < (near - exact).norm() < 0.065 * (exact - exact.mean(-1, keepdim=True)).norm()


def test_in_int8_a_row_does_not_depend_on_the_others(rounded):
    together = rounded(IDS, SIGMA, REAL).logits
    for row, real in enumerate(REAL):
        assert torch.equal(rounded(IDS[None, row, real], SIGMA[row]).logits[0], together[row, real])


def test_steps_are_skipped_and_only_masks_reach_the_output_layer(pairs):
    _, exported = pairs["masked"]
    with patch.object(Graphs, "run", autospec=True, side_effect=Graphs.run) as run:
        exported.generate_text("Thank you for <mask:3> patience.", steps=200, unmasking="diffusion", seed=0)
    calls = [call.args[1:] for call in run.call_args_list]
    assert 1 <= sum(name == "encoder" for name, _ in calls) <= 3
    assert sum(len(inputs["features"]) for name, inputs in calls if name == "output_layer") == 3


def test_it_is_published_and_used_without_this_package(folder, rounded, pairs, stranger):
    hub_audit.publish(folder, "me/ddit")
    pairs["masked"][1].push_to_hub("me/masked")
    load = "from transformers import pipeline\nmodel = pipeline('text-generation', name, trust_remote_code=True).model"
    for name, model in {"me/ddit": rounded, "me/masked": pairs["masked"][1]}.items():
        assert_same(stranger.run(load + MASKED_LM.use, name=name), MASKED_LM.outputs(model))
    assert "ONNX graph in int8" in (folder / "README.md").read_text()


def test_what_needs_the_torch_network_is_refused(folder, rounded, cli, tmp_path):
    (tmp_path / "text.txt").write_text(TEXT)
    trained = cli("train", tmp_path / "text.txt", tmp_path / "out", "--from", folder)
    assert trained.exit_code and "An export cannot be trained" in trained.stderr
    with pytest.raises(ValueError, match="An export cannot be trained"):
        rounded.train()
    with pytest.raises(ValueError, match="cannot compile"):
        rounded.compile()
    with pytest.raises(ValueError, match="is an export already"):
        hf_sedd.export(folder, tmp_path / "twice")
    assert [path.name for path in tmp_path.iterdir()] == ["text.txt"]
