import json

from tests.system_one.tiny import STATE
from tests.system_one.tiny_encoders import sentence_encoder_folder


def test_artifacts_and_plain_backbones_are_measured_as_evaluate_does(artifact, cli, jsonl, questions_file, tmp_path):
    rows = jsonl([{"state": STATE[n:], "labels": {"team": "card", "refund": n > 2}} for n in range(6)])
    encoder = sentence_encoder_folder(tmp_path / "encoder")
    result = cli("compare", rows, "-q", questions_file, artifact, encoder, "--json")

    first, second = json.loads(result.stdout)["models"]
    alone = json.loads(cli("evaluate", artifact, rows, "-q", questions_file, "--json", "--no-card").stdout)
    assert first["report"]["questions"]["team"]["accuracy"] == alone["questions"]["team"]["accuracy"]
    assert (list(second["report"]["questions"]), list(second["refused"])) == (["team"], ["refund"])
    assert "cannot answer" in cli("compare", rows, "-q", questions_file, artifact, encoder).stdout


def test_a_misspelt_model_is_found_before_any_is_read(artifact, cli, jsonl, questions_file, monkeypatch):
    monkeypatch.setattr("system_one.evaluation.compare.trial", None)
    rows = jsonl([{"state": STATE, "labels": {"team": "card"}}])
    result = cli("compare", rows, "-q", questions_file, artifact, "./no/such/folder")
    assert (result.exit_code, "no/such/folder" in result.stderr) == (2, True)
