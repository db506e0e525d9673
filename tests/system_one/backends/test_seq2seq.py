"""A tree of replies must score as the model's own loss scores each reply alone."""

import pytest
import torch
from peft import LoraConfig, inject_adapter_in_model
from torch.testing import assert_close

from hub_audit.modeling.output import save_artifact
from system_one import SystemOne, SystemOneModel
from system_one.backends.seq2seq import backend as seq2seq
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE
from tests.system_one.tiny_encoders import SEQ2SEQ, sentencepiece_tokenizer, seq2seq_backbone, seq2seq_model

ASKED = QUESTIONS | {"age": EVERY_TYPE["age"]}
REPLIES = {
    "refund": ["no", "yes"],
    "team": ["billing", "card", "card arrival"],
    "mood": ["calm", "annoyed", "furious"],
    "age": [str(age) for age in range(20, 61, 5)],
}


@torch.no_grad()
def by_the_loss(model, engine, state, question, replies):
    tokenizer = engine.tokenizer
    prompt = tokenizer(engine.render(state, question), return_tensors="pt", add_special_tokens=False).input_ids
    labels = [tokenizer(reply, return_tensors="pt").input_ids for reply in replies]
    return torch.stack([-model(input_ids=prompt, labels=each).loss * each.numel() for each in labels])


@pytest.mark.parametrize("piece", [256, 5])
@pytest.mark.parametrize(("architecture", "attention"), [*((each, None) for each in SEQ2SEQ), ("t5", "eager")])
def test_every_architecture_is_read_exactly(architecture, attention, piece, monkeypatch):
    monkeypatch.setattr(seq2seq, "PIECE", piece)
    backbone = seq2seq_backbone(architecture, attn_implementation=attention)
    engine = SystemOne(backbone, sentencepiece_tokenizer(opens=architecture == "bart"), scored_tokens="all")
    states = [STATE, STATE + " More.", "Short."]
    for state, reading in zip(states, engine.run([(state, ASKED) for state in states]), strict=True):
        for name, (found,) in reading.probabilities.items():
            expected = by_the_loss(backbone, engine, state, ASKED[name], REPLIES[name]).log_softmax(0)
            assert_close(torch.tensor(found).double(), expected.exp().double(), atol=1e-6, rtol=2e-3)
    assert engine.backend.packs == (architecture in ("t5", "mt5"))
    assert architecture not in ("t5", "mt5", "umt5") or engine.backend.decodes_trees


@torch.no_grad()
def by_their_beginnings(model, engine, question, beginnings):
    prompt = engine.tokenizer(engine.render(STATE, question), return_tensors="pt", add_special_tokens=False).input_ids
    labels = [torch.tensor([engine.tokenizer.convert_tokens_to_ids(each)]) for each in beginnings]
    return torch.stack([-model(input_ids=prompt, labels=each).loss * each.numel() for each in labels])


@pytest.mark.parametrize(
    ("name", "beginnings", "nodes"),
    [
        ("refund", [["▁no"], ["▁yes"]], 1),
        ("team", [["▁billing"], ["▁card", "</s>"], ["▁card", "▁arrival"]], 2),
    ],
)
def test_a_listed_reply_is_scored_until_it_differs_from_the_others(name, beginnings, nodes):
    model = seq2seq_model()
    (reading,) = model.engine.run([(STATE, {name: ASKED[name]})])
    expected = by_their_beginnings(model.backbone, model.engine, ASKED[name], beginnings).log_softmax(0)
    assert_close(torch.tensor(reading.probabilities[name][0]).log(), expected, atol=1e-4, rtol=1e-4)
    prompt = model.tokenizer(model.engine.render(STATE, ASKED[name]), add_special_tokens=False).input_ids
    assert reading.input_tokens == len(prompt) + nodes


def test_a_reply_that_is_not_listed_is_scored_whole():
    model = seq2seq_model(list_options=0)
    (reading,) = model.engine.run([(STATE, {"mood": ASKED["mood"]})])
    expected = by_the_loss(model.backbone, model.engine, STATE, ASKED["mood"], REPLIES["mood"]).log_softmax(0)
    assert_close(torch.tensor(reading.probabilities["mood"][0]).log(), expected, atol=1e-4, rtol=1e-4)


def projected_prompts(backbone, monkeypatch):
    """Counts without a hook, which would make the decoder call the layer that it is on."""
    calls, linear = [], torch.nn.functional.linear
    weight = backbone.decoder.block[0].layer[1].EncDecAttention.k.weight

    def counted(input, used, bias=None):
        calls.extend([len(input)] * (used is weight))
        return linear(input, used, bias)

    monkeypatch.setattr(torch.nn.functional, "linear", counted)
    return calls


def test_only_a_large_tree_has_keys_and_values_made_of_its_prompt(monkeypatch):
    model = seq2seq_model()
    assert model.engine.backend.decodes_trees
    calls = projected_prompts(model.backbone, monkeypatch)
    model.engine.run([(STATE, {"refund": ASKED["refund"]})] * 3)
    assert calls == []
    model.engine.run([(STATE, {"age": ASKED["age"]})] * 3)
    assert calls == [3]


def with_an_adapter(backbone):
    config = LoraConfig(target_modules=["k", "v"], init_lora_weights=False)
    inject_adapter_in_model(config, backbone).eval()


