"""The page is served by the real commands, in processes of their own, and driven in Chromium."""

import os
import shutil
import socket
import time
from contextlib import suppress

import pytest
from playwright.sync_api import expect, sync_playwright

import hf_sedd
import system_one
from tests.hf_sedd.masked_lms import masked_lm
from tests.system_one.tiny import tiny_backbone, tiny_tokenizer

PATIENCE = 120  # seconds


class Server:
    def __init__(self, stranger, folder, *command):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url, self.stranger, self.folder, self.command = f"http://127.0.0.1:{self.port}", stranger, folder, command
        self.start()

    def start(self):
        settings = {"GRADIO_SERVER_PORT": str(self.port), "GRADIO_TEMP_DIR": self.folder / "cache"}
        self.process = self.stranger.start(*self.command, cwd=self.folder, **settings)
        for _ in range(PATIENCE * 20):
            assert self.process.poll() is None, self.process.stderr
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.05)
        self.stop()
        raise TimeoutError(self.process.stderr)

    def stop(self):
        self.process.kill()


@pytest.fixture(scope="session")
def artifacts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("artifacts")
    masked = masked_lm("distilbert", words=["very", "bad", "<", ">"])
    for name, parts in {"reader": (tiny_backbone(), tiny_tokenizer()), "masked": masked}.items():
        for part in parts:
            part.save_pretrained(folder / name)
    system_one.wrap(folder / "reader", folder / "support", quoting_bias=-100.0)  # or random weights would quote nothing
    hf_sedd.wrap(folder / "masked", folder / "writer")
    return folder / "support", folder / "writer"


@pytest.fixture(scope="module")
def server(artifacts, stranger_process, tmp_path_factory):
    server = Server(stranger_process, tmp_path_factory.mktemp("server"), "-m", "system_one", "playground", *artifacts)
    yield server
    server.stop()


@pytest.fixture(scope="module")
def browser():
    if not (program := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page in a browser of its own. A request to another host, or a script that runs, fails the test."""
    contexts, strays = [], []

    def opened(server, tab=None):
        def guard(route):
            strays.append(route.request.url)
            route.abort()

        contexts.append(context := browser.new_context(viewport={"width": 1280, "height": 900}))
        context.set_default_timeout(PATIENCE * 1000)
        context.route(lambda url: not url.startswith((server.url, "blob:", "data:")), guard)
        page = context.new_page()
        page.on("dialog", lambda dialog: (strays.append(dialog.message), dialog.dismiss()))
        page.goto(server.url)
        page.get_by_role("tab", name=tab or "Audit").wait_for()
        if tab:
            page.get_by_role("tab", name=tab).click()
        return page

    yield opened
    for context in contexts:
        context.close()
    assert strays == []
