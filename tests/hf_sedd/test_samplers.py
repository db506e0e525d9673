"""The samplers, on networks that are small enough to enumerate or whose answers are known."""

from itertools import pairwise

import pytest
import torch
from torch.nn.functional import one_hot, pad
from torch.testing import assert_close

from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.diffusion.loss import row_losses
from hf_sedd.diffusion.steps import step_at
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.generation.randomness import SMALLEST_CHUNK
from hf_sedd.generation.settings import default_generation_config
from tests.hf_sedd.masked_lms import tiny_masked_lm
from tests.hf_sedd.reference import fit
from tests.hf_sedd.tiny import CHARACTERS, tiny_model

PROBABILITIES = {"predicts": "probabilities", "time_conditioning": False}
MASK = 3
MANY = {"num_return_sequences": 6000, "seed": 0}


class Table(DiffusionModel):
    """Three tokens, whose probabilities are `answer(ids)`. It keeps the texts that it reads."""

    def __init__(self, answer, context=16):
        super().__init__(DiffusionConfig(vocab_size=4, max_position_embeddings=context, **PROBABILITIES))
        self.answer, self.read, self.output_rows = answer, [], 0
        self.anchor = torch.nn.Parameter(torch.zeros(()))
        self.generation_config = default_generation_config()

    def encode(self, ids, modulations, attention_mask=None):
        self.read.append(ids.clone())
        return torch.as_tensor(self.answer(ids)).expand(*ids.shape, 3).log()

    def output_logits(self, features):
        self.output_rows += len(features)
        return pad(features, (0, 1))


@pytest.fixture(autouse=True, params=["CPU", "accelerator"])
def way(request, monkeypatch):
    """An accelerator's way of sampling is plain PyTorch, so a CPU can check its distribution."""
    monkeypatch.setattr(DiffusionModel, "on_accelerator", request.param == "accelerator")
    return request.param


def masks(count, *prompt):
    return torch.tensor([[*prompt, *[MASK] * count]])


NETWORKS = {
    "scores": lambda: tiny_model(),
    "uniform scores": lambda: tiny_model(graph="uniform", noise="geometric"),
    "probabilities": lambda: tiny_model(**PROBABILITIES),
    "inner mask": lambda: tiny_model(vocab_size=len(CHARACTERS), mask_id=5, predicts="probabilities"),
    "inner mask with scores": lambda: tiny_model(vocab_size=len(CHARACTERS), mask_id=5),
    "uniform probabilities": lambda: tiny_model(graph="uniform", predicts="probabilities"),
    "masked LM": tiny_masked_lm,
}
OPTIONS = {
    "diffusion": {"unmasking": "diffusion"},
    "blocks": {"unmasking": "diffusion", "block_length": 3},
    "confidence": {"unmasking": "confidence", "remasking": 0.2},
    "threshold": {"threshold": 0.05, "block_length": 4},
    "remasking": {"unmasking": "diffusion", "remasking": 0.2},
    "random": {"unmasking": "random", "schedule": "even"},
    "entropy": {"unmasking": "entropy", "schedule": "proportional", "tempered_confidence": True},
    "steered": {"unmasking": "margin", "repetition_penalty": 1.5, "bad_words_ids": [[12, 13], [9, 9, 9]]},
    "guidance": {"unmasking": "diffusion", "guidance_scale": 2.0},
}


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("sampler", OPTIONS)
def test_every_sampler_fills_every_networks_gaps_and_a_padded_row_equals_that_row_alone(network, sampler):
    model = NETWORKS[network]()
    options, mask = OPTIONS[sampler] | {"steps": 6, "suppress_tokens": [7, 8]}, model.config.mask_token_id
    ids = torch.tensor([[9, mask, mask, 10, *[mask] * 5], [-1, -1, mask, 11, mask, -1, mask, mask, mask]])
    if "uniform" in network and sampler not in ("diffusion", "blocks"):
        with pytest.raises(ValueError, match="needs an absorbing model"):
            model.infill(ids, ids >= 0, **options)
        return
    filled = model.infill(ids, ids >= 0, generator=[torch.Generator().manual_seed(n) for n in (1, 2)], **options)
    alone = model.infill(ids[1:, ids[1] >= 0], seed=2, **options)

    assert filled[ids != mask].equal(ids[ids != mask]) and mask not in filled
    assert filled[1, ids[1] >= 0].equal(alone[0])
    assert "uniform" in network or not {7, 8} & set(filled.flatten().tolist())


