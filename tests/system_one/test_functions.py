"""`calibrate`, `evaluate` and `train` over frames, and the classifier."""

import json
import pickle
import random
from datetime import date
from html.parser import HTMLParser

import numpy
import pandas
import polars
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import classification_report, confusion_matrix, f1_score, log_loss
from sklearn.model_selection import cross_val_predict, cross_val_score
from transformers import AutoModel

import system_one
from hub_audit import verify
from system_one import Calibration, SystemOneClassifier, SystemOneModel
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE
from tests.system_one.tiny_encoders import embedding_model

TEAM = {"team": QUESTIONS["team"]}
TEAMS = list(QUESTIONS["team"]["criteria"])


@pytest.fixture(scope="module")
def frame():
    draw, words = random.Random(0), STATE.split()
    rows = [
        {
            "text": " ".join(draw.choices(words, k=4)) + " Ana",
            "team": draw.choice(TEAMS),
            "refund": draw.choice([True, False, None]),
            "mood": draw.choice(QUESTIONS["mood"]["criteria"]),
        }
        for _ in range(30)
    ]
    return pandas.DataFrame(rows, index=range(100, 130))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_evaluate_agrees_with_scikit_learn_and_lists_the_mistakes(model, frame):
    report, found = (each(model, frame, QUESTIONS) for each in (system_one.evaluate, system_one.predict))

    truth, chosen = frame["team"], found["team.answer"]
    assert report.questions["team"].f1.value == pytest.approx(f1_score(truth, chosen, average="macro"))
    matrix = pandas.DataFrame(report.confusion["team"]).T
    assert (list(matrix), matrix.values.tolist()) == (TEAMS, confusion_matrix(truth, chosen, labels=TEAMS).tolist())
    assert sum(report.confusion["refund"]["yes"].values()) == frame["refund"].eq(True).sum()
    assert sum(report.confusion["mood"]["furious"].values()) == frame["mood"].eq("furious").sum()
    wrong = found[truth != chosen].sort_values("team.probability", ascending=False)
    assert [(each.row, each.label, each.answer, each.state) for each in report.mistakes if each.question == "team"] == [
        (row, truth[row], chosen[row], frame["text"][row]) for row in wrong.index
    ]


def test_every_types_mistakes_are_json(model):
    labels = {"topics": ["card", "loan"], "who": "arrived", "paid": None, "when": date(2026, 4, 13), "age": 20}
    report = system_one.evaluate(model, polars.DataFrame([{"id": "a", "text": STATE} | labels]), EVERY_TYPE)
    mistakes = {each.question: each for each in report.mistakes}
    assert set(mistakes) == {name for name, each in report.questions.items() if each.accuracy.value < 1}
    assert (mistakes["who"].id, mistakes["who"].label, report.confusion) == ("a", "arrived", {})
    assert mistakes["who"].answer == model.system_one(STATE, EVERY_TYPE)["answers"]["who"]["text"]
    json.dumps([vars(each) for each in report.mistakes])


def test_the_command_gives_what_the_function_does(cli, artifact, model, frame, questions_file, tmp_path):
    frame.to_csv(tmp_path / "rows.csv")
    command = ["evaluate", artifact, tmp_path / "rows.csv", "-q", questions_file, "--no-card", "--mistakes", 3]
    report, printed = system_one.evaluate(model, frame, QUESTIONS), json.loads(cli(*command, "--json").stdout)

    assert printed["confusion"] == report.confusion
    assert [each["row"] + 98 for each in printed["mistakes"]] == [each.row for each in report.mistakes[:3]]
    assert f"The 3 most confident of {len(report.mistakes)} mistakes" in cli(*command).stdout


def test_a_notebook_shows_tables_and_a_plot_with_text_as_text(model):
    options = ["<script>", "[bold]", *"abcdefg"]
    rows = [{"text": "<b>$1 and $2</b>\x1b", "label": label} for label in options]
    report = system_one.evaluate(model, rows, options)

    page = Page(report._repr_html_())
    assert {"table", "img"} <= page.tags and not {"script", "b"} & page.tags
    assert {"<b>$1 and $2</b>\\x1b", "<script>", "[bold]", "label: the commonest confusions"} <= set(page.texts)
    assert "[bold]" in repr(report) and "\x1b" not in repr(report)


def test_a_bad_label_names_its_row(model, frame):
    with pytest.raises(ValueError, match="Row 101: Question 'team': the label 'sales'"):
        system_one.evaluate(model, frame.assign(dept=["card", "sales"] * 15), TEAM, label_columns="dept")


