"""Many requests read together, none of which can fail another."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from system_one.backends.job import Job
from system_one.engine import ReplyDict, SystemOne

Request = TypeVar("Request")


def decide_each(
    engine: SystemOne,
    requests: Sequence[Request],
    prepare: Callable[[Request], Job],
    finish: Callable[[Request, Job], ReplyDict],
) -> list[ReplyDict | Exception]:
    """Each request that fails gets its error in place of a reply."""
    jobs = [_attempt(prepare, request) for request in requests]
    error = _attempt(engine.backend.read, [job for job in jobs if isinstance(job, Job)])
    if error and len(requests) == 1:
        return [error]
    if error:
        return [decide_each(engine, [request], prepare, finish)[0] for request in requests]  # to find whose it is
    pairs = zip(requests, jobs, strict=True)
    return [_attempt(finish, request, job) if isinstance(job, Job) else job for request, job in pairs]


def _attempt(step: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return step(*arguments)
    except Exception as error:
        return error
