"""A T5's graphs against the model that they were taken from. Exporting is slow, so the tests share two."""

import pytest
import torch

import system_one
from system_one import SystemOneModel
from tests.compare import assert_same
from tests.system_one.backends.test_contract import EVERY_KIND
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE
from tests.system_one.tiny_encoders import sentencepiece_tokenizer, seq2seq_backbone, seq2seq_model

MANY = {"type": "choice", "criteria": [f"card {number} never arrived" for number in range(90)]}


@pytest.fixture(scope="module")
def model():
    """As in flan-t5, a few channels reach the output layer far larger than the rest, and add much the same to all."""
    model = seq2seq_model(quoting_bias=-60.0, listing_bias=-60.0)
    with torch.no_grad():
        model.backbone.decoder.final_layer_norm.weight[:2] *= 100
        model.backbone.lm_head.weight[:, :2] = model.backbone.lm_head.weight[:, :2] / 100 - 0.1
    return model


@pytest.fixture(scope="module")
def exact(model, tmp_path_factory):
    return system_one.export(model, tmp_path_factory.mktemp("float32"))


@pytest.fixture(scope="module")
def rounded(model, tmp_path_factory):
    return system_one.export(model, tmp_path_factory.mktemp("int8"), quantize="int8").model


def test_in_float32_every_type_of_question_gets_the_models_answer(model, exact):
    requests = [(STATE, EVERY_KIND), *((state, EVERY_TYPE) for state in ("card", "", f"{STATE} " * 5))]
    requests.append(("Ana paid.", {"many": MANY}))
    expected = model.system_one_batch(requests)
    assert expected[0]["answers"]["who"]["text"]
    assert_same(exact.model.system_one_batch(requests), expected)


def test_an_export_answers_without_this_package(exact, stranger):
    code = """
from transformers import AutoModel
result = AutoModel.from_pretrained(source, trust_remote_code=True).system_one(state, questions)
"""
    found = stranger.run(code, source=exact.path, state=STATE, questions=QUESTIONS)
    assert_same(found, exact.model.system_one(STATE, QUESTIONS))


def test_int8_moves_the_answers_a_little(model, rounded):
    (exact,), (near,) = (each.engine.run([(STATE, QUESTIONS)]) for each in (model, rounded))
    assert near != exact
    assert_same(near.probabilities, exact.probabilities, tolerance=0.05)


def test_in_int8_a_row_does_not_depend_on_the_others(rounded):
    states = [*("card " * length for length in (1, 2, 3, 9, 20, 45)), "paid", STATE]
    requests = [(state, {name: question}) for state in states for name, question in QUESTIONS.items()]
    assert rounded.engine.run(requests) == [rounded.engine.run([request])[0] for request in requests]


def test_an_export_is_not_compiled(rounded):
    with pytest.raises(ValueError, match="cannot be compiled"):
        rounded.engine.compile()


def test_another_family_is_refused_by_name(tmp_path):
    bart = SystemOneModel.from_backbone(seq2seq_backbone("bart"), sentencepiece_tokenizer(opens=True))
    with pytest.raises(ValueError, match=r"This bart model cannot be exported.* t5, mt5, umt5"):
        system_one.export(bart, tmp_path)


def test_a_decoder_that_is_not_transformers_own_is_refused(tmp_path):
    changed = seq2seq_model()
    changed.backbone.decoder.block[0].register_forward_hook(lambda _, __, output: (torch.relu(output[0]), *output[1:]))
    with pytest.raises(ValueError, match="its decoder differs"):
        system_one.export(changed, tmp_path)
