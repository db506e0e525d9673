"""A figure, a recipe or a calibration leaves when the weights that it describes do, and an author's notes stay."""

import json
import shutil

import pytest
import torch
from huggingface_hub import ModelCard
from transformers import AutoModel

import hf_sedd
import system_one
from hub_audit import ArtifactError, describe, publish, seal, verify
from hub_audit.modeling.output import save_artifact
from system_one import Calibration, SystemOneModel
from tests.end_to_end.test_frozen import FROZEN
from tests.end_to_end.test_main_job import LOAD
from tests.loopback_hub import read_folder

REPO = "tester/model"
MANIFEST = "inference_metadata.json"
NOTES = [
    "Made for the night shift.",
    "- Ask Robin before retraining.",
    "## Thanks",
    "| Team | Use |\n|---|---|\n| A | 1 |",
]
# Each is in the card of its artifact, and is true of those weights alone.
CLAIMS = {
    "sedd_trained": ["bits per token", "model-index", "Trained on", "`batch_size`", "Weights: `ema`", "## Likelihood"],
    "promise": ["model-index", "calibration.json", "weights are unchanged"],
}
CHANGE = "next(model.parameters()).data.view(-1)[-1] += 0.5\n"
ROWS = [{"text": f"{word} number {index}", "kind": word} for index in range(12) for word in ("card", "loan")]
QUESTIONS = {"kind": {"type": "choice", "criteria": {"card": None, "loan": None}}}
pytestmark = pytest.mark.filterwarnings("ignore:The weights have changed")


def add_notes(card):
    card = card.replace("\n## Use\n", f"\n{NOTES[0]}\n\n## Use\n", 1)
    card = card.replace("\n## Provenance\n\n", f"\n## Provenance\n\n{NOTES[1]}\n", 1)
    card = card.replace("library_name:", "license: mit # agreed with legal\nlanguage:\n- en\nlibrary_name:", 1)
    return f"{card}\n{NOTES[2]}\n\n{NOTES[3]}\n"


def load(source, **options):
    is_diffusion = describe(source).manifest.family == "sedd"
    return hf_sedd.load(source, **options) if is_diffusion else SystemOneModel.from_pretrained(source, **options)


