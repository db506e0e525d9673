"""Tiny models, loaded once. The page is driven in Chromium or, where a browser adds nothing, by its steps alone."""

import os
import shutil
from threading import Event

import pytest
from playwright.sync_api import expect, sync_playwright

import hf_sedd
import system_one
from playground.jobs import Job
from playground.models import host_models
from playground.visit import Site
from tests.hf_sedd.masked_lms import masked_lm
from tests.playground.driving import PATIENCE, Server, settled
from tests.system_one.tiny import tiny_backbone, tiny_tokenizer

SCREENS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 664}}
TEMPLATE = "{% for message in messages %}{{ message.content }} . {% endfor %}"


@pytest.fixture(scope="session")
def artifacts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("artifacts")
    masked, tokenizer = masked_lm("distilbert", words=["very", "bad", "<", ">"])
    tokenizer.chat_template = TEMPLATE
    for name, parts in {"reader": (tiny_backbone(), tiny_tokenizer()), "masked": (masked, tokenizer)}.items():
        for part in parts:
            part.save_pretrained(folder / name)
    system_one.wrap(folder / "reader", folder / "support", quoting_bias=-100.0)  # or random weights would quote nothing
    hf_sedd.wrap(folder / "masked", folder / "writer")
    return folder / "support", folder / "writer"


@pytest.fixture(scope="session")
def hosted(artifacts):
    return host_models(artifacts, "cpu", None)


@pytest.fixture(scope="session")
def model(artifacts):
    """Not the page's own, which its jobs may be using."""
    return system_one.load(artifacts[0], device="cpu")


@pytest.fixture(scope="session")
def writer(artifacts):
    return hf_sedd.load(artifacts[1], device="cpu")


@pytest.fixture
def new_site(hosted, tmp_path, tmp_path_factory, monkeypatch):
    """A second one is the first after a restart. Their jobs end with the test."""
    monkeypatch.setattr("playground.write.PASS_SECONDS", 0)
    sites = []

    def made(*artifacts, shared=False):
        models = host_models(artifacts, "cpu", None) if artifacts else hosted
        sites.append(Site(models, tmp_path / "taught", tmp_path_factory.mktemp("scratch"), shared))
        return sites[-1]

    yield made
    for site in sites:
        site.clear()


@pytest.fixture
def server(new_site):
    with Server(new_site()) as server:
        yield server


@pytest.fixture
def brake(monkeypatch):
    """Jobs hang on after their third row or token, giving way and listening for Stop, until the event is set."""
    released, count = Event(), Job.count

    def braked(job, done, total):
        count(job, done, total)
        while done >= 3 and not released.wait(0.05):
            job.pause()

    monkeypatch.setattr(Job, "count", braked)
    yield released
    released.set()


@pytest.fixture(scope="module")
def browser():
    if not (program := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, timeout=PATIENCE * 1000, args=["--disable-gpu"])


@pytest.fixture(params=SCREENS)
def screen(request):
    return SCREENS[request.param]


@pytest.fixture
def visit(browser, screen):
    """Opens a page in a browser of its own.

    A request to another host, an error in the script, a dialog, or a page that is wider than the screen fails the test.
    """
    pages, strays = [], []

    def opened(url, tab=None):
        def note_request(request):
            if not request.url.startswith((url, "data:")):
                strays.append(request.url)

        page = browser.new_page(viewport=screen)
        pages.append(page)
        page.set_default_timeout(PATIENCE * 1000)
        page.on("request", note_request)
        page.on("pageerror", strays.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and strays.append(message.text))
        page.on("dialog", lambda dialog: (strays.append(dialog.message), dialog.dismiss()))
        page.goto(url)
        if tab:
            page.get_by_role("tab", name=tab).click()
        settled(page)
        return page

    yield opened
    widths = [page.evaluate("document.documentElement.scrollWidth") for page in pages]
    for page in pages:
        page.close()
    assert strays == []
    assert max(widths, default=0) <= screen["width"]
