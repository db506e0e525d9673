import gc
import os
import socket
import sys
from pathlib import Path

import pytest

from tests.loopback_hub import TOKEN, LoopbackHub
from tests.stranger import GC_THRESHOLD, Stranger

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_configure():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # whichever library imports onnxruntime first
    gc.set_threshold(GC_THRESHOLD)


def pytest_runtest_setup():
    """A full collection, which accelerate asks for in each training run, would search all that was ever imported."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def no_real_models(tmp_path_factory):
    """Outside the `hub` fixture nothing is downloaded or found in the user's cache, here or in a child process."""
    from huggingface_hub import constants

    cache = str(tmp_path_factory.mktemp("no-models"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        patch.setattr(constants, "HF_HUB_CACHE", cache)
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_HUB_CACHE", cache)
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the shared data folder is not beside this checkout")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def module_cache(tmp_path_factory):
    """Keeps the remote code that tests load out of the user's own cache."""
    from transformers import dynamic_module_utils

    folder = str(tmp_path_factory.mktemp("modules"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dynamic_module_utils, "HF_MODULES_CACHE", folder)
        patch.setattr(sys, "path", [*sys.path, folder])
        yield


@pytest.fixture(scope="session")
def hub_server():
    hub = LoopbackHub()
    yield hub
    hub.server.shutdown()


@pytest.fixture
def hub(hub_server, monkeypatch, tmp_path_factory):
    """An empty loopback Hub. For this test the real client talks to it, logged in and with an empty cache."""
    from huggingface_hub import constants, hf_api
    from huggingface_hub.utils import _http
    from transformers.utils import hub as transformers_hub

    # The client reads its settings on import.
    home = tmp_path_factory.mktemp("hf")
    settings = {
        "ENDPOINT": hub_server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": hub_server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_TOKEN_PATH": str(home / "token"),
        "HF_HUB_DISABLE_XET": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_OFFLINE": False,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(hf_api.api, "endpoint", hub_server.url)
    monkeypatch.setattr(transformers_hub, "_hf_api", None)
    monkeypatch.setattr(_http, "time", NoWaiting(_http.time))
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    hub_server.reset()
    return hub_server


class NoWaiting:
    """The `time` module without the pauses between the client's retries."""

    def __init__(self, time):
        self.real = time

    def __getattr__(self, name):
        return (lambda seconds: None) if name == "sleep" else getattr(self.real, name)


@pytest.fixture(scope="session")
def stranger_process(hub_server, tmp_path_factory):
    stranger = Stranger(tmp_path_factory.mktemp("stranger"), hub_server.url, TOKEN)
    yield stranger
    stranger.close()


@pytest.fixture
def stranger(stranger_process, hub):
    """Runs code in other processes, which start this test with empty caches and know only the loopback Hub."""
    stranger_process.empty_caches()
    return stranger_process


@pytest.fixture
def launch(stranger):
    """Runs a module in two CPU processes under `accelerate launch`, and gives what they printed."""

    def run(module, *arguments):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        launcher = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2]
        command = [*launcher, "--main_process_ip", "127.0.0.1", "--main_process_port", port, "-m", module, *arguments]
        process = stranger.start(*command, ACCELERATE_USE_CPU="true")
        assert process.wait() == 0, process.stderr[-3000:]
        return process.stdout

    return run
