"""`system-one serve`."""

import socket
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from hub_audit.artifact.layout import MANIFEST
from hub_audit.common.model_options import Device, Revision
from hub_audit.common.terminal import stderr
from system_one.commands.options import Compile, Dtype, Model
from system_one.questions.forms.files import read_questions
from system_one.server.limits import Limits
from system_one.wrapping.loading import load_model


def _limit(what: str) -> Any:
    return typer.Option(help=what, min=1, rich_help_panel="Limits")


def serve(
    model: Model,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on. 0 takes any free one.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    api_key: Annotated[str | None, typer.Option(envvar="SYSTEM_ONE_API_KEY", help="Require this bearer key.")] = None,
    name: Annotated[str | None, typer.Option(help="The model's name in replies.", show_default="its folder's")] = None,
    max_queue: Annotated[int, _limit("The most requests in progress. Further ones get 429.")] = Limits.queue,
    max_batch: Annotated[int, _limit("The most requests to read in one batch.")] = Limits.batch,
    max_body_bytes: Annotated[int, _limit("The largest request body, after decompression.")] = Limits.body_bytes,
    max_questions: Annotated[int, _limit("The most questions in one request.")] = Limits.questions,
    max_tokens: Annotated[
        int, _limit("The most tokens to read for one request, priors and examples included.")
    ] = Limits.tokens,
    manifest_sha256: Annotated[str | None, typer.Option(metavar="HEX", help="Serve only this artifact.")] = None,
    device: Device = None,
    dtype: Dtype = None,
    revision: Revision = None,
    compile: Compile = False,
    warm: Annotated[
        Path | None, typer.Option(help="A JSON or YAML file of questions whose first use is done before serving.")
    ] = None,
) -> None:
    """Answer questions over HTTP, at POST /v1/systemone."""
    if not all(map(find_spec, ("fastapi", "uvicorn", "prometheus_client", "python_multipart"))):
        raise ImportError("Serving needs the serve extra: pip install 'hf-sedd[serve]'")
    if api_key is not None and not api_key.strip():
        raise ValueError("The API key is empty. Give one, or leave --api-key out.")
    import uvicorn

    from system_one.questions.registry import parse_questions
    from system_one.server.app import create_app

    expected = parse_questions(read_questions(warm)) if warm else {}  # a bad one fails before the model is loaded
    limits = Limits(max_queue, max_batch, max_body_bytes, max_questions, max_tokens)
    with _listen(host, port) as listener:  # before loading, so that a port in use costs no wait
        loaded = load_model(model, device, dtype, revision, manifest_sha256, compile)
        if expected:
            stderr.print(f"Warming the questions of {warm}.", soft_wrap=True)
            loaded.engine.warm(expected)
        manifest = Path(model).expanduser().resolve() / MANIFEST
        written = date.fromtimestamp(manifest.stat().st_mtime) if manifest.exists() else None
        name = name or (manifest.parent.name if written else model)
        app = create_app(loaded, name=name, api_key=api_key, limits=limits, release_date=written)
        address = f"[{host}]" if ":" in host else host
        stderr.print(f"Serving {name} at http://{address}:{listener.getsockname()[1]}", soft_wrap=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise OSError(
            f"Port {port} of {host} cannot be used: {error.strerror}. Choose another --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body waits on its headers' receipt
    return listener
