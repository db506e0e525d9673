"""Calibrating and training on rows that need windows."""

import json
from statistics import mean

import pytest
import torch

import system_one
from system_one import SystemOne
from system_one.data.labels import Example
from system_one.questions.registry import parse_questions
from system_one.training.learner import Batch, Learner
from system_one.training.lessons import lessons
from tests.system_one.knowing import know
from tests.system_one.test_windows import SMALL, WHO, buried
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, tiny_model
from tests.system_one.tiny_encoders import embedding_model

TEAM = {"q": {"type": "choice", "criteria": ["card.", "refund."]}}


def ticket(label, number, length):
    return f"{label} " + f"Ana paid {number}. " * length


def tickets(count, length):
    return [{"text": ticket(label, n, length), "q": label} for n in range(count // 2) for label in ("card.", "refund.")]


def test_a_long_row_is_refused_unless_windows_are_asked_for(tmp_path):
    rows = [{"text": buried("Ask Bo. "), "q": "Bo"}]
    with pytest.raises(ValueError, match=r"Row 0.*pass windows=True"):
        system_one.calibrate(tiny_model(**SMALL), rows, {"q": WHO})
    with pytest.raises(ValueError, match=r"Row 0.*pass windows=True"):
        system_one.train(tiny_model(**SMALL), rows, {"q": WHO}, tmp_path / "out")


@pytest.mark.parametrize(("shown_on", "other"), [(12, 1), (1, 12)])
def test_a_promise_holds_only_for_rows_that_are_read_as_its_own_were(shown_on, other, tmp_path):
    model = embedding_model(context=40)
    result = system_one.calibrate(model, tickets(40, shown_on), TEAM, tmp_path / "out", max_error=0.2, windows=True)
    assert [each.in_windows for each in result.fit.promises] == [shown_on == 12]
    assert ("read in windows: At most 20% wrong" in (tmp_path / "out/README.md").read_text()) == (shown_on == 12)

    def answers(engine, length):
        replies = engine.system_one_batch([(row["text"], None) for row in tickets(10, length)])
        return [reply["answers"]["q"] for reply in replies]

    loaded = system_one.load(tmp_path / "out")
    kept = [each for each in answers(loaded, shown_on) if not each["abstained"]]
    assert kept and all(("window" in each) == (shown_on == 12) for each in kept)
    assert all(each["abstained"] for each in answers(loaded, other))
    resized = answers(SystemOne(loaded, window_tokens=12), shown_on)
    assert all(each["abstained"] for each in resized) == (shown_on == 12)


def test_long_rows_have_fits_of_their_own():
    """The backbone knows nothing, so each kind of row can only get its own labels' shares."""
    asked = {"who": WHO, "named": {"type": "noul", "instructions": "Bo?"}}
    short, long = ([buried(f"{n} Ask Bo. ", length, 0) for n in range(16)] for length in (0, 26))
    is_named = {text: n % 8 > 0 for n, text in enumerate(short)} | {text: n % 8 == 0 for n, text in enumerate(long)}
    rows = [{"text": text, "who": "Bo" if named else None, "named": named} for text, named in is_named.items()]
    model = tiny_model(context=160, window_tokens=48, spans="pointer")
    model = system_one.calibrate(model, rows, asked, windows=True, choose_readout=False).model
    for texts, share in ((short, 7 / 8), (long, 1 / 8)):
        answers = [reply["answers"] for reply in model.system_one_batch([(text, None) for text in texts])]
        assert mean(each["who"]["found"] for each in answers) == pytest.approx(share, abs=0.15)
        assert mean(each["named"]["noul"] for each in answers) == pytest.approx(share, abs=0.2)


def taught(state, question, label):
    engine = tiny_model(**SMALL, windows=True, content_free=False).engine
    job = engine.prepare(state, {"q": question})
    engine.backend.read([job])
    return lessons(job.questions["q"], label, job.state, job.readings["q"])


def test_a_span_is_taught_in_its_window_and_as_absent_in_the_most_misleading_other(monkeypatch):
    know(monkeypatch, ["Bo", "Ana Silva"])
    state = buried("Ask Ana Silva. ", 0, 14) * 2 + buried("Ask Bo. ", 0, 4)
    present, absent = taught(state, WHO, "Ana Silva")
    assert present.state.text[slice(*present.label)] == "Ana Silva"
    assert absent.label is None and "Bo" in absent.state.text
    (only,) = taught(buried("Ask Bo. ", 16, 16), WHO, None)
    assert only.label is None and "Bo" in only.state.text


@pytest.mark.parametrize(
    ("question", "label"),
    [
        ({"type": "noul", "instructions": "A loan?"}, False),
        ({"type": "choice", "criteria": ["bill", "loan"]}, "loan"),
    ],
)
def test_an_option_is_taught_on_the_text_that_decides(question, label, monkeypatch):
    know(monkeypatch, ["loan"])
    (lesson,) = taught(buried("A loan please. "), question, label)
    assert "loan" in lesson.state.text and len(lesson.state.text) < 600


@pytest.mark.parametrize(("name", "label"), [("refund", True), ("team", "billing"), ("topics", ["loan"]), ("age", 30)])
def test_the_loss_of_a_long_row_is_that_of_the_reading_which_answers_it(name, label):
    engine = tiny_model(context=400, window_tokens=48, windows=True, content_free=False).engine
    questions, state = parse_questions({name: EVERY_TYPE[name]}), buried("Ana wants a loan. ", 45, 45)
    job = engine.prepare(state, questions)
    engine.backend.read([job])
    question = questions[name]
    expected = question.loss(job.readings[name].uncorrected(question), question.label(label, job.state))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(question), "shuffled", lambda self: self)
        loss = Learner(engine).eval()(Batch([Example("", state, questions, [], {name: label})]))["loss"]
    assert loss.requires_grad
    torch.testing.assert_close(loss.detach(), expected, atol=1e-4, rtol=0)


def test_the_commands_take_long_rows_and_the_result_reads_windows(cli, jsonl, tmp_path):
    tiny_model(**SMALL, spans="pointer").save_pretrained(tmp_path / "small")
    (file := tmp_path / "q.json").write_text(json.dumps({"who": WHO, "team": QUESTIONS["team"]}))
    rows = jsonl([{"text": buried(f"Ask Bo {n}. ", n, 50), "who": "Bo", "team": "card"} for n in range(2)])
    for command, options in {"calibrate": [], "train": ["--epochs", 1, "--precision", "bfloat16"]}.items():
        done = cli(command, tmp_path / "small", rows, tmp_path / command, "-q", file, "--windows", *options)
        assert done.exit_code == 0, done.stderr
        assert "window" in system_one.load(tmp_path / command).system_one(buried("", 50, 0))["answers"]["team"]
