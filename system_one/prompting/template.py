"""The backbone's own chat layout, as the text before and after a user's turn."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from system_one.prompting.tokenizer import Piece, Tokenizer
from system_one.settings import Settings

_USER, _SYSTEM = "\ue000user\ue001", "\ue000system\ue001"
# Some templates write today's date, which would change the answers every day.
_TODAY = re.compile(r"""strftime_now\(\s*(['"])(?P<form>.*?)\1\s*\)""")
_FIXED_DAY = date(2025, 1, 1)


@dataclass(frozen=True)
class ChatTemplate:
    opening: tuple[Piece, ...]
    closing: Piece
    spoken: Piece | None = None
    """What stands for a spoken question."""
    reply_end: Piece | None = None
    """What ends a reply that a decoder of its own writes. Such a reply is no part of the prompt."""

    @classmethod
    def of(cls, tokenizer: Any, settings: Settings, media: Sequence[str] = (), spoken: bool = False) -> "ChatTemplate":
        """`tokenizer` is whatever holds the chat template. `media` are the kinds that head the user's turn."""
        parts = [*media, _USER, *(["audio", _USER] if spoken else [])]
        text = _chat(tokenizer, settings, parts) if tokenizer.chat_template else _plain(tokenizer, settings)
        if text.count(_USER) != parts.count(_USER):
            raise ValueError("The backbone's chat template does not write the user's message exactly once.")
        opening, *between, closing = text.split(_USER)
        before, has_system, after = opening.partition(_SYSTEM)
        system = (Piece(settings.system or ""), Piece(after, control=True)) if has_system else ()
        question = Piece(between[0], control=True) if spoken else None
        return cls((Piece(before, control=True), *system), Piece(closing, control=True), question)

    @classmethod
    def of_encoder_decoder(cls, tokenizer: Any, settings: Settings) -> "ChatTemplate":
        tokenizer = getattr(tokenizer, "tokenizer", tokenizer)
        if not tokenizer.eos_token:
            raise ValueError("The backbone's tokenizer has no end token, so no reply could end.")
        first = "".join(tokenizer.convert_ids_to_tokens(Tokenizer(tokenizer).opening))
        end = Piece(tokenizer.eos_token, control=True)
        system = Piece(f"{settings.system}\n\n" if settings.system else "")
        return cls((Piece(first, control=True), system), end, reply_end=end)


def _chat(tokenizer: Any, settings: Settings, user: list[str]) -> str:
    def content(parts: list[str]) -> Any:
        if not hasattr(tokenizer, "tokenizer"):
            return "".join(parts)
        return [{"type": "text", "text": part} if part in (_USER, _SYSTEM) else {"type": part} for part in parts]

    templates = tokenizer.chat_template
    template = templates["default"] if isinstance(templates, dict) else templates
    turns = [] if settings.system is None else [{"role": "system", "content": content([_SYSTEM])}]
    return tokenizer.apply_chat_template(
        [*turns, {"role": "user", "content": content(user)}],
        tokenize=False,
        add_generation_prompt=True,
        chat_template=_TODAY.sub(lambda call: repr(_FIXED_DAY.strftime(call["form"])), template),
        **({"enable_thinking": False} if "enable_thinking" in template else {}),  # a processor warns if it is unused
    )


def _plain(tokenizer: Any, settings: Settings) -> str:
    tokenizer = getattr(tokenizer, "tokenizer", tokenizer)
    # Position 0 must not be the state's: the pointer reads it as "absent", and models treat it as no other.
    first = tokenizer.bos_token or tokenizer.eos_token or ""
    system = f"{_SYSTEM}\n\n" if settings.system else ""
    return f"{first}{system}{settings.wording.plain_opening}{_USER}{settings.wording.plain_closing}"
