"""The routes, and the way of a request from its admission to its reply."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import date
from typing import Annotated, Any
from uuid import uuid4

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from system_one.engine import ReplyDict
from system_one.modeling_system_one import SystemOneModel
from system_one.questions.base import QuestionError
from system_one.server.body import read_body
from system_one.server.limits import Limits, Refusal
from system_one.server.metrics import ServerMetrics
from system_one.server.protocol import read_call
from system_one.server.schema import ModelList, ModelMetadata, SystemOneRequest, SystemOneResponse
from system_one.server.worker import Worker

CLIENT_LEFT = 499
REQUEST_BODY = {
    "required": True,
    "description": "Or multipart/form-data, with this in a part named `request` and each asset in a part of its own.",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/SystemOneRequest"}}},
}
ERRORS: dict[int | str, dict[str, Any]] = {
    401: {"description": "The key is missing or wrong."},
    413: {"description": "The body is too large."},
    422: {"description": "The request is not valid."},
    429: {"description": "The queue is full. Retry-After says when to come back."},
}

logger = logging.getLogger(__name__)


class Service:
    def __init__(self, model: SystemOneModel, name: str, limits: Limits) -> None:
        self.name, self.limits, self.metrics = name, limits, ServerMetrics(model.calibration)
        self.worker = Worker(model.engine, limits, self.metrics.batches.observe, self.metrics.answers.observe)
        self.questions = model.questions
        self.admitted = 0
        self.metrics.admitted.set_function(lambda: self.admitted)

    async def respond(self, request: Request) -> Response:
        with self.metrics.seconds.time():
            try:
                response = _json(200, {"model": self.name, **await self._admit(request)})
            except Exception as error:
                response = _refuse(request, error)
        self.metrics.requests.labels(response.status_code).inc()
        return response

    async def _admit(self, request: Request) -> ReplyDict:
        """A place is taken before the body is read, so that the queue's limit bounds memory too."""
        if self.admitted >= self.limits.queue:
            raise Refusal.of(429, "rate_limit_error", "The queue is full. Try again shortly.", {"Retry-After": "1"})
        self.admitted += 1
        try:
            call = read_call(*await read_body(request, self.limits), self.limits, self.questions)
            answer = asyncio.wrap_future(self.worker.submit(call))
            left = asyncio.ensure_future(request.receive())  # with the body read, only a disconnection can follow
            awaited: list[asyncio.Future[Any]] = [answer, left]
            await asyncio.wait(awaited, return_when=asyncio.FIRST_COMPLETED)
            left.cancel()
            if answer.cancel():
                raise ClientDisconnect
            self.metrics.tokens.inc(answer.result()["usage"]["input_tokens"])
            return answer.result()
        finally:
            self.admitted -= 1


def create_app(
    model: SystemOneModel,
    *,
    name: str = "system-one",
    api_key: str | None = None,
    limits: Limits | None = None,
    release_date: date | None = None,
) -> FastAPI:
    service = Service(model, name, limits or Limits())
    metadata = ModelMetadata(
        name=name,
        description=f"System One on a {model.config.backbone_config.model_type} backbone.",
        release_date=(release_date or date.today()).isoformat(),
        x_manifest_sha256=model.manifest_sha256,
        x_questions=model.questions or None,
    )

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        service.worker.start()
        yield
        await asyncio.to_thread(service.worker.stop)

    async def authorise(
        given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    ) -> None:
        if not (given and secrets.compare_digest(given.credentials.encode(), str(api_key).encode())):
            service.metrics.requests.labels(401).inc()
            message = "The key is wrong." if given else "Send the key as 'Authorization: Bearer KEY'."
            raise Refusal.of(401, "authentication_error", message, {"WWW-Authenticate": "Bearer"})

    app = FastAPI(title="System One", lifespan=lifespan)
    for kind in (Refusal, HTTPException):
        app.add_exception_handler(kind, _refuse)
    keyed = [] if api_key is None else [Depends(authorise)]

    @app.post(
        "/v1/systemone",
        dependencies=keyed,
        response_model=SystemOneResponse,
        responses=ERRORS,
        openapi_extra={"requestBody": REQUEST_BODY},
    )
    async def system_one(request: Request) -> Response:
        """Answer named questions about a state."""
        return await service.respond(request)

    @app.get("/v1/models", dependencies=keyed, response_model=ModelList)
    async def models() -> Response:
        return _json(200, {"models": [metadata.model_dump(exclude=None if model.questions else {"x_questions"})]})

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics", dependencies=keyed, response_class=Response)
    async def metrics() -> Response:
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    # FastAPI does not see a body that a route reads itself.
    schema = SystemOneRequest.model_json_schema(ref_template="#/components/schemas/{model}")
    app.openapi()["components"]["schemas"] |= schema.pop("$defs") | {"SystemOneRequest": schema}
    return app


def _json(status: int, content: Any, headers: Any = None) -> Response:
    return JSONResponse(content, status, {"x-typesafe-request-id": uuid4().hex, **(headers or {})})


def _refuse(request: Request, error: Exception) -> Response:
    match error:
        case Refusal():
            refusal = error
        case QuestionError():
            refusal = Refusal.invalid(str(error), "questions", error.question)
        case ValueError() | ImportError():
            refusal = Refusal.invalid(str(error))
        case HTTPException():
            kind = "not_found_error" if error.status_code == 404 else "invalid_request_error"
            refusal = Refusal.of(error.status_code, kind, error.detail, dict(error.headers or {}))
        case ClientDisconnect():
            refusal = Refusal.of(CLIENT_LEFT, "cancelled", "The client left.")
        case _:
            logger.error("A request failed.", exc_info=error)
            refusal = Refusal.of(500, "api_error", "The model failed on this request. The server's log says why.")
    return _json(refusal.status, {"detail": refusal.detail}, refusal.headers)
