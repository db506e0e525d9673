"""Run Python as someone else would: in another process, with empty caches, unable to import our packages.

Importing torch and transformers takes seconds, so one process does it and then forks for each job. Run as a script,
this file is that process. `Stranger.start` stands in for a cold `python -m ...` in the same way.
"""

import gc
import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
import traceback
from functools import partial
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
OUR_PACKAGES = ("hf_sedd", "system_one", "hub_audit", "model_cards", "tests")
PRELOADED = ("AutoModel", "AutoProcessor", "AutoTokenizer", "pipeline")
PRELOADED += ("BertModel", "LlamaForCausalLM", "T5ForConditionalGeneration")
# Parsing a bundle makes many objects and no garbage, and Python's default would search them after every 700.
GC_THRESHOLD = 50_000
RUNNING = set()  # in the server, the processes that it must not leave behind


class Stranger:
    def __init__(self, home, hub_url, token, libraries=None):
        """`libraries` is a folder of packages that take the place of the installed ones."""
        self.home = home
        settings = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_HOME": str(home / "hf"),
            "HF_ENDPOINT": hub_url,
            "HF_TOKEN": token,
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "OMP_NUM_THREADS": "1",
        }
        if libraries:
            settings["PYTHONPATH"] = str(libraries)
        self.process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=settings,
            cwd=home,
        )

    def empty_caches(self):
        shutil.rmtree(self.home / "hf", ignore_errors=True)

    def run(self, code, **options):
        """The value that `code` leaves in `result`, through JSON. Fails the test if `code` raises."""
        return self.run_together(code, 1, **options)[0]

    def run_together(self, code, copies, *, offline=False, installed=False, **variables):
        """`installed` lets the code import our packages. `variables` become its globals, paths as text."""
        job = {"code": textwrap.dedent(code), "copies": copies, "offline": offline, "installed": installed}
        statuses = self.request("run", **job, variables=variables)
        for copy, status in enumerate(statuses):
            assert status == 0, (self.home / f"{copy}.log").read_text()
        return [json.loads((self.home / f"{copy}.json").read_text()) for copy in range(copies)]

    def start(self, *arguments, cwd=CHECKOUT, stderr=None, **settings):
        """What `python -m MODULE ...` or `python -c CODE ...` would start, with our packages installed.

        `stderr` is the path of a terminal. `settings` are environment variables, which come too late for those that
        torch, transformers and huggingface_hub read on import.
        """
        logs = Path(tempfile.mkdtemp(dir=self.home))
        streams = [logs / "stdout", Path(stderr or logs / "stderr")]
        for name in ("stdout", "stderr"):
            (logs / name).touch()
        arguments = list(map(str, arguments))
        pid = self.request("start", arguments=arguments, cwd=cwd, streams=streams, settings=settings)
        return Process(self, pid, logs)

    def request(self, action, **job):
        print(json.dumps([action, job], default=str), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def close(self):
        self.process.communicate()


class Process:
    """Like a `subprocess.Popen`, but `stdout` and `stderr` are the text so far, and leaving its block kills it."""

    def __init__(self, stranger, pid, logs):
        self.stranger, self.pid, self.logs = stranger, pid, logs
        self.returncode = None

    @property
    def stdout(self):
        return (self.logs / "stdout").read_text()

    @property
    def stderr(self):
        return (self.logs / "stderr").read_text()

    def poll(self):
        if self.returncode is None:
            self.returncode = self.stranger.request("poll", pid=self.pid)
        return self.returncode

    def wait(self, timeout=600):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                self.kill()
                raise TimeoutError(self.stderr)
            time.sleep(0.02)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)
        self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


def work(copy, code, offline, installed, variables):
    import huggingface_hub

    log = os.open(f"{copy}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    huggingface_hub.constants.HF_HUB_OFFLINE = offline
    if installed:
        sys.path.insert(0, str(CHECKOUT))
    else:
        sys.modules.update(dict.fromkeys(OUR_PACKAGES))  # None makes an import fail
    result = Path(f"{copy}.json").resolve()
    exec(code, variables)
    result.write_text(json.dumps(variables.get("result")))


def act_as_python(arguments, cwd, streams, settings):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in enumerate(streams, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NOCTTY), descriptor)
    os.chdir(cwd)
    os.environ.update(settings)
    sys.path[:0] = [cwd, str(CHECKOUT)]
    flag, program, *rest = arguments
    sys.argv = [flag, *rest]
    try:
        if flag == "-m":
            runpy.run_module(program, run_name="__main__", alter_sys=True)
        else:
            exec(program, {"__name__": "__main__"})
    except SystemExit as stop:
        if isinstance(stop.code, str):
            raise
        return stop.code


def fork(task):
    if child := os.fork():
        return child
    try:
        status = task() or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    return os._exit(status)


def run(copies, **job):
    children = [fork(partial(work, copy, **job)) for copy in range(copies)]
    return [os.waitpid(child, 0)[1] for child in children]


def start(**job):
    child = fork(partial(act_as_python, **job))
    RUNNING.add(child)
    return child


def poll(pid):
    ended, status = os.waitpid(pid, os.WNOHANG)
    if not ended:
        return None
    RUNNING.remove(pid)
    return os.waitstatus_to_exitcode(status)


def serve():
    gc.disable()
    import transformers

    for name in PRELOADED:
        getattr(transformers, name)
    gc.freeze()  # or each child's first collection copies every page
    gc.set_threshold(GC_THRESHOLD)
    gc.enable()
    actions = {"run": run, "start": start, "poll": poll}
    for line in sys.stdin:
        action, job = json.loads(line)
        print(json.dumps(actions[action](**job)), flush=True)
    for child in RUNNING:
        os.kill(child, signal.SIGKILL)


if __name__ == "__main__":
    serve()
