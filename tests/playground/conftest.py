"""The page is served by the real commands, in processes of their own, and driven in Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from playwright.sync_api import expect, sync_playwright

import hf_sedd
import system_one

PATIENCE = 120  # seconds


class Server:
    def __init__(self, folder, *command, **settings):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url, self.folder, self.command = f"http://127.0.0.1:{self.port}", folder, command
        self.settings = os.environ | {"GRADIO_SERVER_PORT": str(self.port), "GRADIO_TEMP_DIR": str(folder / "cache")}
        self.settings |= settings
        self.start()

    def start(self):
        with (log := self.folder / "server.log").open("ab") as output:
            command = [sys.executable, *map(str, self.command)]
            self.process = subprocess.Popen(command, cwd=self.folder, env=self.settings, stdout=output, stderr=output)
        for _ in range(PATIENCE * 5):
            assert self.process.poll() is None, log.read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.2)
        raise TimeoutError(log.read_text())

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="session")
def artifacts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("artifacts")
    system_one.wrap("google/flan-t5-small", folder / "support")
    hf_sedd.wrap("distilbert/distilbert-base-uncased", folder / "writer")
    return folder / "support", folder / "writer"


@pytest.fixture(scope="module")
def server(artifacts, tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"), "-m", "system_one", "playground", *artifacts)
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
