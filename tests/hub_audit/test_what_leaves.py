"""Only the model leaves the machine, and only once its visibility and its card are settled."""

import json
import shutil

import pytest
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM

from hub_audit import ArtifactError, publish, seal, verified, verify
from tests.hub_audit.libraries import BASE, flip_a_byte, save_adapter, save_pipeline, write_files
from tests.hub_audit.tiny import tiny_model
from tests.loopback_hub import Refusal, read_folder
from tests.stranger import CHECKOUT

REPO = "tester/model"
MANIFEST = "inference_metadata.json"
ADDED = {MANIFEST, "README.md", ".gitattributes"}
CLUTTER = [
    *("prod.env", "credentials.json", "id_rsa", "train.json", "customers.xlsx", "key.pem", "mlruns/0/meta.yaml"),
    *("mlruns/0/model/config.json", "venv/pyvenv.cfg", "venv/lib/site-packages/torch/__init__.py"),
    *("db_config.json", "train.py", "notes.txt", "patients.h5", "scaler.pkl", "backup/model.safetensors"),
    *("license_keys.txt", "onnx/calibration_rows.json"),
]


def configure(path, **settings):
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


def sent(hub):
    return [each for each in hub.requests if each.startswith(("PUT", "POST")) and "validate-yaml" not in each]


def faulty_files(action, *arguments, **options):
    with pytest.raises(ArtifactError) as refusal:
        action(*arguments, **options)
    return [fault.file for fault in refusal.value.faults]


@pytest.mark.parametrize("kind", ["transformers", "diffusers"])
def test_secrets_data_and_links_stay_at_home_and_are_named(kind, hub, cli, plain, tmp_path):
    folder = plain if kind == "transformers" else save_pipeline(tmp_path / "pipeline")
    model = set(read_folder(folder))
    write_files(folder, dict.fromkeys(CLUTTER, b"SECRET"))
    write_files(tmp_path / "elsewhere", {"config.json": b"SECRET"})
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    (folder / "linked.json").symlink_to(tmp_path / "elsewhere/config.json")

    sealing, publishing = cli("seal", folder), cli("publish", folder, REPO)

    assert set(hub.files(REPO)) == model | ADDED
    published = b"".join(hub.files(REPO).values())
    for name in (*CLUTTER, "linked/", "linked.json"):
        assert name.partition("/")[0] in sealing.stdout
        assert name.encode() not in published
    assert b"SECRET" not in published
    assert {line.split()[1] for line in publishing.stderr.splitlines() if "upload " in line} == model | ADDED
    assert verify(REPO).manifest_sha256 == verify(folder).manifest_sha256


def test_clutter_inside_a_pipelines_part_stays_at_home(tmp_path):
    folder = save_pipeline(tmp_path)
    model = set(read_folder(folder))
    write_files(folder, dict.fromkeys(["unet/prod.env", "unet/old/config.json"], b"{}"))
    result = seal(folder)
    assert (set(result.manifest.files), result.left_out) == (model, ["unet/old/", "unet/prod.env"])


@pytest.mark.parametrize("name", ["labels.csv", "./labels.tsv", "maps/labels.txt"])
def test_a_file_that_a_config_names_is_hashed_and_published(hub, plain, name):
    configure(write_files(plain, {name: b"0,billing\n"}) / "config.json", label_map={"file": name})
    seal(plain)
    publish(plain, REPO)

    name = name.removeprefix("./")
    assert hub.files(REPO)[name] == b"0,billing\n"
    flip_a_byte(plain / name)
    assert faulty_files(verify, plain) == [name]


def test_a_config_cannot_name_training_data_keys_or_what_is_outside(plain):
    model = set(read_folder(plain))
    write_files(plain, dict.fromkeys(["rows.json", "held_out.csv", "prod.env", "../outside.csv"], b"x"))
    arguments = {"train_file": "rows.json", "training_args": {"file": "held_out.csv"}}
    configure(plain / "config.json", **arguments, settings="prod.env", labels="../outside.csv", long="x" * 5000)
    assert set(seal(plain).manifest.files) == model


@pytest.mark.parametrize("pattern", ["maps/labels.csv", "maps", "maps/", "**/*.csv"])
def test_any_other_file_needs_include_and_stays_included(hub, cli, plain, pattern):
    write_files(plain, {"maps/labels.csv": b"0,billing\n", "maps/.DS_Store": b""})
    assert seal(plain).left_out == ["maps/"]
    assert "--overwrite" in cli("seal", plain, "--include", pattern).stderr

    cli("seal", plain, "--include", pattern, "--overwrite")
    seal(plain, overwrite=True)
    publish(plain, REPO)

    assert [name for name in hub.files(REPO) if name.startswith("maps")] == ["maps/labels.csv"]


