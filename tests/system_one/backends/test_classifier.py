"""Probabilities against those of transformers' text-classification pipeline."""

import pytest
import torch
from transformers import AutoModelForSequenceClassification, pipeline

from system_one import QuestionError, SystemOneModel, predict, wrap
from system_one.backends.detection import backend_for_model
from system_one.wrapping.wrap import wrapped
from tests.system_one.tiny import STATE, tiny_backbone, tiny_tokenizer
from tests.system_one.tiny_encoders import task_backbone, wordpiece_tokenizer

LABELS = ["NEGATIVE", "so_so", "POSITIVE"]
STATES = [STATE, "No.", STATE[:40], STATE[:44]]


def folder_of(tmp_path, architecture="bert", labels=LABELS, **changes):
    if architecture == "llama":  # its config has no padding token, so that stock transformers takes no batch
        config = tiny_backbone(id2label=dict(enumerate(labels))).config
        parts = AutoModelForSequenceClassification.from_config(config), tiny_tokenizer()
    else:
        backbone = task_backbone(AutoModelForSequenceClassification, labels, architecture=architecture, **changes)
        parts = backbone, wordpiece_tokenizer()
    for part in parts:
        part.save_pretrained(tmp_path)
    return tmp_path


def stock_scores(folder):
    stock = pipeline("text-classification", folder, device="cpu", top_k=None)
    return [{each["label"]: each["score"] for each in stock(state)[0]} for state in STATES]


def probabilities(model, question):
    replies = model.system_one_batch([(state, {"q": question}) for state in STATES])
    return [pytest.approx(reply["answers"]["q"]["probabilities"], abs=1e-5) for reply in replies]


@pytest.mark.parametrize(
    ("architecture", "pads"), [("bert", True), ("roberta", True), ("llama", False), ("convbert", False)]
)
def test_a_choice_agrees_with_the_pipeline_in_a_batch_too(tmp_path, architecture, pads):
    model = wrapped(folder_of(tmp_path, architecture, **({"embedding_size": 32} if architecture == "convbert" else {})))
    assert stock_scores(tmp_path) == probabilities(model, {"type": "choice", "criteria": LABELS})
    assert model.engine.backend.pads == pads


def test_the_labels_that_an_optional_choice_leaves_out_are_its_none(tmp_path):
    model, stock = wrapped(folder_of(tmp_path)), stock_scores(tmp_path)[0]
    question = {"type": "choice", "optional": True, "criteria": LABELS[:1]}
    answers = model.system_one(STATE, {"one": question, "all": question | {"criteria": LABELS}})["answers"]
    assert answers["one"]["none"] == pytest.approx(1 - stock[LABELS[0]], abs=1e-5)
    assert (answers["all"]["choice"] is None) == (max(stock.values()) < 0.5)


def test_a_multiple_choice_agrees_with_a_multi_label_classifier(tmp_path):
    model = wrapped(folder_of(tmp_path, problem_type="multi_label_classification"))
    assert stock_scores(tmp_path) == probabilities(model, {"type": "choice", "criteria": LABELS, "multiple": True})


def test_labels_may_be_in_any_case_or_be_the_levels_of_a_score(tmp_path):
    model, expected = wrapped(folder_of(tmp_path)), stock_scores(tmp_path)
    levels = probabilities(model, {"type": "score", "criteria": ["negative", "So so", "positive"]})
    assert [{str(level): each[name] for level, name in enumerate(LABELS)} for each in expected] == levels


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"criteria": ["NEGATIVE", "billing"]}, "'billing' is none of them: 'NEGATIVE', 'so_so', 'POSITIVE'.*flan-t5"),
        ({"criteria": ["negative", "NEGATIVE"]}, "one label 'NEGATIVE'"),
        ({"criteria": LABELS, "multiple": True}, "exactly one label"),
        ({"type": "noul", "instructions": "Is it sad?"}, "which answers choice and score questions"),
    ],
)
def test_what_it_has_not_learnt_is_refused(tmp_path, question, message):
    with pytest.raises(QuestionError, match=message):
        wrapped(folder_of(tmp_path)).system_one(STATE, {"q": {"type": "choice", **question}})


def test_a_reranker_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"reranker.*flan-t5-large"):
        wrapped(folder_of(tmp_path, labels=["relevance"]))


def test_robertas_context_leaves_out_the_positions_that_it_skips(tmp_path):
    model = wrapped(folder_of(tmp_path, "roberta", max_position_embeddings=41))
    question = {"q": {"type": "choice", "criteria": LABELS}}
    assert model.system_one("card " * 38, question)["usage"]["input_tokens"] == 40
    with pytest.raises(QuestionError, match="needs 41 tokens, and the model's context is 40"):
        model.system_one("card " * 39, question)


def test_a_record_is_read_as_the_pipeline_reads_it(tmp_path):
    model = wrapped(folder_of(tmp_path))
    stock = pipeline("text-classification", tmp_path, device="cpu", top_k=None)
    question = {"q": {"type": "choice", "criteria": LABELS}}
    pair = {"text": 'the "card"', "text_pair": "my refund"}
    for record, given in (({"review": STATE}, STATE), (pair, pair)):
        expected = {each["label"]: each["score"] for each in stock([given])[0]}
        assert model.system_one(record, question)["answers"]["q"]["probabilities"] == pytest.approx(expected, abs=1e-5)
        (row,) = predict(model, [record], question, probabilities=True)
        assert row["q.probability.so_so"] == pytest.approx(expected["so_so"], abs=1e-4)
    with pytest.raises(QuestionError, match="cannot be read in windows"):
        model.system_one(pair | {"text": "card " * 3000}, question, windows=True)


def test_labels_that_do_not_count_from_0_are_refused(tmp_path):
    backbone = task_backbone(AutoModelForSequenceClassification, LABELS[:2])
    backbone.config.id2label = {1: "a", 2: "b"}
    with pytest.raises(ValueError, match="must count from 0"):
        SystemOneModel.from_backbone(backbone, wordpiece_tokenizer())


def test_a_context_past_the_last_position_does_not_let_a_longer_state_in(tmp_path):
    model = wrapped(folder_of(tmp_path, max_position_embeddings=40), context=2000)
    with pytest.raises(QuestionError, match="context is 40"):
        model.system_one("card " * 50, {"q": {"type": "choice", "criteria": LABELS}})


def test_a_subclass_and_a_compiled_model_are_known_by_their_stock_class():
    backbone = task_backbone(AutoModelForSequenceClassification, LABELS)
    own = type("Sorter", (type(backbone),), {})(backbone.config)
    assert [backend_for_model(each).name for each in (own, torch.compile(backbone))] == ["classifier"] * 2


def test_its_card_offers_a_multiple_choice_only_if_it_was_trained_for_one(tmp_path):
    for problem_type, offered in ((None, False), ("multi_label_classification", True)):
        wrap(folder_of(tmp_path / "backbone", problem_type=problem_type), tmp_path / "artifact", overwrite=True)
        assert ("multiple choice" in (tmp_path / "artifact/README.md").read_text()) == offered
