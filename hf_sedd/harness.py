"""A diffusion model for lm-eval, EleutherAI's evaluation harness. Importing this registers it as "hf-sedd".

A log-likelihood here is the lower bound of `hf_sedd.likelihood`, with the context given and never noised.
"""

import math
import os
import zlib
from collections.abc import Callable, Iterator
from itertools import takewhile
from operator import eq
from typing import Any

import torch

from hf_sedd.checks import require_count
from hf_sedd.demo import locate
from hf_sedd.diffusion.draws import seeded
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.examples import TokenSequence, end_token_id, start_token_id
from hf_sedd.generation.chat import render_chat, turn_end_ids
from hf_sedd.generation.spacing import after_a_word
from hf_sedd.generation.text import encode_literal, opening
from hf_sedd.likelihood import block_length, estimate_bound, rows_per_batch
from hf_sedd.loading import load
from hub_audit.common.progress import terminal_bar

try:
    import lm_eval.models  # noqa: F401  # it lists its own models only while no other is registered
    from lm_eval.api.instance import Instance
    from lm_eval.api.model import LM
    from lm_eval.api.registry import register_model
    from lm_eval.models.utils import normalize_gen_kwargs
except ModuleNotFoundError as error:
    raise ImportError("lm-eval's tasks need the eval extra: pip install 'hf-sedd[eval]'") from error


