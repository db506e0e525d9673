"""What a server takes on, and how it refuses the rest."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Limits:
    queue: int = 256  # requests that are being received, waiting or being read
    batch: int = 32
    body_bytes: int = 16 << 20  # as sent, and again after decompression
    questions: int = 64
    tokens: int = 65_536  # all that the backbone reads for a request: twice what one question's prior may take
    upload_seconds: int = 30


class Refusal(Exception):
    """An error reply, with `detail` in the protocol's shape."""

    def __init__(self, status: int, detail: Any, headers: dict[str, str] | None = None) -> None:
        self.status, self.detail, self.headers = status, detail, headers

    @classmethod
    def of(cls, status: int, error_type: str, message: str, headers: dict[str, str] | None = None) -> "Refusal":
        return cls(status, {"error_type": error_type, "message": message}, headers)

    @classmethod
    def invalid(cls, message: str, *place: str) -> "Refusal":
        return cls(422, [{"loc": ["body", *place], "msg": message, "type": "value_error"}])
