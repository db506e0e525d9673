import json

import pytest
from huggingface_hub import ModelCard
from typer.testing import CliRunner

from hub_audit import verify
from system_one import SystemOneModel
from system_one.cli import app
from tests.compare import assert_same
from tests.loopback_hub import read_folder
from tests.system_one.tiny import ARCHITECTURES, QUESTIONS, STATE, tiny_backbone, tiny_model, tiny_tokenizer


@pytest.fixture
def backbone(tmp_path):
    def save(architecture="llama"):
        tiny_backbone(architecture).save_pretrained(tmp_path / "backbone")
        tiny_tokenizer().save_pretrained(tmp_path / "backbone")
        return tmp_path / "backbone"

    return save


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_wrapped_folder_answers_like_its_backbone(cli, backbone, tmp_path, architecture):
    result = cli("wrap", backbone(architecture), tmp_path / "out", "--json")

    assert json.loads(result.stdout)["manifest_sha256"] == verify(tmp_path / "out").manifest_sha256
    found = SystemOneModel.from_pretrained(tmp_path / "out").system_one(STATE, QUESTIONS)
    assert_same(found, tiny_model(architecture=architecture).system_one(STATE, QUESTIONS))
    assert not [name for name, data in read_folder(tmp_path / "out").items() if str(tmp_path).encode() in data]


def test_a_wrapped_repo_keeps_its_commit_and_licence(cli, hub, backbone, tmp_path):
    commit = hub.put("owner/chat", read_folder(backbone()) | {"README.md": b"---\nlicense: mit\n---\n"})
    cli("wrap", "owner/chat", tmp_path / "out", "--dtype", "bfloat16", "--system", "Be brief.")

    model, card = SystemOneModel.from_pretrained(tmp_path / "out"), ModelCard.load(tmp_path / "out/README.md")
    assert (card.data.license, card.data.base_model, model.provenance["revision"]) == ("mit", "owner/chat", commit)
    assert json.loads((tmp_path / "out/config.json").read_text())["dtype"] == "bfloat16"
    assert model.engine.render(STATE, QUESTIONS["refund"]).startswith("<|im_start|>system\nBe brief.")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "home_made"}, "needs remote code"),
        ({"model_type": "bert"}, "not a causal"),
        ({"model_type": "whisper"}, "not a text-to-text"),
        ({"num_hidden_layers": 3}, "missing"),
    ],
)
def test_an_unfit_backbone_is_refused(cli, backbone, tmp_path, changes, message):
    config = backbone() / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    assert message in cli("wrap", config.parent, tmp_path / "out").stderr
    assert not (tmp_path / "out").exists()


def test_ask_takes_a_file_or_flags_and_draws_bars(cli, artifact, model, questions_file):
    expected = model.system_one(STATE, QUESTIONS)
    assert_same(json.loads(cli("ask", artifact, "-", "-q", questions_file, "--json", input=STATE).stdout), expected)

    lines = cli("ask", artifact, STATE, "--score", "How upset is she? [calm, annoyed, furious]").stdout.splitlines()
    for line, p in zip(lines, expected["answers"]["mood"]["probabilities"].values(), strict=True):
        assert line.endswith(f"{p:.1%}")
        assert line.count("━") == int(24 * p)


def test_ask_parts_no_option_at_the_comma_of_a_number(cli, artifact):
    reply = json.loads(cli("ask", artifact, STATE, "--choice", "Sum? [under $1,000, $1,000 or more]", "--json").stdout)
    assert list(reply["answers"]["Sum?"]["probabilities"]) == ["under $1,000", "$1,000 or more"]


def test_a_terminal_that_has_only_ascii_still_gets_the_answers(artifact):
    arguments = ["ask", str(artifact), STATE, "--choice", "Who? [Zoë, Ana]"]
    plain, as_json = (CliRunner(charset="ascii").invoke(app, arguments + more).stdout for more in ([], ["--json"]))
    assert "Zo\\xeb" in plain
    assert "Zoë" in json.loads(as_json)["answers"]["Who?"]["probabilities"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "no question"), (["--choice", "Which?"], "has no options"), (["-q", "absent.yaml"], "absent.yaml")],
)
def test_bad_usage_exits_with_2(cli, artifact, arguments, message):
    result = cli("ask", artifact, STATE, *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