@pytest.mark.parametrize("remasking", [0.0, 0.3])
@pytest.mark.parametrize("network", [PROBABILITIES, {"predicts": "probabilities", "mask_id": 1}])
@torch.no_grad()
def test_skipping_gives_the_plain_ancestral_samplers_distribution(network, remasking):
    """Three gaps over three tokens have 64 states, so the plain chain can be multiplied out."""
    model, steps = tiny_model(vocab_size=4, **network), 5
    for name, weight in model.named_parameters():
        weight *= 3 if "attn" in name or "vocab" in name else 1  # so that the gaps depend on each other
    mask = model.config.mask_token_id
    states = torch.cartesian_prod(*[torch.arange(4)] * 3)
    exact, is_mask = (states == mask).all(-1).float(), one_hot(torch.tensor(mask), 4)
    for t, s in pairwise([*(0.999 * torch.linspace(1, 1e-5, steps + 1)).tolist(), 0.0]):
        clean = model.log_probs(states, -torch.tensor(-t).log1p()).exp()
        again = min(remasking, s / (1 - t))
        stays_masked = torch.where(states == mask, (s - again * (1 - t)) / t, again)[..., None]
        step = clean * (1 - stays_masked) + is_mask * stays_masked
        exact = exact @ torch.einsum("ai,aj,ak->aijk", *step.unbind(1)).flatten(1)

    drawn = model.infill(torch.full((1, 3), mask), steps=steps, predictor="analytic", remasking=remasking, **MANY)

    assert fit((drawn @ torch.tensor([16, 4, 1])).bincount(minlength=64)[None], exact[None]) > 1e-3


@pytest.mark.parametrize("network", [{}, {"graph": "uniform", "noise": "geometric"}])
@torch.no_grad()
def test_a_step_on_scores_follows_the_dense_one_over_a_wide_vocabulary(network):
    model = tiny_model(vocab_size=600, **network)
    noise, graph, mask = model.config.build_noise(), model.config.build_graph(), model.config.mask_token_id
    starts = torch.arange(600)[:, None] if network else torch.tensor([[mask]])
    step = step_at(noise, "analytic", 1.0, 0.5)
    jump = graph.jump(model(starts, sigma=step.sigma).logits[:, 0], 1.0, starts[:, 0], step)
    moved = pad(jump.destinations.softmax(-1), (0, 600 - graph.tokens)) * jump.probability[:, None]
    exact = (moved + one_hot(starts[:, 0], 600) * (1 - jump.probability[:, None])).mean(0)

    options = {"steps": 1, "eps": 0.5, "predictor": "analytic", "noise_removal": False, "num_return_sequences": 20_000}
    drawn = model.infill(torch.tensor([[mask]]), seed=0, **options)

    assert fit(drawn[:, 0].bincount(minlength=600)[None], exact[None].float()) > 1e-3


@pytest.mark.parametrize("unmasking", ["diffusion", "confidence", "threshold"])
def test_scores_that_are_not_numbers_are_an_error(unmasking):
    with pytest.raises(ValueError, match="not numbers"):
        Table(lambda ids: [torch.nan] * 3).infill(masks(3), unmasking=unmasking, steps=4)


def test_a_whole_run_is_one_compiled_graph_of_one_shape():
    torch._dynamo.reset()
    model, graphs = tiny_model(), []
    expected = model.generate(max_new_tokens=40, steps=8, seed=0)
    model.compile(fullgraph=True, dynamic=False, backend=lambda graph, inputs: graphs.append(graph) or graph)
    assert (model.generate(max_new_tokens=40, steps=8, seed=0).tolist(), len(graphs)) == (expected.tolist(), 1)


