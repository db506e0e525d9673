"""Every way in which an artifact's files can be wrong is refused, and every harmless difference loads."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from typing import Any

import pytest
import torch
from safetensors.torch import load, save
from transformers import AutoModel

from hub_audit import ArtifactError, verify
from hub_audit.artifact.manifest import read_manifest
from hub_audit.modeling.saving import list_saved_files
from tests.compare import assert_same
from tests.loopback_hub import read_folder

REPO = "tester/model"
MANIFEST = "inference_metadata.json"
DAMAGES = {
    "changed": (lambda data, other: data[:-2] + bytes([data[-2] ^ 1]) + data[-1:], "SHA-256"),
    "cut": (lambda data, other: data[:-1], "cut short"),
    "removed": (lambda data, other: None, "missing"),
    "swapped": (lambda data, other: other, "differs from the manifest's"),
}
STRAYS = [
    *("model.safetensors", "model.safetensors.index.json", "model.fp16.safetensors", "pytorch_model.bin"),
    *("adapter_config.json", "adapter_model.safetensors", "model.gguf", "extra.py", "custom_generate/generate.py"),
    *("added_tokens.json", "special_tokens_map.json", "vocab.json", "merges.txt", "tokenizer.model"),
    *("chat_template.jinja", "additional_chat_templates/x.jinja", "preprocessor_config.json"),
    *("calibration.json", "generation_config.json"),
]


@dataclass
class Case:
    """An artifact in a folder or on the Hub, and the installed or the remote class."""

    loader: type
    folder: Any
    hub: Any

    def __post_init__(self):
        self.files, self.manifest = read_folder(self.folder), read_manifest(self.folder)

    def load(self, changes, **options):
        """With `changes` made to its files. None removes one."""
        if self.hub:
            self.hub.put(REPO, {name: data for name, data in (self.files | changes).items() if data is not None})
            return self.loader.from_pretrained(REPO, **options)
        self.write(changes)
        try:
            return self.loader.from_pretrained(self.folder, **options)
        finally:
            self.write({name: self.files.get(name) for name in changes})

    def write(self, files):
        for name, data in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).unlink(missing_ok=True)
            if data is not None:
                (self.folder / name).write_bytes(data)

    def faults(self, changes, **options):
        with pytest.raises(Exception, match="failed its audit") as refusal:
            self.load(changes, **options)
        assert type(refusal.value).__name__ == "ArtifactError"
        causes = {}
        for fault in refusal.value.faults:
            causes[fault.file] = causes.get(fault.file, "") + fault.cause
        return causes


@pytest.fixture(
    params=[(s, p, c) for s in ("single", "sharded") for p in ("folder", "hub") for c in ("installed", "remote")],
    ids="-".join,
)
def case(request, family, pristine, tmp_path):
    shape, place, code = request.param
    source = pristine(sharded=shape == "sharded")
    remote = code == "remote" and type(AutoModel.from_pretrained(source, trust_remote_code=True))
    hub = request.getfixturevalue("hub") if place == "hub" else None
    return Case(remote or family.installed, shutil.copytree(source, tmp_path / "a folder with spaces"), hub)


def test_every_damaged_file_is_named_with_its_cause(case):
    names = list(case.manifest.files)
    # An audit lists every fault, so on the Hub, where a commit is slow to fetch, many files are damaged at once.
    groups = [case.manifest.other_files, case.manifest.weight_files] if case.hub else [[name] for name in names]
    for damage, cause in DAMAGES.values():
        for group in groups:
            changes = {name: damage(case.files[name], case.files[names[names.index(name) - 1]]) for name in group}
            faults = case.faults(changes)
            assert faults.keys() == changes.keys()
            assert all(cause in found for found in faults.values()), faults


def test_every_loadable_stray_is_named(case):
    strays = {name: b"{}" for name in STRAYS if name not in case.files}
    assert case.faults(strays).keys() == strays.keys()


def test_a_damaged_or_unpinned_manifest_is_refused(case):
    text, document = case.files[MANIFEST], json.loads(case.files[MANIFEST])
    record = document["files"]["config.json"]
    escapes = ["../config.json", "/config.json", "a/../../b", "..\\b", "C:b"]
    outside = json.dumps(document | {"files": document["files"] | dict.fromkeys(escapes, record)}).encode()

    assert case.faults({MANIFEST: outside})[MANIFEST].count("leaves the folder") == len(escapes)
    assert "missing" in case.faults({MANIFEST: None})[MANIFEST]
    assert "not valid JSON" in case.faults({MANIFEST: text[:-9]})[MANIFEST]
    assert "schema" in case.faults({MANIFEST: case.files["config.json"]})[MANIFEST]
    assert "pinned" in case.faults({MANIFEST: text + b" "}, manifest_sha256=case.manifest.sha256)[MANIFEST]


def test_harmless_differences_load(case, family, expected):
    harmless = {"README.md": b"Edited", ".DS_Store": b"x", "._model.safetensors": b"x", "training_args.bin": b"x"}
    model = case.load(harmless, manifest_sha256=case.manifest.sha256)
    assert_same(family.outputs(model), expected)


def test_weights_that_match_their_manifest_but_not_the_model_are_refused(family, artifact):
    tensors = load((artifact / "model.safetensors").read_bytes())
    name = next(name for name in sorted(tensors) if "norm" in name)
    others = {key: value for key, value in tensors.items() if key != name}
    cases = {"missing: .*": others, "does not have: .*extra": tensors | {"extra": torch.ones(1)}}
    for cause, changed in (cases | {"wrong shape": others | {name: torch.ones(3)}}).items():
        (artifact / "model.safetensors").write_bytes(save(changed, {"format": "pt"}))
        for unlisted in (MANIFEST, "README.md"):
            (artifact / unlisted).unlink(missing_ok=True)
        list_saved_files(artifact, family=family.name, weights_variant=None, provenance={})
        with pytest.raises(ArtifactError, match=f"model.safetensors: .*{cause}"):
            family.installed.from_pretrained(artifact)


def test_verify_false_skips_the_weights_hash_and_still_finds_a_nan(family, artifact):
    weights = artifact / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    family.installed.from_pretrained(artifact, verify=False)

    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\xc0\x7f")
    with pytest.raises(ArtifactError, match=r"model\.safetensors: NaN"):
        family.installed.from_pretrained(artifact, verify=False)


@pytest.mark.parametrize("option", [{"variant": "fp16"}, {"subfolder": "x"}, {"use_safetensors": False}], ids=str)
def test_other_weights_cannot_be_asked_for(family, artifact, option):
    with pytest.raises(ArtifactError, match="other than the audited"):
        family.installed.from_pretrained(artifact, **option)


def test_a_config_in_hand_must_be_the_audited_one(family, artifact):
    config = family.installed.config_class.from_pretrained(artifact)
    config.is_encoder_decoder = True
    with pytest.raises(ArtifactError, match="is_encoder_decoder"):
        family.installed.from_pretrained(artifact, config=config)


def test_automodel_refuses_faults_for_a_stranger(hub, stranger, pristine):
    files = read_folder(pristine())
    (code_file,) = (name for name in files if name.endswith(".py"))
    changes = {
        "config.json": files["config.json"] + b" ",
        code_file: files[code_file] + b"# edited",
        "model.safetensors": files["model.safetensors"][:-1],
        "pytorch_model.bin": b"stray",
    }
    commits = [hub.put(REPO, files | {name: data}) for name, data in changes.items()]
    code = """
        from transformers import AutoModel
        result = []
        for commit in commits:
            try:
                AutoModel.from_pretrained("tester/model", revision=commit, trust_remote_code=True)
            except Exception as error:
                result += [fault.file for fault in error.faults]
    """
    assert stranger.run(code, commits=commits) == list(changes)


def test_a_read_only_folder_and_a_hub_caches_links_load(family, artifact, tmp_path):
    (tmp_path / "links").mkdir()
    for path in artifact.iterdir():
        (tmp_path / "links" / path.name).symlink_to(path)
        path.chmod(0o444)
    artifact.chmod(0o555)
    before = read_folder(artifact)
    try:
        for folder in (artifact, tmp_path / "links"):
            family.installed.from_pretrained(folder)
            AutoModel.from_pretrained(folder, trust_remote_code=True)
        assert read_folder(artifact) == before  # which also holds for root, whom no mode stops
    finally:
        artifact.chmod(0o755)


def test_a_clone_with_windows_line_endings_loads_and_one_without_lfs_is_told_so(family, artifact, tmp_path):
    def git(*arguments):
        settings = ["user.name=t", "user.email=t@example.com", "core.autocrlf=true", "filter.lfs.required=false"]
        options = [
            part
            for setting in (*settings, "filter.lfs.process=", "filter.lfs.clean=", "filter.lfs.smudge=")
            for part in ("-c", setting)
        ]
        subprocess.run(["git", *options, *map(str, arguments)], cwd=artifact, check=True, capture_output=True)

    for command in (["init"], ["add", "."], ["commit", "-m", "Publish"], ["clone", ".", tmp_path / "clone"]):
        git(*command)
    family.installed.from_pretrained(tmp_path / "clone")

    (tmp_path / "clone/model.safetensors").write_text(
        f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\n"
    )
    with pytest.raises(ArtifactError, match="git lfs pull"):
        verify(tmp_path / "clone")
