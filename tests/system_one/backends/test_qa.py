"""Spans against a plain search over the stock model's logits, and absence on a backbone whose scores are scripted."""

import re

import pytest
from transformers import AutoModelForQuestionAnswering

import system_one
from system_one import QuestionError, SystemOneModel
from system_one.backends.qa import PROBES
from system_one.wrapping.wrap import wrapped
from tests.system_one.tiny import STATE, tiny_tokenizer
from tests.system_one.tiny_encoders import task_backbone, wordpiece_tokenizer

STATES = [STATE, "No.", "She never paid, and wants a card", "Zebras quarrel", STATE[:40]]
WHO = {"type": "text", "instructions": "Who paid?"}


def stock_span(network, tokenizer, state):
    """Widened over the letters or digits that it cuts."""
    side = int(tokenizer.padding_side == "right")
    texts = [state, WHO["instructions"]][:: -1 if side else 1]
    encoded = tokenizer(*texts, return_offsets_mapping=True, return_tensors="pt")
    offsets = encoded.pop("offset_mapping")[0].tolist()
    output = network(**encoded)
    columns = [column for column, text in enumerate(encoded.sequence_ids()) if text == side]
    pairs = [(first, last) for first in columns for last in columns if first <= last]
    first, last = max(pairs, key=lambda pair: output.start_logits[0, pair[0]] + output.end_logits[0, pair[1]])
    words = [match.span() for match in re.finditer(r"[A-Za-z]+|\d+(?:,\d+)*|\S", state)]
    touched = [word for word in words if word[0] < offsets[last][1] and offsets[first][0] < word[1]]
    return [touched[0][0], touched[-1][1]]


@pytest.mark.parametrize(("architecture", "side"), [("bert", "right"), ("roberta", "right"), ("bert", "left")])
def test_it_gives_the_stock_models_best_span(architecture, side):
    network = task_backbone(AutoModelForQuestionAnswering, architecture=architecture)
    tokenizer = wordpiece_tokenizer()
    tokenizer.padding_side = side
    engine = SystemOneModel.from_backbone(network, tokenizer).engine
    jobs = [engine.prepare(state, {"q": WHO}) for state in STATES]
    engine.backend.read(jobs)
    assert [list(job.readings["q"].span) for job in jobs] == [stock_span(network, tokenizer, each) for each in STATES]


@pytest.mark.parametrize("quantize", [None, "int8"])
def test_wrap_finds_it(tmp_path, quantize):
    for part in (task_backbone(AutoModelForQuestionAnswering), wordpiece_tokenizer()):
        part.save_pretrained(tmp_path)
    model = wrapped(tmp_path, quantize=quantize)
    assert model.engine.settings.backend == "qa"
    with pytest.raises(QuestionError, match=r"question-answering model, which answers .* google/flan-t5-large"):
        model.system_one(STATE, {"q": WHO | {"multiple": True}})


def scripted(scores, no_answer=0.0, tokenizer=None, **settings):
    """A model that gives each phrase's span its score, wherever the phrase stands. All else scores 1."""
    tokenizer = tokenizer or wordpiece_tokenizer()
    scores = {text: 20 for _, text, _ in PROBES} | scores
    backbone = task_backbone(AutoModelForQuestionAnswering, vocab_size=len(tokenizer))

    def script(module, arguments, options, output):
        for logits in (output.start_logits, output.end_logits):
            logits[:], logits[:, 0] = 0.5, no_answer / 2
        for row, tokens in enumerate(options["input_ids"].tolist()):
            for phrase, score in scores.items():
                ids = tokenizer(phrase, add_special_tokens=False)["input_ids"]
                for at in (at for at in range(len(tokens)) if tokens[at : at + len(ids)] == ids):
                    output.start_logits[row, at] = max(output.start_logits[row, at].item(), score / 2)
                    output.end_logits[row, at + len(ids) - 1] = score / 2

    backbone.register_forward_hook(script, with_kwargs=True)
    return SystemOneModel.from_backbone(backbone, tokenizer, **settings)


