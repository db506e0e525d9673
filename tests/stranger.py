"""Run Python as someone else would: in another process, with empty caches, unable to import our packages.

Importing torch and transformers takes seconds, so one process does it and then forks for each job. Run as a script,
this file is that process.
"""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import traceback
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
OUR_PACKAGES = ("hf_sedd", "system_one", "hub_audit", "model_cards", "tests")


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
        print(json.dumps(job | {"variables": variables}, default=str), file=self.process.stdin, flush=True)
        statuses = json.loads(self.process.stdout.readline())
        for copy, status in enumerate(statuses):
            assert status == 0, (self.home / f"{copy}.log").read_text()
        return [json.loads((self.home / f"{copy}.json").read_text()) for copy in range(copies)]

    def close(self):
        self.process.communicate()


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


def fork(copy, job):
    if child := os.fork():
        return child
    try:
        work(copy, **job)
        status = 0
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    return os._exit(status)


def serve():
    import gc

    from transformers import AutoModel, AutoProcessor, AutoTokenizer, LlamaForCausalLM, pipeline  # noqa: F401

    gc.freeze()  # or each child's first collection copies every page
    for line in sys.stdin:
        job = json.loads(line)
        children = [fork(copy, job) for copy in range(job.pop("copies"))]
        print(json.dumps([os.waitpid(child, 0)[1] for child in children]), flush=True)


if __name__ == "__main__":
    serve()
