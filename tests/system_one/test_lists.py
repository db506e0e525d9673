"""`multiple` on text, numbers and dates."""

import csv
import json
import re

import pytest

from system_one import QuestionError
from system_one.data.labels import typed_label
from system_one.questions.lists import MAX_VALUES
from system_one.questions.registry import parse_question
from tests.compare import assert_same
from tests.system_one.knowing import know
from tests.system_one.server.conftest import serve  # noqa: F401
from tests.system_one.server.test_protocol import post
from tests.system_one.server.test_work import tokens_read
from tests.system_one.tiny import QUESTIONS, tiny_model
from tests.system_one.tiny_encoders import embedding_model, seq2seq_model

WHO = {"type": "text", "multiple": True, "instructions": "Who?"}
AMOUNTS, DAYS = WHO | {"type": "number"}, WHO | {"type": "date"}
NAMES = ["Ana Silva", "Bo", "Cy"]
SHORT = "Ana paid $5 and $7."
EAGER = {
    "causal": lambda: tiny_model(listing_bias=-60),
    "pointer": lambda: tiny_model(spans="pointer"),
    "seq2seq": lambda: seq2seq_model(listing_bias=-60),
}


def listed(state, question=WHO, **settings):
    return tiny_model(**settings).system_one(state, {"q": question})["answers"]["q"]


@pytest.mark.parametrize(
    ("question", "state", "known", "values"),
    [
        (WHO, "Pay Cy, Ana Silva and Bo today.", NAMES, ["Cy", "Ana Silva", "Bo"]),
        (WHO, "Bo called. Then BO wrote to Cy, and Bo left.", [*NAMES, "BO"], ["Bo", "Cy"]),
        (WHO, "Nobody is named here.", NAMES, []),
        (AMOUNTS, "Room 4 costs $1,250 or 90 dollars, so $90.", ["$1,250", "90 dollars", "$90"], [1250, 90]),
        (AMOUNTS, "It is 18 by day and -18 at night.", ["18", "-18"], [18, -18]),
        (AMOUNTS, "Pay two hundred and five, then $3 million.", ["two hundred and five", "$3"], [205, 3_000_000]),
        (AMOUNTS, "Pay the fee.", ["fee"], []),
        (DAYS, "From April 3, 2026 to 2026-05-01.", ["April 3, 2026", "2026-05-01"], ["2026-04-03", "2026-05-01"]),
    ],
)
def test_each_distinct_value_is_listed_in_order_with_its_place(question, state, known, values, monkeypatch):
    know(monkeypatch, known)
    answer = listed(state, question)
    assert [each[question["type"]] for each in answer["values"]] == values
    assert all(state[slice(*each["span"])] == each["text"] and each["found"] > 0.99 for each in answer["values"])
    assert (answer["type"], answer["found"] > 0.5, answer["more"] < 0.01) == (question["type"], bool(values), True)


def test_an_item_is_the_answer_to_the_question_for_one_value(monkeypatch):
    know(monkeypatch, ["$5"])
    state, question = {"paid": "Only $5"}, AMOUNTS | {"unit": "USD"}
    assert_same(listed(state, question)["values"], [listed(state, question | {"multiple": False})])


def test_values_of_a_json_state_have_their_paths(monkeypatch):
    know(monkeypatch, NAMES)
    answer = listed({"to": ["Bo", "Cy"], "note": 'Say "hi"\tto Ana Silva'})
    assert [(each["text"], each["path"]) for each in answer["values"]] == [
        ("Bo", "/to/0"),
        ("Cy", "/to/1"),
        ("Ana Silva", "/note"),
    ]


def test_a_list_that_reaches_its_limit_says_so(monkeypatch):
    know(monkeypatch, numbers := list(map(str, range(1, MAX_VALUES + 2))))
    reply = tiny_model().system_one("; ".join(numbers), {"q": AMOUNTS}, abstain_below=0.5)
    assert [each["number"] for each in reply["answers"]["q"]["values"]] == list(range(1, MAX_VALUES + 1))
    assert reply["answers"]["q"]["abstained"]
    assert reply["warnings"] == [f"The list 'q' stopped after {MAX_VALUES} values, and there are more."]


@pytest.mark.parametrize("state", ["", {"name": None}, None])
def test_a_state_without_content_has_no_values(state):
    assert listed(state, listing_bias=-60) == {"type": "text", "values": [], "found": 0, "more": 0}


@pytest.mark.parametrize("kind", EAGER)
def test_a_list_depends_on_neither_its_siblings_nor_its_batch(kind):
    model = EAGER[kind]()
    alone = model.system_one(SHORT, {"q": AMOUNTS})["answers"]["q"]
    together = model.system_one_batch([(state, QUESTIONS | {"who": WHO, "q": AMOUNTS}) for state in ("Bo 1", SHORT)])
    assert_same(together[1]["answers"]["q"], alone)
    assert alone["values"]
    assert kind == "pointer" or [each["number"] for each in alone["values"]] == [5, 7]


