"""The page's routes."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from playground import events, render, visitors
from playground.problems import Problem
from playground.state import Event, Id
from playground.uploads import MAX_MEGABYTES, StoredFile, thumbnail
from playground.visit import Site, Visit

SWEEP_SECONDS = 60
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class Step(BaseModel):
    visitor: str = Field(min_length=16, max_length=200)
    state: Any = None
    events: list[Event] = []


def take_step(site: Site, step: Step) -> dict[str, Any]:
    """The whole of what the page does: a state and events in, the next state and its HTML out."""
    visit = Visit(site, events.restored(site, step.state), site.folder / visitors.folder_name(step.visitor))
    events.apply(visit, step.events)
    is_busy = visit.is_busy  # asked first, so that a job which ends from here on is settled by one more step
    events.settle(visit)
    html = render.body(visit)
    return {
        "state": visit.state.model_dump(),
        "html": html,
        "busy": is_busy,
        "focus": visit.focus,
        "reveal": visit.reveal,
    }


def create_app(site: Site) -> FastAPI:
    @asynccontextmanager
    async def sweeping(app: FastAPI) -> AsyncIterator[None]:
        async def sweep() -> None:
            while True:
                await asyncio.sleep(SWEEP_SECONDS)
                site.jobs.sweep()
                site.uploads.sweep()

        task = asyncio.create_task(sweep())
        yield
        task.cancel()
        site.clear()

    app = FastAPI(openapi_url=None, lifespan=sweeping)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))

    @app.middleware("http")
    async def guard(request: Request, call_next: Any) -> Response:
        length = request.headers.get("content-length", "")
        if request.method == "PUT" and not (length.isdigit() and int(length) <= MAX_MEGABYTES << 20):
            return PlainTextResponse(f"A request takes at most {MAX_MEGABYTES} MB, and must give its length.", 413)
        response = await call_next(request)
        response.headers.update(HEADERS)
        return response

    @app.get("/", response_class=HTMLResponse)
    def shell() -> str:
        return render.shell(site)

    # PUT, which a page of another site cannot send without leave.
    @app.put("/step")
    def step(step: Step) -> Response:
        return Response(json.dumps(take_step(site, step)), media_type="application/json")

    @app.put("/uploads/{id}", status_code=204)
    async def upload(id: Annotated[Id, InPath()], name: str, request: Request) -> None:
        content = await request.body()
        path = site.uploads.folder(id) / _file_name(name)
        await asyncio.to_thread(path.write_bytes, content)
        site.uploads.put(id, StoredFile(path))

    @app.get("/pictures/{id}")
    def picture(id: str) -> Response:
        try:
            return Response(thumbnail(_found(site.uploads.get(id)).path), media_type="image/png")
        except Problem:
            raise HTTPException(404) from None

    @app.get("/downloads/{id}")
    def download(id: str) -> Response:
        path = _found(_found(site.jobs.get(id)).download)
        return FileResponse(path, filename=path.name)

    @app.get("/labels/{home}/{name}")
    def labels(home: Annotated[Id, InPath()], name: Annotated[str, InPath(pattern=r"^labels-\w+\.jsonl$")]) -> Response:
        path = site.folder / home / name
        return FileResponse(_found(path if path.is_file() else None), filename="labels.jsonl")

    @app.get("/code/{digest}/{name:path}", response_class=PlainTextResponse)
    def code(digest: str, name: str) -> str:
        carried = {each.description.manifest.sha256: each.description.code for each in site.models}
        return _found(carried.get(digest, {}).get(name))

    return app


def _found(thing: Any) -> Any:
    if thing is None:
        raise HTTPException(404, "The server no longer has this.")
    return thing


def _file_name(given: str) -> str:
    """Its end is kept, which says the format."""
    return re.sub(r"[/\\:\x00-\x1f]", "_", given)[-60:].lstrip(".") or "file"
