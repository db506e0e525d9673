import json

import httpx2
import numpy as np
import pyarrow
import pytest
from prometheus_client.parser import text_string_to_metric_families
from pyarrow import parquet

import system_one
from system_one.calibration import AnswerCounts
from system_one.evaluation.drift import Sighting, counted, drift_between
from tests.system_one.server.conftest import serve  # noqa: F401
from tests.system_one.tiny import EVERY_TYPE
from tests.system_one.tiny_encoders import embedding_model

TEAMS = ["billing", "card", "shipping"]
TEAM = {"type": "choice", "instructions": "Which team?", "criteria": TEAMS}
ROWS = [{"text": f"{TEAMS[number % 3]} zq{number}", "team": TEAMS[number % 3]} for number in range(150)]
USUAL = [f"{TEAMS[number % 3]} zq{number}" for number in range(150, 240)]
ONE_TEAM = [f"card zq{number}" for number in range(150, 240)]


def sample(random, rows, shares, sureness=5):
    answers, confidence = random.choice(len(shares), rows, p=shares), random.beta(sureness, 1, rows)
    return counted(Sighting([str(answer)], sure, False) for answer, sure in zip(answers, confidence, strict=True))


@pytest.mark.parametrize(("options", "usual_rows", "rows"), [(2, 60, 500), (77, 200, 500), (77, 2000, 30)])
def test_samples_from_one_distribution_seldom_differ(options, usual_rows, rows):
    random = np.random.default_rng(1)
    shares = random.dirichlet(np.ones(options))
    drifts = [drift_between(sample(random, usual_rows, shares), sample(random, rows, shares)) for _ in range(100)]
    assert sum(drift.has_drifted for drift in drifts) <= 4


def test_other_shares_and_less_confidence_are_drift_and_more_confidence_is_not():
    random, even = np.random.default_rng(2), [0.25] * 4
    usual = sample(random, 500, even)
    moved = drift_between(usual, sample(random, 500, [0.5, 0.2, 0.2, 0.1]))
    assert (moved.answers.is_drift, moved.confidence.is_drift) == (True, False)
    assert moved.answers.size == pytest.approx(0.25, abs=0.07)
    unsure = drift_between(usual, sample(random, 500, even, sureness=2))
    assert (unsure.answers.is_drift, unsure.confidence.is_drift) == (False, True)
    assert not drift_between(usual, sample(random, 500, even, sureness=20)).has_drifted
    assert drift_between(usual, sample(random, 10, even)) is None


def test_a_small_difference_is_no_drift_however_many_rows_show_it():
    def counts(yes):
        return AnswerCounts({"yes": yes, "no": 10**9 - yes}, {"0.9": 10**9})

    assert not drift_between(counts(5 * 10**8), counts(53 * 10**7)).has_drifted
    assert drift_between(counts(5 * 10**8), counts(57 * 10**7)).has_drifted


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drift") / "model"
    system_one.calibrate(embedding_model(), ROWS, {"team": TEAM}, folder, progress=False)
    return folder


def test_a_calibration_counts_every_type_of_answer_and_keeps_no_text(model, tmp_path):
    states = [f"Zebulon paid {number} on 2026-04-13" for number in range(3)]
    system_one.calibrate(model, states, EVERY_TYPE, tmp_path / "out", progress=False)
    usual = json.loads((tmp_path / "out/calibration.json").read_text())["usual"]
    assert [sum(each["confidence"].values()) for each in usual.values()] == [3] * len(EVERY_TYPE)
    assert not any(word in json.dumps([each["answers"] for each in usual.values()]) for word in ("Zeb", "paid", "2026"))


def test_a_batch_says_whether_its_rows_have_drifted(cli, calibrated, jsonl, tmp_path):
    usual = cli("batch", calibrated, jsonl({"text": text} for text in USUAL), tmp_path / "a.csv", "--chunk-rows", 7)
    assert "No drift." in usual.stdout
    assert not usual.stderr
    moved = cli("batch", calibrated, jsonl({"text": text} for text in ONE_TEAM), tmp_path / "b.csv")
    assert "can no longer be expected to hold" in moved.stderr


def test_a_file_that_has_drifted_is_named_among_many_that_have_not(cli, calibrated, tmp_path):
    (tmp_path / "lake").mkdir()
    for name, texts in {"old": USUAL * 10, "new": ONE_TEAM}.items():
        parquet.write_table(pyarrow.table({"text": texts}), tmp_path / f"lake/{name}.parquet")
    summary = json.loads(cli("batch", calibrated, tmp_path / "lake", tmp_path / "out", "--json").stdout)
    drift = summary["questions"]["team"]["drift"]
    assert (drift["drifted"], drift["files"]) == (False, ["new.parquet"])


def test_the_servers_metrics_follow_the_latest_answers_in_the_models_own_words(serve, calibrated, monkeypatch):  # noqa: F811
    monkeypatch.setattr("system_one.server.metrics.RECENT_ANSWERS", 45)
    respelt = {"Whose": TEAM | {"criteria": [team.upper() for team in TEAMS]}}
    private = {"secret": {"type": "choice", "instructions": "Who?", "criteria": ["Zebulon", "Ana"]}}

    with httpx2.Client(base_url=serve(system_one.load(calibrated))) as client:

        def metrics_after(texts):
            for text in texts:
                client.post("/v1/systemone", json={"model": "m", "state": text, "questions": respelt | private})
            page = client.get("/metrics").text
            assert not any(word in page for word in ("Zebulon", "secret", "Whose", "CARD"))
            samples = [sample for family in text_string_to_metric_families(page) for sample in family.samples]
            answers = sum(sample.value for sample in samples if sample.name == "system_one_answers_total")
            return answers, [sample.value for sample in samples if sample.name == "system_one_drift"]

        assert metrics_after(USUAL[:3]) == (3, [])
        assert metrics_after(USUAL[:45]) == (48, [0])
        assert metrics_after(ONE_TEAM[:45]) == (93, [1])
        assert metrics_after(USUAL[:45]) == (138, [0])


def test_an_over_long_windowed_request_is_refused_before_it_is_tokenised(serve, model, monkeypatch):  # noqa: F811
    from system_one.prompting.tokenizer import Tokenizer

    lengths, tokenise = [], Tokenizer._tokenise
    monkeypatch.setattr(
        Tokenizer, "_tokenise", lambda self, text, **more: lengths.append(len(text)) or tokenise(self, text, **more)
    )
    body = {"model": "m", "state": "Nothing happened today. " * 39_000, "questions": {"team": TEAM}, "x_windows": True}

    reply = httpx2.post(f"{serve(model)}/v1/systemone", json=body, timeout=120)

    assert (reply.status_code, "65,536" in reply.text) == (422, True)
    assert sum(lengths) < len(body["state"]) / 2
