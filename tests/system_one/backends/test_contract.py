"""What every backend owes its users."""

import csv
import json

import httpx2
import pytest
import torch

from hub_audit.modeling.output import save_artifact
from system_one import QuestionError, SystemOne, SystemOneModel
from system_one.backends.base import Backend
from system_one.slot_reader import SlotReader
from tests.compare import assert_same
from tests.system_one.server.conftest import serve  # noqa: F401
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE, tiny_backbone, tiny_model, tiny_tokenizer
from tests.system_one.tiny_encoders import embedding_model, seq2seq_model

BUILDERS = {"causal": tiny_model, "seq2seq": seq2seq_model, "embedding": embedding_model}
SHOWN = [{"state": "It never came.", "label": "card_arrival"}, {"state": {"paid": "twice"}, "label": "billing"}]
FURTHER = {
    "taught": QUESTIONS["team"] | {"examples": SHOWN},
    "defined": {"type": "noul", "criteria": {"true": "she paid", "false": "she never paid"}},
}


@pytest.fixture(params=BUILDERS, scope="module")
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def asked(kind):
    questions = EVERY_TYPE | FURTHER
    return {name: q for name, q in questions.items() if kind != "embedding" or q["type"] in ("choice", "score")}


@pytest.fixture(scope="module")
def expected(kind, asked):
    return BUILDERS[kind]().system_one(STATE, asked)["answers"]


@pytest.fixture(scope="module")
def saved(kind, tmp_path_factory):
    save_artifact(BUILDERS[kind](), folder := tmp_path_factory.mktemp(kind))
    return folder


def test_an_answer_depends_on_neither_order_nor_siblings(kind, asked, expected):
    model = BUILDERS[kind]()
    for name, question in asked.items():
        if isinstance(question.get("criteria"), dict):
            question = question | {"criteria": dict(reversed(question["criteria"].items()))}
        if "examples" in question:
            question = question | {"examples": question["examples"][::-1]}
        alone = model.system_one(STATE, {"renamed": question})["answers"]["renamed"]
        alone.get("choices", []).reverse()
        assert_same(alone, expected[name])


@pytest.mark.parametrize("token_budget", [16, 65536])
def test_an_answer_does_not_depend_on_its_batch(kind, asked, expected, token_budget):
    engine = SystemOne(BUILDERS[kind](), token_budget=token_budget)
    replies = engine.system_one_batch([(state, asked) for state in (STATE + " More.", STATE, "No.", STATE * 2)])
    assert_same(replies[1]["answers"], expected)
    assert abs(replies[2]["answers"]["team"]["confidence"] - expected["team"]["confidence"]) > 1e-4


@pytest.mark.parametrize("device_map", ["auto", {"": "disk"}])
def test_an_answer_does_not_depend_on_placement(saved, asked, expected, device_map, tmp_path):
    if device_map != "auto":
        device_map = dict.fromkeys(
            (f"backbone.{n}" for n, _ in SystemOneModel.from_pretrained(saved).backbone.named_children()), "disk"
        )
    model = SystemOneModel.from_pretrained(
        saved, device_map=device_map, max_memory={"cpu": "90KB"}, offload_folder=tmp_path
    )
    assert "disk" in model.hf_device_map.values()
    assert_same(model.system_one(STATE, asked)["answers"], expected)


def test_a_stranger_loads_it_from_the_hub_and_saves_it_again(saved, asked, expected, hub, stranger, tmp_path):
    hub.put("team/reader", saved)
    code = """
        from transformers import AutoModel
        model = AutoModel.from_pretrained("team/reader", trust_remote_code=True)
        model.save_pretrained(again)
        model = AutoModel.from_pretrained(again, trust_remote_code=True)
        result = model.system_one(state, asked)["answers"]
    """
    assert_same(stranger.run(code, state=STATE, asked=asked, again=tmp_path / "again"), expected)


def test_an_artifact_carries_only_its_own_backend(kind, saved):
    code = (saved / "modeling_system_one.py").read_text()
    assert [name for name in BUILDERS if f"\n# system_one/backends/{name}" in code] == [kind]


@pytest.mark.parametrize("state", ["", " \n\u200b", {}, {"text": "", "tags": [None]}])
def test_a_state_without_content_gets_the_prior(kind, asked, state):
    answers = BUILDERS[kind]().system_one(state, asked)["answers"]
    for name in ("team", "mood", "taught"):
        assert list(answers[name]["probabilities"].values()) == pytest.approx([1 / 3] * 3)
    assert answers["topics"]["choices"] == []
    if kind != "embedding":
        assert answers["refund"]["noul"] == pytest.approx(0.5)
        assert answers["who"]["text"] is None


