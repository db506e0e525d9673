"""Any artifact of ours can be given today's code, and loses nothing by it."""

import json
import shutil
import zipfile
from importlib.metadata import version
from pathlib import PurePosixPath

import pytest

import hf_sedd
import system_one
from hf_sedd.cli import app as hf_sedd_app
from hub_audit import ArtifactError, describe, publish, refresh, review_code, seal, verify
from hub_audit.cli import app
from hub_audit.hub.card_lines import FILES_SECTION, card_lines, generated_lines
from hub_audit.hub.card_text import model_digests
from hub_audit.hub.families import declared_families
from hub_audit.modeling.output import save_artifact
from tests.commands import runner
from tests.compare import assert_as_released
from tests.end_to_end.families import MASKED_LM
from tests.end_to_end.test_frozen import FROZEN
from tests.end_to_end.test_main_job import LOAD, REPO
from tests.end_to_end.test_records import MANIFEST, add_notes
from tests.hf_sedd.tiny import tiny_model as tiny_sedd
from tests.hub_audit.tiny import tiny_model as tiny_toy
from tests.loopback_hub import read_folder


def frozen_artifacts():
    for archive in sorted(FROZEN.glob("*.zip")):
        with zipfile.ZipFile(archive) as opened:
            for path in map(PurePosixPath, opened.namelist()):
                if path.name == MANIFEST and path.parent.name != "sealed":
                    yield f"{archive.stem}/{path.parent}"


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    for archive in FROZEN.glob("*.zip"):
        shutil.unpack_archive(archive, folder / archive.stem)
    return folder


def authored(sample, folder):
    shutil.copytree(sample, folder)
    if (folder / "README.md").exists():
        (folder / "README.md").write_text(add_notes((folder / "README.md").read_text()) + "\n![](plots/curve.png)\n")
        (folder / "plots").mkdir()
        (folder / "plots/curve.png").write_bytes(b"picture")
    (folder / "LICENSE").write_text("Our terms.")
    return folder


def with_no_file_name(files):
    """The samples were trained on text.txt or rows.jsonl, and calibrated on "The data"."""
    manifest, changed = json.loads(files[MANIFEST]), {}
    for run in ("training", "calibration"):
        manifest["provenance"].get(run, {}).pop("data", None)
    if "README.md" in files:
        private = f"Private rows {manifest['provenance'].get('calibration', {}).get('data_sha256', '')[:8]}"
        card = files["README.md"].replace(b"Trained on `text.txt`,", b"Trained on data")
        changed["README.md"] = card.replace(b"The data, held", f"{private}, held".encode())
    return files | changed | {MANIFEST: json.dumps(manifest)}


def assert_only_the_code_is_new(before, folder):
    def kept(files):
        config = json.loads(files["config.json"])
        config.get("custom_pipelines", {}).pop("decision", None)  # it comes with the new code
        config["auto_map"].pop("AutoModelForMaskedLM", None)  # and so does this
        others = {name: content for name, content in files.items() if not name.endswith((".py", ".md", MANIFEST))}
        return others | {"config.json": config}

    def records(files):
        return {key: json.loads(files[MANIFEST])[key] for key in ("family", "weights_variant", "provenance")}

    def text(files):
        lines = FILES_SECTION.sub("", files.get("README.md", b"").decode()).splitlines()
        return [line for line in lines if not line.startswith("- Written by")]

    before, after = with_no_file_name(before), read_folder(folder)
    assert (kept(after), records(after), text(after)) == (kept(before), records(before), text(before))
    review = review_code(folder)
    assert (review.known, len(review.files)) == (True, 1)
    if "README.md" in after:
        assert verify(folder).manifest_sha256.encode() in after["README.md"]
        assert f"Written by hf-sedd {version('hf-sedd')},".encode() in after["README.md"]


