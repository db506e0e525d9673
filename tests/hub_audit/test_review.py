"""What a reviewer and a CI job are told: the code's origin, the bill of materials, exit codes and JSON."""

import hashlib
import json
import shutil

import pytest
import typer
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from hf_sedd import load_demo
from hub_audit import ArtifactError, bom, publish, review_code, seal, verify
from hub_audit.cli import app
from hub_audit.modeling.code_review import RELEASES
from tests.hub_audit.libraries import BASE, flip_a_byte, save_adapter
from tests.hub_audit.tiny import tiny_model
from tests.stranger import CHECKOUT
from tests.system_one.tiny_encoders import embedding_model, seq2seq_model

REPO = "tester/model"


@pytest.fixture
def sedd(tmp_path):
    load_demo().save_pretrained(tmp_path / "sedd")
    return tmp_path / "sedd"


@pytest.mark.parametrize("make", [load_demo, seq2seq_model, embedding_model])
def test_what_is_saved_today_is_known_on_the_hub_without_its_weights(hub, cli, make):
    make().push_to_hub(REPO)
    hub.requests.clear()
    result = cli("code", REPO)
    assert (result.exit_code, "is byte for byte what the installed hf-sedd bundles" in result.stdout) == (0, True)
    assert not any(request.endswith(".safetensors") for request in hub.requests)


def test_an_added_line_is_shown_and_not_run_even_under_a_matching_manifest(cli, sedd, tmp_path):
    line = f"open({str(tmp_path / 'ran')!r}, 'w')  # \x1b[2K"
    with (sedd / "modeling_sedd.py").open("a") as code:
        code.write(line + "\n")
    seal(sedd, overwrite=True)

    result = cli("code", sedd)

    assert (result.exit_code, (tmp_path / "ran").exists()) == (1, False)
    changed = [each for each in result.stdout.splitlines()[3:] if each.startswith(("+", "-"))]
    assert changed == ["+" + line.replace("\x1b", "\\x1b")]


def test_a_bundle_cannot_excuse_itself_from_a_module_that_it_needs(sedd):
    from hub_audit.modeling.amalgamation.joining import joined_code

    (sedd / "modeling_sedd.py").write_text(joined_code("hf_sedd.modeling_sedd", frozenset({"hub_audit.hub.listing"})))
    assert not review_code(sedd).known


def test_a_second_file_or_a_class_in_another_repo_is_not_known(cli, sedd):
    (sedd / "extra.py").write_text("print()\n")
    assert [(change.name, change.kind) for change in review_code(sedd).changes] == [("extra.py", "added")]
    (sedd / "extra.py").unlink()
    (sedd / "tokenizer_config.json").write_text(json.dumps({"auto_map": {"AutoTokenizer": [None, "a/b--words.Fast"]}}))
    result = cli("code", sedd)
    assert (result.exit_code, "a/b--words.Fast" in result.stdout) == (1, True)


@pytest.mark.parametrize(("family", "files", "lines"), [("sedd", 42, 3331), ("system_one", 55, 5092)])
def test_the_first_releases_code_is_known_and_an_earlier_builds_is_compared_with_it(family, files, lines, tmp_path):
    shutil.unpack_archive(CHECKOUT / "tests/end_to_end/frozen/0.1.0.zip", tmp_path)
    earlier = review_code(tmp_path / family)
    assert (earlier.release, earlier.known) == ("0.1.0", False)

    shutil.unpack_archive(RELEASES / "0.1.0.zip", tmp_path)
    review = review_code(tmp_path / family)
    assert (review.release, review.known, len(review.files), review.lines) == ("0.1.0", True, files, lines)


def test_no_code_passes_and_foreign_code_does_not(cli, plain, artifact):
    assert [cli("code", folder).exit_code for folder in (plain, artifact)] == [0, 1]
    assert "is not this package's" in cli("code", artifact).stdout


def valid_bill(cli, artifact):
    text = cli("bom", artifact).stdout
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    return json.loads(text)


