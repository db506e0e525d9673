"""The fields of a Protocol Buffers message. Published code may not import the library, and needs no more than this."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_VARINT, _SIZED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}
_LAST_NUMBER = 2**29 - 1


@dataclass(frozen=True)
class Field:
    number: int
    content: bytes | None
    """A text or an inner message. None for a number."""
    encoded: bytes

    @classmethod
    def holding(cls, number: int, content: bytes) -> "Field":
        return cls(number, content, _varint(number << 3 | _SIZED) + _varint(len(content)) + content)


def read_fields(message: bytes) -> Iterator[Field]:
    """Raises ValueError if `message` is not one."""
    end = 0
    while end < len(message):
        start, content = end, None
        tag, end = _read_varint(message, end)
        number, wire_type = tag >> 3, tag & 7
        if wire_type == _VARINT:
            _, end = _read_varint(message, end)
        elif wire_type == _SIZED:
            size, end = _read_varint(message, end)
            content = message[end : end + size]
            end += size
        elif wire_type in _FIXED_BYTES:
            end += _FIXED_BYTES[wire_type]
        else:
            raise ValueError("a field is of no known type")
        if end > len(message) or not 0 < number <= _LAST_NUMBER:
            raise ValueError("a field is cut short, or has no valid number")
        yield Field(number, content, message[start:end])


def read_text(message: bytes, number: int) -> str:
    """Of a field that is given twice, the last counts."""
    texts = [field.content for field in read_fields(message) if field.number == number and field.content is not None]
    return texts[-1].decode() if texts else ""


def join_fields(fields: Iterable[Field]) -> bytes:
    return b"".join(field.encoded for field in fields)


def _read_varint(message: bytes, start: int) -> tuple[int, int]:
    """The number at `start`, and where it ends."""
    value = 0
    for index, byte in enumerate(message[start : start + 10]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, start + index + 1
    raise ValueError("a number is cut short")


def _varint(value: int) -> bytes:
    if value < 0x80:
        return bytes([value])
    return bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