@pytest.mark.parametrize("name", list(frozen_artifacts()))
def test_every_frozen_artifact_gets_todays_code_and_keeps_the_rest(frozen, stranger, tmp_path, name):
    folder = authored(frozen / name, tmp_path / "model")
    before = read_folder(folder)

    assert runner(app)("refresh", folder).exit_code == 0

    assert_only_the_code_is_new(before, folder)
    assert review_code(folder).release == "installed"
    if (recorded := frozen / f"{name}.json").exists():
        then = json.loads(recorded.read_text())
        assert_as_released(stranger.run(LOAD + then["code"], source=folder, options={}), then["result"], 1e-3)


@pytest.mark.parametrize("name", [name for name in frozen_artifacts() if "checkpoint" not in name])
def test_no_line_of_a_released_card_is_taken_for_its_authors(frozen, name):
    card = (frozen / name / "README.md").read_text()
    assert [line for line in card_lines(card) if line.text and line.digest not in generated_lines(card)] == []


@pytest.mark.parametrize("name", list(frozen_artifacts()))
def test_every_frozen_artifact_is_the_same_model_when_it_is_saved_in_shards(frozen, tmp_path, name):
    old = describe(frozen / name).manifest
    (family,) = (each for each in declared_families() if each.name == old.family)
    family.model_class().from_pretrained(frozen / name).save_pretrained(tmp_path, max_shard_size="40KB")
    assert model_digests(old) <= model_digests(describe(tmp_path).manifest)


def test_a_repo_is_refreshed_without_running_its_code_and_published_again(hub, frozen, tmp_path):
    folder = authored(frozen / "0.1.0/system_one", tmp_path / "model")
    (folder / "modeling_system_one.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    seal(folder, overwrite=True)
    commit = hub.put(REPO, folder)
    before = hub.files(REPO)

    refresh(f"{REPO}@{commit}", tmp_path / "out")

    assert_only_the_code_is_new(before, tmp_path / "out")
    assert not (tmp_path / "ran").exists()
    publish(tmp_path / "out", REPO)
    assert hub.files(REPO).keys() == read_folder(tmp_path / "out").keys()
    assert review_code(REPO).known


def test_shards_stay_as_they_are_and_a_second_refresh_changes_nothing(pristine, tmp_path):
    folder = authored(pristine(sharded=True), tmp_path / "model")
    (folder / "model.sig").write_text("of this very manifest")
    before = read_folder(folder)

    refresh(folder, tmp_path / "out")
    refresh(tmp_path / "out")

    assert read_folder(tmp_path / "out") == before == read_folder(folder)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    ("name", "secret"), [("sedd_trained", b"text.txt"), ("causal_trained", b"rows.jsonl"), ("head", b"The data")]
)
def test_the_name_of_a_data_file_is_dropped(frozen, tmp_path, name, secret, line_end):
    folder = shutil.copytree(frozen / "0.2.0/artifacts" / name, tmp_path / "model")
    (folder / "README.md").write_bytes((folder / "README.md").read_bytes().replace(b"\n", line_end))
    assert secret in (folder / MANIFEST).read_bytes()

    refresh(folder)

    card = (folder / "README.md").read_text()
    assert secret not in (folder / MANIFEST).read_bytes() + card.encode()
    assert "model-index" in card and line_end in (folder / "README.md").read_bytes()
    assert [line for line in card_lines(card) if line.text and line.digest not in generated_lines(card)] == []


def test_a_name_that_was_chosen_stays_and_new_versions_are_not_taken_for_notes(tmp_path, monkeypatch):
    model = tiny_sedd()
    model.provenance = {"training": {"dataset": "Plays", "data_sha256": "0" * 64}}
    with monkeypatch.context() as earlier:
        earlier.setattr("hub_audit.modeling.saving.version", lambda package: "0.0.1")
        save_artifact(model, tmp_path)

    assert refresh(tmp_path).provenance["training"]["dataset"] == "Plays"

    card = (tmp_path / "README.md").read_text()
    assert "Trained on `Plays`," in card and "0.0.1" not in card
    assert [line for line in card_lines(card) if line.text and line.digest not in generated_lines(card)] == []


