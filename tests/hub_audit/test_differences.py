import json

import pytest
import torch

from hub_audit import publish
from tests.hub_audit.tiny import tiny_model


def test_files_settings_and_tensors_that_changed_are_shown(cli, artifact, tmp_path):
    model = tiny_model()
    model.layers.pop(1)
    model.config.num_hidden_layers = 1
    with torch.no_grad():
        model.layers[0].bias[3] += 0.25
    model.save_pretrained(tmp_path / "after")

    found = json.loads(cli("diff", artifact, tmp_path / "after", "--json").stdout)

    assert [change["name"] for change in found["files"]] == ["config.json", "model.safetensors"]
    assert [(c["name"], c["before"], c["after"]) for c in found["config"]] == [("num_hidden_layers", 2, 1)]
    assert [(c["name"], c["kind"], c["largest_difference"]) for c in found["tensors"]] == [
        ("layers.0.bias", "changed", pytest.approx(0.25)),
        ("layers.1.bias", "removed", None),
        ("layers.1.weight", "removed", None),
    ]
    assert "~ num_hidden_layers: 2 -> 1" in cli("diff", artifact, tmp_path / "after").stdout


def test_revisions_are_compared_and_resharding_changes_no_tensor(hub, cli, artifact):
    publish(artifact, "tester/toy", tag="v1")
    tiny_model().push_to_hub("tester/toy", max_shard_size=300)

    found = json.loads(cli("diff", "tester/toy@v1", "tester/toy", "--json").stdout)

    assert found["files"]
    assert not found["tensors"]
    assert cli("diff", artifact, "tester/toy@v1").stdout == "The artifacts are the same.\n"


def test_verify_takes_a_revision_as_diff_does(hub, cli, artifact):
    publish(artifact, "tester/toy", tag="v1")
    tiny_model().push_to_hub("tester/toy", max_shard_size=300)

    def digest(*name):
        return json.loads(cli("verify", *name, "--json").stdout)["manifest_sha256"]

    assert digest("tester/toy@v1") == digest(artifact) != digest("tester/toy")
    assert "two revisions" in cli("verify", "tester/toy@v1", "--revision", "main").stderr
    assert "only a Hub repo has revisions" in cli("verify", f"{artifact}@v1").stderr