@register_model("hf-sedd")
class DiffusionLM(LM):
    """`pretrained` is a model, or an artifact's folder or repo id to load with `device`, `dtype` and `revision`.

    The model reads up to `length` tokens at once, and each block of a continuation gets `draws` noise levels,
    `batch_size` at a time. Other options, such as `steps`, go to the sampler.
    """

    def __init__(
        self,
        pretrained: DiffusionModel | str | os.PathLike[str],
        *,
        length: int | None = None,
        draws: int = 128,
        seed: int = 0,
        batch_size: int | str | None = None,
        max_batch_size: int | None = None,
        device: str | None = None,
        dtype: str | None = None,
        revision: str | None = None,
        **sampling: Any,
    ) -> None:
        super().__init__()
        require_count("draws", draws, least=2)
        require_count("seed", seed, least=0)
        if isinstance(pretrained, str | os.PathLike):
            pretrained = load(locate(os.fspath(pretrained)), device=device, dtype=dtype, revision=revision)
        self.model, self.tokenizer = pretrained.eval(), pretrained.require_tokenizer()
        self.length = block_length(self.model, length)
        self.draws, self.seed, self.sampling = draws, seed, sampling
        self.batch_size = None if batch_size is None or str(batch_size).startswith("auto") else int(batch_size)
        self.max_batch_size = max_batch_size or draws
        self._chats: set[str] = set()  # the contexts that the template made, which get no start token

    @property
    def tokenizer_name(self) -> str:
        """What lm-eval keeps templated requests under."""
        return f"hf-sedd-{zlib.crc32(str(self.tokenizer.chat_template).encode()):08x}"

    def chat_template(self, chat_template: bool | str = False) -> str | None:
        if isinstance(chat_template, str):
            raise ValueError(f"A model has one chat template here, so {chat_template!r} cannot name another.")
        return self.tokenizer.chat_template if chat_template else None

    def apply_chat_template(self, chat_history: list[dict[str, str]], add_generation_prompt: bool = True) -> str:
        """lm-eval asks for no generation prompt only where the assistant has begun, and that is continued anyway."""
        context = render_chat(self.tokenizer, chat_history)
        self._chats.add(context)
        return context

    def loglikelihood(self, requests: list[Instance]) -> list[tuple[float, bool]]:
        """The bound for each continuation, and whether greedy decoding of as many tokens writes exactly it."""

        def answer(context: str, continuation: str) -> tuple[float, bool]:
            ids, given = self._opened(context + continuation, context)
            greedy = given == len(ids) or self._write(ids[:given], len(ids) - given, do_sample=False) == ids[given:]
            return self._log_likelihood(ids, given, context), greedy

        return self._each("loglikelihood", requests, answer)

    def loglikelihood_rolling(self, requests: list[Instance]) -> list[float]:
        def answer(text: str) -> float:
            return self._log_likelihood(*self._opened(text, ""), text)

        return self._each("loglikelihood_rolling", requests, answer)

    def generate_until(self, requests: list[Instance]) -> list[str]:
        """Greedy, unless a task asks for samples. The text is cut at an end token, or at the first of `until`."""
        generator = seeded(self.seed)  # shared, so that a repeated request gets a new sample
        stops = self.model._request(**self.sampling).settings.stop_tokens
        if self.tokenizer.chat_template:
            stops += turn_end_ids(self.tokenizer)
        ends = {end_token_id(self.tokenizer), *stops}

        def answer(context: str, asked: dict[str, Any]) -> str:
            options = dict(normalize_gen_kwargs(asked))
            until, count = options.pop("until"), options.pop("max_gen_toks")
            if options["do_sample"]:
                options["generator"] = generator
            prompt, _ = self._opened(context, context)
            options |= {"eos_token_id": stops, "stopping_criteria": [self._reaches(until)]}
            new = takewhile(lambda token: token not in ends, self._write(prompt, count, **options))
            # Alone, a word piece would lose the space before it.
            before, whole = (
                self.tokenizer.decode(ids, clean_up_tokenization_spaces=False) for ids in (prompt, [*prompt, *new])
            )
            text = whole[len(before) :]
            return text[: min((text.index(stop) for stop in until if stop and stop in text), default=None)]

        return self._each("generate_until", requests, answer)

    def _opened(self, text: str, context: str) -> tuple[list[int], int]:
        """The ids of `text` after any start token, and how many are given. A token that spans the cut is not."""
        ids, known = (encode_literal(self.tokenizer, self.model.config, each) for each in (text, context))
        start = opening(self.tokenizer, None if context in self._chats else start_token_id(self.model), known)
        return start + ids, len(start) + sum(takewhile(bool, map(eq, ids, known)))

    def _reaches(self, until: list[str]) -> Callable[..., bool]:
        """A stopping criterion, so that no block is written after a stop. It is asked once for each new token."""
        new: list[int] = []

        def criterion(ids: torch.Tensor, scores: None) -> bool:
            new.append(int(ids[0, -1]))
            (text,) = after_a_word(self.tokenizer, [new])
            return any(stop in text for stop in until if stop)

        return criterion

    def _each(self, kind: str, requests: list[Instance], answer: Callable[..., Any]) -> list[Any]:
        answers = []
        with terminal_bar(kind, "request") as count:
            for request in requests:
                answers.append(answer(*request.args))
                self.cache_hook.add_partial(kind, request.args, answers[-1])
                count(len(answers), len(requests))
        return answers

    def _log_likelihood(self, ids: list[int], given: int, topic: str) -> float:
        """Of `ids[given:]`. The noise follows from `topic`: a question's choices share it, and questions differ."""
        config, nats = self.model.config, 0.0
        timeless = config.predicts == "probabilities" and not config.time_conditioning
        for number, block in enumerate(self._blocks(ids, given)):
            lone_token = len(block.ids) - block.given == 1
            all_draws_alike = lone_token and timeless and (config.graph, config.noise) == ("absorb", "loglinear")
            bound = estimate_bound(
                self.model,
                [block],
                draws=2 if all_draws_alike else self.draws,
                batch_size=self.batch_size or min(rows_per_batch(len(block.ids)), self.max_batch_size),
                seed=zlib.crc32(f"{self.seed} {number} {topic}".encode()),
            )
            nats += bound.bits_per_token * bound.tokens * math.log(2)
        return -nats

    def _blocks(self, ids: list[int], given: int) -> Iterator[TokenSequence]:
        """Each token after `given` is scored once, with as many before its block as fit."""
        size = max(1, self.length - given, self.length // 2)
        for start in range(given, len(ids), size):
            end = min(start + size, len(ids))
            first = max(0, end - self.length)
            yield TokenSequence(torch.tensor(ids[first:end]), start - first)

    def _write(self, prompt: list[int], count: int, **asked: Any) -> list[int]:
        """`count` tokens after as much of `prompt` as fits. Greedy decoding lifts the surest mask at each step."""
        options: dict[str, Any] = {"generator": seeded(self.seed)} | self.sampling | asked
        order_chosen = options.keys() & {"unmasking", "threshold"}
        if not options["do_sample"] and not order_chosen and self.model.config.graph == "absorb":
            stored = self.model._request().settings.unmasking
            order = stored if stored in ("entropy", "margin") else "confidence"
            options = {"unmasking": order, "steps": max(1, count)} | options
        kept = prompt[-max(1, self.length - count, self.length // 2) :]
        ids = torch.tensor([kept], dtype=torch.long)
        options.update(max_new_tokens=count, num_return_sequences=1, return_dict_in_generate=False)
        return self.model.generate(ids, **options)[0, len(kept) :].tolist()


if __name__ == "__main__":
    from lm_eval.__main__ import cli_evaluate

    cli_evaluate()
