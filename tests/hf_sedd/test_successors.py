"""Converted, and loaded without this package, each successor gives the numbers of its own code."""

from functools import cache

import pytest
from safetensors.torch import load_file
from torch.testing import assert_close

from hf_sedd import SEDDModel, convert
from tests.hf_sedd.reference import CLOSE
from tests.hf_sedd.successors import FAMILIES, SUCCESSORS, reference, source

DT = 0.1
IMPOSSIBLE = -1e5  # they write about -1e6 for the logarithm of 0

MEASURE = """
    from inspect import getmodule

    import torch
    from safetensors.torch import load_file, save_file
    from transformers import AutoModel

    torch.set_grad_enabled(False)
    model = AutoModel.from_pretrained(artifact, trust_remote_code=True)
    code, config, given = getmodule(model), model.config, load_file(reference)
    graph, noise = config.build_graph(), config.build_noise()
    ids, clean, t = given["input_ids"], given["clean_ids"], given["t"].flatten()
    sigma, moves = noise.total(t), graph.can_move(ids)
    rows = moves.nonzero()[:, 0]
    logits = model.logits_at(model.encode(ids, model.modulations(sigma)), moves.nonzero())

    def scores(sigma):
        return model.score_logits(logits, sigma[rows], ids[moves]) + model.log_score_offset(sigma[rows])[:, None]

    def loss(sigma, rate):
        entropy = graph.score_entropy(scores(sigma), sigma[rows], ids[moves], clean[moves])
        return torch.zeros(ids.shape).masked_scatter(moves, rate[rows] * entropy)

    draws = torch.stack([(ids == clean).float(), (ids + 0.5) / config.tokens], -1)  # which noise `clean` into `ids`
    found = {
        "log_scores": model(ids, sigma=sigma).logits,
        "loss": loss(sigma, noise.rate(t)),
        "loss_at_plain_alpha": loss(-(-t).log1p(), 1 / (1 - t)),
        "training_loss": code.row_losses(model, clean, clean, None, t, draws),
        "step": torch.nn.functional.one_hot(ids, config.vocab_size).float(),
    }
    if config.predicts == "probabilities":
        found["log_probs"] = model.log_probs(ids, sigma)
    for row, time in enumerate(t.tolist()):
        step = code.step_at(noise, model.generation_config.predictor, time, dt)
        jump = graph.jump(scores(sigma)[rows == row], 1.0, ids[row, moves[row]], step)
        after = found["step"][row, moves[row]] * (1 - jump.probability[:, None])
        after[:, : config.tokens] += jump.probability[:, None] * jump.destinations.softmax(-1)
        found["step"][row, moves[row]] = after.float()
    save_file(found, out)
    result = model.generate_text("<mask:6>", steps=4, seed=0)
"""


@pytest.fixture(scope="module")
def artifact(tmp_path_factory):
    @cache
    def converted(name, layout="run", weights=None):
        folder = tmp_path_factory.mktemp(name)
        convert(
            source(name, layout, folder), folder / "out", tokenizer=SUCCESSORS / name / "tokenizer", weights=weights
        )
        return folder / "out"

    return converted


@pytest.fixture
def measure(artifact, stranger, tmp_path):
    def measured(name):
        files = {"reference": SUCCESSORS / name / "reference.safetensors", "out": tmp_path / "found.safetensors"}
        [text] = stranger.run(MEASURE, artifact=artifact(name), dt=DT, **files)
        assert text
        found = load_file(files["out"])
        assert_close(found["training_loss"], found["loss"].sum(-1), **CLOSE)
        return found, reference(name)

    return measured


def assert_logs_close(found, expected):
    assert_close(found.clamp(min=IMPOSSIBLE), expected.clamp(min=IMPOSSIBLE), **CLOSE)


@pytest.mark.parametrize("name", ["mdlm", "mdlm-inner-mask", "duo"])
def test_probabilities_loss_and_step_are_theirs(measure, name):
    found, expected = measure(name)

    assert_logs_close(found["log_probs"], expected.log_probs)
    assert_close(found["loss"], expected.loss_per_token, **CLOSE)
    assert_close(found["step"], expected.step_probs, **CLOSE)


def test_udlms_loss_is_ours_at_its_own_alpha(measure):
    found, expected = measure("udlm")

    assert_logs_close(found["log_probs"], expected.log_probs)
    assert_close(found["loss_at_plain_alpha"], expected.loss_per_token, **CLOSE)
    assert_close(found["step"], expected.step_probs, **CLOSE)


def test_a_sedd_from_mdlms_code_keeps_its_scores(measure):
    found, expected = measure("mdlm-sedd")

    assert_close(found["log_scores"], expected.log_scores, **CLOSE)
    assert_close(found["loss"], expected.loss_per_token, **CLOSE)
    # Their file has no step. Tweedie's lifts a mask to y with the weight expm1(σ(t) - σ(t - dt)) s_y.
    masked, t = expected.input_ids == 40, expected.t.view(-1, 1, 1)
    weights = ((1 - 0.999 * (t - DT)) / (1 - 0.999 * t) - 1) * expected.log_scores[..., :40].exp()
    assert_close(found["step"][masked][:, :40], (weights / weights.sum(-1, keepdim=True).clamp(min=1))[masked], **CLOSE)


def test_radd_is_embedded_exactly(measure):
    found, expected = measure("radd")

    masked = expected.input_ids == 40
    assert_close(found["log_probs"][masked][:, :40], expected.log_probs[masked], **CLOSE)
    assert_close(found["loss"].sum(-1), expected.loss_t_DSE, **CLOSE)
    lifted = expected.unmask_chance_tweedie.view(-1, 1, 1) * expected.log_probs.exp()
    assert_close(found["step"][masked][:, :40], lifted[masked], **CLOSE)


@pytest.mark.parametrize(
    ("name", "layout"),
    [(name, "hub") for name in FAMILIES if name != "mdlm-sedd"]
    + [(name, "lone") for name in FAMILIES if name != "radd"],
)
def test_every_layout_gives_the_same_model(artifact, name, layout):
    for file in ("model.safetensors", "config.json", "generation_config.json", "tokenizer.json"):
        assert (artifact(name, layout) / file).read_bytes() == (artifact(name) / file).read_bytes(), file
    for folder, variant in ((artifact(name), "ema"), (artifact(name, layout), "online" if layout == "hub" else "ema")):
        model = SEDDModel.from_pretrained(folder)
        assert (model.provenance["architecture"], model.weights_variant) == (FAMILIES[name], variant)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_online_weights_are_taken_when_asked_for(artifact, name):
    model, expected = SEDDModel.from_pretrained(artifact(name, weights="online")), reference(name)
    ids, sigma = expected.input_ids, expected.sigma.flatten()

    assert model.weights_variant == "online"
    if name == "mdlm-sedd":
        assert_close(model(ids, sigma=sigma).logits, expected.log_scores_online, **CLOSE)
    else:
        moves, tokens = model.config.build_graph().can_move(ids), model.config.tokens
        assert_logs_close(model.log_probs(ids, sigma)[moves][:, :tokens], expected.log_probs_online[moves][:, :tokens])


@pytest.mark.parametrize("name", ["mdlm", "radd", "duo", "udlm"])
def test_the_card_names_the_family(artifact, name):
    assert FAMILIES[name] in (artifact(name) / "README.md").read_text()
