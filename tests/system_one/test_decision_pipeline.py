"""`pipeline("decision")` on an artifact. backends/test_decision.py compares whole replies with transformers' own."""

import base64
import json

import pytest
from transformers import pipeline

from system_one.pipeline import SystemOneDecisionPipeline
from tests.compare import assert_same
from tests.system_one.builders import BUILDERS
from tests.system_one.multimodal import noise_picture, seeing_model
from tests.system_one.tiny import QUESTIONS, STATE, tiny_model

REQUEST = {"state": STATE, "questions": QUESTIONS}


@pytest.fixture(scope="module")
def decide(tmp_path_factory):
    tiny_model().save_pretrained(folder := tmp_path_factory.mktemp("artifact"))
    return pipeline("decision", str(folder), trust_remote_code=True, device="cpu")


def test_answers_are_worded_as_transformers_words_them(decide):
    stock = pytest.importorskip("transformers.decision")
    plain, expected = tiny_model().system_one(STATE, QUESTIONS)["answers"], {}
    for question in stock.parse_questions(QUESTIONS, stock.DecisionConfig()):
        answer = plain[question.name]
        each = answer.get("probabilities") or {"true": answer["noul"], "false": 1 - answer["noul"]}
        expected[question.name] = question.answer([each[option] for option in question.options])
    assert_same(decide(REQUEST), expected)


def test_a_request_is_a_dict_its_json_or_a_list_of_them(decide):
    other = {"model": "any", "state": {"text": "No."}, "questions": {"refund": QUESTIONS["refund"]}}
    expected = [decide(REQUEST), decide(other)]
    assert_same(decide(json.dumps(REQUEST)), expected[0])
    assert_same(decide(STATE, questions=QUESTIONS), expected[0])
    assert_same(decide([REQUEST, json.dumps(other)]), expected)
    assert_same(list(decide(iter([REQUEST, other]))), expected)


def test_an_abstention_is_reported(decide):
    for answers in (decide(REQUEST, abstain_below=1), decide(REQUEST | {"x_abstain_below": 1})):
        assert [answer["x_abstained"] for answer in answers.values()] == [True] * 3


def test_what_could_not_be_read_is_warned_of():
    with pytest.warns(UserWarning, match="cannot read"):
        SystemOneDecisionPipeline(BUILDERS["nli"](), device="cpu")(REQUEST | {"state": "退款退款"})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (STATE, "not JSON"),
        ({"questions": QUESTIONS}, "A request is"),
        ({"state": STATE}, "no questions"),
        (REQUEST | {"questions": ["refund"]}, "must be a mapping"),
        ([REQUEST, REQUEST | {"questions": {"odd": {"type": "choice"}}}], "Request 1: Question 'odd'"),
        (REQUEST | {"assets": {"a": "http://127.0.0.1/a.png"}}, "never fetched"),
        (REQUEST | {"assets": {"a": {"data_base64": "?"}}}, "asset 'a' cannot be used"),
        (REQUEST | {"assets": {"a": {"data_base64": "AAAA"}}}, "cannot take image"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(decide, given, message):
    with pytest.raises(ValueError, match=message):
        decide(given)


def test_a_backbone_that_sees_takes_assets(tmp_path):
    model, picture, path = seeing_model(), noise_picture(), tmp_path / "photo.png"
    picture.save(path)
    expected = model.system_one("Look at picture 1.", QUESTIONS, [picture])["answers"]["refund"]
    decide = SystemOneDecisionPipeline(model, device="cpu")
    encoded = {"type": "image", "format": "png", "data_base64": base64.b64encode(path.read_bytes()).decode()}
    for asset in (picture, str(path), encoded):
        answers = decide({"state": "Look at <img>.", "questions": QUESTIONS, "assets": {"<img>": asset}})
        assert_same(answers["refund"], expected)