def test_the_signature_of_the_old_code_goes(frozen, tmp_path):
    folder = authored(frozen / "0.1.0/sedd", tmp_path / "model")
    (folder / "model.sig").write_text("of the old manifest")
    refresh(folder)
    assert not (folder / "model.sig").exists()


@pytest.mark.parametrize("name", ["sedd_trained", "masked_lm"])
@pytest.mark.parametrize("place", ["folder", "repo"])
def test_converting_an_artifact_loses_nothing(hub, frozen, tmp_path, name, place):
    folder = authored(frozen / "0.2.0/artifacts" / name, tmp_path / "model")
    hub.put(REPO, folder)
    assert runner(hf_sedd_app)("convert", folder if place == "folder" else REPO, tmp_path / "out").exit_code == 0
    assert_only_the_code_is_new(read_folder(folder), tmp_path / "out")


def test_converting_adds_a_missing_tokenizer_and_replaces_none(frozen, tmp_path):
    model = tiny_sedd()
    model.tokenizer.save_pretrained(tmp_path / "tokenizer")
    vocabulary, model.tokenizer = model.tokenizer.get_vocab(), None
    model.save_pretrained(tmp_path / "bare")

    hf_sedd.convert(tmp_path / "bare", tmp_path / "out", tokenizer=tmp_path / "tokenizer")

    assert hf_sedd.load(tmp_path / "out").tokenizer.get_vocab() == vocabulary
    with pytest.raises(ValueError, match="a tokenizer of its own"):
        hf_sedd.convert(frozen / "0.2.0/artifacts/masked_lm", tmp_path / "other", tokenizer=tmp_path / "tokenizer")


@pytest.mark.parametrize(
    ("make", "name"),
    [(system_one.wrap, "causal"), (system_one.wrap, "sedd"), (hf_sedd.wrap, "masked_lm"), (hf_sedd.convert, "causal")],
)
def test_the_refusal_of_an_artifact_names_the_command(frozen, tmp_path, make, name):
    with pytest.raises(ValueError, match="`hub-audit refresh`"):
        make(frozen / "0.2.0/artifacts" / name, tmp_path / "out")


def test_what_cannot_be_refreshed_is_refused_and_left_alone(hub, frozen, tmp_path):
    tiny_toy().save_pretrained(tmp_path / "toy")
    damaged = authored(frozen / "0.1.0/sedd", tmp_path / "damaged")
    (damaged / "tokenizer.json").write_text("{}")
    linked = shutil.copytree(frozen / "0.1.0/sedd", tmp_path / "linked")
    (linked / "LICENSE").symlink_to(damaged / "LICENSE")
    hub.put(REPO, frozen / "0.1.0/sedd")
    before = read_folder(tmp_path)

    for error, message, arguments in [
        (ValueError, "no installed package declares", [tmp_path / "toy"]),
        (ValueError, "carries none of our code", [frozen / "sealed-2-lock-1/sealed", tmp_path / "out"]),
        (ValueError, "Give a folder to write", [REPO]),
        (ArtifactError, "tokenizer.json", [damaged]),
        (ArtifactError, "leads it out of the folder", [linked]),
        (FileExistsError, "not empty", [REPO, tmp_path / "toy"]),
    ]:
        with pytest.raises(error, match=message):
            refresh(*arguments)
    with pytest.raises(ArtifactError, match="not the pinned one"):
        refresh(REPO, tmp_path / "out", manifest_sha256="0" * 64)
    assert read_folder(tmp_path) == before


def test_the_declared_families_are_the_classes_that_they_name():
    classes = {family: family.model_class() for family in declared_families()}
    diffusion = {hf_sedd.SEDDModel, MASKED_LM.installed, hf_sedd.DecoderModel}
    assert {*classes.values()} == {*diffusion, system_one.SystemOneModel}
    for family, model in classes.items():
        assert (family.name, family.model_type) == (model.family, model.config_class.model_type)
