"""A mirror that serves a commit's files but no list of them is enough to wrap or convert, and never enough to audit."""

from pathlib import Path

import pytest
from transformers import AutoModelForCausalLM

import hf_sedd
import system_one
from hub_audit import publish, verified, verify
from hub_audit.artifact.sources import open_repo
from tests.hf_sedd.masked_lms import masked_lm
from tests.hub_audit.libraries import save_language_model
from tests.hub_audit.modeling_toy import ToyModel
from tests.hub_audit.tiny import tiny_model
from tests.system_one.tiny_encoders import sentence_encoder_folder

REPO = "someone/model"
COMMIT_LISTING = "GET /api/models/.*/revision/[0-9a-f]{40}"
ANY_LISTING = f"GET /api/models/{REPO}(/revision/.*)?$"
mirrors = pytest.mark.parametrize("missing", [COMMIT_LISTING, ANY_LISTING], ids=["commit", "any"])


def save_masked_lm(folder):
    for part in masked_lm():
        part.save_pretrained(folder)
    return folder


@mirrors
@pytest.mark.parametrize(
    ("save", "wrap"),
    [
        (save_language_model, system_one.wrap),
        (sentence_encoder_folder, system_one.wrap),
        (save_masked_lm, hf_sedd.wrap),
    ],
    ids=["causal", "encoder", "masked"],
)
def test_wrapping_through_a_mirror_gives_what_the_folder_gives(hub, tmp_path, missing, save, wrap):
    commit = hub.put(REPO, save(tmp_path / "backbone"))
    hub.fail(missing, 404)
    hub.names_absent_files = False

    mirrored, local = wrap(REPO, tmp_path / "mirrored"), wrap(tmp_path / "backbone", tmp_path / "local")

    assert mirrored.provenance["revision"] == commit
    for name in ("config.json", "model.safetensors"):
        assert mirrored.files[name] == local.files[name]


@mirrors
def test_transformers_loads_from_such_a_mirror(hub, tmp_path, missing):
    hub.put(REPO, save_language_model(tmp_path / "backbone"))
    hub.fail(missing, 404)
    assert AutoModelForCausalLM.from_pretrained(REPO).name_or_path == REPO


def test_converting_needs_no_listing(hub, tmp_path):
    fixtures = Path(__file__).parents[1] / "hf_sedd/fixtures"
    commit = hub.put(REPO, fixtures / "hub-layout")
    hub.fail(COMMIT_LISTING, 404)
    hub.names_absent_files = False
    hf_sedd.convert(REPO, tmp_path / "out", tokenizer=fixtures / "tokenizer")
    assert commit in (tmp_path / "out/inference_metadata.json").read_text()


@pytest.mark.parametrize("audit", [ToyModel.from_pretrained, verified, verify])
def test_an_audit_never_passes_without_the_list_of_files(hub, tmp_path, audit):
    tiny_model().save_pretrained(tmp_path)
    publish(tmp_path, REPO)
    hub.put(REPO, hub.files(REPO) | {"adapter_config.json": b"{}"})
    hub.fail(COMMIT_LISTING, 404)
    with pytest.raises(OSError, match="no list of them"):
        audit(REPO)


def test_an_unknown_listing_is_not_an_empty_one(hub):
    commit = hub.put(REPO, {})
    assert open_repo(REPO).listing == []
    hub.fail("", 503)
    assert open_repo(REPO, revision=commit).listing is None
    assert open_repo(REPO, revision=commit, local_files_only=True).listing is None
