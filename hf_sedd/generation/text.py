"""Generation from text, in which `<mask:N>` is a gap of N tokens and `<mask>` a gap of one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.diffusion.network import Network
from hf_sedd.generation.infilling import Request, fill_gaps
from hf_sedd.generation.tokens import new_token_count
from hf_sedd.generation.window import Spacing
from hf_sedd.generation.word_pieces import WordPieces, after_a_word, joined, spaces_lead
from hf_sedd.network.inputs import check_ids, check_length

GAP = re.compile(r"<mask(?:\s*:([^<>]*))?\s*>", re.IGNORECASE)


@dataclass(frozen=True)
class Draft:
    """A text with its gaps, and how many new tokens follow."""

    prompt: list[int]
    new_tokens: int = 0
    literals: Sequence[str] = ("",)
    """What was typed before each gap, and after the last."""
    gaps: Sequence[range] = ()
    """Where they lie in `prompt`."""

    def __len__(self) -> int:
        return len(self.prompt) + self.new_tokens

    def finish(self, ids: list[int], stop_tokens: Sequence[int]) -> list[int]:
        new = ids[len(self.prompt) : len(self)]
        return [*ids[: len(self.prompt)], *takewhile(lambda token: token not in stop_tokens, new)]

    def around(self, ids: list[int], tokenizer: Any) -> str:
        """The typed text with the samples between, since a tokenizer may not give back its case or spaces."""
        runs = [*(ids[gap.start : gap.stop] for gap in self.gaps), ids[len(self.prompt) :]]
        text = ""
        for literal, filling in zip(self.literals, after_a_word(tokenizer, runs), strict=True):
            text = joined(text + literal, filling)
        return text


def complete_texts(
    network: Network, tokenizer: Any, texts: list[str], request: Request, extend_gaps: bool
) -> list[str]:
    """A text with gaps gets no new tokens at its end, unless `extend_gaps`."""
    config, settings = network.config, request.settings
    if not texts:
        return []
    spaced = spaces_lead(tokenizer)
    drafts = []
    for text in texts:
        draft = _draft(tokenizer, config, text)
        check_ids(config, torch.tensor([draft.prompt], dtype=torch.long), None, config.id_limit)
        if extend_gaps or not draft.gaps:
            draft = _draft(tokenizer, config, text, open_ended=spaced)
            draft = replace(draft, new_tokens=new_token_count(config, settings, len(draft.prompt)))
        drafts.append(draft)

    rows = [torch.tensor(draft.prompt + [config.mask_token_id] * draft.new_tokens).long() for draft in drafts]
    ids = pad_sequence(rows, batch_first=True, padding_value=-1)
    new = (ids >= 0) & (torch.arange(ids.shape[1]) >= torch.tensor([len(draft.prompt) for draft in drafts])[:, None])
    spacing = _spacing(network, tokenizer, drafts, ids) if spaced else None
    samples = fill_gaps(network, ids, ids >= 0, request, new, spacing).tolist()
    repeated = [draft for draft in drafts for _ in range(settings.num_return_sequences)]
    finished = [draft.finish(sample, settings.stop_tokens) for draft, sample in zip(repeated, samples, strict=True)]
    return [
        draft.around(sample, tokenizer)
        if spaced and config.mask_token_id not in sample
        else decode(tokenizer, sample, config.mask_token_id)
        for draft, sample in zip(repeated, finished, strict=True)
    ]


def encode_template(tokenizer: Any, config: DiffusionConfig, text: str) -> list[int]:
    return _draft(tokenizer, config, text).prompt


def _draft(tokenizer: Any, config: DiffusionConfig, text: str, open_ended: bool = False) -> Draft:
    if config.mask_id is not None:
        text = text.replace(tokenizer.convert_ids_to_tokens(config.mask_id), "<mask>")
    pieces = GAP.split(text)
    # Where spaces belong to the word after them, as GPT-2's do, a lone space before a gap would derail the model.
    space = " " if spaces_lead(tokenizer) else ""
    ids, gaps = list[int](), []
    for literal, size in zip(pieces[:-1:2], pieces[1::2], strict=True):
        ids += encode(tokenizer, literal.removesuffix(space))
        gaps.append(range(len(ids), len(ids) + _gap_size(size)))
        check_length(config, gaps[-1].stop)
        ids += [config.mask_token_id] * len(gaps[-1])
    return Draft(ids + encode(tokenizer, pieces[-1].removesuffix(space * open_ended)), 0, pieces[::2], gaps)


def _spacing(network: Network, tokenizer: Any, drafts: list[Draft], ids: torch.Tensor) -> Spacing:
    after_space = torch.zeros_like(ids, dtype=torch.bool)
    for row, draft in enumerate(drafts):
        for literal, start in zip(draft.literals, [*(gap.start for gap in draft.gaps), len(draft.prompt)], strict=True):
            after_space[row, start : start + 1] |= literal.endswith(" ")
    pieces, device = WordPieces.of(tokenizer), network.input_device
    return Spacing(after_space, pieces.begins_word.to(device), pieces.stray_space.to(device))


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
