import json

import pytest
import torch

import system_one
from hub_audit import verify
from hub_audit.common.training.trainer import Reporter
from hub_audit.modeling.output import save_artifact
from system_one.distilling import teacher as asking
from system_one.distilling.choosing import choose
from tests.system_one.tickets import ASKED, QUICKLY, tickets, unlabelled
from tests.system_one.tiny_encoders import embedding_model

TEAM = {"team": ASKED["team"]}
ROWS = unlabelled(tickets(160))


def student():
    return embedding_model(seed=1, likeness_scale=20.0)


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    """It is right about all but the team, which it has the wrong way round."""
    rows = [row | {"team": "card" if row["team"] == "loan" else "loan"} for row in tickets(128, start=1000)]
    out = tmp_path_factory.mktemp("teacher")
    return system_one.train(embedding_model(likeness_scale=20.0), rows, ASKED, out, held_out=0, **QUICKLY).path


@pytest.fixture
def calls(monkeypatch):
    """The texts that any teacher is asked about."""
    asked, answer_rows = [], asking.answer_rows

    def counting(engine, rows, windows):
        results = answer_rows(engine, rows, windows)
        asked.extend(row.state for row in rows)
        return results

    monkeypatch.setattr(asking, "answer_rows", counting)
    return asked


def accuracy(model, name):
    report = system_one.evaluate(model, tickets(32, start=500), {name: ASKED[name]}, progress=False)
    return report.overall.accuracy.value


def test_without_labels_it_learns_within_its_budget_and_claims_no_accuracy(teacher, calls, tmp_path):
    asked = {name: ASKED[name] for name in ("refund", "mood")}
    result = system_one.distill(teacher, ROWS, asked, tmp_path / "out", student=student(), calls=100, **QUICKLY)

    assert len(calls) == len(set(calls)) == result.calls == 100
    assert accuracy(result.model, "refund") > 0.9 and accuracy(result.model, "mood") > 0.9
    assert result.questions["mood"].agreement.rows == 12 and result.questions["mood"].agreement.figure.value > 0.9
    assert result.questions["mood"].accuracy is None and "mood: its accuracy is not known" in repr(result)
    assert "model-index" not in (result.path / "README.md").read_text()
    assert result.model.provenance["training"]["teacher"] == verify(teacher).manifest_sha256
    assert result.model.questions == asked and [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_question_that_the_teacher_harms_is_learnt_without_it(teacher, tmp_path):
    rows = ROWS + [{"text": row["text"], "team": row["team"]} for row in tickets(32, start=200)]
    result = system_one.distill(teacher, rows, None, tmp_path / "out", student=student(), calls=128, **QUICKLY)

    team, mood = result.questions["team"], result.questions["mood"]
    assert (team.is_taught, mood.is_taught, mood.accuracy) == (False, True, None)
    assert team.teacher_accuracy.figure.value < 0.1 and team.agreement.figure.value < 0.3
    assert team.taught_accuracy.figure.value < team.untaught_accuracy.figure.value
    assert accuracy(result.model, "team") > 0.8 and accuracy(result.model, "mood") > 0.9


def test_if_the_teacher_harms_every_question_the_weights_stay_as_they_were(teacher, tmp_path):
    rows = ROWS + [{"text": row["text"], "team": row["team"]} for row in tickets(32, start=200)]
    result = system_one.distill(teacher, rows, TEAM, tmp_path / "out", student=student(), calls=128, **QUICKLY)
    assert "did no better with the teacher" in repr(result) and "training" not in result.model.provenance
    assert all(map(torch.equal, result.model.backbone.parameters(), student().backbone.parameters()))
    assert accuracy(result.model, "team") > 0.8


def test_a_killed_run_pays_for_no_call_twice_and_ends_as_an_unbroken_one(
    cli, teacher, calls, jsonl, tmp_path, monkeypatch
):
    save_artifact(student(), tmp_path / "student")
    rows = jsonl(ROWS)

    def run(out, budget=40):
        return cli(
            "distill", teacher, rows, tmp_path / out, "--student", tmp_path / "student", "--calls", budget, "--json"
        )

    def kill(*_, **__):
        raise KeyboardInterrupt

    unbroken = json.loads(run("unbroken").stdout)
    asked, counting = calls.copy(), asking.answer_rows
    calls.clear()
    with monkeypatch.context() as patch:
        patch.setattr(asking, "answer_rows", lambda *given: kill() if len(calls) > 10 else counting(*given))
        run("cut")
    with (tmp_path / "cut.progress/answers.jsonl").open("a") as journal:
        journal.write('{"row": "half a li')
    assert "begun with other calls" in run("cut", budget=50).stderr
    with monkeypatch.context() as patch:
        patch.setattr(Reporter, "on_step_end", kill)
        run("cut")
    assert json.loads(run("cut").stdout)["manifest_sha256"] == unbroken["manifest_sha256"]
    assert calls == asked


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"questions": {"who": {"type": "text", "instructions": "Who?"}}}, "'who': a student learns only yes/no"),
        ({"questions": {"late": {"type": "noul", "instructions": "Late?"}}}, "'late': a sentence encoder answers only"),
        ({"rows": tickets(20)}, "no unlabelled rows"),
        ({"rows": [*ROWS, {"text": "card " * 600}]}, "tokens"),
        ({"calls": 0}, "'calls' must be a whole number from 1"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(teacher, calls, tmp_path, changes, message):
    given = {"rows": ROWS, "questions": TEAM, "student": student(), "progress": False} | changes
    with pytest.raises(ValueError, match=message):
        system_one.distill(teacher, out=tmp_path / "out", **given)
    assert not calls and not list(tmp_path.iterdir())


def test_a_language_model_teaches_and_cannot_be_the_student(artifact, tmp_path):
    result = system_one.distill(artifact, ROWS[:6], ASKED, tmp_path / "out", student=student(), progress=False)
    assert result.calls == 6 and result.model.system_one("a card")["answers"].keys() == ASKED.keys()
    assert "its agreement is not known" in repr(result)
    with pytest.raises(ValueError, match="It must be a sentence encoder"):
        system_one.distill(artifact, ROWS, TEAM, tmp_path / "other", student=artifact, progress=False)


def test_a_small_table_with_an_empty_row_gets_every_figure(teacher, tmp_path):
    labelled = [f"{row['text']},{row['team']}" for row in tickets(26, start=200)]
    lines = ["text,team", *labelled, *(f"{row['text']}," for row in ROWS[:20]), ",card"]
    (tmp_path / "rows.csv").write_text("\n".join(lines) + "\n")
    result = system_one.distill(
        teacher, tmp_path / "rows.csv", TEAM, tmp_path / "out", student=student(), progress=False
    )
    assert result.questions["team"].teacher_accuracy.rows == result.questions["team"].agreement.rows == 13
    assert "There is no text in 1 of the rows" in repr(result)


def test_the_rows_that_are_chosen_are_doubtful_and_unlike_each_other():
    kinds = torch.tensor([0] * 9 + [1, 2, 3] + [4] * 20)
    doubts = (kinds < 4).float()
    chosen = choose(torch.eye(5)[kinds], doubts, range(len(kinds)), count=3, seed=0)
    assert len(set(kinds[chosen].tolist()) - {4}) == 3
