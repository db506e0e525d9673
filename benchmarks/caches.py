"""The plain sampler beside the prefix and dual caches, on a random decoder of SmolLM2-135M's size.

python -m benchmarks.caches
"""

import time

import torch
import typer

from hf_sedd import DecoderConfig, DecoderModel

TOKENS = 49152
SIZES = {"hidden_size": 576, "intermediate_size": 1536, "num_attention_heads": 9, "num_key_value_heads": 3}


def main(prompt: int = 256, new_tokens: int = 128, block_length: int = 32, layers: int = 30) -> None:
    """One token a pass, as LLaDA writes by default."""
    torch.manual_seed(0)
    llama = {"model_type": "llama", "vocab_size": TOKENS, "num_hidden_layers": layers, "tie_word_embeddings": True}
    config = DecoderConfig(backbone_config=llama | SIZES, vocab_size=TOKENS, mask_id=0)
    model, ids = DecoderModel(config).eval().requires_grad_(False), torch.randint(1, TOKENS, (1, prompt))
    model.generation_config.update(
        allow_custom_entries=True, schedule="even", unmasking="confidence", block_length=block_length, temperature=0.0
    )
    model.generate(ids, max_new_tokens=1)

    def cpu_seconds(cache: str | None) -> float:
        started = time.process_time()
        model.generate(ids, max_new_tokens=new_tokens, steps=block_length, cache=cache)
        return time.process_time() - started

    plain = cpu_seconds(None)
    print(f"{model.num_parameters():,} parameters. The plain sampler takes {plain:.1f} CPU s.", flush=True)
    for cache in ("prefix", "dual"):
        taken = cpu_seconds(cache)
        print(f"The {cache} cache takes {taken:.1f} CPU s, and is {plain / taken:.1f} times as fast.", flush=True)


if __name__ == "__main__":
    typer.run(main)
