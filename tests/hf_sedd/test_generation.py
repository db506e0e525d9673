import json
import os
import pty
import select

import pytest
import torch
from torch.testing import assert_close
from transformers import GenerationConfig, pipeline

from hf_sedd import SEDDModel
from hf_sedd.legacy import DenseGraph
from tests.hf_sedd.reference import fit
from tests.hf_sedd.tiny import tiny_model

UNIFORM = {"graph": "uniform", "noise": "geometric"}


@pytest.fixture(scope="module")
def model():
    return tiny_model().requires_grad_(False)


def generators(*seeds):
    return [torch.Generator().manual_seed(seed) for seed in seeds]


def test_whole_runs_follow_the_dense_samplers_exact_distribution():
    """Two gaps over three tokens have 16 states, so the dense chain can be multiplied out."""
    model, graph, steps = tiny_model(vocab_size=4).requires_grad_(False), DenseGraph(3), 3
    model.output_layer.linear.weight *= 2
    states = torch.cartesian_prod(torch.tensor([1]), torch.arange(4), torch.arange(4))
    noise, exact = model.config.build_noise(), torch.eye(16)[-1]
    for t in torch.linspace(1, 1e-5, steps + 1):
        score = model(states, sigma=noise.total(t)).logits.exp()
        rate = graph.reverse_rate(states, score) * noise.rate(t) * (1 - 1e-5) / steps
        weights = (torch.eye(4)[states] + rate).clamp(min=0)
        if t < 1e-4:
            weights = torch.where(states[..., None] == 3, score * torch.tensor([1, 1, 1, 0]), torch.eye(4)[states])
        step = weights / weights.sum(-1, keepdim=True)
        exact = exact @ (step[:, 1, :, None] * step[:, 2, None]).flatten(1)

    drawn = model.infill(states[-1:], steps=steps, num_return_sequences=4000, seed=0)

    assert fit((drawn[:, 1] * 4 + drawn[:, 2]).bincount(minlength=16)[None], exact[None]) > 1e-3


@pytest.mark.parametrize(
    ("network", "options"),
    [
        ({}, {}),
        ({}, {"predictor": "analytic"}),
        ({}, {"unmasking": "confidence"}),
        (UNIFORM, {"predictor": "analytic"}),
    ],
)
def test_given_tokens_never_change_and_every_gap_is_filled(network, options):
    model = tiny_model(**network)
    ids = torch.randint(40, (3, 20), generator=generators(0)[0])
    gaps = torch.arange(20) % 3 > 0
    ids[:, gaps] = model.config.mask_token_id
    seen = []

    filled = model.infill(ids, steps=6, seed=0, callback=seen.append, **options)

    assert all(torch.equal(step.sequences[:, ~gaps], ids[:, ~gaps]) for step in seen)
    assert torch.equal(seen[-1].sequences, filled)
    assert filled.max() < model.config.tokens
    assert (ids[:, gaps] == model.config.mask_token_id).all()


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("network", [{}, UNIFORM])
def test_padded_rows_equal_the_rows_alone(side, network):
    model = tiny_model(**network)
    rows = [torch.tensor([3, 1, 4, 1, 5, 9]), torch.tensor([2, 7])]
    ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1, padding_side=side)
    real = ids >= 0

    logits = model(ids, sigma=0.7, attention_mask=real).logits
    together = model.generate(ids, real, max_new_tokens=9, steps=5, generator=generators(1, 2))

    for index, row in enumerate(rows):
        assert_close(logits[index, real[index]], model(row[None], sigma=0.7).logits[0])
        alone = model.generate(row[None], max_new_tokens=9, steps=5, generator=generators(index + 1)[0])
        assert torch.equal(together[index, -9:], alone[0, -9:])


