"""`--max-error` and `--coverage`, against SciPy's intervals and against populations whose truth is known."""

import json

import numpy as np
import pytest
from scipy.stats import binomtest

from hub_audit.modeling.output import save_artifact
from system_one import SystemOneModel
from system_one.evaluation import calibrate
from system_one.fitting.bounds import error_threshold, fewest_for_error, set_threshold
from tests.system_one.tiny import EVERY_TYPE
from tests.system_one.tiny_encoders import embedding_model

TEAM = {"q": {"type": "choice", "criteria": {"card": None, "loan": None}}}


def upper_bound(mistakes, count):
    return binomtest(mistakes, count, alternative="less").proportion_ci(0.95, "exact").high


@pytest.mark.parametrize("seed", range(5))
def test_the_walk_stops_before_the_first_clopper_pearson_bound_that_fails(seed):
    sureness = np.linspace(1, 0.5, 300)
    wrong = np.random.default_rng(seed).random(300) < np.linspace(0, 0.7, 300) ** 2
    first = next(count for count in range(30, 301) if upper_bound(int(wrong[:count].sum()), count) > 0.1)
    expected = sureness[first - 2] if first > 30 else None
    assert error_threshold(sureness[::-1].tolist(), (~wrong)[::-1].tolist(), 0.1) == expected


def test_59_flawless_answers_are_the_fewest_that_prove_five_percent():
    assert fewest_for_error(0.05) == 59
    assert [error_threshold([0.9] * count, [True] * count, 0.05) for count in (58, 59)] == [None, 0.9]
    assert error_threshold([0.9] * 70, [True] * 60 + [False] * 10, 0.05) is None  # equals cannot be parted


def test_the_promises_hold_in_a_population_with_a_closed_form():
    """Sureness is uniform and an answer is wrong with probability (1 - sureness) / 4, so (1 - t) / 8 from t on."""
    draw, errors, coverages = np.random.default_rng(0), [], []
    for _ in range(200):
        sureness = draw.random(600)
        threshold = error_threshold(sureness.tolist(), (draw.random(600) > (1 - sureness) / 4).tolist(), 0.05)
        errors.append(0 if threshold is None else (1 - threshold) / 8)
        coverages.append(1 - set_threshold(sureness[:19].tolist(), 0.9))
    assert np.mean(np.array(errors) > 0.05) <= 0.05
    assert np.mean(np.array(errors) > 0) > 0.3
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.015)
    assert set_threshold([0.5] * 8, 0.9) == 0


@pytest.fixture
def run(cli, jsonl, tmp_path):
    """Calibrates on rows of which two thirds say their label, and the others nothing."""
    save_artifact(embedding_model(), tmp_path / "model")

    def calibrated(count, *options, source="model"):
        states = [("card card", "card"), ("loan loan", "loan"), ("when", "card")] * 2
        states[-1] = ("when", "loan")
        rows = [  # the tokenizer knows none of these characters, so they tell the rows apart and say nothing
            {"state": f"{state} {chr(0x1F400 + n)}", "questions": TEAM, "labels": {"q": label}}
            for n, (state, label) in enumerate((states * count)[:count])
        ]
        return cli("calibrate", tmp_path / source, jsonl(rows), tmp_path / "out", "--overwrite", *options)

    return calibrated


def test_a_promise_is_stored_and_kept_in_replies(run, tmp_path, monkeypatch):
    fitted_on, fit = [], calibrate.fit
    monkeypatch.setattr(
        calibrate, "fit", lambda engine, seen, earlier: (fitted_on.append(len(seen)), fit(engine, seen, earlier))[1]
    )
    error, sets = json.loads(run(300, "--max-error", 0.05, "--coverage", 0.95, "--json").stdout)["promises"]
    assert max(fitted_on) == 150
    assert error["answered"] == pytest.approx(2 / 3, abs=0.1)
    assert sets["set_size"] == pytest.approx(2 - error["answered"])

    model = SystemOneModel.from_pretrained(tmp_path / "out")
    asked = TEAM | {"other": EVERY_TYPE["mood"]}
    sure, unsure = (model.system_one(state, asked)["answers"] for state in ("card card 🐀", "when 🐀"))
    assert (sure["q"]["abstained"], sure["q"]["prediction_set"]) == (False, ["card"])
    assert (unsure["q"]["abstained"], sorted(unsure["q"]["prediction_set"])) == (True, ["card", "loan"])
    assert unsure["other"]["abstained"] is True

    assert "promises do not hold" in run(30, source="out").stderr
    assert not SystemOneModel.from_pretrained(tmp_path / "out").calibration.promises


def test_too_few_rows_and_too_many_mistakes_are_said(run, tmp_path):
    assert (
        "too few rows to promise an error of at most 0.05. It has 60 labels and needs 118"
        in run(60, "--max-error", 0.05).stdout
    )
    assert SystemOneModel.from_pretrained(tmp_path / "out").system_one("card card", TEAM)["answers"]["q"]["abstained"]
    assert "it will always abstain" in run(120, "--max-error", 0.05).stdout
    assert SystemOneModel.from_pretrained(tmp_path / "out").system_one("card card", TEAM)["answers"]["q"]["abstained"]


@pytest.mark.parametrize("option", [("--max-error", 5), ("--max-error", 0), ("--coverage", 1), ("--coverage", "nan")])
def test_a_target_that_is_no_share_is_refused(run, option):
    result = run(12, *option)
    assert (result.exit_code, "between 0 and 1" in result.stderr) == (2, True)
