"""What the network predicts for a window's places, and how guidance, penalties and bans steer it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from transformers import RepetitionPenaltyLogitsProcessor

from hf_sedd.diffusion.network import Network
from hf_sedd.generation.phrases import BannedPhrases
from hf_sedd.generation.readers import reader_for
from hf_sedd.generation.settings import SamplingSettings
from hf_sedd.generation.window import Window


@dataclass(frozen=True)
class Prediction:
    logits: Tensor
    """The network's own. They decide whether a token moves."""
    shift: Tensor | None
    """What steering adds to them. It decides only where a token moves to."""

    def shifted(self, logits: Tensor) -> Tensor:
        return logits if self.shift is None else logits + self.shift[..., : logits.shape[1]].to(logits.device)


class Predictor:
    """`begin` a window, `read` it at each step, and then `predict` for any of its free places."""

    def __init__(self, network: Network, settings: SamplingSettings) -> None:
        self.network, self.settings, self.mask = network, settings, network.config.mask_token_id
        self.reader, self.unprompted_reader = reader_for(network, settings), reader_for(network, settings)
        self.guidance = settings.guidance_scale - 1
        bad_words = settings.bad_words_ids or []
        self._require_tokens("suppress_tokens", settings.suppress_tokens or ())
        self._require_tokens("bad_words_ids", (token for ids in bad_words for token in ids))
        suppressed = {*(settings.suppress_tokens or ()), *(ids[0] for ids in bad_words if len(ids) == 1)}
        self.suppressed = self._among(suppressed) if suppressed else None
        self.stops = self._among(settings.stop_tokens)
        phrases = [ids for ids in bad_words if len(ids) > 1]
        self.phrases = BannedPhrases(phrases, network.config.vocab_size, network.input_device) if phrases else None

    def begin(self, window: Window) -> None:
        self.window = window
        self.at_end = window.prompt.flip(-1).cumsum(-1).flip(-1) == 0  # no given token follows
        self.reader.begin(window)
        if self.guidance:
            self.unprompted_reader.begin(window)

    def read(self, modulations: list[Tensor], rows: Tensor | None) -> None:
        window = self.window
        self.features = self.reader.read(window.ids, modulations, rows)
        if self.guidance:
            # A replayed CUDA graph writes over its last output.
            self.features = replace(self.features, values=self.features.values.clone())
            unprompted = window.ids.masked_fill(window.prompt, self.mask)
            self.unprompted = self.unprompted_reader.read(unprompted, modulations, rows)
        if self.phrases or self.settings.repetition_penalty != 1:
            self.text = self.visible_ids()

    def predict(self, places: Tensor) -> Prediction:
        logits, shift = self.features.logits(self.network, places), None
        if self.guidance:
            shift = self.guidance * (logits.float() - self.unprompted.logits(self.network, places).float())
        if self.settings.repetition_penalty != 1:
            shift = self._penalised(Prediction(logits, shift).shifted(logits.float()), places) - logits.float()
        banned = self._banned(places)
        if banned is not None:
            shift = torch.where(banned.to(logits.device), -torch.inf, 0.0 if shift is None else shift)
        return Prediction(logits, shift)

    def visible_ids(self) -> Tensor:
        """A copy of the window's ids, with masks for padding."""
        ids, real = self.window.ids, self.window.attention_mask
        return ids.clone() if real is None else ids.masked_fill(~real, self.mask)

    def _penalised(self, logits: Tensor, places: Tensor) -> Tensor:
        """End tokens are spared, since many of them follow a short reply."""
        seen = self.text.masked_fill(self.stops[self.text], self.mask)[places[:, 0]]
        penalty = RepetitionPenaltyLogitsProcessor(float(self.settings.repetition_penalty))
        return penalty(seen.to(logits.device), logits)

    def _banned(self, places: Tensor) -> Tensor | None:
        at, banned = places.unbind(-1), self.suppressed
        if bans := self.window.bans:
            banned = _either(banned, bans.table[bans.rules[at]])
        if banned is not None and self.settings.stop_tokens:
            banned = banned & ~(self.stops & self.at_end[at][:, None])
        if self.phrases:
            banned = _either(banned, self.phrases.completing(self.text, places))
        return banned

    def _require_tokens(self, name: str, tokens: Iterable[int]) -> None:
        for token in tokens:
            if token >= self.network.config.tokens:
                raise ValueError(f"{name} holds {token}, which is none of the model's tokens.")

    def _among(self, tokens: Iterable[int]) -> Tensor:
        found = torch.isin(torch.arange(self.network.config.vocab_size), torch.tensor([*tokens], dtype=torch.long))
        return found.to(self.network.input_device)


def _either(first: Tensor | None, second: Tensor) -> Tensor:
    return second if first is None else first | second
