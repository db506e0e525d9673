"""A typed text as ids with masks, and its samples as text again."""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.spacing import SpaceRule, after_a_word, ends_open, forgets_spaces, spaces_lead, with_word_pieces
from hf_sedd.generation.text import decode, encode_literal, opening
from hf_sedd.network.inputs import check_length

LAID_OUT = re.compile(r"  |\t|\n ")


@dataclass(frozen=True)
class Gap:
    places: range
    brings_space: bool
    """Whether the space that was typed before it is in no token yet."""


class Draft:
    """`prompt` holds the masks of the typed gaps. What is `continued` has one more gap, after the prompt."""

    def __init__(
        self,
        tokenizer: Any,
        config: DiffusionConfig,
        settings: SamplingSettings,
        literals: list[str],
        sizes: list[int],
        continued: bool,
    ) -> None:
        self.tokenizer, self.config, self.literals = tokenizer, config, literals
        self.prompt = opening(tokenizer, settings.start_token_id, encode_literal(tokenizer, config, literals[0]))
        self.unseen = len(self.prompt)  # the leading tokens that the result leaves out
        self.gaps: list[Gap] = []
        # Where spaces belong to the word after them, a lone space before a gap would derail the model.
        self.spaces_lead = spaces_lead(tokenizer)
        for literal, size in zip(literals[:-1], sizes, strict=True):
            self._add(literal, size, self.spaces_lead)
            self.prompt += [config.mask_token_id] * size
        # But a model of pairs learnt its prompts as they were typed.
        self.as_typed = continued and settings.canvas_length is not None
        self._add(literals[-1], 0, self.spaces_lead and continued and not self.as_typed)
        self.new_tokens = settings.new_tokens(config.max_position_embeddings, len(self.prompt)) if continued else 0

        before_gaps = literals if continued else literals[:-1]
        may_indent = any(map(LAID_OUT.search, literals)) or any(each.endswith("\n") for each in before_gaps)
        self.single_spaces = settings.single_spaces and self.spaces_lead and not may_indent and not self.as_typed

    def _add(self, literal: str, size: int, moves_space: bool) -> None:
        ids = encode_literal(self.tokenizer, self.config, literal.removesuffix(" ") if moves_space else literal)
        brings_space = literal.endswith(" ") and ids == encode_literal(self.tokenizer, self.config, literal[:-1])
        self.prompt += ids
        check_length(self.config, len(self.prompt) + size)
        self.gaps.append(Gap(range(len(self.prompt), len(self.prompt) + size), brings_space))

    @property
    def plain_rule(self) -> int:
        return SpaceRule.SINGLE if self.single_spaces else 0

    @property
    def rules(self) -> list[int]:
        """A `SpaceRule` for each place of the prompt, and for each new token."""
        rules = [self.plain_rule] * (len(self.prompt) + self.new_tokens)
        for gap in self.gaps[:-1] if self.as_typed else self.gaps:
            if gap.brings_space and self.spaces_lead and gap.places.start < len(rules):
                rules[gap.places.start] |= SpaceRule.AFTER_SPACE
        return rules

    def finish(self, prompt: list[int], new: list[int]) -> str:
        """The typed text with the samples between, since a tokenizer may not give back its case or its spaces."""
        runs = [*(prompt[gap.places.start : gap.places.stop] for gap in self.gaps[:-1]), new]
        text, word_pieces = "", forgets_spaces(self.tokenizer)
        for literal, gap, run, after in zip(self.literals, self.gaps, runs, [*self.literals[1:], ""], strict=True):
            text += literal
            if word_pieces:
                text = with_word_pieces(text, [self._spelt([token]) for token in run], after)
            elif gap.brings_space or (self.single_spaces and ends_open(text)):
                text += self._spelt(run).removeprefix(" ")
            elif text:
                text += self._spelt(run)
            else:
                text = decode(self.tokenizer, run, self.config.mask_token_id)
        return text

    def _spelt(self, ids: list[int]) -> str:
        runs = ((masked, list(run)) for masked, run in groupby(ids, self.config.mask_token_id.__eq__))
        return "".join(
            "<mask>" * len(run) if masked else after_a_word(self.tokenizer, [run])[0] for masked, run in runs
        )