def test_calibrating_a_frame_is_calibrating_its_file(cli, artifact, frame, questions_file, tmp_path):
    frame.to_csv(tmp_path / "rows.csv")
    cli("calibrate", artifact, tmp_path / "rows.csv", tmp_path / "file", "-q", questions_file)
    loaded = [SystemOneModel.from_pretrained(artifact), AutoModel.from_pretrained(artifact, trust_remote_code=True)]

    for number, (given, rows) in enumerate(zip(loaded, (frame, iter(frame.to_dict("records"))), strict=True)):
        result = system_one.calibrate(given, rows, QUESTIONS, out := tmp_path / str(number))

        assert result.model.calibration == Calibration.load(tmp_path / "file/calibration.json")
        assert (given.calibration.priors, given.provenance) == ({}, {})
        assert verify(out).manifest_sha256 == result.manifest_sha256
        stored = SystemOneModel.from_pretrained(out)
        assert stored.system_one(STATE, QUESTIONS) == result.model.system_one(STATE, QUESTIONS)
        assert (stored.provenance["calibration"]["rows"], stored.provenance["base_manifest_sha256"]) == (
            30,
            given.manifest_sha256,
        )
        assert "After, each row held out from its fit, with 95% intervals" in Page(result._repr_html_()).texts


def test_promises_reach_the_frame(model, frame):
    calibrated = system_one.calibrate(model, frame, QUESTIONS, coverage=0.8).model
    found = system_one.predict(calibrated, polars.DataFrame({"text": [STATE]}), QUESTIONS)
    levels = calibrated.system_one(STATE, QUESTIONS)["answers"]["mood"]["prediction_set"]
    assert found["mood.prediction_set"].to_list() == [[QUESTIONS["mood"]["criteria"][int(each)] for each in levels]]


def test_training_on_a_frame_leaves_the_given_model_alone(model, tmp_path):
    rows = pandas.DataFrame(
        {
            "body": [f"{text} {n}" for n in range(5) for text in ("Ana paid", "never arrived")],
            "team": ["card", "billing"] * 5,
        }
    )
    before = {name: weight.clone() for name, weight in model.state_dict().items()}
    recipe = {"epochs": 10, "batch_size": 2, "learning_rate": 0.01, "lora_rank": 0, "held_out": 0.2}

    result = system_one.train(model, rows, TEAM, tmp_path / "out", text_column="body", **recipe)

    assert list(system_one.predict(result.model, rows["body"], TEAM)["team.answer"]) == list(rows["team"])
    assert (result.report.overall.count, verify(result.path).manifest_sha256) == (2, result.manifest_sha256)
    assert all(torch.equal(weight, before[name]) for name, weight in model.state_dict().items())
    assert not model.config.settings["trained_for"]


@pytest.fixture(scope="module")
def topics():
    """Random weights cannot know that these labels go with these words, but can learn it."""
    draw, words = random.Random(0), {"x": "card", "y": "refund", "z": "never"}
    labels = numpy.array(list(words) * 15)
    return pandas.Series([f"{words[label]} " * 6 + str(draw.randrange(10)) for label in labels]), labels


def test_scikit_learn_validates_the_classifier(topics):
    (texts, labels), encoder = topics, embedding_model()
    classifier = SystemOneClassifier(encoder, "Which?")

    assert cross_val_score(classifier, texts, labels, cv=3).mean() > 0.9
    assert cross_val_score(clone(classifier).set_params(calibrate=False), texts, labels, cv=3).mean() < 0.7
    assert clone(classifier).model is encoder and encoder.calibration == Calibration()
    with pytest.raises(NotFittedError):
        classifier.predict(texts)
    fitted = pickle.loads(pickle.dumps(classifier.fit(texts.to_frame("text").to_numpy(), labels)))
    assert classification_report(labels, fitted.predict(list(texts)), output_dict=True)["y"]["recall"] == 1


def test_encoded_labels_keep_their_options(topics):
    (texts, labels), encoder = topics, embedding_model()
    classifier = SystemOneClassifier(encoder, ["z", "x", "y"], calibrate=False)
    found = cross_val_predict(classifier, texts, labels, cv=3, method="predict_proba")
    expected = system_one.predict(encoder, texts, ["x", "y", "z"], probabilities=True).filter(like="probability.")
    assert found == pytest.approx(expected.to_numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("question", "column"), [(QUESTIONS["refund"]["instructions"], "refund"), (QUESTIONS["mood"], "mood")]
)
def test_the_classifiers_probabilities_are_the_models(model, frame, question, column):
    rows = frame.dropna().astype({"refund": bool})
    classifier = SystemOneClassifier(model, question, calibrate=False).fit(rows, rows[column])
    nll = system_one.evaluate(model, rows, {column: QUESTIONS[column]}).overall.nll.value
    assert log_loss(rows[column], classifier.predict_proba(rows)) == pytest.approx(nll, abs=1e-5)


@pytest.mark.parametrize(
    ("question", "labels", "message"),
    [
        ("Which?", [0, 1], "say nothing to the model"),
        (["a", "b"], ["a", "c"], "'c' is not one of the options"),
        (["a", "b"], ["a", "A"], "name the same option"),
        (QUESTIONS, ["a", "b"], "one question, not 3"),
        (EVERY_TYPE["who"], ["a", "b"], "takes a yes/no"),
        (["a", "b"], ["a", "b", "a"], "inconsistent numbers"),
    ],
)
def test_the_classifier_refuses_what_it_cannot_learn(model, question, labels, message):
    with pytest.raises(ValueError, match=message):
        SystemOneClassifier(model, question).fit(["one", "two"], labels)
