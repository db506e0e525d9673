import json
import zipfile

import pytest
from huggingface_hub import ModelCard, snapshot_download
from playwright.sync_api import expect

import hub_audit
import system_one
from hub_audit.cli import app
from tests.commands import runner
from tests.playground.conftest import Server
from tests.playground.driving import download, label, press, start_teaching
from tests.playground.test_page import COMPLAINT, INBOX, TEAMS, assert_marks_the_quotations
from tests.system_one.tiny import tiny_model

REPO = "tester/support"
QUOTING = {
    "customer": {"type": "text", "instructions": "What is the customer's name?"},
    "amount": {"type": "number", "instructions": "How much money is mentioned?"},
}
# The checkout is installed too, so the Space must be seen to run its own copy.
RUN_APP = "import playground, runpy; assert 'space' in playground.__file__; runpy.run_path('app.py')"


@pytest.fixture
def tiny(tmp_path):
    tiny_model().save_pretrained(tmp_path / "tiny")
    return tmp_path / "tiny"


def test_the_spaces_files_start_on_the_pinned_commit_and_keep_visitors_apart(
    hub, stranger, artifacts, tiny, visit, tmp_path
):
    published = json.loads(runner(app)("publish", artifacts[0], REPO, "--space", "--json").stdout)
    hub_audit.publish(tiny, REPO)  # the branch moves on
    snapshot_download(REPO, repo_type="space", local_dir=(folder := tmp_path / "space"))
    assert (published["space"], hub.repos[f"spaces/{REPO}"].private) == (f"{hub.url}/spaces/{REPO}", True)
    assert ModelCard.load(folder / "README.md").data["sdk"] == "gradio"
    assert "transformers>=" in (needs := (folder / "requirements.txt").read_text()) and "hf-sedd" not in needs

    server = Server(stranger, folder, "-c", RUN_APP)
    try:
        page = visit(server)
        press(page, "Ask")
        assert_marks_the_quotations(page, system_one.load(artifacts[0]).system_one(COMPLAINT, QUOTING)["answers"])
        page.get_by_role("tab", name="Audit").click()
        expect(page.locator(".block.audit")).to_contain_text(published["manifest_sha256"])

        page.get_by_role("tab", name="Teach").click()
        start_teaching(page, INBOX)
        label(page, TEAMS, 15)
        start_teaching(other := visit(server, "Teach"), INBOX)
        label(other, TEAMS, 1)
        press(page, "Calibrate")
        press(page, "Save as a new artifact")
        zipfile.ZipFile(download(page, "Download the artifact", tmp_path)).extractall(tmp_path / "calibrated")
        assert hub_audit.verify(tmp_path / "calibrated").manifest_sha256 == page.locator("dd:visible").text_content()
        assert str(folder) not in page.locator("body").inner_text()
    finally:
        server.stop()
    assert sorted(len(path.read_text().splitlines()) for path in folder.glob("taught/*/labels-*")) == [1, 15]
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
