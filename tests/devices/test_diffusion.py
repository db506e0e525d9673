"""Every network samples, scores and trains on accelerators, with the answers that a CPU gives in their way."""

from collections import Counter
from contextlib import nullcontext
from itertools import pairwise
from unittest.mock import patch

import pytest
import torch

from hf_sedd import convert, evaluate, load
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.training.optimizer import build_optimizer
from hf_sedd.training.recipe import DiffusionRecipe
from tests.compare import assert_same
from tests.devices import simdev
from tests.devices.placing import PLACEMENTS, placed
from tests.hf_sedd.decoders import LARGE, reference, tiny_decoder
from tests.hf_sedd.test_large_samplers import REPLIES, REPLY, block_diffusion
from tests.hf_sedd.test_samplers import NETWORKS, OPTIONS

TEXTS = ["To be, <mask:3> not", "Or"]


def samplers_of(network):
    return ["diffusion", "blocks"] if "uniform" in network else list(OPTIONS)


def outputs(model, network):
    ids, options = torch.tensor([[7, 8, 9], [9, 8, 7]]), {"max_new_tokens": 5, "steps": 3, "top_p": 0.9, "seed": 0}
    return {
        "scores": model(ids.to(model.input_device), 0.5, ids != 7).logits[0, 1, 10:20].tolist(),
        "bound": evaluate(model, "To be, or not to be", draws=2).bits_per_token,
        **{name: model.generate_text(TEXTS, **options | OPTIONS[name]) for name in samplers_of(network)},
    }


def outputs_when_placed(network, placement):
    with placed(NETWORKS[network](), placement) as model:
        return outputs(model, network)


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize("network", ["scores", "uniform probabilities", "inner mask", "masked LM"])
def test_a_placed_model_gives_the_same_outputs(simulated, network, placement):
    with patch.object(DiffusionModel, "on_accelerator", True):
        expected = outputs(NETWORKS[network](), network)
    assert_same(simulated(outputs_when_placed, network, placement), expected, 1e-3)


def changed_by_a_training_step(network, placement):
    with placed(NETWORKS[network](), placement) as model:
        before, ids = [weight.clone() for weight in model.parameters()], torch.arange(7, 47).view(2, 20).to("sim:0")
        optimizer = build_optimizer(model.train(), DiffusionRecipe(optimizer="muon"))
        model(ids, labels=ids).loss.backward()
        optimizer.step()
        pairs = zip(before, model.parameters(), strict=True)
        return [bool(new.isfinite().all() and not old.equal(new)) for old, new in pairs]


@pytest.mark.parametrize("placement", ["two", "no float64"])
@pytest.mark.parametrize("network", ["scores", "masked LM"])
def test_a_placed_model_trains(simulated, network, placement):
    assert all(simulated(changed_by_a_training_step, network, placement))


def most_events_in_a_step(network, sampler, batch):
    """Between one pass and the next, in a run so short that every step has one."""
    model = NETWORKS[network]().to("sim:0")
    options = OPTIONS[sampler] | {"block_length": 48, "threshold": 1.0, "unmasking": OPTIONS[sampler].get("unmasking")}
    ids = torch.full((batch, 48), model.config.mask_token_id)
    with simdev.counting() as events, patch("hf_sedd.diffusion.network.LOGITS_PER_CHUNK", 1024):
        totals = []
        model.infill(
            ids, steps=4, seed=0, callback=lambda step: totals.append(Counter(simdev.totals(events))), **options
        )
    steps = [later - earlier for earlier, later in pairwise(totals[:4])]
    return len(steps), max(step["sync"] for step in steps), max(step["upload"] for step in steps)


@pytest.mark.parametrize("batch", [1, 8])
@pytest.mark.parametrize("network", ["scores", "uniform scores", "probabilities", "masked LM"])
def test_a_step_waits_once_and_uploads_nothing(simulated, network, batch):
    for sampler in samplers_of(network):
        assert simulated(most_events_in_a_step, network, sampler, batch) == (3, 1, 0), sampler


def syncs_in_a_run(network, batch, steps):
    model = NETWORKS[network]().to("sim:0")
    with simdev.counting() as events:
        model.infill(torch.full((batch, 48), model.config.mask_token_id), steps=steps, seed=0, unmasking="diffusion")
    return simdev.totals(events)["sync"]


@pytest.mark.parametrize("network", ["scores", "uniform scores", "probabilities", "masked LM"])
def test_a_whole_run_waits_once_a_step_at_any_batch_size(simulated, network):
    """The other three are for the removal of the last noise, the check for overflow, and the text itself."""
    for batch in (1, 32):
        assert [simulated(syncs_in_a_run, network, batch, steps) for steps in (4, 8)] == [4 + 3, 8 + 3]


CACHES = {
    "prefix": lambda: (tiny_decoder(), {"cache": "prefix", "unmasking": "confidence", "block_length": 4}),
    "dual": lambda: (tiny_decoder(shifts_logits=True), {"cache": "dual", "unmasking": "entropy", "block_length": 4}),
    "exact": lambda: (block_diffusion("DDiT"), {}),
}


def cached_texts(cache, placement=None):
    model, options = CACHES[cache]()
    with placed(model, placement) if placement else nullcontext(model) as model:
        return model.generate_text(TEXTS, max_new_tokens=9, seed=0, **options)


def events_in_a_cached_step(cache):
    (model, options), totals = CACHES[cache](), []
    model, options = model.to("sim:0"), options | {"schedule": "even", "max_new_tokens": 4, "seed": 0}
    with simdev.counting() as events:
        model.generate_text("To b", callback=lambda step: totals.append(Counter(simdev.totals(events))), **options)
    return [((later - earlier)["sync"], (later - earlier)["upload"]) for earlier, later in pairwise(totals)]


@pytest.mark.parametrize("cache", CACHES)
def test_a_cache_follows_its_layers_and_adds_no_wait(simulated, cache):
    with patch.object(DiffusionModel, "on_accelerator", True):
        expected = cached_texts(cache)
    assert [simulated(cached_texts, cache, placement) for placement in ("two", "offloaded")] == [expected] * 2
    assert simulated(events_in_a_cached_step, cache) == [(1, 0)] * 3


def replies_of(model, name):
    exec(REPLY, variables := {"model": model, "replies": REPLIES[name]})
    return {key: ids for key, (ids, _) in variables["result"].items()}


def replies_on_two_accelerators(artifact, name):
    with placed(load(artifact), "two") as model:
        return replies_of(model, name)


@pytest.mark.parametrize("name", REPLIES)
def test_the_authors_replies_come_on_two_accelerators_and_from_disk(simulated, tmp_path, name):
    convert(LARGE / name / "hub", artifact := tmp_path / name)
    offloaded = load(artifact, device_map="auto", max_memory={"cpu": "30KB"}, offload_folder=tmp_path / "offload")
    expected = {key: getattr(reference(name), key).flatten().tolist() for key in REPLIES[name]}
    assert "disk" in offloaded.hf_device_map.values()
    assert simulated(replies_on_two_accelerators, artifact, name) == replies_of(offloaded, name) == expected
