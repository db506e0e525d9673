"""States past the context."""

import json
from itertools import pairwise

import pytest

import system_one
from system_one import QuestionError
from system_one.prompting.states import render_state
from system_one.windows import cut
from tests.compare import assert_same
from tests.system_one.knowing import know
from tests.system_one.server.conftest import serve  # noqa: F401
from tests.system_one.server.test_protocol import post
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE, tiny_model
from tests.system_one.tiny_encoders import embedding_model, seq2seq_model

FILLER = "The card never arrived. "
WHO = {"type": "text", "instructions": "Who?"}
SMALL = {"context": 256, "window_tokens": 32}


def buried(sentence, before=40, after=40):
    return FILLER * before + sentence + FILLER * after


def answer(state, question, **settings):
    return tiny_model(**SMALL | settings).system_one(state, {"q": question}, windows=True)["answers"]["q"]


def test_a_long_state_is_refused_unless_windows_are_asked_for():
    with pytest.raises(QuestionError, match=r"context is 256\. To read a long state in windows"):
        tiny_model(**SMALL).system_one(buried("Bo paid. "), {"q": WHO})


def test_a_state_that_fits_is_read_whole(model):
    assert_same(model.system_one(STATE, EVERY_TYPE, windows=True), model.system_one(STATE, EVERY_TYPE))


@pytest.mark.parametrize("before", [0, *range(37, 43), 80])
def test_a_span_at_any_depth_indexes_the_whole_document(before, monkeypatch):
    know(monkeypatch, ["Ana Silva"])
    state = buried("Ask Ana Silva. ", before, 80 - before)
    found = answer(state, WHO)
    start = state.index("Ana Silva")
    assert (found["text"], found["span"]) == ("Ana Silva", [start, start + 9])
    assert found["window"][0] <= start < start + 9 <= found["window"][1] < start + 200


def test_what_no_window_holds_is_not_found(monkeypatch):
    know(monkeypatch, ["Ana Silva"])
    assert answer(buried(""), WHO)["text"] is None


def test_a_value_in_a_long_json_state_has_its_path(monkeypatch):
    know(monkeypatch, ["Bo"])
    found = answer({"log": [FILLER] * 40, "to": 'Say "hi" to Bo', "more": [FILLER] * 9}, WHO)
    assert (found["text"], found["path"]) == ("Bo", "/to")


def test_a_list_has_each_value_of_every_window_once(monkeypatch):
    know(monkeypatch, ["Bo", "Cy", "Ana Silva"])
    state = "".join(f"Ask {name}. " + FILLER * 25 for name in ("Cy", "Ana Silva", "Bo", "Cy"))
    values = answer(state, WHO | {"multiple": True})["values"]
    assert [each["span"][0] for each in values] == [state.index(name) for name in ("Cy", "Ana Silva", "Bo")]


@pytest.mark.parametrize(("sentence", "yes"), [("Ask Bo. ", True), ("", False)])
def test_one_window_that_says_yes_is_enough(sentence, yes, monkeypatch):
    know(monkeypatch, ["Bo"])
    found = answer(buried(sentence), {"type": "noul", "instructions": "Bo?"}, content_free=False)
    assert (found["noul"] > 0.5) is yes


def test_a_choice_is_that_of_the_window_which_speaks_of_it(monkeypatch):
    know(monkeypatch, ["loan"])
    state = buried("A loan please. ")
    found = answer(state, {"type": "choice", "criteria": ["bill", "loan", "fees"]}, content_free=False)
    assert found["choice"] == "loan" and found["confidence"] > 0.99
    assert "loan" in state[slice(*found["window"])]


def test_a_sentence_encoder_answers_as_for_the_sentence_that_is_an_option():
    model, question = embedding_model(context=64), {"q": {"type": "choice", "criteria": ["a refund.", "billing"]}}
    state = buried("a refund. ")
    found = model.system_one(state, question, windows=True)["answers"]["q"]
    assert state[slice(*found.pop("window"))] == "a refund. "
    assert_same(found, model.system_one("a refund.", question)["answers"]["q"])


@pytest.mark.parametrize("text", [buried("x" * 300), "字" * 500, '"\\' * 300])
@pytest.mark.parametrize("as_json", [False, True])
def test_windows_overlap_and_leave_nothing_out(model, text, as_json):
    state = render_state({"text": text} if as_json else text, "json_only")
    windows = list(cut(state, model.engine.backend.tokenizer.unbounded(state.text).offsets, 32))
    assert (windows[0][0], windows[-1][1]) == (0, len(state.text))
    assert all(a[0] < b[0] < a[1] <= b[1] for a, b in pairwise(windows))


@pytest.mark.parametrize("make", [tiny_model, seq2seq_model])
def test_every_type_is_answered_alike_alone_and_in_a_batch(make):
    model, state = make(context=400, window_tokens=64, windows=True), buried(STATE)
    alone = model.system_one(state, EVERY_TYPE)
    assert all("window" in each for each in alone["answers"].values())
    assert_same(model.system_one_batch([(STATE, QUESTIONS), (state, EVERY_TYPE)])[1], alone)


def test_the_tokens_read_grow_in_step_with_the_length():
    model = tiny_model(**SMALL, windows=True)
    one, two, three = (model.system_one(FILLER * n, QUESTIONS)["usage"]["input_tokens"] for n in (100, 200, 300))
    assert three - two == pytest.approx(two - one, rel=0.1)


def test_the_commands_the_functions_and_the_server_read_windows(cli, serve, jsonl, tmp_path):  # noqa: F811
    model, state, asked = tiny_model(**SMALL), buried(STATE), {"team": QUESTIONS["team"]}
    model.save_pretrained(folder := tmp_path / "small")
    (file := tmp_path / "q.json").write_text(json.dumps(asked))
    expected = model.system_one(state, asked, windows=True)["answers"]
    rows = jsonl([{"state": state, "team": (team := expected["team"]["choice"])}])

    assert_same(json.loads(cli("ask", folder, state, "-q", file, "--windows", "--json").stdout)["answers"], expected)
    cli("batch", folder, rows, tmp_path / "out.jsonl", "-q", file, "--windows")
    assert_same(json.loads((tmp_path / "out.jsonl").read_text())["answers"], expected)
    report = json.loads(cli("evaluate", folder, rows, "-q", file, "--windows", "--json").stdout)
    assert report["overall"]["accuracy"]["value"] == 1
    assert system_one.predict(model, [state], asked, windows=True)[0]["team.answer"] == team
    assert system_one.extract(model, state, asked, windows=True).value == {"team": team}
    served = post(serve(model), json={"state": state, "questions": asked, "x_windows": True}).json()["answers"]["team"]
    assert (served["choice"], served["x_window"]) == (team, expected["team"]["window"])
