"""A request's bytes: received within the limits, decompressed, and split into its JSON and its files."""

import asyncio
import gzip
import sys
import zlib
from collections.abc import AsyncGenerator
from io import BytesIO

from starlette.datastructures import Headers
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from system_one.prompting.media_kinds import MAX_ITEMS
from system_one.server.limits import Limits, Refusal

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


async def read_body(request: Request, limits: Limits) -> tuple[bytes, dict[str, bytes]]:
    """The JSON, and a multipart body's other parts by name."""
    body = await _receive(request, limits)
    if (encoding := request.headers.get("content-encoding", "identity").strip().lower()) != "identity":
        body = await asyncio.to_thread(_decompress, body, encoding, limits)
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return body, {}
    parts = await _split(request.headers, body)
    if "request" not in parts:
        raise Refusal.invalid("A multipart body needs a part named 'request' that holds the JSON.")
    return parts.pop("request"), parts


def _require_within(size: int, limits: Limits) -> None:
    if size > limits.body_bytes:
        raise Refusal.of(413, "request_too_large", f"A body may have {limits.body_bytes:,} bytes once decompressed.")


async def _receive(request: Request, limits: Limits) -> bytes:
    _require_within(int(request.headers.get("content-length", 0)), limits)
    body = bytearray()
    try:
        async with asyncio.timeout(limits.upload_seconds):
            async for chunk in request.stream():
                body += chunk
                _require_within(len(body), limits)
    except TimeoutError:
        raise Refusal.of(408, "timeout_error", f"The body did not arrive in {limits.upload_seconds} s.") from None
    return bytes(body)


def _decompress(body: bytes, encoding: str, limits: Limits) -> bytes:
    if encoding not in ("zstd", "gzip"):
        raise Refusal.of(415, "invalid_request_error", "Content-Encoding may be zstd or gzip.")
    try:
        with zstd.ZstdFile(BytesIO(body)) if encoding == "zstd" else gzip.GzipFile(fileobj=BytesIO(body)) as stream:
            body = stream.read(limits.body_bytes + 1)
    except (zstd.ZstdError, zlib.error, OSError, EOFError):
        raise Refusal.invalid(f"The body is not whole, valid {encoding}.") from None
    _require_within(len(body), limits)
    return body


async def _split(headers: Headers, body: bytes) -> dict[str, bytes]:
    async def stream() -> AsyncGenerator[bytes]:
        yield body

    parser = MultiPartParser(headers, stream(), max_files=MAX_ITEMS + 1, max_fields=MAX_ITEMS, max_part_size=len(body))
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError, LookupError) as error:
        raise Refusal.invalid(f"The multipart body cannot be read: {error}") from None
    try:
        return {name: part.encode() if isinstance(part, str) else await part.read() for name, part in form.items()}
    finally:
        await form.close()