def changed(model):
    exec(CHANGE, {"model": model})
    return model


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Trained and calibrated artifacts as 0.2.0 wrote them, and with the cards and code of today."""
    folder = tmp_path_factory.mktemp("samples")
    shutil.unpack_archive(FROZEN / "0.2.0.zip", folder)
    (folder / "artifacts").rename(folder / "released")
    for name in CLAIMS:
        source = folder / "released" / name
        figures = ModelCard.load(source / "README.md").data.eval_results
        model = load(source)
        context = {"bound": hf_sedd.evaluate(model, "to be " * 9), "held_out": True} if "sedd" in name else {}
        save_artifact(model, folder / "current" / name, eval_results=figures, **context)
    return folder


@pytest.fixture(params=CLAIMS)
def name(request):
    return request.param


@pytest.fixture(params=["released", "current"])
def age(request):
    return request.param


def with_notes(sample, folder):
    shutil.copytree(sample, folder)
    card = add_notes((folder / "README.md").read_text())
    assert all(text in card for text in (*CLAIMS[sample.name], *NOTES))
    (folder / "README.md").write_text(card)
    return folder


@pytest.fixture
def noted(samples, age, name, tmp_path):
    return with_notes(samples / age / name, tmp_path / "model")


@pytest.fixture
def current(samples, name, tmp_path):
    return with_notes(samples / "current" / name, tmp_path / "model")


def assert_has_notes(card):
    assert [card.count(note) for note in NOTES] == [1] * len(NOTES)
    assert card.index(NOTES[0]) < card.index("## Use") < card.index("## Provenance") < card.index(NOTES[1])
    assert "license: mit # agreed with legal" in card
    assert ModelCard(card).data.language == ["en"]


def assert_records_left(files, name):
    card, manifest = files["README.md"].decode(), json.loads(files[MANIFEST])
    assert [claim for claim in CLAIMS[name] if claim in card] == []
    assert card.count("## Use") == card.count("from_pretrained(") == card.count("Written by") == 1
    assert manifest["files"]["model.safetensors"]["sha256"] in card
    assert not {"training", "calibration"} & manifest["provenance"].keys()
    assert manifest["weights_variant"] is None
    assert "calibration.json" not in files


def assert_records_stayed(files, before, name):
    manifest, old = json.loads(files[MANIFEST]), json.loads(before[MANIFEST])
    assert [claim for claim in CLAIMS[name] if claim not in files["README.md"].decode()] == []
    assert old["provenance"].items() <= manifest["provenance"].items()
    assert manifest["weights_variant"] == old["weights_variant"]
    assert ("calibration.json" in files) == ("calibration.json" in before)
    assert_has_notes(files["README.md"].decode())


def test_changed_weights_pushed_to_their_repo_take_their_records_with_them(hub, noted, name):
    parent = publish(noted, REPO)

    changed(load(REPO)).push_to_hub(REPO)

    assert_records_left(hub.files(REPO), name)
    assert_has_notes(card := hub.files(REPO)["README.md"].decode())
    assert f"`{REPO}` at commit `{parent.commit}`" in card
    assert ModelCard(card).data.base_model != REPO


def test_changed_weights_saved_in_place_and_published_do_too(hub, noted, name):
    publish(noted, REPO)

    changed(load(noted)).save_pretrained(noted)
    publish(noted, REPO)

    for files in (read_folder(noted), hub.files(REPO)):
        assert_records_left(files, name)
        assert_has_notes(files["README.md"].decode())


def test_an_artifacts_own_code_does_the_same(hub, stranger, current, name):
    publish(current, REPO)

    stranger.run(LOAD + CHANGE + "model.push_to_hub(source)", source=REPO, options={})
    stranger.run(LOAD + CHANGE + "model.save_pretrained(source)", source=current, options={})

    for files in (read_folder(current), hub.files(REPO)):
        assert_records_left(files, name)
        assert_has_notes(files["README.md"].decode())


@pytest.mark.parametrize("options", [{}, {"max_shard_size": "20KB"}])
def test_the_same_weights_keep_their_records_in_any_shards(hub, noted, name, options):
    before = read_folder(noted)
    publish(noted, REPO)

    load(REPO).push_to_hub(REPO, **options)
    load(noted).save_pretrained(noted, **options)
    assert (len(list(noted.glob("*.safetensors"))) > 1) == bool(options)
    for files in (read_folder(noted), hub.files(REPO)):
        assert_records_stayed(files, before, name)

    load(REPO).push_to_hub(REPO, max_shard_size="30KB")
    assert_records_stayed(hub.files(REPO), before, name)


def test_so_they_do_with_the_artifacts_own_code(stranger, current, name):
    before = read_folder(current)
    stranger.run(LOAD + "model.save_pretrained(source, max_shard_size='20KB')", source=current, options={})
    assert_records_stayed(read_folder(current), before, name)


def test_the_weights_are_known_again_in_a_wider_type_after_their_files_have_gone(hub, current, name, tmp_path):
    before = read_folder(current)
    publish(current, REPO)
    model = load(current, dtype=torch.float64)
    shutil.rmtree(current)

    model.push_to_hub(REPO, max_shard_size="20KB")

    assert_records_stayed(hub.files(REPO), before, name)


def test_rounded_weights_keep_their_recipe_and_calibration_but_no_figure(current):
    before = load(current)

    load(current, dtype=torch.bfloat16).save_pretrained(current)

    after, card = load(current), (current / "README.md").read_text()
    before.provenance.pop("same_model_as", None)  # it had that from a calibration that was saved in a newer format
    assert (after.provenance, after._fitted()) == (before.provenance, before._fitted())
    assert "model-index" not in card
    assert "bits per token" not in card
    assert_has_notes(card)


def test_a_change_is_not_taken_for_rounding(current, name):
    changed(load(current, dtype=torch.bfloat16)).save_pretrained(current)
    assert_records_left(read_folder(current), name)


def test_another_state_dict_is_a_change(current, name):
    other = changed(load(current)).state_dict()
    load(current).save_pretrained(current, state_dict=other)
    assert_records_left(read_folder(current), name)


def test_a_change_after_a_first_save_is_seen_too(current, name, tmp_path):
    model = load(current)
    model.save_pretrained(tmp_path / "elsewhere")
    changed(model).save_pretrained(current)
    assert_records_left(read_folder(current), name)


def test_a_card_that_was_copied_beside_other_weights_is_published_without_its_figures(hub, noted, name, tmp_path):
    changed(load(noted)).save_pretrained(tmp_path / "other")
    shutil.copy(noted / "README.md", tmp_path / "other")

    publish(tmp_path / "other", REPO)

    assert_records_left(hub.files(REPO), name)
    assert_has_notes(hub.files(REPO)["README.md"].decode())


def test_weights_that_were_replaced_by_hand_and_sealed_lose_their_records(samples, tmp_path):
    folder = with_notes(samples / "current/sedd_trained", tmp_path / "model")
    changed(load(folder)).save_pretrained(tmp_path / "other")
    shutil.copy(tmp_path / "other/model.safetensors", folder)

    seal(folder, overwrite=True)

    assert_records_left(read_folder(folder), "sedd_trained")
    assert_has_notes((folder / "README.md").read_text())


def test_a_calibration_is_not_sealed_beside_other_weights(samples, tmp_path):
    folder = with_notes(samples / "current/promise", tmp_path / "model")
    changed(load(folder)).save_pretrained(tmp_path / "other")
    shutil.copy(tmp_path / "other/model.safetensors", folder)
    with pytest.raises(ArtifactError, match="fitted to other weights"):
        seal(folder, overwrite=True)


FINE_TUNE = """
import torch
from transformers import Trainer, TrainingArguments