def answer(model, state, kind="text", **options):
    return model.system_one(state, {"q": WHO | {"type": kind}}, **options)["answers"]["q"]


def test_only_a_model_that_knows_absence_answers_nothing():
    knowing, guessing = scripted({"Ana": 12}, no_answer=6), scripted({"Ana": 12})
    assert answer(knowing, STATE)["text"] == answer(guessing, STATE)["text"] == "Ana"
    assert answer(knowing, "It rains.")["text"] is None
    guess = answer(guessing, "It rains.")
    assert guess["text"] and 0.5 <= guess["found"] < 0.55


def test_windows_pick_the_span_that_scores_highest():
    model = scripted({"Bo": 14, "Ana": 19, "Cy": 15}, context=100, window_tokens=32)
    state = ("the card never arrived. " * 12).join(["Bo paid. ", "Ana paid. ", "Cy paid."])
    found = answer(model, state, windows=True)
    assert (found["text"], found["span"][0]) == ("Ana", state.index("Ana"))


def test_calibration_teaches_absence(tmp_path):
    model = scripted({"Ana": 14, "refund": 7})
    rows = [
        {"state": f"{n} {text}", "labels": {"q": label}}
        for n in range(20)
        for text, label in [("Ana paid", "Ana"), ("a refund", None)]
    ]
    assert answer(model, "a refund")["text"] == "refund"
    fitted = system_one.calibrate(model, rows, {"q": WHO}, progress=False).model
    assert [answer(fitted, state)["text"] for state in ("a refund", "Ana paid")] == [None, "Ana"]


@pytest.mark.parametrize("no_answer", [0, 6])
@pytest.mark.parametrize(
    ("kind", "state", "scores", "value"),
    [
        ("number", STATE, {"250": 18}, 1250),
        ("number", "It is -18 or 5", {"18": 18}, -18),
        ("number", STATE, {"$1,250 on 13/04/2026": 18, "$1,250": 17}, 1250),
        ("number", "She paid more than 5", {"more than 5": 18}, None),
        ("number", STATE, {"refund": 18, "$1,250": 17}, None),
        ("number", "She wants a refund.", {"refund": 18}, None),
        ("date", STATE, {"13/04": 18}, "2026-04-13"),
        ("date", "From 2026-01-05 to 2026-02-07", {"2026-02-07": 18}, "2026-02-07"),
        ("date", STATE, {"never": 18}, None),
        ("date", "On 03/04/2026", {"03/04/2026": 18}, None),
    ],
)
def test_a_value_is_read_only_where_the_model_points_at_one(kind, state, scores, value, no_answer):
    assert answer(scripted(scores, no_answer), state, kind)[kind] == value


@pytest.mark.parametrize("state", ["She comes tomorrow", "On 2026-01-05 she said that she comes tomorrow"])
def test_a_date_in_words_is_quoted_and_has_no_value(state):
    found = answer(scripted({"tomorrow": 18}, no_answer=6), state, "date")
    assert (found["text"], found["date"]) == ("tomorrow", None) and found["found"] > 0.5


def test_a_range_is_quoted_and_has_no_value():
    found = answer(scripted({"5 and 9": 18}, no_answer=6), "Between 5 and 9", "number")
    assert (found["text"], found["number"]) == ("5 and 9", None)


def test_a_span_stays_inside_one_value_of_a_json_state():
    model = scripted({"Ana; seller: Bo": 18, "Ana": 17})
    found = answer(model, {"buyer": "Ana", "seller": "Bo"})
    assert (found["text"], found["path"]) == ("Ana", "/buyer")


def test_a_span_is_never_cut_inside_a_word():
    assert answer(scripted({"Z": 18}, tokenizer=tiny_tokenizer()), "To:Zanzibar now")["text"] == "Zanzibar"
