import base64
import json

import model_signing
import pytest
from click.testing import CliRunner
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from huggingface_hub import snapshot_download
from model_signing import _cli

from hub_audit import ArtifactError, publish, sign, verify
from tests.hub_audit.libraries import write_files
from tests.hub_audit.tiny import tiny_model

REPO = "tester/toy"


@pytest.fixture
def keys(tmp_path):
    def make(name, password=None):
        key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
        lock = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
        private, public = tmp_path / f"{name}.key", tmp_path / f"{name}.pub"
        private.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, lock))
        public.write_bytes(key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo))
        return private, public

    return make


def test_a_signature_passes_our_check_and_the_openssf_librarys_own(cli, artifact, keys):
    private, public = keys("mine", b"word")
    assert cli("sign", artifact, "--private-key", private, input="word\n").exit_code == 0
    (artifact / "README.md").write_text("Edited")

    assert json.loads(cli("verify", artifact, "--public-key", public, "--json").stdout)["signature"] == "verified"
    model_signing.verifying.Config().use_elliptic_key_verifier(public_key=public).verify(
        artifact, artifact / "model.sig"
    )


def test_another_key_other_files_and_no_signature_are_refused(cli, artifact, keys):
    (private, public), (_, other) = keys("mine"), keys("other")
    assert "not signed" in cli("verify", artifact, "--public-key", public).stderr
    signature = sign(artifact, private).read_bytes()
    result = cli("verify", artifact, "--public-key", other)
    assert (result.exit_code, "another key" in result.stderr) == (1, True)

    tiny_model(seed=1).save_pretrained(artifact)
    assert verify(artifact).signature == "absent"
    for content, cause in ((signature, "for other files"), (signature[:99], "damaged")):
        (artifact / "model.sig").write_bytes(content)
        with pytest.raises(ArtifactError, match=cause):
            verify(artifact, public_key=public)


def test_a_repo_is_audited_from_its_listed_hashes_without_its_weights(hub, cli, artifact, keys):
    private, public = keys("mine")
    sign(artifact, private)
    publish(artifact, REPO)
    hub.requests.clear()

    result = cli("verify", REPO, "--public-key", public, "--no-download-weights")

    assert "listed: the weights were not downloaded" in result.stdout
    assert "made with the given key" in result.stdout
    assert not [request for request in hub.requests if request.endswith(".safetensors")]
    assert verify(REPO, public_key=public).check == "full"
    hub.put(REPO, hub.files(REPO) | {"model.safetensors": hub.files(REPO)["model.safetensors"][::-1]})
    with pytest.raises(ArtifactError, match=r"model\.safetensors: its SHA-256"):
        verify(REPO, download_weights=False)


@pytest.mark.parametrize("name", ["LICENSE", "Licence.md", "NOTICE.txt", "curve.png"])
def test_the_openssf_command_passes_what_is_published_beside_the_model(hub, artifact, keys, tmp_path, name):
    private, public = keys("mine")
    write_files(artifact, {name: b"content", "README.md": b"![](curve.png)"})
    sign(artifact, private)
    publish(artifact, REPO)

    def openssf_verify(folder):
        options = ["--signature", f"{folder}/model.sig", "--public_key", str(public)]
        return CliRunner().invoke(_cli.main, ["verify", "key", str(folder), *options])

    for folder in (artifact, snapshot_download(REPO, local_dir=tmp_path / "downloaded")):
        assert openssf_verify(folder).exit_code == 0
    assert "Extra files found" in openssf_verify(write_files(artifact, {"extra.py": b""})).output


def test_a_signature_names_no_file_that_stays_at_home(artifact, keys):
    signature = sign(write_files(artifact, {"layoffs.xlsx": b""}), keys("mine")[0])
    payload = base64.b64decode(json.loads(signature.read_bytes())["dsseEnvelope"]["payload"])
    assert (b"config.json" in payload, b"layoffs" in payload) == (True, False)
