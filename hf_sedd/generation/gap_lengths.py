"""Choosing how long a gap is.

Each length is filled greedily. Its score is the log-probability of that filling, which favours short ones, plus that of
the two typed tokens beside it given the filling, which tells whether it joins them up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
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

# Chosen on banking77's training texts. docs/guides/fill-gaps.md has the figures on its test texts.
NEIGHBOURS_WEIGHT = 1.0
TOKEN_BONUS = -0.5  # in nats


@dataclass
class Candidate:
    ids: Tensor
    gap: range
    rules: Tensor
    """The `SpaceRule` of each place of the gap."""
    score: float
    """So far. It can only fall."""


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
                TOKEN_BONUS * size,
            )
            for size in range(choices.start, min(choices.stop, room + 1))
        ]
        best, filled = None, 0
        while filling:
            self._reveal_surest(filling)
            filled += 1
            if len(filling[0].gap) == filled:
                whole = filling.pop(0)
                if best is None or whole.score > best.score:
                    whole.score += NEIGHBOURS_WEIGHT * self._neighbours(whole, draft.unseen)
                if best is None or whole.score > best.score:
                    best = whole
                filling = [each for each in filling if each.score > best.score]
        assert best is not None
        return len(best.gap)

    def _reveal_surest(self, candidates: Sequence[Candidate]) -> None:
        features = self._features([each.ids for each in candidates])
        for each, own in zip(candidates, features, strict=True):
            masked = (each.ids[each.gap.start : each.gap.stop] == self.mask).nonzero()[:, 0]
            log_probs = self._log_probs(own, each.gap.start + masked)
            values, tokens = log_probs.masked_fill(self.banned[each.rules[masked]], -torch.inf).max(-1)
            surest = values.argmax()
            each.ids[each.gap.start + masked[surest]] = tokens[surest]
            each.score += float(values[surest])

    def _neighbours(self, whole: Candidate, unseen: int) -> float:
        """The log-probability of the typed tokens on either side."""
        beside = (whole.gap.start - 1, whole.gap.stop)
        typed = [place for place in beside if unseen <= place < len(whole.ids) and whole.ids[place] != self.mask]
        if not typed:
            return 0.0
        places = torch.tensor(typed)
        (features,) = self._features([whole.ids.index_fill(0, places, self.mask)])
        return float(self._log_probs(features, places).gather(-1, whole.ids[places, None]).sum())

    def _features(self, rows: list[Tensor]) -> Tensor:
        network = self.network
        ids = pad_sequence(rows, batch_first=True, padding_value=-1).to(network.input_device)
        modulations = network.modulations(apparent_sigma(network.config, ids, ids >= 0))
        return network.encode(ids.clamp(min=0), modulations, ids >= 0)

    def _log_probs(self, features: Tensor, places: Tensor) -> Tensor:
        return self.network.clean_log_probs(self.network.output_logits(features[places.to(features.device)])).cpu()