rows = [{"input_ids": torch.arange(3, 11), "labels": torch.arange(3, 11)}] * 4
settings = dict(max_steps=2, save_steps=1, use_cpu=True, report_to="none", remove_unused_columns=False)
trainer = Trainer(model, TrainingArguments(out, **settings), train_dataset=rows)
trainer.train()
trainer.save_model()
"""


@pytest.mark.parametrize("name", ["sedd_trained", "causal_trained"])
@pytest.mark.parametrize("code", ["installed", "remote"])
def test_what_the_stock_trainer_makes_names_its_parent_and_not_its_recipe(hub, stranger, samples, tmp_path, name, code):
    load(samples / "released" / name).save_pretrained(tmp_path / "parent")
    parent = publish(tmp_path / "parent", REPO)
    assert "training" in load(REPO).provenance

    if code == "remote":
        stranger.run(LOAD + FINE_TUNE, source=REPO, options={}, out=tmp_path / "out")
    else:
        exec(FINE_TUNE, {"model": load(REPO), "out": tmp_path / "out"})
    publish(tmp_path / "out", "tester/child")

    assert_records_left(hub.files("tester/child"), "sedd_trained")
    assert ModelCard(hub.files("tester/child")["README.md"].decode()).data.base_model == REPO
    origin = load("tester/child").provenance
    assert (origin["revision"], origin["base_manifest_sha256"]) == (parent.commit, parent.manifest_sha256)


def test_an_artifacts_own_code_gives_a_new_repo_a_card_whose_example_runs(hub, stranger, samples, name):
    stranger.run(LOAD + "model.push_to_hub(repo)", source=samples / "current" / name, options={}, repo=REPO)

    card = ModelCard(hub.files(REPO)["README.md"].decode())
    assert card.data.library_name == "transformers"
    assert verify(REPO).manifest_sha256 in card.text
    stranger.run(card.text.split("```")[1].removeprefix("python"))


def test_dropping_a_calibration_is_said_and_a_new_one_is_kept(samples, tmp_path):
    source = samples / "current/promise"
    with pytest.warns(UserWarning, match="without it and without its promises"):
        changed(load(source)).save_pretrained(tmp_path / "dropped")
    assert load(tmp_path / "dropped").calibration == Calibration()

    model = changed(load(source))
    model.calibration = Calibration({"noul": 3.0})
    model.save_pretrained(tmp_path / "kept")
    assert load(tmp_path / "kept").calibration == Calibration({"noul": 3.0})
    assert "calibration" not in load(tmp_path / "kept").provenance


def trained_in_memory(model):
    model.train()
    for weight in model.parameters():
        weight.data += 0.01
    return model.eval()


def test_a_promise_is_withdrawn_from_a_model_that_was_trained_in_memory_but_not_from_a_cast_one(samples):
    model = load(samples / "current/promise")
    model.train().bfloat16().float().eval().system_one("A card.", QUESTIONS)
    assert model.calibration.abstains

    with pytest.warns(UserWarning, match="without its promises"):
        answer = trained_in_memory(model).system_one("A card.", QUESTIONS)["answers"]["kind"]
    assert ("abstained" in answer, model.calibration) == (False, Calibration())


def test_a_calibration_that_was_never_saved_leaves_when_the_weights_are_trained(samples, tmp_path):
    model = system_one.calibrate(load(samples / "released/causal"), ROWS, QUESTIONS, progress=False).model
    trained_in_memory(model).save_pretrained(tmp_path)
    assert not (tmp_path / "calibration.json").exists()
    assert "calibration" not in load(tmp_path).provenance


@pytest.mark.parametrize("code", ["installed", "remote"])
def test_calibrating_trained_weights_keeps_nothing_of_their_parents_fit_or_recipe(samples, tmp_path, code):
    load(samples / "released/causal_trained").save_pretrained(tmp_path / "parent")
    if code == "remote":
        parent = AutoModel.from_pretrained(tmp_path / "parent", trust_remote_code=True)
    else:
        parent = load(tmp_path / "parent")
    inherited = parent.calibration.priors.keys() | parent.calibration.temperatures.values()
    assert inherited

    system_one.calibrate(trained_in_memory(parent), ROWS, QUESTIONS, out=tmp_path / "out", progress=False)

    model = load(tmp_path / "out")
    assert model.provenance.keys() & {"training", "calibration"} == {"calibration"}
    assert model.calibration.priors
    assert not inherited & {*model.calibration.priors, *model.calibration.temperatures.values()}


def test_no_figure_enters_the_card_of_weights_that_may_have_been_trained_on_its_rows(samples, tmp_path):
    trained_in_memory(load(samples / "released/causal")).save_pretrained(tmp_path / "trained")
    for source, has_figures in ((samples / "released/causal", True), (tmp_path / "trained", False)):
        system_one.calibrate(source, ROWS, QUESTIONS, out=tmp_path / str(has_figures), progress=False)
        assert bool(ModelCard.load(tmp_path / str(has_figures) / "README.md").data.eval_results) == has_figures


def test_training_again_by_the_same_recipe_keeps_that_recipe(samples, tmp_path):
    first = system_one.train(samples / "released/causal", ROWS, QUESTIONS, tmp_path / "a", epochs=1, progress=False)
    second = system_one.train(first.path, ROWS, QUESTIONS, tmp_path / "b", epochs=1, progress=False)
    assert second.model.provenance["training"] == first.model.provenance["training"]
    assert "weights_changed" not in second.model.provenance


def test_figures_leave_with_the_calibration_that_they_were_measured_under(samples, tmp_path):
    folder = with_notes(samples / "current/promise", tmp_path / "model")
    model = load(folder)
    model.calibration = Calibration({"noul": 3.0})

    model.save_pretrained(folder)

    assert "model-index" not in (folder / "README.md").read_text()
    assert_has_notes((folder / "README.md").read_text())


def test_a_save_that_fails_leaves_the_model_its_records(samples, tmp_path):
    model = load(samples / "current/promise")
    before = model.calibration, model.provenance
    next(model.parameters()).data[0] = torch.nan
    with pytest.raises(ArtifactError, match="NaN"):
        model.save_pretrained(tmp_path)
    assert (model.calibration, model.provenance) == before


def test_calibrating_in_place_keeps_the_notes_and_gives_new_figures(samples, age, tmp_path):
    folder = with_notes(samples / age / "promise", tmp_path / "model")
    before = ModelCard.load(folder / "README.md").data.eval_results

    system_one.calibrate(folder, ROWS, QUESTIONS, out=folder, overwrite=True, progress=False)

    card = (folder / "README.md").read_text()
    assert_has_notes(card)
    assert card.count("## Use") == card.count("from_pretrained(") == 1
    figures = ModelCard(card).data.eval_results
    assert figures and not any(figure in before for figure in figures)


def test_publishing_keeps_what_was_written_on_the_hub_and_withdraws_what_the_folder_did(hub, current):
    publish(current, REPO)
    edited = hub.files(REPO)["README.md"].replace(b"library_name:", b"datasets:\n- a/b\nlibrary_name:")
    hub.put(REPO, hub.files(REPO) | {"README.md": edited + b"\nWritten on the Hub.\n"})
    card = (current / "README.md").read_text()
    (current / "README.md").write_text(card.replace(NOTES[0], "For the day shift.").replace("language:\n- en\n", ""))

    commit = publish(current, REPO).commit

    published = ModelCard(hub.files(REPO)["README.md"].decode())
    assert [published.text.count(text) for text in ("Written on the Hub.", "day shift", "night shift")] == [1, 1, 0]
    assert (published.data.datasets, published.data.language) == (["a/b"], None)
    assert publish(current, REPO).commit == commit


def test_a_card_that_was_written_in_a_new_repo_is_joined_by_the_folders(hub, current):
    hub.put(REPO, {"README.md": b"---\ndatasets:\n- a/b\n---\n\nWritten beforehand.\n"})
    hub.repos[REPO].private = True
    publish(current, REPO)
    card = hub.files(REPO)["README.md"].decode()
    assert_has_notes(card)
    assert ("Written beforehand." in card, ModelCard(card).data.datasets) == (True, ["a/b"])


def test_the_figures_of_an_overwritten_model_leave_with_it(hub, current):
    theirs = b"---\nlicense: mit\nmodel-index:\n- name: m\n  results: []\n---\nOurs.\n"
    hub.put(REPO, {"README.md": theirs, "model.safetensors": b"theirs"})
    load(current).push_to_hub(REPO, overwrite=True, private=False)
    assert hub.files(REPO)["README.md"] == b"---\nlicense: mit\n---\nOurs.\n"


@pytest.mark.parametrize(
    "as_saved",
    [
        lambda card: card.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda card: card.replace("|---|---|", "| --- | --- |").replace("\n- It", "\n* It").encode(),
        lambda card: card.encode() + "\nCafé\n".encode("cp1252"),
    ],
    ids=["windows", "formatted", "cp1252"],
)
def test_a_card_is_read_as_editors_save_it(samples, age, tmp_path, as_saved):
    folder = with_notes(samples / age / "sedd_trained", tmp_path / "model")
    saved = as_saved((folder / "README.md").read_text())
    (folder / "README.md").write_bytes(saved)

    changed(load(folder)).save_pretrained(folder)

    card = (folder / "README.md").read_bytes()
    assert [text for text in (b"model-index", b"`batch_size`", b"Trained on") if text in card] == []
    assert card.count(b"It imitates the text") == card.count(NOTES[0].encode()) == 1
    assert (b"Caf\xe9" in card, b"\r\n" in card) == (b"Caf\xe9" in saved, b"\r\n" in saved)


@pytest.mark.parametrize(
    "figures", ["model-index:\n- name: m\n  results: []\nlicense: mit", '{"model-index": [], "license": "mit"}']
)
def test_a_card_that_is_all_its_authors_loses_only_its_figures(current, figures):
    text = "# Mine\n\n## Training\n\nTrained on `ours`.\n"
    (current / "README.md").write_text(f"---\n{figures}\n---\n{text}")
    changed(load(current)).save_pretrained(current)
    assert (current / "README.md").read_text() == f"---\nlicense: mit\n---\n{text}"
