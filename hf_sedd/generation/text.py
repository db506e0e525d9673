"""Generation from text, in which `<mask:N>` is a gap of N tokens and `<mask>` a gap of one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.diffusion.network import Network
from hf_sedd.generation.canvas import Request, fill_gaps
from hf_sedd.generation.tokens import new_token_count
from hf_sedd.network.inputs import check_ids, check_length

GAP = re.compile(r"<mask(?:\s*:([^<>]*))?\s*>", re.IGNORECASE)


@dataclass(frozen=True)
class Draft:
    """A prompt's tokens, gaps included, and how many new ones follow."""

    prompt: list[int]
    new_tokens: int

    def __len__(self) -> int:
        return len(self.prompt) + self.new_tokens

    def finish(self, ids: list[int], stop_tokens: Sequence[int]) -> list[int]:
        new = ids[len(self.prompt) : len(self)]
        return [*ids[: len(self.prompt)], *takewhile(lambda token: token not in stop_tokens, new)]


def complete_texts(
    network: Network, tokenizer: Any, texts: list[str], request: Request, extend_gaps: bool
) -> list[str]:
    """A text with gaps gets no new tokens at its end, unless `extend_gaps`."""
    config, settings = network.config, request.settings
    if not texts:
        return []
    drafts = []
    for text in texts:
        prompt = encode_template(tokenizer, config, text)
        check_ids(config, torch.tensor([prompt], dtype=torch.long), None, config.id_limit)
        continued = extend_gaps or config.mask_token_id not in prompt
        drafts.append(Draft(prompt, new_token_count(config, settings, len(prompt)) if continued else 0))

    rows = [torch.tensor(draft.prompt + [config.mask_token_id] * draft.new_tokens).long() for draft in drafts]
    ids = pad_sequence(rows, batch_first=True, padding_value=-1)
    samples = fill_gaps(network, ids, ids >= 0, request).tolist()
    repeated = [draft for draft in drafts for _ in range(settings.num_return_sequences)]
    finished = (draft.finish(sample, settings.stop_tokens) for draft, sample in zip(repeated, samples, strict=True))
    return [decode(tokenizer, sample, config.mask_token_id) for sample in finished]


def encode_template(tokenizer: Any, config: DiffusionConfig, text: str) -> list[int]:
    # Where spaces belong to the word after them, as GPT-2's do, a lone space before a gap would derail the model.
    spaces_lead = len(tokenizer.encode(" a", add_special_tokens=False)) == 1
    pieces = GAP.split(text)
    ids: list[int] = []
    for literal, size in zip(pieces[:-1:2], pieces[1::2], strict=True):
        ids += encode(tokenizer, literal.removesuffix(" ") if spaces_lead else literal)
        count = _gap_size(size)
        check_length(config, len(ids) + count)
        ids += [config.mask_token_id] * count
    return ids + encode(tokenizer, pieces[-1])


def encode(tokenizer: Any, text: str) -> list[int]:
    """Refuses characters that the tokenizer would drop without a word."""

    def tokens(piece: str) -> list[int]:
        return tokenizer.encode(piece, add_special_tokens=False, verbose=False)

    keeps_spaces = bool(tokens(" "))
    characters = (character for character in sorted(set(text)) if keeps_spaces or not character.isspace())
    if unknown := [character for character in characters if not tokens(character)]:
        raise ValueError(f"The model's tokenizer has no token for {', '.join(map(repr, unknown[:8]))} in the text.")
    return tokens(text)


def decode(tokenizer: Any, ids: Sequence[int], mask_id: int, mask: str = "<mask>") -> str:
    """Negative ids are padding."""
    runs = ((masked, list(run)) for masked, run in groupby((id_ for id_ in ids if id_ >= 0), mask_id.__eq__))
    return "".join(
        mask * len(run) if masked else tokenizer.decode(run, clean_up_tokenization_spaces=False) for masked, run in runs
    )


def _gap_size(size: str | None) -> int:
    if size is None:
        return 1
    if not re.fullmatch(r"\s*0*[1-9][0-9]*\s*", size):
        raise ValueError(f"<mask:{size}> is not a gap: its size must be a whole number of at least 1, as in <mask:12>.")
    return int(size)
