"""What an encoder reads around each text: a prefix, or its chat template."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from system_one.prompting.tokenizer import Piece
from system_one.settings import Settings

_MESSAGE = "\ue000\ue001"
_TEMPLATE_DAY = date(2025, 1, 1)  # today's date would change the answers every day


@dataclass(frozen=True)
class TextPrompt:
    opening: Piece
    closing: Piece
    is_chat: bool
    """A chat template writes all special tokens itself."""
    lower_case: bool

    @classmethod
    def of(cls, config: Any, tokenizer: Any, settings: Settings) -> "TextPrompt":
        """`wrap` records a `sentence_prompt` in the config. Without one, special tokens in the prefix are text."""
        layout = getattr(config, "sentence_prompt", None)
        is_chat = bool(layout and layout["chat"])
        opening, closing = settings.text_prefix, ""
        if layout and is_chat:
            parts = as_chat(_MESSAGE, settings.text_prefix, tokenizer, layout).split(_MESSAGE)
            if len(parts) != 2:
                raise ValueError("The backbone's chat template does not write the user's message exactly once.")
            opening, closing = parts
        if layout and settings.lower_case:
            for token in map(str, tokenizer.added_tokens_decoder.values()):
                if token != token.lower() and token in opening + closing:
                    raise ValueError(f"The backbone's prompt holds {token}, which cannot be read in lower case.")
        return cls(Piece(opening, bool(layout)), Piece(closing, bool(layout)), is_chat, settings.lower_case)

    def around(self, text: str) -> tuple[Piece, ...]:
        pieces = (self.opening, Piece(text.strip()), self.closing)
        if self.lower_case:
            return tuple(Piece(piece.text.lower(), piece.control) for piece in pieces)
        return pieces


def as_chat(text: str, prefix: str, tokenizer: Any, layout: dict[str, Any]) -> str:
    """The text is the user's turn, and any prefix the system's."""
    turns = {"system": prefix, "user": text} if prefix else {"user": text}
    messages = [
        {"role": role, "content": [{"type": "text", "text": said}] if layout["chat"] == "structured" else said}
        for role, said in turns.items()
    ]
    options = layout["options"] | {"strftime_now": _TEMPLATE_DAY.strftime}
    return tokenizer.apply_chat_template(messages, tokenize=False, **options)
