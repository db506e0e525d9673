"""What can be told of a media item without decoding it, which is all that a text model needs."""

from collections.abc import Mapping
from typing import Any

MAX_ITEMS = 16
FIELDS = {"image": ("image",), "audio": ("audio", "sampling_rate"), "video": ("video", "fps")}


def kind_of(given: Any, sees: bool, hears: bool) -> str:
    """Refuses an item that the backbone has no sense for."""
    kind = given.get("type") if isinstance(given, Mapping) else "image"
    if not isinstance(kind, str) or kind not in FIELDS:
        raise ValueError(f"its 'type' must be image, audio or video, not {kind!r}")
    if not (hears if kind == "audio" else sees):
        raise ValueError(f"this backbone cannot take {kind}")
    return kind
