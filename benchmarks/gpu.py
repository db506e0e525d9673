"""Both families on a GPU, offline and with random weights, as a table for docs/performance.md.

make bench-gpu
"""

import string
import tempfile
from collections.abc import Iterator
from functools import partial

import torch
import typer
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

from benchmarks.decisions import SENTENCE, Bench
from benchmarks.measuring import in_turns
from benchmarks.sedd import dense_steps, random_small
from hub_audit.common.model_options import quieten_transformers
from hub_audit.common.placement import usable_device

Row = tuple[str, float, float]  # the work, the baseline's seconds and ours
WORDS = f"{SENTENCE} Yes No yes no question answer was that order delivered on time? {string.digits}"
WIDTHS = {"vocab_size": 49152, "hidden_size": 2048, "intermediate_size": 8192}  # SmolLM2-1.7B's


def sampler_rows(device: str, dtype: str, batch: int, length: int, steps: int) -> Iterator[Row]:
    model = random_small().to(device, getattr(torch, dtype))
    ids = torch.full((batch, length), model.config.mask_token_id, device=device)

    def dense(steps: int) -> None:
        for _ in dense_steps(model, batch, length, steps):
            pass

    ours, work = partial(model.infill, ids, steps=steps), f"SEDD small, {batch} × {length:,} tokens, {steps} steps"
    dense(1)
    ours(steps=1)
    baseline, eager = in_turns(partial(dense, steps), ours, rounds=1)
    yield work, baseline, eager
    if device != "cpu":
        model.compile(mode="reduce-overhead", fullgraph=True, dynamic=False)
        ours(steps=4)
        yield f"{work}, compiled", baseline, in_turns(ours, rounds=1)[0]


def decision_rows(device: str, dtype: str, layers: int) -> Iterator[Row]:
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator([WORDS] * 2, 1000, show_progress=False, special_tokens=["<|endoftext|>"])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=pieces, eos_token="<|endoftext|>", pad_token="<|endoftext|>")
    config = LlamaConfig(**WIDTHS, num_hidden_layers=layers, tie_word_embeddings=True)
    with tempfile.TemporaryDirectory() as folder:
        with torch.device(device):
            AutoModelForCausalLM.from_config(config, dtype=dtype).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        bench = Bench(folder, device, dtype)
        for work, sizes in (("One short question", (16, 1)), ("16 questions on 512 tokens", (512, 16))):
            request = bench.request(*sizes)
            whole, ours = partial(bench.whole, bench.prompts(*request)), partial(bench.ours, *request)
            in_turns(whole, ours, rounds=1)
            baseline, eager = in_turns(whole, ours, rounds=1 if device == "cpu" else 9)
            yield work, baseline, eager


def main(device: str = "cuda", dtype: str = "bfloat16", length: int = 1024, steps: int = 128, layers: int = 24) -> None:
    quieten_transformers()
    on_gpu = usable_device(device).type == "cuda"
    print(f"{torch.cuda.get_device_name(device) if on_gpu else device}, {dtype}, torch {torch.__version__}\n")
    print("| Work | Dense sampler, or whole prompts | Ours | Times as fast |\n|---|---|---|---|")
    parts = [sampler_rows(device, dtype, batch, length, steps) for batch in (1, 32)]
    for part in (*parts, decision_rows(device, dtype, layers)):
        for work, baseline, ours in part:
            print(f"| {work} | {baseline:.3f} s | {ours:.3f} s | {baseline / ours:.1f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
