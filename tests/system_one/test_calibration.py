import json

import pytest
import torch
from huggingface_hub import ModelCard
from PIL import Image

from hub_audit import verify
from hub_audit.modeling.output import save_artifact
from system_one import Calibration, SystemOne, SystemOneModel
from system_one.fitting.curves import fit_coverage, fit_table, fit_temperature
from system_one.fitting.linear_map import fit_prior
from tests.system_one.tiny import EVERY_TYPE, QUESTIONS, STATE, tiny_model

TEAMS = sorted(QUESTIONS["team"]["criteria"])


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def states(count):
    words = STATE.split()
    return [" ".join(words[index] for index in torch.randint(len(words), (4,))) + " Ana" for _ in range(count)]


def test_a_known_temperature_is_recovered():
    scores = 2 * torch.randn(5000, 4).double()
    labels = scores.softmax(1).multinomial(1)[:, 0]
    assert fit_temperature(3 * scores, labels) == pytest.approx(3, rel=0.06)


def test_a_table_undoes_a_known_distortion():
    truth = torch.rand(5000)
    table = fit_table((2 * truth.logit() + 1).sigmoid().tolist(), (torch.rand(5000) < truth).tolist())
    bent = Calibration(tables={"multiple": table})
    for p in torch.tensor([0.1, 0.5, 0.8]):
        assert bent.through("multiple", float((2 * p.logit() + 1).sigmoid())) == pytest.approx(float(p), abs=0.03)


def test_narrow_estimates_are_widened_to_their_coverage():
    grid = torch.arange(101.0)
    labels = (50 + 10 * torch.randn(2000)).round().long().tolist()
    table = fit_coverage([-(((grid - 50) / 5) ** 2) / 2] * len(labels), labels)
    level = Calibration(tables={"estimate": table}).level_for(0.8)
    assert 5 * torch.special.ndtri(torch.tensor((1 + level) / 2)) == pytest.approx(12.8, abs=1.2)


def test_a_prior_removes_a_liking_and_a_shared_drift():
    def draw(count):
        labels = torch.randint(6, (count,))
        drift = 5 * torch.randn(count, 1) * torch.tensor([1, 1, 1, 0, 0, 0])
        return (4 * torch.eye(6)[labels] + torch.randn(count, 6) + drift + 3 * torch.arange(6)).log_softmax(1), labels

    (scores, labels), (fresh, truth) = draw(200), draw(500)
    prior = fit_prior("names", scores.double(), torch.ones(200, dtype=torch.bool), labels, {})
    confidence, chosen = (torch.cat([prior.apply(row[None]) for row in fresh]) / prior.temperature).softmax(1).max(1)
    accuracy = (chosen == truth).float().mean()
    assert (fresh.argmax(1) == truth).float().mean() < 0.5 < 0.9 < accuracy
    assert confidence.mean() == pytest.approx(float(accuracy), abs=0.04)


def test_labelled_rows_choose_the_readout_that_explains_them(cli, artifact, model, jsonl, tmp_path):
    """The labels are what the codes say once their liking is removed, so that readout has to win."""
    asked, texts = {"team": QUESTIONS["team"]}, states(150)
    readings = SystemOne(model, readout="codes").run([(text, asked) for text in texts])
    scores = torch.tensor([reading.probabilities["team"][0] for reading in readings]).log()
    labels = (scores - scores.mean(0)).argmax(1).tolist()
    rows = [
        {"state": text, "questions": asked, "labels": {"team": TEAMS[label]}}
        for text, label in zip(texts, labels, strict=True)
    ]

    fit = json.loads(cli("calibrate", artifact, jsonl(rows), tmp_path / "out", "--json").stdout)

    assert fit["readout"] == SystemOneModel.from_pretrained(tmp_path / "out").config.settings["readout"] == "codes"
    assert fit["after"]["overall"]["count"] == 100  # the rows that chose the readout do not judge it
    assert fit["before"]["overall"]["accuracy"]["value"] < 0.6 < 0.85 < fit["after"]["overall"]["accuracy"]["value"]


def test_random_labels_are_not_reported_as_learnt(cli, artifact, jsonl, tmp_path):
    asked = {"q": {"type": "choice", "instructions": "?", "criteria": dict.fromkeys(map(str, range(30)))}}
    rows = [
        {"state": text, "questions": asked, "labels": {"q": str(int(torch.randint(30, ())))}} for text in states(40)
    ]
    after = json.loads(cli("calibrate", artifact, jsonl(rows), tmp_path / "out", "--json").stdout)["after"]["overall"]
    assert after["accuracy"]["value"] < 0.15
    assert after["nll"]["value"] > 3.2  # chance is log 30 = 3.4


def test_every_type_is_calibrated_and_the_weights_stay_as_they_were(cli, jsonl, tmp_path):
    save_artifact(tiny_model().to(torch.bfloat16), tmp_path / "in")
    rows = [
        {
            "state": f"{text} $5 on 13/04/2026",
            "questions": EVERY_TYPE,
            "labels": {"refund": n % 2 == 0, "mood": n % 3, "topics": ["loan"], "age": 20 + n, "paid": 5}
            | {"who": "Ana" if n % 2 else None, "when": "2026-04-13"},
        }
        for n, text in enumerate(states(16))
    ]

    result = cli("calibrate", tmp_path / "in", jsonl(rows), tmp_path / "out")

    stored = json.loads((tmp_path / "out/calibration.json").read_text())
    assert set(stored["temperatures"]) == {"noul", "score:3"}
    assert set(stored["tables"]) == {"multiple", "estimate", "found:text", "found:number", "found:date"}
    assert verify(tmp_path / "out").manifest_sha256 in result.stdout
    assert (tmp_path / "out/model.safetensors").read_bytes() == (tmp_path / "in/model.safetensors").read_bytes()


def test_evaluate_reports_draws_and_records_in_the_card(cli, model, jsonl, questions_file, tmp_path):
    digest = save_artifact(model, tmp_path / "model").sha256
    texts = states(8)
    said = [
        reply["answers"]["team"]["choice"] for reply in model.system_one_batch([(text, QUESTIONS) for text in texts])
    ]
    labels = said[:6] + [TEAMS[TEAMS.index(team) - 1] for team in said[6:]]
    rows = jsonl([{"text": text, "team": label} for text, label in zip(texts, labels, strict=True)], "tickets.jsonl")
    command = ["evaluate", tmp_path / "model", rows, "-q", questions_file, "--dataset", "spring"]

    assert "0.750" in cli(*command, "--diagram", tmp_path / "diagram.png").stdout
    assert json.loads(cli(*command, "--json").stdout)["questions"]["team"]["accuracy"]["value"] == 0.75

    results = ModelCard.load(tmp_path / "model/README.md").data.eval_results
    assert [(r.dataset_name, r.metric_value) for r in results if r.metric_type == "accuracy"] == [("spring", 0.75)]
    assert verify(tmp_path / "model").manifest_sha256 == digest
    assert Image.open(tmp_path / "diagram.png").size == (900, 400)


@pytest.mark.parametrize(
    "fields",
    [{"default": 0}, {"tables": {"multiple": [[0.5, 0.5], [0.4, 0.6]]}}, {"tables": {"x": [[0, 0]]}}, {"version": 9}],
)
def test_an_unsound_calibration_is_refused(fields):
    with pytest.raises(ValueError, match="calibration cannot be used"):
        Calibration.load(fields)
