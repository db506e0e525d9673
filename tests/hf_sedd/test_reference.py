import pytest
import torch
from torch.nn.functional import one_hot, pad
from torch.testing import assert_close

from hf_sedd import SEDDConfig, SEDDModel
from hf_sedd.diffusion.steps import step_at
from hf_sedd.generation.orders import Turn
from hf_sedd.generation.randomness import HostRandomness
from hf_sedd.generation.readers import Features
from hf_sedd.generation.sampler import Sampler
from hf_sedd.generation.schedules import NoiseSchedule
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.window import Window
from tests.hf_sedd.reference import CLOSE, NAMES, fit, reference

KINDS = ["euler", "analytic", "noise_removal"]


@pytest.fixture(scope="module", params=NAMES)
def case(request, converted):
    return SEDDModel.from_pretrained(converted(request.param)).requires_grad_(False), reference(request.param)


def window_of(ids):
    free = torch.ones_like(ids, dtype=torch.bool)
    return Window(ids, free, ~free, torch.zeros_like(ids), free.sum(-1).tolist(), slice(0, ids.shape[1]))


def one_step(model, expected, row, kind):
    """A reference row's step as the sampler sets it up, with the original's distribution at each position."""
    step = step_at(model.config.build_noise(), kind, expected.t.flatten()[row].item(), expected.dt.flatten()[0].item())
    ids, dense = expected.input_ids[row : row + 1], getattr(expected, kind)[row]
    schedule = NoiseSchedule(model, SamplingSettings())
    schedule.plan = [step]
    (stage,) = schedule.stages(window_of(ids))
    places = model.config.build_graph().can_move(ids).nonzero()
    return (
        stage,
        ids,
        places,
        model.encode(ids, stage.modulations),
        pad(dense, (0, model.config.vocab_size - dense.shape[-1])),
    )


def test_log_scores_are_the_originals(case):
    model, expected = case
    assert_close(model(expected.input_ids, sigma=expected.sigma).logits, expected.log_score, **CLOSE)


def test_noise_and_score_entropy_are_the_originals(case):
    model, expected = case
    graph, noise = model.config.build_graph(), model.config.build_noise()
    assert_close(noise.total(expected.t), expected.sigma, **CLOSE)
    assert_close(noise.rate(expected.t), expected.sigma_rate, **CLOSE)

    moving = graph.can_move(expected.input_ids)
    sigma = expected.sigma.view(-1, 1).expand(moving.shape)
    log_score = model(expected.input_ids, sigma=expected.sigma).logits
    found = graph.score_entropy(log_score[moving], sigma[moving], expected.input_ids[moving], expected.clean[moving])
    assert_close(torch.zeros(moving.shape).masked_scatter(moving, found), expected.score_entropy, **CLOSE)


@pytest.mark.parametrize("kind", KINDS)
def test_step_distributions_are_the_originals(case, kind):
    model, expected = case
    for row in range(3):
        stage, ids, places, features, dense = one_step(model, expected, row, kind)
        columns, states = places[:, 1], model.config.vocab_size
        jump = model.config.build_graph().jump(
            model.logits_at(features, places), stage.score_scale, ids[0, columns], stage.step
        )
        leaving = jump.probability[:, None].float()
        nowhere = jump.destinations.isneginf().all(-1, keepdim=True)
        destinations = jump.destinations.softmax(-1).masked_fill(nowhere, 0)
        moved = pad(destinations.float(), (0, states - model.config.tokens))
        found = one_hot(ids[0], states).float()
        found[columns] = found[columns] * (1 - leaving) + moved * leaving
        assert_close(found, dense, **CLOSE)


@pytest.mark.parametrize("kind", KINDS)
def test_the_samplers_draws_follow_the_originals_distribution(case, kind):
    model, expected = case
    stage, ids, places, features, dense = one_step(model, expected, 1, kind)
    copies, columns = 10_000, places[:12, 1]
    ids = ids.repeat(copies, 1)
    places = torch.cartesian_prod(torch.arange(copies), columns)
    draws = torch.rand(len(places), 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))

    sampler, randomness = Sampler(model, SamplingSettings()), HostRandomness(None, model.rows_per_chunk)
    sampler.predictor.begin(window_of(ids))
    sampler.predictor.features = Features(features.expand(copies, -1, -1))
    sampler.order.move(Turn(stage, ids, None, None, randomness), randomness.split(places, draws))

    assert fit(one_hot(ids[:, columns], model.config.vocab_size).sum(0), dense[columns]) > 1e-3


@pytest.mark.parametrize(
    ("sizes", "parameters", "tensors"),
    [
        ({}, 169_627_218, 131),
        ({"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16}, 424_477_010, 251),
    ],
)
def test_small_and_medium_have_the_published_sizes(sizes, parameters, tensors):
    with torch.device("meta"):
        model = SEDDModel(SEDDConfig(**sizes))
    assert (model.num_parameters(), len(model.state_dict())) == (parameters, tensors)
