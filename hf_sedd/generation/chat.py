"""Messages as a prompt, by the tokenizer's chat template, and its samples as replies."""

from collections.abc import Mapping, Sequence
from typing import Any

from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.spacing import after_a_word, forgets_spaces, with_word_pieces
from hf_sedd.generation.text import decode, encode_literal, special_ids, try_encode

Messages = Sequence[Mapping[str, Any]]


class ChatDraft:
    """A last message from the assistant is continued. Messages are text throughout: they have no gaps."""

    def __init__(self, tokenizer: Any, config: DiffusionConfig, settings: SamplingSettings, chat: Messages) -> None:
        self.tokenizer, self.config = tokenizer, config
        text = render_chat(tokenizer, chat)
        self.begun, self.ending = begun_reply(chat), turn_ending(tokenizer)
        self.after_space = text[-1:].isspace()
        self.prompt = encode_literal(tokenizer, config, text)  # with no start token: the template has its own opening
        self.unseen = len(self.prompt)  # the leading tokens that the result leaves out
        self.new_tokens = settings.new_tokens(config.max_position_embeddings, len(self.prompt))
        self.rules = [0] * (len(self.prompt) + self.new_tokens)

    def finish(self, prompt: list[int], new: list[int]) -> str:
        """The assistant's message, without special tokens."""
        tokenizer, mask = self.tokenizer, self.config.mask_token_id
        hidden = special_ids(tokenizer) - {mask}
        new = [token for token in new if token not in hidden]
        if forgets_spaces(tokenizer):
            reply = with_word_pieces(self.begun, after_a_word(tokenizer, [[token] for token in new]))
        elif self.begun:
            (rest,) = after_a_word(tokenizer, [new])
            # The template may have trimmed a space that the message ends with.
            reply = (self.begun if self.after_space else self.begun.rstrip()) + rest
        else:
            reply = decode(tokenizer, new, mask)
            if not self.after_space:
                reply = reply.removeprefix(" ")  # which belongs to the template, as in "Assistant: Yes"
        if self.ending and self.ending in reply[len(self.begun) :]:
            return reply[: reply.index(self.ending, len(self.begun))].rstrip()
        return reply


def is_chat(prompt: Any) -> bool:
    return isinstance(prompt, list | tuple) and any(isinstance(each, Mapping) for each in prompt)


def begun_reply(chat: Messages) -> str:
    return _checked(chat[-1])["content"] if chat[-1]["role"] == "assistant" else ""


def render_chat(tokenizer: Any, chat: Messages) -> str:
    """The text after which the assistant writes."""
    messages = [_checked(message) for message in chat]
    if messages[-1]["role"] == "assistant" and not messages[-1]["content"]:
        messages.pop()
    if messages and messages[-1]["role"] == "assistant":
        return _templated(tokenizer, messages, continue_final_message=True)
    return _templated(tokenizer, messages, add_generation_prompt=True)


def turn_ending(tokenizer: Any) -> str:
    """What the template writes after the assistant's words."""
    words = "The last words"
    chat = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": words}]
    _, found, ending = _templated(tokenizer, chat).rpartition(words)
    return ending.strip() if found else ""


def turn_end_ids(tokenizer: Any) -> list[int]:
    """The special token that the template ends a reply with, if any, and the tokenizer's end token."""
    ending = try_encode(tokenizer, turn_ending(tokenizer)) or []
    ids = [*ending[:1], tokenizer.eos_token_id]
    return [token for token in dict.fromkeys(ids) if token in special_ids(tokenizer)]


def _templated(tokenizer: Any, messages: Messages, **options: bool) -> str:
    if not tokenizer.chat_template:
        raise ValueError("The model's tokenizer has no chat template, so it takes text and no messages.")
    try:
        return tokenizer.apply_chat_template(messages, tokenize=False, **options)
    except Exception as error:  # a template raises what it likes
        raise ValueError(f"The messages do not suit the model's chat template: {error}") from error


def _checked(message: Any) -> dict[str, Any]:
    match message:
        case {"role": str(), "content": str()}:
            return dict(message)
        case {"role": str(), "content": [*parts]} if all(map(_is_text_part, parts)):
            return {**message, "content": "".join(part["text"] for part in parts)}
    raise ValueError(f'A message needs a "role" and a "content" of text, and {message!r:.80} has not.')


def _is_text_part(part: Any) -> bool:
    return isinstance(part, Mapping) and isinstance(part.get("text"), str)
