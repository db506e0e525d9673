"""Starting the playground."""

import asyncio
import errno
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from playground.app import create_app
from playground.events import first_state
from playground.models import host_models
from playground.visit import Site

PORTS = range(7860, 7960)


def launch(
    *models: str | os.PathLike[str],
    host: str | None = "127.0.0.1",
    port: int | None = None,
    folder: str | os.PathLike[str] = "taught",
    shared: bool = False,
    device: str | None = None,
    dtype: str | None = None,
    revision: str | None = None,
    manifest_sha256: str | None = None,
) -> None:
    """Audits and loads the models, and serves the page until it is interrupted.

    Args:
        *models: An artifact's folder or Hub repo id, or one of each family.
        host: The address to listen on. None takes it and the port from a Space's environment.
        port: By default the first free one from 7860.
        folder: Where Teach keeps labels and calibrated artifacts, in a folder for each browser.
        shared: Whether visitors are strangers, who get an artifact as a download and are shown no path.
        device: By default a GPU, if there is one.
        dtype: The type to compute in.
        revision: The repo's branch, tag or commit.
        manifest_sha256: The digest that its manifest must have.

    Raises:
        ArtifactError: If a model fails its audit.
        ValueError: If a model is of neither family, or two are of the same.
    """
    if host is None:
        host = os.environ.get("GRADIO_SERVER_NAME") or ("0.0.0.0" if "SPACE_ID" in os.environ else "127.0.0.1")
        port = port or int(os.environ.get("GRADIO_SERVER_PORT", 0))
    # It listens before it loads, so that a port in use costs no wait.
    with _listen(host, port) as listener, TemporaryDirectory(prefix="playground-") as scratch:
        hosted = host_models(models, device=device, dtype=dtype, revision=revision, manifest_sha256=manifest_sha256)
        site = Site(hosted, Path(folder).expanduser().resolve(), Path(scratch), shared)
        first_state(site)  # it tries the examples on the model, which no visitor has yet
        serve(site, listener)


def serve(site: Site, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    address = f"[{host}]" if ":" in host else host
    print(f"The playground is at http://{address}:{port}. Press Ctrl+C to stop it.", file=sys.stderr, flush=True)
    server = uvicorn.Server(uvicorn.Config(create_app(site), log_level="warning"))
    if not _is_in_a_loop():
        server.run([listener])
        return
    with ThreadPoolExecutor(1) as thread:  # a notebook runs a loop of its own in this one
        try:
            thread.submit(server.run, [listener]).result()
        finally:
            server.should_exit = True


def _is_in_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _listen(host: str, port: int | None) -> socket.socket:
    candidates = [port] if port else PORTS
    for each in candidates:
        try:
            listener = socket.create_server((host, each), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            if error.errno == errno.EADDRINUSE and each != candidates[-1]:
                continue
            raise OSError(f"Port {each} of {host} cannot be used: {error.strerror}. Choose another.") from error
        break
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body waits on its headers' receipt
    return listener