def test_skipping_runs_the_network_only_where_a_mask_lifts(way):
    model = Table(lambda ids: [0.2, 0.3, 0.5])
    model.infill(masks(6), steps=1000, seed=1)
    assert [int((ids == MASK).sum()) for ids in model.read] == [6, 5, 4, 3, 2, 1]
    assert model.output_rows == (6 if way == "CPU" else 6 * SMALLEST_CHUNK)


def test_a_threshold_lifts_all_that_are_sure_and_else_the_surest():
    sureness = torch.tensor([0.95, 0.5, 0.99, 0.7, 0.6])[:, None]
    model = Table(lambda ids: torch.cat([sureness, (1 - sureness) / 2, (1 - sureness) / 2], -1))
    model.infill(masks(5), threshold=0.9, do_sample=False)
    assert [ids[0].tolist() for ids in model.read[1:]] == [[0, 3, 0, 3, 3], [0, 3, 0, 0, 3], [0, 3, 0, 0, 0]]


@pytest.mark.parametrize("unmasking", ["random", "confidence"])
@pytest.mark.parametrize(
    ("schedule", "size", "lifted"),
    [
        ("noise", 16, [3, 2, 3, 3, 2, 3]),
        ("even", 16, [3, 3, 3, 3, 2, 2]),
        ("proportional", 16, [2, 2, 2, 3, 3, 4]),
        ("even", 4, [1, 1, 1, 1]),
        ("proportional", 3, [1, 2]),
    ],
)
def test_steps_that_do_not_divide_follow_the_schedule_and_idle_ones_take_no_pass(schedule, size, lifted, unmasking):
    model = Table(lambda ids: [0.2, 0.3, 0.5])
    model.infill(masks(size), steps=6, eps=1e-3, schedule=schedule, unmasking=unmasking)
    left = [int((ids == MASK).sum()) for ids in model.read]
    assert [before - after for before, after in pairwise([*left, 0])] == lifted


@pytest.mark.parametrize(
    ("options", "first"),
    [
        ({"unmasking": "confidence"}, 0),
        ({"unmasking": "margin"}, 1),
        ({"unmasking": "entropy"}, 2),
        ({"unmasking": "confidence", "tempered_confidence": True, "top_k": 2}, 1),
    ],
)
def test_each_order_lifts_its_own_surest_mask(options, first):
    model = Table(lambda ids: [[0.6, 0.35, 0.05], [0.58, 0.22, 0.2], [0.51, 0.49, 0.0]])
    model.infill(masks(3), temperature=0.0, **options)
    assert (model.read[1][0] != MASK).nonzero().tolist() == [[first]]


def test_the_random_order_lifts_any_mask_first():
    model = Table(lambda ids: [[0.9, 0.05, 0.05], [0.4, 0.3, 0.3], [0.6, 0.2, 0.2]])
    model.infill(masks(3), unmasking="random", schedule="even", **MANY)
    assert fit((model.read[1] != MASK).sum(0)[None], torch.full((1, 3), 1 / 3)) > 1e-3


def test_a_repetition_penalty_scales_the_logits_of_the_rows_own_tokens():
    probabilities = torch.tensor([0.2, 0.3, 0.5])
    ids, real = torch.tensor([[2, 0, MASK], [1, 1, MASK]]), torch.tensor([[1, 0, 1], [1, 1, 1]])
    drawn = Table(lambda ids: probabilities).infill(ids, real, repetition_penalty=2.0, steps=1, **MANY)
    expected = probabilities ** torch.tensor([[1, 1, 2], [1, 2, 1]])
    counts = one_hot(drawn[:, 2], 3).view(2, -1, 3).sum(1)
    assert fit(counts, expected / expected.sum(-1, keepdim=True)) > 1e-3


@pytest.mark.parametrize("steps", [1, 6])
@pytest.mark.parametrize("order", [{}, {"unmasking": "confidence"}, {"threshold": 0.1}, {"block_length": 4}])
@pytest.mark.parametrize("network", [{}, PROBABILITIES])
def test_bad_words_are_never_written_even_within_one_step(network, order, steps):
    model, ids = tiny_model(vocab_size=6, **network), torch.tensor([[0, *[5] * 9, 1]])
    for weight in model.output_layer.linear.parameters():
        torch.nn.init.zeros_(weight)  # so that all tokens are as likely
    options = {"steps": steps, "num_return_sequences": 300, "seed": 0} | order

    def found(**bans):
        texts = ["".join(map(str, row)) for row in model.infill(ids, **options, **bans).tolist()]
        return {word for word in ("01", "10", "222", "4", "5", "00", "22") if any(word in text for text in texts)}

    assert found() == {"01", "10", "222", "4", "00", "22"}
    assert found(bad_words_ids=[[0, 1], [1, 0], [2, 2, 2], [4]]) == {"00", "22"}


