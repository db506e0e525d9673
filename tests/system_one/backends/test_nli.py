"""Probabilities against those of transformers' zero-shot pipeline."""

import math

import pytest
from transformers import AutoModelForSequenceClassification, pipeline

from system_one.wrapping.wrap import wrapped
from tests.system_one.builders.nli import build
from tests.system_one.tiny import STATE
from tests.system_one.tiny_encoders import sentencepiece_tokenizer, seq2seq_backbone, task_backbone, wordpiece_tokenizer

OPTIONS = ["card", "billing", "refund paid"]
ORDERS = {
    "mnli": ["contradiction", "neutral", "entailment"],
    "cross-encoder": ["contradiction", "entailment", "neutral"],
    "deberta": ["ENTAILMENT", "NEUTRAL", "CONTRADICTION"],
    "two": ["entailment", "not_entailment"],
    "scitail": ["neutral", "entails"],
}


@pytest.fixture(params=[*ORDERS, "bart"])
def models(request, tmp_path):
    """Ours, and the stock pipeline on the same folder."""
    if request.param == "bart":
        config = seq2seq_backbone("bart").config
        config.id2label = dict(enumerate(ORDERS["mnli"]))
        config.label2id = {name: index for index, name in config.id2label.items()}
        parts = AutoModelForSequenceClassification.from_config(config), sentencepiece_tokenizer(opens=True)
    else:
        parts = task_backbone(AutoModelForSequenceClassification, ORDERS[request.param]), wordpiece_tokenizer()
    for part in parts:
        part.save_pretrained(tmp_path)
    return wrapped(tmp_path), pipeline("zero-shot-classification", tmp_path, device="cpu")


def by_label(output):
    return pytest.approx(dict(zip(output["labels"], output["scores"], strict=True)), abs=1e-5)


def test_every_kind_agrees_with_the_zero_shot_pipeline(models):
    model, stock = models
    questions = {
        "one": {"type": "choice", "instructions": "Which team?", "criteria": OPTIONS},
        "any": {"type": "choice", "criteria": OPTIONS, "multiple": True},
        "own": {"type": "choice", "instructions": "She wants {}.", "criteria": OPTIONS},
        "level": {"type": "score", "criteria": OPTIONS},
        "named": {"type": "choice", "instructions": "She wants {label}.", "criteria": OPTIONS},
        "asked": {"type": "score", "instructions": "How bad?", "criteria": OPTIONS},
        "filled": {"type": "noul", "instructions": "She wants {}.", "criteria": {"true": "a refund"}},
        "stated": {"type": "noul", "instructions": "She wants a refund."},
        "denied": {"type": "noul", "criteria": {"false": "She wants a refund."}},
        "sides": {"type": "noul", "instructions": "?", "criteria": {"true": "She paid.", "false": "She never paid."}},
    }
    answers = model.system_one(STATE, questions)["answers"]

    assert answers["one"]["probabilities"] == by_label(stock(STATE, OPTIONS))
    assert answers["any"]["probabilities"] == by_label(stock(STATE, OPTIONS, multi_label=True))
    assert answers["own"]["probabilities"] == by_label(stock(STATE, OPTIONS, hypothesis_template="She wants {}."))
    levels = dict(zip(OPTIONS, answers["level"]["probabilities"].values(), strict=True))
    assert levels == by_label(stock(STATE, OPTIONS))
    assert answers["named"] == answers["own"] and answers["filled"] == answers["stated"]
    levels = dict(zip(OPTIONS, answers["asked"]["probabilities"].values(), strict=True))
    assert levels == by_label(stock(STATE, OPTIONS, hypothesis_template="How bad? {}."))
    entailed = stock(STATE, ["She wants a refund."], hypothesis_template="{}")["scores"][0]
    assert (answers["stated"]["noul"], answers["denied"]["noul"]) == pytest.approx((entailed, 1 - entailed), abs=1e-5)
    sides = {"She paid.": answers["sides"]["noul"], "She never paid.": 1 - answers["sides"]["noul"]}
    assert sides == by_label(stock(STATE, list(sides), hypothesis_template="{}"))


def test_a_state_that_spells_the_end_token_stays_text(models):
    model, _ = models
    question = {"q": {"type": "choice", "criteria": OPTIONS}}
    rows = (model.engine.prepare(state, question).inputs[0].tokens for state in ("a </s> b [SEP]", "a b"))
    end = model.tokenizer.sep_token_id or model.tokenizer.eos_token_id
    assert len({row.count(end) for row in rows}) == 1


def test_labels_that_have_no_contradiction_are_refused(tmp_path):
    for part in (task_backbone(AutoModelForSequenceClassification, ["entailment", "a", "b"]), wordpiece_tokenizer()):
        part.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="or include contradiction"):
        wrapped(tmp_path)


@pytest.mark.parametrize(("kind", "options"), [("choice", ["Yes", "no"]), ("score", [1, 2, 3])])
def test_options_that_state_nothing_are_refused(kind, options):
    question = {"type": kind, "instructions": "Is it urgent?", "criteria": options}
    with pytest.raises(ValueError, match="needs a statement for each option"):
        build().system_one(STATE, {"q": question})


def test_in_a_window_neutral_counts_as_no():
    model, state, claim = build(context=64), "The card never arrived. " * 12, "She wants a refund."
    asked = {"q": {"type": "noul", "instructions": claim}}
    answer = model.system_one(state, asked, windows=True)["answers"]["q"]
    stock = pipeline("text-classification", model.backbone, tokenizer=model.tokenizer, top_k=None, device="cpu")
    scores = stock({"text": state[slice(*answer["window"])], "text_pair": claim})
    assert answer["noul"] == pytest.approx({each["label"]: each["score"] for each in scores}["entailment"], abs=1e-5)


@pytest.mark.parametrize(("shift", "expected"), [(0.01, True), (-0.01, False)])
def test_an_optional_choice_is_null_unless_an_option_is_entailed_by_the_bias(shift, expected):
    question = {"type": "choice", "criteria": OPTIONS}
    plain = build().system_one(STATE, {"one": question, "any": question | {"multiple": True}})["answers"]
    best = max(plain["any"]["probabilities"].values())
    model = build(none_bias=math.log(best / (1 - best)) + shift)
    answer = model.system_one(STATE, {"q": question | {"optional": True}})["answers"]["q"]
    assert answer["choice"] == (None if expected else plain["one"]["choice"])