@pytest.mark.parametrize("kind", ["causal", "seq2seq"])
def test_the_server_counts_every_reading_of_the_state(kind, serve, monkeypatch):  # noqa: F811
    model, body = EAGER[kind](), {"state": SHORT, "questions": {"q": AMOUNTS}}
    read = tokens_read(model, monkeypatch)
    reply = model.system_one(**body)
    needed = reply["usage"]["input_tokens"]
    assert needed == sum(read)
    assert_same(post(serve(model, tokens=needed), json=body).json()["answers"], reply["answers"])
    assert post(serve(model, tokens=needed - 1), json=body).status_code == 422


def test_what_cannot_list_is_refused_by_name(artifact, cli, jsonl, tmp_path):
    with pytest.raises(QuestionError, match=r"'q'.*sentence encoder"):
        embedding_model().system_one(SHORT, {"q": WHO})
    with pytest.raises(QuestionError, match="'multiple' must be true or false"):
        listed(SHORT, WHO | {"multiple": "all"})
    with pytest.raises(QuestionError, match="unknown field 'multiple'"):
        listed(SHORT, AMOUNTS | {"range": [0, 9]})
    rows = jsonl([{"state": SHORT, "questions": {"q": WHO}, "labels": {"q": ["Ana"]}}])
    result = cli("train", artifact, rows, tmp_path / "trained")
    assert (result.exit_code, "'q'" in result.stderr, "not list ones" in result.stderr) == (2, True, True)


@pytest.mark.parametrize(
    ("question", "cell", "label"),
    [
        (WHO, "Ana Silva; Bo", ["Ana Silva", "Bo"]),
        (WHO, "Ana Silva, Bo", ["Ana Silva", "Bo"]),
        (WHO, "['Ana Silva', 'Bo']", ["Ana Silva", "Bo"]),
        (WHO, "Bo|\nCy;", ["Bo", "Cy"]),
        (WHO, [12, "Bo"], ["12", "Bo"]),
        (AMOUNTS, "1,250, 2026", ["1,250", "2026"]),
        (AMOUNTS, 5, [5]),
        (DAYS, "April 3, 2026, 2026-05-01", ["April 3, 2026", "2026-05-01"]),
        (DAYS, "Friday, 3 April 2026; 46125", ["Friday, 3 April 2026", "46125"]),
    ],
)
def test_a_label_is_read_as_people_write_lists(question, cell, label):
    assert typed_label(cell, parse_question(question)) == label


@pytest.fixture
def labelled(tmp_path, monkeypatch):
    """Rows that the backbone gets right, right, half right, and wrong."""
    know(monkeypatch, ["$5", "$7"])
    (questions := tmp_path / "q.json").write_text(json.dumps({"paid": AMOUNTS}))
    rows = ["Pay $5 and $7.,7; 5", "Nothing.,", "Pay $5 and $8.,5; 8", "Was it $7?,"]
    (tmp_path / "rows.csv").write_text("\n".join(["text,paid", *(f"{name}: {row}" for name in "ABC" for row in rows)]))
    return tmp_path / "rows.csv", questions


def test_evaluate_gives_the_mean_f1_of_the_sets(artifact, cli, labelled):
    rows, questions = labelled
    metrics = json.loads(cli("evaluate", artifact, rows, "-q", questions, "--json", "--no-card").stdout)["overall"]
    assert (metrics["accuracy"]["value"], metrics["f1"]["value"]) == pytest.approx((1 / 2, (1 + 2 / 3 + 0) / 3))


def test_calibrate_fits_how_often_a_listed_value_is_right(artifact, cli, labelled, tmp_path):
    rows, questions = labelled
    assert cli("calibrate", artifact, rows, tmp_path / "fitted", "-q", questions).exit_code == 0
    reply = json.loads(cli("ask", tmp_path / "fitted", "Pay $5.", "-q", questions, "--json").stdout)
    assert 3 / 4 <= reply["answers"]["paid"]["values"][0]["found"] < 0.9  # from 1, towards the share that was right


def test_a_sheet_and_the_terminal_show_the_values(artifact, cli, labelled, tmp_path):
    rows, questions = labelled
    assert cli("batch", artifact, rows, tmp_path / "out.csv", "-q", questions).exit_code == 0
    written = list(csv.DictReader((tmp_path / "out.csv").open()))
    assert [row["paid.answer"] for row in written[:4]] == ["[5.0, 7.0]", "[]", "[5.0]", "[7.0]"]
    assert all(float(row["paid.probability"]) > 0.99 for row in written)
    assert re.search(r'"\$5" = 5 .*\n.*"\$7" = 7 .*\n.*no more', cli("ask", artifact, SHORT, "--numbers", "?").stdout)


def test_a_stranger_lists_with_the_pipeline(hub, stranger, tmp_path):
    (model := EAGER["causal"]()).save_pretrained(tmp_path)
    hub.put("team/lister", tmp_path)
    code = """
        from transformers import pipeline
        result = pipeline("system-one", "team/lister", trust_remote_code=True)(state, questions=asked)
    """
    assert_same(stranger.run(code, state=SHORT, asked={"q": AMOUNTS}), model.system_one(SHORT, {"q": AMOUNTS}))
