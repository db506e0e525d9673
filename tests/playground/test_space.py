"""The page as the commands and a Space start it, in processes of their own."""

import json
import socket
import zipfile

import pytest
from huggingface_hub import ModelCard, snapshot_download
from playwright.sync_api import expect

import hub_audit
from hub_audit.cli import app
from system_one.cli import app as system_one_app
from tests.commands import runner
from tests.playground.driving import COMPLAINT, TEAM, address_of, download, go_to, label, press, start_teaching
from tests.system_one.tiny import tiny_model

REPO = "tester/support"
# The checkout is installed too, so the Space must be seen to run its own copy.
RUN_APP = "import playground, runpy; assert 'space' in playground.__file__; runpy.run_path('app.py')"


@pytest.fixture
def tiny(tmp_path):
    tiny_model().save_pretrained(tmp_path / "tiny")
    return tmp_path / "tiny"


def ask_and_expect_the_answer_of(model, page):
    press(page, "Ask")
    answer = model.system_one(COMPLAINT, {"team": TEAM})["answers"]["team"]
    expect(page.locator(".chosen").first).to_have_text(f"{answer['choice']}{answer['confidence']:.0%}")


def test_the_command_shows_a_model_from_the_hub(hub, stranger, artifacts, model, visit, tmp_path):
    published = hub_audit.publish(artifacts[0], REPO)
    with stranger.start("-m", "hf_sedd", "playground", REPO, cwd=tmp_path) as process:
        page = visit(address_of(process))
        expect(page.locator("h1")).to_have_text(REPO)
        ask_and_expect_the_answer_of(model, page)
        expect(page.locator("#python")).to_contain_text(f"revision='{published.commit}'")
        go_to(page, "Audit")
        expect(page.locator(".audit")).to_contain_text(published.commit)
    assert not (tmp_path / "taught").exists()


def test_a_port_in_use_is_named(artifacts):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = runner(system_one_app)("playground", artifacts[0], "--port", port)
    assert (result.exit_code, f"Port {port}" in result.stderr) == (2, True)


def test_the_spaces_files_start_on_the_pinned_commit_and_give_a_download(
    hub, stranger, artifacts, model, tiny, visit, tmp_path
):
    published = json.loads(runner(app)("publish", artifacts[0], REPO, "--space", "--json").stdout)
    hub_audit.publish(tiny, REPO)  # the branch moves on
    snapshot_download(REPO, repo_type="space", local_dir=(folder := tmp_path / "space"))
    assert (published["space"], hub.repos[f"spaces/{REPO}"].private) == (f"{hub.url}/spaces/{REPO}", True)
    assert ModelCard.load(folder / "README.md").data["sdk"] == "gradio"
    needs = (folder / "requirements.txt").read_text()
    assert "transformers>=" in needs and "pillow>=" in needs and "hf-sedd" not in needs

    with stranger.start("-c", RUN_APP, cwd=folder) as process:
        page = visit(address_of(process))
        ask_and_expect_the_answer_of(model, page)
        go_to(page, "Audit")
        expect(page.locator(".audit")).to_contain_text(published["manifest_sha256"])

        go_to(page, "Teach")
        start_teaching(page)
        label(page, 15)
        press(page, "Calibrate")
        press(page, "Save this fit as a new model")
        zipfile.ZipFile(download(page, "Download the model", tmp_path)).extractall(tmp_path / "calibrated")
        assert hub_audit.verify(tmp_path / "calibrated").manifest_sha256 == page.locator("dd").text_content()
        assert str(folder) not in page.content()
    assert not list(folder.glob("taught/**/*.safetensors"))


def test_another_app_is_not_replaced_unasked(hub, tiny):
    hub.put(f"spaces/{REPO}", {"app.py": b"theirs"})
    hub.repos[f"spaces/{REPO}"].private = True
    result = runner(app)("publish", tiny, REPO, "--space")
    assert (result.exit_code, "holds another app" in result.stderr) == (2, True)
    assert hub.files(f"spaces/{REPO}") == {"app.py": b"theirs"}
    assert REPO not in hub.repos

    runner(app)("publish", tiny, REPO, "--space", "--overwrite")
    assert hub.head(REPO).encode() in hub.files(f"spaces/{REPO}")["app.py"]


@pytest.mark.parametrize("flag", ["--dry-run", "--create-pr"])
def test_no_space_is_made_for_what_is_not_released(hub, tiny, flag):
    runner(app)("publish", tiny, REPO, "--space", flag)
    assert not hub.repos
