"""One reading of a state, and the questions put behind it."""

from dataclasses import dataclass
from functools import cached_property

from system_one.prompting.media import ProcessedMedia
from system_one.prompting.prompt import Prompt
from system_one.prompting.states import State
from system_one.prompting.tokenizer import Piece, Tokenizer
from system_one.runtime.tree import Slot, Tree
from system_one.settings import Settings


@dataclass(frozen=True)
class StateTokens:
    """The state's tokens: their character ranges in it, and a slot with position 0's hidden state, then theirs."""

    offsets: list[tuple[int, int]]
    hidden: Slot


class PromptBuilder:
    def __init__(
        self, state: State, processed: ProcessedMedia, tokenizer: Tokenizer, settings: Settings, trees: list[Tree]
    ) -> None:
        """`trees` are those of the request, which this builder's joins."""
        self.state, self.items = state, processed.items
        self.settings, self.wording = settings, settings.wording
        self.tokenizer = tokenizer
        self.tree, self._trees = Tree(processed.tensors, processed.token_types), trees
        trees.append(self.tree)
        self._processed = processed
        self._template = template = processed.template
        self.reply_end = template.reply_end

        before, _, after = self.wording.state.partition("{state}") if state.text else ("", "", "")
        through_state = Prompt(self.tree, tokenizer).then(*template.opening, before, self.state.text)
        self._state_start = len(through_state.text) - len(self.state.text)
        self._prefix = through_state.then(after, self.wording.heading)
        self.tree.state_length = min(len(through_state), len(self._prefix) - 1)

    def about(self, state: State) -> "PromptBuilder":
        """A further reading for the same request, of another text."""
        return PromptBuilder(state, self._processed, self.tokenizer, self.settings, self._trees)

    def showing(self, state: State) -> "PromptBuilder":
        """This one if it has that text, and otherwise a further one."""
        return self if state.text == self.state.text else self.about(state)

    def ask(self, instructions: str, request: str, lead: str) -> Prompt:
        """The prompt for one question, up to where the reply's `lead` ends."""
        # Under `set` a question sees all of itself, so even a shared heading would differ between questions.
        prefix = self._prefix.apart(self.tree.state_length) if self.settings.attention == "set" else self._prefix
        question = self._template.spoken or instructions or self.wording.no_instructions
        return self._closed(prefix, [" ", question, request], lead)

    def say(self, text: str, lead: str) -> Prompt:
        """A prompt that is `text` alone, with no state or heading."""
        return self._closed(Prompt(self.tree, self.tokenizer), [*self._template.opening, text], lead)

    def _closed(self, prefix: Prompt, turn: list[str | Piece], lead: str) -> Prompt:
        opening = (self.settings.lead or "") + lead
        gap = " " if opening and self._template.closing.text.endswith(":") else ""
        prompt = prefix.then(*turn, self._template.closing, "" if self.reply_end else gap + opening)
        if self.reply_end:
            self.tree.prompt_ends.add(prompt.node)
            prompt = prompt.then(opening)
        self.tree.text = self.tree.text or prompt.text
        return prompt

    def reply(self, prompt: Prompt, text: str) -> Prompt:
        """`prompt` with a whole reply."""
        return prompt.then(text, self.reply_end) if self.reply_end else prompt.then(text)

    def markers(self, prompt: Prompt, markers: list[str]) -> list[Prompt]:
        """One line of markers behind `prompt`, and the place after each."""
        places = []
        for marker in markers:
            places.append(prompt := prompt.then(marker))
        return places

    @cached_property
    def state_tokens(self) -> StateTokens:
        path = self.tree.path(self._prefix.node)
        start, end = self._state_start, self._state_start + len(self.state.text)
        inside = [
            (node, (max(low, start) - start, min(high, end) - start))
            for node, (low, high) in zip(path, self.tokenizer(*self._prefix.pieces).offsets, strict=True)
            if max(low, start) < min(high, end)
        ]
        return StateTokens([offset for _, offset in inside], self.tree.want([path[0], *(node for node, _ in inside)]))
