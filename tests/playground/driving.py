"""What a visitor does, with a browser and without."""

import json
import re
import secrets
import socket
import time
from html import unescape
from threading import Thread

import pandas
import uvicorn
from playwright.sync_api import expect

from playground.app import Step, create_app, take_step
from playground.examples import ASKING
from playground.uploads import StoredFile
from tests.stranger import CHECKOUT

PATIENCE = 300  # seconds
MARKUP = '<img src=x onerror="alert(1)"><b>$x^2$ ${7*7} {{y}}</b> **z**'
INBOX = CHECKOUT / "examples/inbox.csv"
TEAMS = dict(pandas.read_csv(INBOX, skiprows=1)[["body", "team"]].values)
COMPLAINT = ASKING["A complaint"].text
TEAM = {
    "type": "choice",
    "instructions": "What is the problem about?",
    "criteria": ["billing", "shipping", "technical support"],
}


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


class Server:
    """The page in a thread. It holds its port through a restart, so that no other test can take it."""

    def __init__(self, site):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self._start(site)

    def _start(self, site):
        self.site, self.server = site, uvicorn.Server(uvicorn.Config(create_app(site), log_level="warning"))
        self.thread = Thread(target=self.server.run, args=([self.listener.dup()],), daemon=True)
        self.thread.start()
        eventually(lambda: self.server.started)

    def _stop(self):
        self.server.should_exit = True
        self.thread.join(PATIENCE)

    def restart(self, site):
        self._stop()
        self._start(site)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()
        self.listener.close()


def address_of(process):
    """Of a playground that runs as a command."""

    def printed():
        assert process.poll() is None, process.stderr
        return re.search(r"is at (\S+)\. Press", process.stderr)

    return eventually(printed)[1]


class Visitor:
    """Sends what the page's script would, and keeps the state as JSON, as the browser does."""

    def __init__(self, site, view=None, key=None):
        self.site, self.key, self.state = site, key or secrets.token_hex(16), None
        self.do("show_view", view or "")

    def send(self, *events):
        reply = take_step(self.site, Step(visitor=self.key, state=self.state, events=events))
        self.state, self.html = json.loads(json.dumps(reply["state"])), reply["html"]
        return self

    def do(self, action, value="", on="", id=None):
        return self.send({"id": id or secrets.token_hex(16), "do": action, "on": on, "value": value})

    def run(self, action, value=""):
        return self.do(action, value).finish()

    def finish(self):
        jobs = [self.job(task) for task in self.state["jobs"]]
        eventually(lambda: not any(job.is_busy for job in jobs))
        return self.send()

    def type(self, **values):
        """`q1_options` is the field with the id q1-options."""
        for name, value in values.items():
            self.do("edit", value, re.sub(r"^(q\w+)_", r"\1-", name))
        return self

    def upload(self, path):
        id = secrets.token_hex(16)
        (stored := self.site.uploads.folder(id) / path.name).write_bytes(path.read_bytes())
        self.site.uploads.put(id, StoredFile(stored))
        return self.do("choose_file", path.name, id=id)

    def job(self, task):
        return self.site.jobs.get(self.state["jobs"][task])

    def label(self, option_of, rows):
        """Gives the texts that it was shown."""
        shown = []
        for _ in range(rows):
            shown.append(unescape(re.search(r'aria-live="polite">(.*?)</p>', self.html, re.DOTALL)[1]))
            self.do("label", option_of(shown[-1]), re.search(r'data-do="skip" data-on="(.*?)"', self.html)[1])
        return shown

    @property
    def text(self):
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", self.html)).split())

    @property
    def problems(self):
        return self.state["problems"]


def settled(page):
    """Once the page has drawn the reply to all that was done on it."""
    expect(page.locator("#page")).to_have_attribute("aria-busy", "false")
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()
    settled(page)


def go_to(page, tab):
    page.get_by_role("tab", name=tab).click()
    settled(page)


def field(page, label):
    return page.get_by_label(label, exact=True)


def fill(page, label, text, index=0):
    field(page, label).nth(index).fill(text)
    settled(page)


def choose(page, label, option, index=0):
    field(page, label).nth(index).select_option(label=option)
    settled(page)


def upload(page, path, label="File of rows"):
    field(page, label).set_input_files(path)
    expect(page.locator(".chooser b")).to_have_text(path.name)


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def expect_problem(page, words):
    message = page.locator(".problem")
    expect(message).to_contain_text(words)
    expect(message).to_be_in_viewport(ratio=0.95)


def start_teaching(page):
    upload(page, INBOX)
    press(page, "Start labelling")
    expect(page.locator("#tally")).to_contain_text("0 labelled")
    expect(page.locator("#card .state")).to_be_in_viewport()


def label(page, rows, option_of=TEAMS.get):
    """Gives the texts that it was shown."""
    shown = []
    for _ in range(rows):
        shown.append(page.locator("#card .state").text_content())
        page.locator(f"#options [value='{option_of(shown[-1])}']").click()
        settled(page)
    return shown
