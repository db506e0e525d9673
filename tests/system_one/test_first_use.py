"""What a question's first use measures is bounded, stored by a calibration, and can be done ahead."""

import json

import pytest
import torch
import uvicorn
from fastapi.testclient import TestClient

from system_one import Calibration, Settings, SystemOne, SystemOneModel
from system_one.backends.language_model.representatives import covering
from tests.compare import assert_same
from tests.system_one.builders import OPTION_BUILDERS
from tests.system_one.server.test_work import WORK, choice, tokens_read
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE, tiny_model

MANY = {"q": choice(77)}


def test_a_first_answer_among_77_names_reads_at_most_30_times_the_tokens_of_a_later_one(monkeypatch):
    sizes = tokens_read(model := tiny_model(), monkeypatch)
    model.system_one("Lost it", MANY)
    first = sum(sizes)
    model.system_one("Lost it", MANY)
    assert 20 < first / (sum(sizes) - first) <= 30


def test_the_names_that_are_read_cover_the_others_words():
    names = ["card fee", "card lost", "card lost abroad", "loan", "top limit", "top up", "top up failed", "up next"]
    assert [names[index] for index in covering(names, 3)] == ["card lost", "loan", "top up"]
    assert covering(list("abcdefgh"), 4) == [0, 2, 4, 6]
    assert covering(["a b", "b a", " "], 5) == [0, 1, 2]


def test_a_name_counts_less_toward_the_bias_toward_names_that_share_its_words():
    names = sorted(f"{word} {word}{n}" for word in ("card", "loan") for n in range(15))
    asked = {"q": {"type": "choice", "instructions": "?", "criteria": dict.fromkeys(names)}}
    engine = tiny_model(prior_names=10).engine
    bias = engine.backend.corrections.label_bias(engine.prepare(STATE, asked).questions["q"])

    read = [names[index] for index in bias.anchors]
    scores = torch.tensor([each.probabilities["q"][0] for each in engine.run([(name, asked) for name in read])]).log()
    weights = torch.tensor([[(one != other) / (1 + (one[0] == other[0])) for other in names] for one in read])
    expected = ((scores - scores.mean(1, keepdim=True)) * weights).sum(0) / weights.sum(0)
    assert len(read) == 10
    assert bias.offsets.tolist() == pytest.approx(expected.tolist(), abs=1e-3)


def test_an_artifact_that_predates_the_bound_reads_every_name():
    earlier = tiny_model()
    del earlier.config.settings["prior_names"]
    question = earlier.engine.prepare(STATE, {"q": choice(30)}).questions["q"]
    assert list(earlier.engine.backend.corrections.label_bias(question).anchors) == list(range(30))


def test_a_fit_reads_every_name(cli, jsonl, tmp_path):
    asked = {"q": choice(30)}
    names = asked["q"]["criteria"]
    rows = jsonl({"state": f"{name} {STATE}", "questions": asked, "labels": {"q": name}} for name in names)

    def fitted(**settings):
        tiny_model(**settings).save_pretrained(tmp_path / "plain")
        cli("calibrate", tmp_path / "plain", rows, tmp_path / "out", "--overwrite")
        return Calibration.load(tmp_path / "out/calibration.json")

    bounded = fitted(prior_names=8)
    assert bounded.priors == fitted(prior_names=30).priors
    assert (len(bounded.priors), bounded.first_uses) == (1, {})


@pytest.mark.parametrize("kind", ["causal", "seq2seq"])
def test_a_calibration_stores_the_first_use(cli, jsonl, tmp_path, monkeypatch, kind):
    asked = WORK | QUESTIONS
    (plain := OPTION_BUILDERS[kind]()).save_pretrained(tmp_path / "plain")
    cli("calibrate", tmp_path / "plain", jsonl([{"state": "Hi", "questions": asked}]), tmp_path / "out")

    stored = SystemOneModel.from_pretrained(tmp_path / "out")
    assert stored.engine.prepare(STATE, asked, token_limit=10**6).first_use_tokens == 0
    sizes = tokens_read(stored, monkeypatch)
    reply = stored.system_one(STATE, asked)
    assert sum(sizes) == reply["usage"]["input_tokens"]
    assert_same(reply, plain.system_one(STATE, asked))
    assert_same(
        SystemOne(stored, lead="So:").system_one(STATE, asked), SystemOne(plain, lead="So:").system_one(STATE, asked)
    )


def test_a_question_that_one_row_among_others_asks_is_not_stored(cli, artifact, jsonl, tmp_path):
    rows = jsonl({"state": STATE, "questions": {"own": choice(3, about), "all": choice(3)}} for about in "ab")
    cli("calibrate", artifact, rows, tmp_path / "out")
    assert len(Calibration.load(tmp_path / "out/calibration.json").first_uses) == 1


def test_a_damaged_first_use_is_refused():
    with pytest.raises(ValueError, match="first use's figures must be finite"):
        Calibration.load({"first_uses": {"q": {"settings": Settings().digest, "offsets": [float("nan")]}}})


@pytest.mark.parametrize("kind", OPTION_BUILDERS)
def test_warming_leaves_nothing_to_the_first_use(kind):
    engine = OPTION_BUILDERS[kind]().engine
    assert engine.prepare(STATE, WORK, token_limit=10**6).first_use_tokens > 0
    engine.warm(WORK)
    assert engine.prepare(STATE, WORK, token_limit=10**6).first_use_tokens == 0


def test_a_warmed_question_is_served_within_a_limit_that_its_first_use_would_pass(cli, artifact, tmp_path, monkeypatch):
    statuses = []

    def run(server, _listeners):
        with TestClient(server.config.app) as client:
            for question in (choice(30), choice(30, "that")):
                body = {"model": "any", "state": STATE, "questions": {"renamed": question}}
                statuses.append(client.post("/v1/systemone", json=body).status_code)

    monkeypatch.setattr(uvicorn.Server, "run", run)
    (tmp_path / "warm.json").write_text(json.dumps(EVERY_TYPE | {"many": choice(30)}))
    cli("serve", artifact, "--port", 0, "--max-tokens", 1000, "--warm", tmp_path / "warm.json")
    assert statuses == [200, 422]


def test_a_bad_question_to_warm_is_named_before_loading(cli, tmp_path):
    (tmp_path / "warm.json").write_text(json.dumps({"team": {"type": "choice", "instructions": "?"}}))
    result = cli("serve", tmp_path / "nowhere", "--port", 0, "--warm", tmp_path / "warm.json")
    assert (result.exit_code, "'team'" in result.stderr) == (2, True)
