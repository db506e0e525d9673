"""Choosing how long a gap is.

A length's score is the log-probability of its greedy filling, plus an estimate of that of the length itself. A gap of
the right length leaves its neighbours where the model expects them, and its masks with little entropy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from hf_sedd.diffusion.network import Network
from hf_sedd.generation.drafts import Draft
from hf_sedd.generation.gaps import GappedText
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.spacing import banned_by_rule
from hf_sedd.network.inputs import apparent_sigma
from hub_audit.common.attention import without_cudnn_attention

# A logistic fit to the true lengths of gaps in 120 of banking77's training texts, with ModernBERT-base.
NEIGHBOURS_WEIGHT, ENTROPY_WEIGHT, LENGTH_WEIGHT = 0.46, -0.8, 0.58
MOST_REWARDED = 5  # tokens above the shortest. With no limit, any long run of predictable tokens would win.


@dataclass
class Candidate:
    ids: Tensor
    gap: range
    rules: Tensor
    """The `SpaceRule` of each place of the gap."""
    score: float = 0.0

    def neighbours(self, unseen: int, mask: int) -> Tensor:
        """The places of the typed tokens on either side of the gap."""
        inside = (place for place in (self.gap.start - 1, self.gap.stop) if unseen <= place < len(self.ids))
        return torch.tensor([place for place in inside if self.ids[place] != mask], dtype=torch.long)


@torch.no_grad()
@without_cudnn_attention()
def likeliest_sizes(network: Network, tokenizer: Any, settings: SamplingSettings, text: GappedText) -> list[int]:
    """The gaps are settled from the left. Until then, each has the middle one of its lengths."""
    sizes = [choices[(len(choices) - 1) // 2] for choices in text.choices]
    for index, choices in enumerate(text.choices):
        if len(choices) > 1:
            sizes[index] = choices[0]
            draft = Draft(tokenizer, network.config, settings, text.literals, sizes, continued=False)
            sizes[index] = LengthSearch(network, tokenizer, settings).best(draft, index, choices)
    return sizes


class LengthSearch:
    def __init__(self, network: Network, tokenizer: Any, settings: SamplingSettings) -> None:
        config = network.config
        if config.graph != "absorb":
            raise ValueError("A gap of unknown length needs an absorbing model: this one has no masks.")
        self.network, self.mask = network, config.mask_token_id
        never = torch.tensor([*(settings.suppress_tokens or ()), *settings.stop_tokens], dtype=torch.long)
        self.banned = banned_by_rule(tokenizer, config) | torch.isin(torch.arange(config.vocab_size), never)

    def best(self, draft: Draft, index: int, choices: range) -> int:
        """`draft` has the gap `index` at its shortest."""
        shortest, ids = draft.gaps[index].places, draft.prompt
        room = self.network.config.max_position_embeddings - len(ids) + len(shortest)
        first_rule, later_rule = draft.rules[shortest.start], draft.plain_rule
        filling = [
            Candidate(
                torch.tensor(ids[: shortest.start] + [self.mask] * size + ids[shortest.stop :]),
                range(shortest.start, shortest.start + size),
                torch.tensor([first_rule] + [later_rule] * (size - 1)),
            )
            for size in range(choices.start, min(choices.stop, room + 1))
        ]
        features = self._features([each.ids for each in filling])
        self._score_lengths(filling, features, draft.unseen)
        best = filling[0]
        for filled in count(1):
            for each, own in zip(filling, features, strict=True):
                self._reveal_surest(each, own)
            if len(filling[0].gap) == filled:
                best = max(best, filling.pop(0), key=lambda each: each.score)
                filling = [each for each in filling if each.score > best.score]  # a score can only fall
            if not filling:
                break
            features = self._features([each.ids for each in filling])
        return len(best.gap)

    def _score_lengths(self, candidates: Sequence[Candidate], features: Tensor, unseen: int) -> None:
        neighbours = [each.neighbours(unseen, self.mask) for each in candidates]
        hidden = [
            each.ids.index_fill(0, places, self.mask) for each, places in zip(candidates, neighbours, strict=True)
        ]
        for each, places, own, without in zip(candidates, neighbours, features, self._features(hidden), strict=True):
            fit = self._log_probs(without, places).gather(-1, each.ids[places, None]).sum()
            entropy = torch.special.entr(self._log_probs(own, torch.tensor(each.gap)).exp()).sum(-1).mean()
            longer = min(len(each.gap) - len(candidates[0].gap), MOST_REWARDED)
            each.score = float(NEIGHBOURS_WEIGHT * fit + ENTROPY_WEIGHT * entropy) + LENGTH_WEIGHT * longer

    def _reveal_surest(self, candidate: Candidate, features: Tensor) -> None:
        gap = candidate.gap
        masked = (candidate.ids[gap.start : gap.stop] == self.mask).nonzero()[:, 0]
        log_probs = self._log_probs(features, gap.start + masked)
        values, tokens = log_probs.masked_fill(self.banned[candidate.rules[masked]], -torch.inf).max(-1)
        surest = values.argmax()
        candidate.ids[gap.start + masked[surest]] = tokens[surest]
        candidate.score += float(values[surest])

    def _features(self, rows: list[Tensor]) -> Tensor:
        network = self.network
        ids = pad_sequence(rows, batch_first=True, padding_value=-1).to(network.input_device)
        modulations = network.modulations(apparent_sigma(network.config, ids, ids >= 0))
        return network.encode(ids.clamp(min=0), modulations, ids >= 0).clone()  # a CUDA graph writes over its last

    def _log_probs(self, features: Tensor, places: Tensor) -> Tensor:
        return self.network.clean_log_probs(self.network.output_logits(features[places.to(features.device)])).cpu()