def with_a_hook_on_a_projection(backbone):
    backbone.decoder.block[1].layer[1].EncDecAttention.v.register_forward_hook(lambda _, __, output: 3 * output)


def with_a_hook_on_a_block(backbone):
    backbone.decoder.block[1].register_forward_pre_hook(lambda _, inputs: (inputs[0].flip(-1), *inputs[1:]))


@pytest.mark.parametrize("change", [with_an_adapter, with_a_hook_on_a_projection, with_a_hook_on_a_block])
def test_a_decoder_that_is_changed_after_its_probe_is_read_as_it_then_is(change):
    backbone, question = seq2seq_backbone(), ASKED["refund"]
    engine = SystemOne(backbone, sentencepiece_tokenizer(), scored_tokens="all")
    (before,) = engine.run([(STATE, {"q": question})])
    change(backbone)
    (after,) = engine.run([(STATE, {"q": question})])
    expected = by_the_loss(backbone, engine, STATE, question, REPLIES["refund"]).log_softmax(0)
    assert_close(torch.tensor(after.probabilities["q"][0]).log(), expected, atol=1e-4, rtol=1e-4)
    assert after.probabilities["q"][0] != pytest.approx(before.probabilities["q"][0], rel=1e-2, abs=0)


def test_the_quotation_is_the_likeliest_and_its_prompt_is_encoded_once():
    model, calls = seq2seq_model(quoting_bias=-1000.0), []
    spans = ["card", "never", "arrived", "card never", "never arrived", "card never arrived"]
    scores = by_the_loss(model.backbone, model.engine, spans[-1], EVERY_TYPE["who"], spans)
    assert model.engine.backend.decodes_trees
    model.backbone.get_encoder().register_forward_hook(lambda *_: calls.append(1))
    assert model.system_one(spans[-1], {"q": EVERY_TYPE["who"]})["answers"]["q"]["text"] == spans[scores.argmax()]
    assert len(calls) == 1


def test_an_output_layer_of_its_own_survives_saving_and_tying(tmp_path):
    save_artifact(seq2seq_model(), tmp_path)
    loaded = SystemOneModel.from_pretrained(tmp_path)
    loaded.tie_weights()
    assert torch.equal(loaded.backbone.lm_head.weight, seq2seq_backbone().lm_head.weight)
    assert loaded.backbone.config.scale_decoder_outputs is False


def test_what_the_vocabulary_lacks_is_avoided_or_said():
    model, who = seq2seq_model(quoting_bias=-1000.0), {"q": EVERY_TYPE["who"]}
    reply = model.system_one({"name": "東", "tags": ["a", 1]}, who)
    assert "name: 東; tags.0: a; tags.1: 1" in model.engine.render({"name": "東", "tags": ["a", 1]}, who["q"])
    assert "warnings" not in reply
    assert model.system_one("東京都に住んでいる a", who)["answers"]["q"]["cannot_read"] == "state"
    with pytest.raises(ValueError, match="cannot tell '东' from '西'"):
        model.system_one(STATE, {"q": {"type": "choice", "criteria": {"东": None, "西": None}}})


def test_a_special_token_in_a_state_stays_text():
    (tree,) = seq2seq_model().engine.prepare("a </s> b <pad>", {"q": QUESTIONS["refund"]}).inputs
    (end,) = tree.prompt_ends
    assert not {tree.tokens[node] for node in tree.path(end)[:-1]} & {0, 1}


def test_float16_and_other_readouts_are_refused():
    with pytest.raises(ValueError, match="float16"):
        seq2seq_model().half().system_one(STATE, QUESTIONS)
    with pytest.raises(ValueError, match="does not apply to a text-to-text model"):
        seq2seq_model(readout="codes")


@pytest.mark.parametrize(
    "method", [["--full", "--learning-rate", 5e-3], ["--learning-rate", 2e-2, "--gradient-checkpointing"]]
)
def test_training_teaches_yes_no_choices_and_scores(method, cli, jsonl, questions_file, tmp_path):
    lessons = {
        "she paid": {"refund": True, "team": "card", "mood": 0},
        "never arrived": {"refund": False, "team": "billing", "mood": 2},
    }
    rows = jsonl([{"state": state, "labels": labels} for state, labels in lessons.items()] * 8)
    save_artifact(seq2seq_model(), tmp_path / "t5")
    options = ["-q", questions_file, "--epochs", 16, "--batch-size", 4, "--held-out", 0, *method]
    assert cli("train", tmp_path / "t5", rows, tmp_path / "out", *options).exit_code == 0

    trained = SystemOneModel.from_pretrained(tmp_path / "out")
    for state, labels in lessons.items():
        found = trained.system_one(state, QUESTIONS)["answers"]
        assert [found["refund"]["noul"] > 0.5, found["team"]["choice"], found["mood"]["score"]] == [*labels.values()]


def test_training_refuses_spans_by_name(cli, jsonl, tmp_path):
    save_artifact(seq2seq_model(), tmp_path / "t5")
    rows = jsonl([{"state": STATE, "questions": {"who": EVERY_TYPE["who"]}, "labels": {"who": "Ana"}}])
    result = cli("train", tmp_path / "t5", rows, tmp_path / "out")
    assert (result.exit_code, "Question 'who'" in result.stderr) == (2, True)
