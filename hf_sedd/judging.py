"""Generative perplexity: how likely a causal language model, the judge, finds the samples.

A sampler can please the judge by repeating itself, so the samples' entropy always comes with it (Zheng et al., 2024).
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForCausalLM, AutoTokenizer

from hf_sedd.estimates import Estimate, ratio_of_sums
from hub_audit.artifact.errors import first_line
from hub_audit.common.placement import load_onto


@dataclass(frozen=True)
class Verdict:
    perplexity: float  # over all the tokens together
    entropy: float  # in nats, of the frequencies of the tokens within a sample; the mean over the samples
    tokens: int  # as the judge's tokenizer counts them
    samples: int  # that are not empty
    perplexity_error: float | None = None  # the standard error, from the differences between two samples or more
    entropy_error: float | None = None

    def __str__(self) -> str:
        perplexity = Estimate(self.perplexity, self.perplexity_error)
        entropy = Estimate(self.entropy, self.entropy_error)
        return (
            f"Generative perplexity {perplexity:.2f} at an entropy of {entropy:.3f} nats, "
            f"on {self.tokens:,} tokens in {self.samples:,} {'sample' if self.samples == 1 else 'samples'}."
        )


class Judge:
    """A causal language model from a folder or a Hub repo, on `device` or else on a GPU if there is one.

    With "auto" it is spread over every GPU.
    """

    def __init__(self, name: str = "gpt2", device: str | None = None) -> None:
        def load(device_map: str | None = None, destination: torch.device | None = None) -> Any:
            try:
                self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
                return AutoModelForCausalLM.from_pretrained(
                    name, trust_remote_code=False, dtype=torch.float32, use_kernels=False, device_map=device_map
                )
            except (OSError, ValueError) as error:
                cause = first_line(error)
                raise ValueError(
                    f"The judge {name} could not be loaded. Name a causal language model's folder or repo. ({cause})"
                ) from error

        self.name, self.model = name, load_onto(device, load)
        self._device = "cpu" if self.model.device.type == "meta" else self.model.device  # offloaded, it is on none
        self.start = self.tokenizer.bos_token_id if self.tokenizer.bos_token else self.tokenizer.eos_token_id
        if self.start is None or self._sees_ahead():
            raise ValueError(f"The judge {name} must be a causal language model with a start or end token, as gpt2 is.")

    def score(self, texts: Sequence[str], contexts: Sequence[str] | None = None) -> Verdict:
        """Each text is read directly after its context, which is not scored. A token that spans both is the text's."""
        texts = [texts] if isinstance(texts, str) else texts
        if contexts is None:
            contexts = [""] * len(texts)
        elif isinstance(contexts, str):
            contexts = [contexts]
        if len(contexts) != len(texts):
            raise ValueError(f"There are {len(texts):,} texts and {len(contexts):,} contexts. Give one for each text.")
        nats, samples = [], []
        for context, text in zip(contexts, texts, strict=True):
            encoded = self.tokenizer(
                context + text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
            )
            given = sum(end <= len(context) for _, end in encoded.offset_mapping)
            if sample := encoded.input_ids[given:]:
                nats.append(sum(self._window_losses([self.start, *encoded.input_ids], 1 + given)))
                samples.append(sample)
        if not samples:
            raise ValueError("The samples are empty, so there is nothing to judge.")
        sizes = list(map(len, samples))
        perplexity = ratio_of_sums(nats, sizes).exp()
        entropy = ratio_of_sums(list(map(_entropy, samples)), [1] * len(samples))
        return Verdict(perplexity.value, entropy.value, sum(sizes), len(samples), perplexity.error, entropy.error)

    @torch.no_grad()
    def _sees_ahead(self) -> bool:
        """transformers also loads RoBERTa and its kin as causal models, though they see the token to be predicted."""
        first, second = self.model(torch.tensor([[0, 2], [0, 3]], device=self._device)).logits[:, 0]
        return not torch.allclose(first, second, rtol=1e-4, atol=1e-4)

    @torch.no_grad()
    def _window_losses(self, ids: list[int], first: int) -> Iterator[float]:
        """Of the tokens from `first` on. Past the judge's context, each is read after at least half a context."""
        span = getattr(self.model.config, "max_position_embeddings", len(ids))
        while first < len(ids):
            end = min(len(ids), max(span + 1, first + span // 2))
            window = torch.tensor(ids[max(0, end - 1 - span) : end], device=self._device)
            logits = self.model(window[None, :-1], use_cache=False).logits[0]
            yield cross_entropy(logits[first - end :], window[first - end :].to(logits.device), reduction="sum").item()
            first = end


def _entropy(ids: list[int]) -> float:
    return sum(count * math.log(len(ids) / count) for count in Counter(ids).values()) / len(ids)