@pytest.mark.parametrize(
    ("pattern", "message"), [("lables.csv", "matches no file"), ("../plain", "inside"), ("/etc", "inside")]
)
def test_an_include_that_takes_nothing_is_refused(cli, plain, pattern, message):
    assert message in cli("seal", plain, "--include", pattern).stderr
    assert not (plain / MANIFEST).exists()


def test_the_models_own_code_goes_with_it_and_loads(hub, plain):
    code = {
        "modeling_own.py": b"import transformers\nfrom .scales import SCALE\n"
        b"class Own(transformers.LlamaForCausalLM):\n    scale = SCALE\n",
        "scales.py": b"SCALE = 3\n",
    }
    write_files(plain, code | {"train.py": b"PASSWORD = 1\n"})
    configure(plain / "config.json", auto_map={"AutoModelForCausalLM": "modeling_own.Own"})
    seal(plain)
    publish(plain, REPO)

    assert {name for name in hub.files(REPO) if name.endswith(".py")} == set(code)
    assert AutoModelForCausalLM.from_pretrained(verified(REPO), trust_remote_code=True).scale == 3


def test_every_module_of_a_routed_sentence_encoder_is_sealed(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Router

    from tests.system_one.tiny_encoders import sentence_encoder_folder

    encoder = SentenceTransformer(str(sentence_encoder_folder(tmp_path / "encoder")), device="cpu")
    width = encoder.encode("a").size
    router = Router.for_query_document([Dense(width, 4)], [Dense(width, 4)])
    SentenceTransformer(modules=[*encoder, router], device="cpu").save(str(tmp_path / "routed"))

    result = seal(tmp_path / "routed")

    assert set(result.manifest.files) == read_folder(tmp_path / "routed").keys() - ADDED
    assert sum(name.count("/") == 2 for name in result.manifest.weight_files) == 2


def test_a_loadable_file_added_later_is_a_fault_and_clutter_is_not(plain):
    seal(plain)
    write_files(plain, dict.fromkeys(["prod.env", "train.json", "venv/lib/config.json"], b"{}"))
    verify(plain)
    loadable = ["extra.py", "onnx/model.onnx", "pytorch_model.bin", "vocab.txt"]
    assert faulty_files(verify, write_files(plain, dict.fromkeys(loadable, b"{}"))) == loadable


def test_code_that_a_config_names_is_a_fault_even_beside_the_users_scripts(plain):
    configure(write_files(plain, {"train.py": b""}) / "config.json", auto_map={"AutoModel": "later.Model"})
    seal(plain)
    assert faulty_files(verify, write_files(plain, {"later.py": b""})) == ["later.py"]


def test_no_link_is_followed_out_of_the_folder(hub, plain, tmp_path):
    write_files(tmp_path, {"private/rows.csv": b"SECRET", "private/chart.png": b"SECRET"})
    (plain / "vocab.txt").symlink_to(tmp_path / "private/rows.csv")
    assert faulty_files(seal, plain) == ["vocab.txt"]
    (plain / "vocab.txt").unlink()

    (plain / "data").symlink_to(tmp_path / "private")
    assert faulty_files(seal, plain, include="data/rows.csv") == ["data/rows.csv"]

    seal(plain)
    (plain / "README.md").write_text("![](data/chart.png)")
    assert faulty_files(publish, plain, REPO) == ["data/chart.png"]
    assert not hub.repos


def test_a_snapshot_of_the_hub_cache_is_sealed_and_published(hub, plain):
    hub.put(BASE, plain)
    snapshot = snapshot_download(BASE)
    seal(snapshot)
    publish(snapshot, REPO)
    assert hub.files(REPO).items() >= read_folder(plain).items()


def test_an_adapter_names_nothing_but_the_model_in_its_local_base(plain, tmp_path):
    model, folder = set(read_folder(plain)), save_adapter(tmp_path / "adapter", plain)
    write_files(plain, dict.fromkeys(CLUTTER, b"SECRET"))
    assert set(seal(folder).manifest.provenance["files"]) == model


def test_sealing_the_same_weights_again_keeps_their_base(hub, plain):
    commit = hub.put(BASE, plain)
    seal(plain, base=BASE)
    hub.put(BASE, hub.files(BASE) | {"config.json": b"{}"})
    write_files(plain, {"labels.csv": b""})
    assert seal(plain, include="labels.csv", overwrite=True).manifest.provenance["revision"] == commit


def test_an_older_seal_verifies_but_is_published_only_once_it_is_made_again(hub, cli, tmp_path):
    shutil.unpack_archive(CHECKOUT / "tests/end_to_end/frozen/signed-seal-0.2.0.zip", tmp_path)
    folder = tmp_path / "sealed"
    assert verify(folder, public_key=tmp_path / "key.pub").signature == "verified"
    assert "`publish` refuses it" in cli("seal", folder).stderr

    refusal = cli("publish", folder, REPO)

    assert (refusal.exit_code, hub.requests) == (2, [])
    assert "mlruns/0/meta.yaml, prod.env, train.py" in refusal.stderr
    cure = refusal.stderr.split("`")[1].split()[1:]
    assert cli(*cure).exit_code == cli("publish", folder, REPO).exit_code == 0
    assert set(hub.files(REPO)) == {"config.json", "model.safetensors", "labels.csv", "LICENSE", *ADDED}


def test_our_own_artifact_takes_no_script_when_it_is_sealed_again(artifact):
    assert faulty_files(seal, write_files(artifact, {"train.py": b""}), overwrite=True) == ["train.py"]


def test_a_licence_goes_up_however_it_is_spelt(hub, artifact):
    names = ["LICENCE", "License.md", "NOTICE.txt", "USE_POLICY.md"]
    publish(write_files(artifact, dict.fromkeys(names, b"Terms")), REPO)
    assert hub.files(REPO).keys() >= set(names)


@pytest.mark.parametrize("options", [[], ["--create-pr"], ["--dry-run"]])
def test_a_private_model_never_goes_to_a_public_repo(hub, cli, artifact, options):
    hub.put(REPO, artifact)
    result = cli("publish", artifact, REPO, "--private", *options)
    assert (result.exit_code, sent(hub)) == (2, [])
    assert f"{REPO} is public" in result.stderr


def test_a_public_repos_first_model_must_be_called_public(hub, cli, artifact):
    hub.put(REPO, {".gitattributes": b"", "README.md": b"Made on the website."})
    result = cli("publish", artifact, REPO)
    assert (result.exit_code, sent(hub), "Pass --public" in result.stderr) == (2, [], True)
    assert cli("publish", artifact, REPO, "--public").exit_code == 0


def test_push_to_hub_keeps_a_private_model_from_a_public_repo(hub):
    hub.put(REPO, {".gitattributes": b""})
    with pytest.raises(ValueError, match="is public"):
        tiny_model().push_to_hub(REPO, private=True)
    assert sent(hub) == []


def test_a_public_repo_that_appears_meanwhile_is_refused_too(hub, artifact):
    hub.before("/api/repos/create", lambda: hub.put(REPO, {".gitattributes": b""}))
    with pytest.raises(ValueError, match="is public"):
        publish(artifact, REPO, private=True)
    assert sent(hub) == ["POST /api/repos/create"]


def test_the_plan_is_told_before_anything_is_sent(hub, artifact):
    seen = []
    publish(artifact, REPO, on_plan=lambda plan: seen.append((plan.private, set(plan.uploaded), sent(hub))))
    assert seen == [(True, set(hub.files(REPO)), [])]


@pytest.mark.parametrize(
    ("front_matter", "reason"),
    [("license: Apache 2", '"license" must'), ("base_model: /home/me/base", '"base_model"'), ("tags: [a", "YAML")],
)
def test_a_card_that_the_hub_rejects_is_found_before_the_repo_is_made(hub, cli, plain, front_matter, reason):
    seal(write_files(plain, {"README.md": f"---\n{front_matter}\n---\n".encode()}))
    result = cli("publish", plain, REPO)
    assert (result.exit_code, sent(hub), hub.repos) == (2, [], {})
    assert reason in result.stderr


def test_a_private_model_gets_no_public_space(hub, cli, artifact):
    hub.put(f"spaces/{REPO}", {"README.md": b""})
    result = cli("publish", artifact, REPO, "--space", "--overwrite")
    assert (result.exit_code, sent(hub)) == (2, [])
    assert f"The Space {REPO} is public" in result.stderr
    assert cli("publish", artifact, REPO, "--space", "--public").exit_code == 0


@pytest.mark.parametrize(
    ("step", "status", "reason"),
    [("/api/repos/create", 402, "paid plan"), ("spaces/.*/commit", 402, "paid plan"), ("/repos/create", 503, "later")],
)
def test_a_space_that_the_hub_refuses_leaves_the_model_published_and_says_so(hub, cli, artifact, step, status, reason):
    def refuse_once_the_model_is_up():
        if REPO in hub.repos:
            raise Refusal(status)

    hub.before(step, refuse_once_the_model_is_up, times=float("inf"))

    result = cli("publish", artifact, REPO, "--space")

    assert (result.exit_code, reason in result.stderr) == (2, True)
    assert f"The model is published, at commit {verify(REPO).commit}" in result.stderr
