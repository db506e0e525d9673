"""Conversations: reading a row's messages, and laying each reply out after what was said before it.

A diffusion model reads in both directions, so later turns would give an earlier reply away. Each reply is therefore an
example of its own, which ends with it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from jinja2 import TemplateError

from hub_audit.common.records.data_file import column_name
from hub_audit.common.records.json_rows import parsed

ROLES = ("system", "user", "assistant", "tool")
OTHER_NAMES = {"developer": "system", "human": "user", "gpt": "assistant"}
PLAIN_TEMPLATE = (
    "{% for message in messages %}{{ message.role | capitalize }}: {{ message.content }}{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}Assistant:{% endif %}"
)
"""The plain layout, for the tokenizer of a model that was trained in it."""


@dataclass(frozen=True)
class Message:
    role: str
    content: str


@dataclass(frozen=True)
class Chat:
    messages: tuple[Message, ...]
    place: str  # the file and line, for errors
    unscored: frozenset[int] = frozenset()  # the turns of replies that are only context for later ones

    @property
    def scored_turns(self) -> list[int]:
        replies = (turn for turn, message in enumerate(self.messages) if message.role == "assistant")
        return [turn for turn in replies if turn not in self.unscored]

    def exchanges(self, tokenizer: Any = None) -> Iterator[tuple[str, str]]:
        """The prompt and the completion of each reply, by the tokenizer's chat template or else in the plain layout."""
        template = getattr(tokenizer, "chat_template", None)
        lay_out = self._by_template if template and template != PLAIN_TEMPLATE else self._plainly
        return (lay_out(tokenizer, turn) for turn in self.scored_turns)

    def _plainly(self, tokenizer: Any, turn: int) -> tuple[str, str]:
        history = "".join(f"{message.role.capitalize()}: {message.content}\n" for message in self.messages[:turn])
        return f"{history}Assistant:", f" {self.messages[turn].content}"

    def _by_template(self, tokenizer: Any, turn: int) -> tuple[str, str]:
        if turn == 0:
            raise ValueError(f"{self.place} opens with the assistant, and a chat template needs a message before it.")
        messages = list(map(asdict, self.messages[: turn + 1]))
        try:
            prompt = tokenizer.apply_chat_template(messages[:-1], tokenize=False, add_generation_prompt=True)
            whole = tokenizer.apply_chat_template(messages, tokenize=False)
        except TemplateError as error:
            raise ValueError(f"{self.place} does not suit the tokenizer's chat template: {error}") from error
        if not whole.startswith(prompt):
            raise ValueError(
                f"{self.place}: the tokenizer's chat template does not write a reply directly after its prompt, so the "
                'two cannot be told apart. Write the rows as a "prompt" and a "completion".'
            )
        reply = whole.removeprefix(prompt)
        # Every completion gets an end token, so the template's own is taken off.
        return prompt, reply.rstrip().removesuffix(tokenizer.eos_token or tokenizer.sep_token or "")


def read_chat(cell: Any, place: str, system: str | None = None) -> Chat:
    """`cell` is a list of messages or, in a table, that list as JSON. `system` is a message that goes before them."""
    listed = parsed(cell) if isinstance(cell, str) else cell
    if isinstance(listed, Exception):
        raise ValueError(f"{place} needs its messages as a JSON list, and they are not valid JSON ({listed}).")
    if not isinstance(listed, list):
        raise ValueError(f'{place} needs its messages as a JSON list, such as [{{"role": "user", "content": "Hi"}}].')
    messages, unscored = [], set()
    for number, fields in enumerate(listed, 1):
        message = _read_message(fields, f"{place}, message {number}")
        if number == 1 and system and message != Message("system", system):
            messages.append(Message("system", system))
        if message.role == "assistant" and is_excluded(fields, f"{place}, message {number}"):
            unscored.add(len(messages))
        messages.append(message)
    if not any(message.role == "assistant" for message in messages):
        raise ValueError(f"{place} has no message from the assistant, so nothing in it would be scored.")
    return Chat(tuple(messages), place, frozenset(unscored))


def is_excluded(fields: Mapping[str, Any], place: str) -> bool:
    """Whether a row or a reply is marked as not to be learnt. In a table, the marks are text."""
    weight, label, train = (str(fields.get(name)).strip().lower() for name in ("weight", "label", "train"))
    if weight not in ("none", "", "0", "0.0", "1", "1.0"):
        raise ValueError(f"{place} has the weight {fields['weight']}. A reply is learnt (1) or not (0).")
    return weight.startswith("0") or "false" in (label, train)


def _read_message(fields: Any, place: str) -> Message:
    match fields:
        case {"tool_calls": [_, *_]}:
            raise ValueError(f"{place} has tool calls, which are not read. Write them into its content.")
        case {"role": str(name), "content": content} | {"from": str(name), "value": content}:
            role, text = OTHER_NAMES.get(column_name(name), column_name(name)), _text_of(content, place)
        case _:
            raise ValueError(f'{place} needs a "role" and a "content".')
    if role not in ROLES:
        raise ValueError(f"{place} has the role {name!r}. The roles are {', '.join(ROLES)}.")
    if role == "assistant" and not text.strip():
        raise ValueError(f"{place} is an empty reply.")
    return Message(role, text)


def _text_of(content: Any, place: str) -> str:
    match content:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case list(parts):
            return "".join(_text_of(part, place) for part in parts)
    raise ValueError(f"{place} has content that is not text.")
