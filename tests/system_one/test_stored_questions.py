"""A calibration knows its questions: they are the default, and one that is nearly the same never passes for them."""

import csv
import json
import re
from dataclasses import asdict

import pytest
from fastapi.testclient import TestClient
from transformers import AutoModel, pipeline

import system_one
from system_one import Calibration, QuestionError, SystemOne, SystemOneModel
from system_one.server.app import create_app
from tests.compare import assert_same
from tests.system_one.builders import OPTION_BUILDERS
from tests.system_one.tiny import EVERY_TYPE, STATE, tiny_model
from tests.system_one.tiny_encoders import embedding_model

TOPIC = {"type": "choice", "instructions": "What is it about?", "criteria": ["card", "loan"]}
OTHER = {"type": "choice", "instructions": "Who wrote it?", "criteria": ["bank", "customer"]}
WIDER = TOPIC | {"criteria": ["card", "loan", "billing"]}
SURE = "card card 7"


def rows(count):
    """The labels contradict the names, so an answer that missed the fit is wrong."""
    lessons = {"card": "loan", "loan": "card"}
    return [
        {"text": f"{word} {word} {n}", "topic": label} for n in range(count // 2) for word, label in lessons.items()
    ]


@pytest.fixture(scope="module")
def careful(tmp_path_factory):
    folder = tmp_path_factory.mktemp("careful")
    system_one.calibrate(embedding_model(), rows(200), {"topic": TOPIC}, folder, max_error=0.05, progress=False)
    return folder


@pytest.fixture(scope="module")
def promising(careful):
    return SystemOneModel.from_pretrained(careful)


def answer(model, question, name="topic", state=SURE, **options):
    return model.system_one(state, {name: question}, **options)["answers"][name]


@pytest.mark.parametrize("name", ["topic", "renamed"])
@pytest.mark.parametrize(
    "instructions",
    ["What is it about", "what is it about?", " What  is it\nabout ?", "WHAT IS IT ABOUT？", "What is it about..."],
)
def test_case_spacing_and_final_punctuation_keep_the_promise(promising, instructions, name):
    exact = answer(promising, TOPIC)
    assert (exact["choice"], exact["abstained"]) == ("loan", False)
    assert answer(promising, TOPIC | {"instructions": instructions}, name) == exact


def test_options_come_back_as_the_caller_spelt_them(promising):
    exact, respelt = answer(promising, TOPIC), TOPIC | {"criteria": ["Loan.", "card"]}  # which sort the other way
    found = answer(promising, respelt)
    assert (found["choice"], found["abstained"]) == ("Loan.", False)
    assert found["probabilities"] == {"Loan.": exact["probabilities"]["loan"], "card": exact["probabilities"]["card"]}
    labelled = [{"text": "card card 900", "topic": "Loan."}, {"text": "loan loan 900", "topic": "card"}]
    assert system_one.evaluate(promising, labelled, {"topic": respelt}, progress=False).overall.accuracy.value == 1


@pytest.mark.parametrize(
    ("name", "changes", "shown"),
    [
        ("topic", WIDER, "it adds 'billing'"),
        ("renamed", WIDER, "it adds 'billing'"),
        ("Topic", {"criteria": ["card", "fees"], "instructions": None}, "it adds 'fees'; it lacks 'loan'"),
        ("topic", {"instructions": "What is this about?"}, "are 'What is this about?', and were 'What is it about?'"),
        ("topic", {"criteria": {"card": "plastic", "loan": None}}, "'card' is described as 'plastic', not None"),
        ("topic", {"multiple": True}, "its kind is multiple choice, and was choice"),
        ("topic", {"examples": [{"state": "when", "label": "card"}]}, "its examples are not the 0 that it had"),
    ],
)
def test_any_other_difference_is_refused_and_shown(promising, name, changes, shown):
    with pytest.raises(QuestionError, match=re.escape(shown)):
        answer(promising, TOPIC | changes, name)


def test_another_question_is_answered_and_abstains(promising):
    found = answer(promising, OTHER, "author")
    assert found == answer(embedding_model(), OTHER, "author") | {
        "abstained": True,
        "probabilities": found["probabilities"],
        "confidence": found["confidence"],
    }


def test_a_caller_can_opt_out(promising):
    assert answer(promising, WIDER, abstain_below=0.01)["abstained"] is False
    assert answer(promising, OTHER, "author", abstain_below=0.01)["abstained"] is False
    for question in (TOPIC, WIDER):
        assert answer(promising, question, calibrated=False) == answer(embedding_model(), question)


def test_a_promise_does_not_cover_windows_or_other_settings(promising):
    assert answer(promising, TOPIC, state=f"{SURE}. " * 300, windows=True)["abstained"] is True
    assert answer(SystemOne(promising, likeness_scale=50.0), TOPIC)["abstained"] is True


def test_an_older_calibration_abstains_on_what_it_does_not_know(promising):
    stored = asdict(promising.calibration)
    older = {key: stored[key] for key in ("priors", "promises")} | {"version": 2}
    engine = SystemOne(promising, calibration=Calibration.load(older))
    assert answer(engine, TOPIC)["abstained"] is False
    assert answer(engine, TOPIC | {"instructions": "What is it about"})["abstained"] is True


def test_the_artifacts_own_code_knows_them(careful, promising):
    expected = promising.system_one(SURE, {"topic": TOPIC})
    remote = AutoModel.from_pretrained(careful, trust_remote_code=True)
    assert remote.questions == {"topic": TOPIC}
    assert remote.system_one(SURE) == remote.system_one_batch([(SURE, None)])[0] == expected
    with pytest.raises(ValueError, match="adds 'billing'"):
        answer(remote, WIDER)
    ask = pipeline("system-one", str(careful), trust_remote_code=True, device="cpu")
    assert ask(SURE) == ask({"state": SURE}) == ask([SURE])[0] == expected
    assert "abstained" not in ask(SURE, calibrated=False)["answers"]["topic"]
    assert system_one.extract(remote, SURE).value == {"topic": "loan"}


def test_the_card_shows_them_and_its_example_asks_them(careful):
    card = (careful / "README.md").read_text()
    assert "| `topic` | `choice` | `What is it about?` | `card`, `loan` | At most 5% wrong" in card
    assert 'model.system_one("Your text")' in card and "Which team" not in card


def test_the_functions_know_them(careful, promising):
    for model in (careful, promising):
        (row,) = system_one.predict(model, [SURE], progress=False)
        assert (row["topic.answer"], row["topic.abstained"]) == ("loan", False)
    with pytest.raises(QuestionError, match="adds 'billing'"):
        system_one.predict(promising, [SURE], {"topic": WIDER})
    for opt_out in ({"abstain_below": 0.01}, {"calibrated": False}):
        assert system_one.predict(promising, [SURE], {"topic": WIDER}, progress=False, **opt_out)[0]["error"] is None
        assert system_one.extract(promising, SURE, {"topic": WIDER}, **opt_out).value["topic"]
    assert system_one.evaluate(promising, iter(rows(10)), progress=False).overall.accuracy.value == 1
    assert system_one.evaluate(promising, rows(10), calibrated=False, progress=False).overall.accuracy.value < 1
    with pytest.raises(ValueError, match="adds 'billing'"):
        system_one.evaluate(promising, rows(10), {"topic": WIDER})
    with pytest.raises(ValueError, match="has stored none"):
        system_one.predict(embedding_model(), [SURE])


def test_the_commands_know_them(careful, cli, jsonl, tmp_path):
    assert json.loads(cli("ask", careful).stdout) == {"topic": TOPIC}
    assert json.loads(cli("ask", careful, SURE, "--json").stdout)["answers"]["topic"]["choice"] == "loan"
    wider = ["--choice", "What is it about? [card, loan, billing]"]
    refused = cli("ask", careful, SURE, *wider)
    assert (refused.exit_code, "adds 'billing'" in refused.stderr) == (2, True)
    assert cli("ask", careful, SURE, *wider, "--uncalibrated").exit_code == 0

    file = jsonl([{"text": "card card 900", "gold": "loan"}])
    assert cli("batch", careful, file, tmp_path / "out.csv").exit_code == 0
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert row["topic.answer"] == "loan"
    (tmp_path / "wider.json").write_text(json.dumps({"topic": WIDER}))
    for options, code in (([], 2), (["--uncalibrated"], 0), (["--abstain-below", 0.5], 0)):
        result = cli(
            "batch", careful, file, tmp_path / "wider.csv", "-q", tmp_path / "wider.json", "--overwrite", *options
        )
        assert result.exit_code == code
    assert cli("batch", careful, file, tmp_path / "plain.csv", "--uncalibrated").exit_code == 0
    (plain,) = csv.DictReader((tmp_path / "plain.csv").read_text("utf-8-sig").splitlines())
    (expected,) = system_one.predict(careful, file, calibrated=False, progress=False)
    assert list(plain) == ["line", "id", *expected]
    assert float(plain["topic.probability"]) == pytest.approx(expected["topic.probability"])
    assert plain["topic.probability"] != row["topic.probability"]
    measured = cli("evaluate", careful, file, "--label-column", "gold", "--no-card", "--json")
    assert json.loads(measured.stdout)["overall"]["accuracy"]["value"] == 1


def test_the_server_knows_them(promising):
    with TestClient(create_app(promising)) as client:

        def post(**body):
            return client.post("/v1/systemone", json={"state": SURE} | body)

        assert client.get("/v1/models").json()["models"][0]["x_questions"] == {"topic": TOPIC}
        for response in (post(), post(questions={"topic": TOPIC | {"instructions": "what is it about"}})):
            found = response.json()["answers"]["topic"]
            assert (found["choice"], found["x_abstained"]) == ("loan", False)
        refused = post(questions={"topic": WIDER})
        assert (refused.status_code, "adds 'billing'" in refused.text) == (422, True)
        assert post(questions={"author": OTHER}).json()["answers"]["author"]["x_abstained"] is True
        assert post(questions={"topic": WIDER}, x_abstain_below=0.1).status_code == 200
        assert "x_abstained" not in post(questions={"topic": WIDER}, x_calibrated=False).json()["answers"]["topic"]


def test_calibrating_again_replaces_a_namesake_and_keeps_the_others(promising):
    both = system_one.calibrate(promising, ["when 1", "when 2"], {"author": OTHER}, progress=False).model
    assert both.questions == {"topic": TOPIC, "author": OTHER}
    again = system_one.calibrate(both, rows(24), {"topic": WIDER}, progress=False).model
    assert again.questions == {"author": OTHER, "topic": WIDER}
    assert len(again.calibration.priors) == 1


def test_every_type_is_stored_and_asked_in_its_wording():
    asked = EVERY_TYPE | {"all": {"type": "date", "multiple": True, "instructions": "Which days?"}}
    model = system_one.calibrate(tiny_model(), [STATE], asked, progress=False).model
    sloppy = {name: each | {"instructions": each["instructions"].lower().rstrip("?")} for name, each in asked.items()}
    assert model.system_one(STATE) == model.system_one(STATE, sloppy) == model.system_one(STATE, asked)
    with pytest.raises(QuestionError, match="'range': \\[20, 60\\]"):
        answer(model, asked["age"] | {"range": [0, 60]}, "age")
    with pytest.raises(QuestionError, match="its levels are"):
        answer(model, asked["mood"] | {"criteria": ["furious", "annoyed", "calm"]}, "mood")


@pytest.mark.parametrize("count", [2, 24])
@pytest.mark.parametrize("multiple", [False, True])
@pytest.mark.parametrize("kind", ["causal", "embedding"])
def test_examples_are_not_stored_and_still_count(kind, multiple, count, tmp_path):
    examples = [{"state": "Zebedee owes 4711", "label": "card"}, {"state": "Quentin was fired", "label": "loan"}]
    asked = {"topic": TOPIC | {"multiple": multiple, "examples": examples}}
    model = system_one.calibrate(OPTION_BUILDERS[kind](), rows(count), asked, tmp_path, progress=False).model

    assert not [path for path in tmp_path.iterdir() if re.search(b"Zebedee|Quentin|card card", path.read_bytes())]
    loaded = SystemOneModel.from_pretrained(tmp_path)
    assert_same(loaded.system_one("when"), model.system_one("when", asked))
    assert loaded.system_one("when", calibrated=False) != loaded.system_one("when", asked, calibrated=False)
    with pytest.raises(ValueError, match="with 2 examples"):
        system_one.calibrate(loaded, rows(count))


def test_a_rows_own_question_is_not_stored(jsonl, tmp_path):
    own = [
        {
            "text": f"card {n}",
            "questions": {"q": OTHER | {"instructions": f"Did Zebedee {n} write?"} if n < 3 else OTHER},
        }
        for n in range(20)
    ]
    model = system_one.calibrate(embedding_model(), jsonl(own), out=tmp_path / "out", progress=False).model
    assert "Zebedee" not in (tmp_path / "out/calibration.json").read_text()
    assert answer(model, own[0]["questions"]["q"], "q")["choice"]  # the name "q" stood for several