def test_every_type_says_whether_it_abstained(kind, asked, expected):
    model = BUILDERS[kind]()
    for name, answer in model.system_one(STATE, asked, abstain_below=1e-9)["answers"].items():
        assert answer.pop("abstained") is (answer.get("interval") == [20, 60])  # which rules nothing out
        assert_same(answer, expected[name])
    unsure = model.system_one(STATE, asked, abstain_below=1)["answers"]
    assert all(answer["abstained"] for answer in unsure.values() if answer.get("found") not in (0, 1))


def test_examples_move_the_answer_and_are_read_once(kind, monkeypatch):
    model, read = BUILDERS[kind](), []
    plain = model.system_one(STATE, QUESTIONS if kind != "embedding" else {"team": QUESTIONS["team"]})["answers"][
        "team"
    ]
    least = min(plain["probabilities"], key=plain["probabilities"].get)
    taught = {"q": QUESTIONS["team"] | {"examples": [{"state": STATE + "!", "label": least}]}}
    assert model.system_one(STATE, taught)["answers"]["q"]["probabilities"][least] > 1.2 * plain["probabilities"][least]

    run = model.engine.backend.run
    monkeypatch.setattr(model.engine.backend, "run", lambda trees: (read.extend(trees), run(trees)))
    with torch.inference_mode():
        model.system_one("Another row.", taught)
        assert len(read) == 1
        model.system_one(STATE, {"q": taught["q"] | {"instructions": "First met in inference mode?"}})


def test_what_cannot_be_answered_is_refused_by_name_before_any_work(kind, monkeypatch):
    model = BUILDERS[kind]()
    monkeypatch.setattr(model.engine.backend, "run", lambda trees: pytest.fail("something was read"))
    too_long = QUESTIONS["team"] | {"examples": [{"state": "a " * 3000, "label": "card"}]}
    refused = [{"type": "box", "instructions": "Where?"}, too_long]
    refused += [EVERY_TYPE[name] for name in ("refund", "who", "age") if kind == "embedding"]
    for question in refused:
        with pytest.raises(QuestionError, match="Question 'odd'"):
            model.system_one(STATE, {"team": QUESTIONS["team"], "odd": question})


def test_the_commands_work_alike(kind, saved, asked, expected, cli, jsonl, tmp_path):
    (questions := tmp_path / "questions.json").write_text(json.dumps(asked))
    labels = [{"team": "card", "mood": 0, "topics": ["card"]}, {"team": "billing", "mood": 2, "topics": []}]
    rows = jsonl([{"state": STATE[n:], "labels": labels[n % 2]} for n in range(14)])

    assert cli("batch", saved, rows, tmp_path / "out.jsonl", "-q", questions).exit_code == 0
    assert_same(json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])["answers"], expected)
    assert cli("calibrate", saved, rows, tmp_path / "fitted", "-q", questions).exit_code == 0
    before, after = (
        json.loads(cli("evaluate", model, rows, "-q", questions, "--json", "--no-card").stdout)["questions"]["team"]
        for model in (saved, tmp_path / "fitted")
    )
    assert after["nll"]["value"] < before["nll"]["value"]

    assert cli("batch", saved, rows, tmp_path / "out.csv", "-q", questions, "--abstain-below", 1).exit_code == 0
    assert {row["team.abstained"] for row in csv.DictReader((tmp_path / "out.csv").open())} == {"True"}
    (questions).write_text(json.dumps({"who": EVERY_TYPE["who"]}))
    result = cli("batch", saved, rows, tmp_path / "spans.jsonl", "-q", questions)
    assert (result.exit_code, "'who'" in result.stderr) == ((2, True) if kind == "embedding" else (0, False))


def test_it_is_served(kind, asked, expected, serve):  # noqa: F811
    body = {"state": STATE, "questions": asked, "x_abstain_below": 1}
    answers = httpx2.post(f"{serve(BUILDERS[kind]())}/v1/systemone", json=body, timeout=60).json()["answers"]
    assert_same(answers["taught"]["probabilities"], expected["taught"]["probabilities"])
    assert answers["team"]["x_abstained"] is True


class Halving(Backend):
    """Every token is half as likely as not, so a reply's probability is 2 to the minus its length."""

    auto_class = compile = None

    def reader(self, tokenizer, settings, calibration):
        return SlotReader(tokenizer, settings, calibration)

    def run(self, trees):
        for tree in trees:
            for want in (want for wants in tree.wanted.values() for want in wants):
                want.slot.fill(want.places, torch.full((len(want.places),), 0.5).log())
            tree.wanted.clear()


def test_a_stub_behind_the_seam_gives_its_known_answer(monkeypatch):
    monkeypatch.setattr("system_one.engine.backend_class", lambda name: Halving)
    engine = SystemOne(tiny_backbone(), tiny_tokenizer(), content_free=False)
    question = {"type": "choice", "instructions": "?", "criteria": dict.fromkeys(["^", "~`"])}
    found = engine.system_one(STATE, {"q": question})["answers"]["q"]["probabilities"]
    assert found == pytest.approx({"^": 2 / 3, "~`": 1 / 3})