@pytest.mark.parametrize(("licence", "told"), [("apache-2.0", {"id": "Apache-2.0"}), ("llama3", {"name": "llama3"})])
def test_an_adapters_bill_names_its_base_licence_data_and_hashes(hub, cli, plain, tmp_path, licence, told):
    hub.put(BASE, plain)
    folder = save_adapter(tmp_path / "adapter")
    card = f"---\nlicense: {licence}\ndatasets: [someone/tickets, /home/me/rows]\n---\n"
    (folder / "README.md").write_text(card, "utf-8-sig", newline="\r\n")
    manifest = seal(folder).manifest
    commit = publish(folder, REPO).commit

    bill = valid_bill(cli, REPO)

    model, (base, data) = bill["metadata"]["component"], bill["components"]
    assert (model["purl"], model["licenses"]) == (f"pkg:huggingface/{REPO}@{commit}", [{"license": told}])
    assert model["hashes"][0]["content"] == manifest.sha256
    assert {part["name"]: part["hashes"][0]["content"] for part in model["components"]} == {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.glob("adapter_*")
    }
    assert (base["name"], base["version"], data["name"]) == (BASE, hub.head(BASE), "someone/tickets")
    assert model["modelCard"]["modelParameters"]["datasets"] == [{"ref": data["bom-ref"]}]
    assert bom(REPO) == bill


def test_a_trained_models_bill_has_its_datas_hash_and_a_damaged_one_gets_none(cli, sedd):
    (data,) = valid_bill(cli, sedd)["components"]
    training = load_demo().provenance["training"]
    assert (data["name"], data["hashes"][0]["content"]) == (training["data"], training["data_sha256"])
    flip_a_byte(sedd / "model.safetensors")
    with pytest.raises(ArtifactError):
        bom(sedd)


def test_diff_exits_with_1_only_on_request_and_only_for_a_difference(cli, artifact, tmp_path):
    tiny_model(seed=1).save_pretrained(other := tmp_path / "other")
    runs = [(other,), (other, "--exit-code"), (other, "--exit-code", "--json"), (artifact, "--exit-code")]
    assert [cli("diff", artifact, *arguments).exit_code for arguments in runs] == [0, 1, 1, 0]


@pytest.mark.parametrize("command", typer.main.get_command(app).commands)
def test_every_command_reports_bad_input_as_json(cli, command, project):
    absent = str(project / "no such thing")
    needs = {"publish": [REPO], "sign": ["--private-key", absent], "diff": [absent], "convert": ["out"]}
    for arguments, named in (([absent, *needs.get(command, [])], "no such thing"), (["--wrong"], "--wrong")):
        result = cli(command, *arguments, "--json")
        report = json.loads(result.stdout)
        assert (result.exit_code, report["ok"], named in report["error"]) == (2, False, True)


@pytest.mark.parametrize("command", ["verify", "bom", "diff", "publish"])
def test_a_failed_audit_is_reported_as_json(hub, cli, artifact, command):
    verify(artifact)
    flip_a_byte(artifact / "config.json")
    result = cli(command, artifact, *{"diff": [artifact], "publish": [REPO]}.get(command, []), "--json")
    assert (result.exit_code, [fault["file"] for fault in json.loads(result.stdout)["faults"]]) == (1, ["config.json"])


@pytest.mark.parametrize(
    ("make", "most_lines", "left_out"),
    [
        (load_demo, 7300, ["formats/", "masked_lm"]),
        (
            seq2seq_model,
            15500,
            ["causal/", "embedding", "media/items", "readouts/codes", "readouts/pointer", "intake/"],
        ),
    ],
)
def test_a_bundle_is_one_file_of_only_what_its_model_needs(make, most_lines, left_out, tmp_path):
    make().save_pretrained(tmp_path)
    review = review_code(tmp_path)
    (code,) = ((tmp_path / name).read_text() for name in review.files)
    carried = [line for line in code.splitlines() if line.startswith("# ") and line.endswith(".py")]
    assert review.lines <= most_lines and len(carried) > 20
    assert [module for module in carried if any(part in module for part in left_out)] == []