def test_blocks_are_written_from_the_left_and_past_the_context():
    model, seen = Table(lambda ids: [0.2, 0.3, 0.5], context=8), []
    model.generate(masks(0, 1), max_new_tokens=21, block_length=3, callback=seen.append, seed=0)
    for step in seen:
        masked, decided = (each[0].nonzero() for each in (step.sequences == MASK, step.sequences != MASK))
        assert not len(masked) or decided.max() - masked.min() < 3
    assert MASK not in seen[-1].sequences and max(ids.shape[1] for ids in model.read) == 8
    assert all(early.step < late.step <= late.steps for early, late in pairwise(seen))


def test_writing_stops_at_the_end_token_which_is_never_suppressed():
    model = Table(lambda ids: one_hot(torch.tensor([2, 1, 1, 2, *[1] * 12]), 3).float())
    drawn = model.generate(
        masks(0, 2), max_new_tokens=15, block_length=2, steps=1, eos_token_id=2, pad_token_id=0, suppress_tokens=[2]
    )
    assert (drawn.tolist(), len(model.read)) == ([[2, 1, 1, 2, *[0] * 12]], 2)


def test_a_suppressed_end_token_is_drawn_only_where_no_given_token_follows():
    model, ids = Table(lambda ids: [0.1, 0.2, 0.7]), torch.tensor([[MASK, 0, MASK, -1], [MASK, MASK, 0, 0]])
    drawn = model.infill(ids, ids >= 0, eos_token_id=2, suppress_tokens=[2], do_sample=False)
    assert drawn.tolist() == [[1, 0, 2, -1], [1, 1, 0, 0]]


@pytest.mark.parametrize("unmasking", ["diffusion", "confidence", "threshold"])
def test_guidance_raises_the_prompts_effect_to_its_power(unmasking):
    prompted, unprompted = torch.tensor([0.5, 0.3, 0.2]), torch.tensor([0.2, 0.3, 0.5])
    model = Table(lambda ids: torch.where(ids[:, :1, None] == MASK, unprompted, prompted))
    drawn = model.infill(masks(1, 0), guidance_scale=2.0, unmasking=unmasking, steps=2, **MANY)
    guided = prompted**2 / unprompted
    assert fit(drawn[:, 1].bincount()[None], guided[None] / guided.sum()) > 1e-3


def test_remasking_takes_tokens_back_and_keeps_to_the_schedule():
    model, seen = Table(lambda ids: [0.2, 0.3, 0.5]), []
    model.infill(masks(4), remasking=0.2, steps=10, callback=lambda step: seen.append(step.sequences == MASK), **MANY)
    assert (seen[5] & ~seen[4]).sum() / (~seen[4]).sum() == pytest.approx(0.2, abs=0.02)
    assert_close(torch.stack(seen[:10]).float().mean((1, 2)), torch.linspace(0.9, 0, 10), atol=0.015, rtol=0)


def test_the_loss_of_probabilities_is_the_weighted_cross_entropy():
    model, clean = Table(lambda ids: [0.2, 0.3, 0.5]), torch.tensor([[0, 1, 2, 2]])
    draws = torch.tensor([0.1, 0.9, 0.2, 0.9])[None, :, None].expand(1, 4, 2)
    found = row_losses(model, clean, clean, None, torch.tensor([0.4]), draws)
    assert_close(found, -torch.tensor([0.2 * 0.5]).log() / 0.4)


def test_watching_without_a_terminal_prints_each_pass(cli):
    result = cli("generate", "demo", "To <mask:6>", "--watch", "--threshold", 1, "--seed", 0)
    assert [line.count("░") for line in result.stderr.splitlines()] == [5, 4, 3, 2, 1, 0]