def test_a_seed_repeats_a_sample_and_another_changes_it(model):
    first, again, other = (model.generate(max_new_tokens=20, steps=4, seed=seed) for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


@pytest.mark.parametrize("options", [{"temperature": 0.5}, {"top_k": 3}, {"top_p": 0.3}, {"temperature": 0}])
def test_temperature_and_truncation_shape_the_token_that_is_drawn(model, options):
    ids = torch.tensor([[5, model.config.mask_token_id]])
    scores = model(ids, sigma=model.config.build_noise().total(torch.tensor(1.0))).logits[0, 1, :-1]
    expected = (scores / (options.get("temperature", 1) or 1e-6)).softmax(0)
    ranked, order = expected.sort(descending=True)
    kept = options.get("top_k") or int((ranked.cumsum(0) < options.get("top_p", 2)).sum()) + 1
    expected[order[kept:]] = 0

    drawn = model.infill(ids, steps=1, noise_removal=False, num_return_sequences=3000, seed=0, **options)[:, 1]

    counts = drawn.bincount(minlength=len(scores) + 1)[None, :-1]
    assert counts.sum() > 1000
    assert fit(counts, expected[None] / expected.sum()) > 1e-3


@pytest.mark.parametrize(
    ("counts", "probabilities"),
    [([50, 50], [torch.nan] * 2), ([99, 1], [1.0, 0.0]), ([0, 0], [1.0, 0.0]), ([6, 0], [0.5, 0.5])],
)
def test_the_test_of_fit_passes_nothing_that_it_cannot_judge(counts, probabilities):
    with pytest.raises(AssertionError):
        fit(torch.tensor([counts]), torch.tensor([probabilities]))


def test_text_longer_than_the_context_slides_and_keeps_what_it_wrote(model):
    seen = []
    ids = model.generate(torch.tensor([[1, 2]]), max_new_tokens=150, steps=3, seed=0, callback=seen.append)

    assert ids.shape == (1, 152)
    assert ids.max() < model.config.tokens
    for step in seen:
        assert ((step.sequences == ids) | (step.sequences == model.config.mask_token_id)).all()


def test_settings_come_from_the_call_then_the_generation_config(tmp_path):
    model = tiny_model()
    model.generation_config.update(steps=2, max_new_tokens=5)
    model.save_pretrained(tmp_path)
    loaded, seen = SEDDModel.from_pretrained(tmp_path), []

    assert loaded.generate(callback=seen.append).shape == (1, 5)
    assert seen[0].steps == 3  # with noise removal
    assert loaded.generate(generation_config=GenerationConfig(max_new_tokens=7)).shape == (1, 7)
    assert loaded.generate(generation_config=GenerationConfig(max_new_tokens=7), max_new_tokens=9).shape == (1, 9)


def test_the_command_fills_several_gaps(cli, converted):
    result = cli("generate", converted("hub-layout"), "To be, <mask:12> the <mask> question", "--samples", 2, "--json")

    samples = json.loads(result.stdout)["samples"]
    assert [(text[:7], text[19:24], text[25:]) for text in samples] == [("To be, ", " the ", " question")] * 2


def test_a_terminal_shows_the_text_being_denoised(converted, stranger):
    screen, terminal = pty.openpty()
    command = ["-m", "hf_sedd", "generate", converted("hub-layout"), "ROMEO:", "--steps", "200"]
    with stranger.start(*command, stderr=os.ttyname(terminal), TERM="xterm") as run:
        shown = b""
        while run.poll() is None:
            if select.select([screen], [], [], 0.02)[0]:
                shown += os.read(screen, 1 << 16)
    os.close(terminal)
    os.close(screen)
    text = run.stdout
    assert "░".encode() in shown
    assert (text[:6], len(text)) == ("ROMEO:", 129)


def test_the_pipeline_takes_text_and_gives_text(converted):
    generator = pipeline("text-generation", converted("hub-layout"), trust_remote_code=True)
    expected = SEDDModel.from_pretrained(converted("hub-layout")).generate_text("To <mask:9>.", steps=8, seed=3)

    assert generator("To <mask:9>.", steps=8, seed=3) == [{"generated_text": expected[0]}]
    texts = generator(["A", "Be"], max_new_tokens=4, steps=2, batch_size=2)
    assert [len(each[0]["generated_text"]) for each in texts] == [5, 6]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.generate(torch.ones(1, 65, dtype=torch.long)), "65 tokens long, past the .* of 64"),
        (lambda model: model.generate_text("<mask:99999999999>"), "past the model's context"),
        (lambda model: model.generate(torch.tensor([[900]])), "token id 900 is out of range"),
        (lambda model: model(torch.tensor([[-3]]), sigma=1.0), "token id -3 is out of range"),
        (lambda model: model.generate(steps=0), "steps must be a whole number of at least 1"),
        (lambda model: model.generate(num_beams=2), "no generation setting num_beams"),
        (lambda model: model.generate_text("<mask:two>"), "is not a gap"),
        (lambda model: model.generate_text("café"), "no token for 'é'"),
        (lambda model: model(torch.tensor([[1]]), sigma=0.0), "sigma must be finite and above 0"),
    ],
)
def test_bad_input_is_named(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(model)


def test_the_onednn_path_gives_the_portable_paths_scores(model):
    ids = torch.arange(40)[None]
    with torch.no_grad():
        fast = model(ids, sigma=0.5).logits
    assert_close(fast, model(ids, sigma=0.5).logits)


def test_bfloat16_keeps_exact_rotary_frequencies(converted):
    exact = SEDDModel.from_pretrained(converted("audited-v1"))
    loaded = SEDDModel.from_pretrained(converted("audited-v1"), dtype=torch.bfloat16)
    cast = SEDDModel.from_pretrained(converted("audited-v1")).to(torch.bfloat16)
    ids = torch.arange(32)[None]
    for model in (loaded, cast):
        assert torch.equal(model.rotary_emb.inv_freq, exact.rotary_emb.inv_freq)
        assert_close(model(ids, sigma=0.5).logits, exact(ids, sigma=0.5).logits, atol=0.15, rtol=0)
