import socket
import threading
import time
from contextlib import ExitStack

import pytest
import uvicorn

from system_one.server.app import create_app
from system_one.server.limits import Limits


@pytest.fixture
def serve():
    """Serves a model on a free loopback port, and gives its URL."""
    with ExitStack() as stack:

        def start(model, api_key=None, **limits):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            app = create_app(model, name="tiny", api_key=api_key, limits=Limits(**limits))
            server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join, 30)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start


@pytest.fixture
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return wait
