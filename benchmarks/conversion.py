"""Converting a random checkpoint of LLaDA's layout: the memory above the imports, and the time in hash passes.

It has LLaDA's vocabulary, so its embedding and its head are a quarter of it each. Time is the processor's, and the
files come from the page cache. Memory is the resident peak, on Linux.
"""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import typer
from safetensors.torch import save_file

from benchmarks.measuring import cost
from hf_sedd import convert, sha256_file
from hf_sedd.vocabulary import character_tokenizer

TARGET_MIB = 10**9 / 2**20


def write_checkpoint(folder: Path, width: int, layers: int, tokens: int) -> None:
    config = {"architectures": ["LLaDAModelLM"], "model_type": "llada", "block_type": "llama", "rope": True}
    config |= {"activation_type": "silu", "layer_norm_type": "rms", "weight_tying": False, "max_sequence_length": 4096}
    config |= {"d_model": width, "n_heads": 16, "n_layers": layers, "mlp_hidden_size": 3 * width}
    (folder / "config.json").write_text(json.dumps(config | {"vocab_size": tokens, "mask_token_id": tokens - 1}))
    tokenizer = character_tokenizer(map(chr, range(0x10000, 0x10000 + tokens - 1)))
    tokenizer.add_tokens("<|mdm_mask|>", special_tokens=True)
    tokenizer.save_pretrained(folder)

    block = {name: [width] for name in ("attn_norm", "ff_norm")}
    block |= {name: [width, width] for name in ("q_proj", "k_proj", "v_proj", "attn_out")}
    block |= {"ff_proj": [3 * width, width], "up_proj": [3 * width, width], "ff_out": [width, 3 * width]}
    shards = [{"wte": [tokens, width]}, {"ln_f": [width], "ff_out": [tokens, width]}]
    shards += [{f"blocks.{layer}.{name}": shape for name, shape in block.items()} for layer in range(layers)]
    homes: dict[str, str] = {}
    for number, shard in enumerate(shards, 1):
        file = f"model-{number:05}-of-{len(shards):05}.safetensors"
        tensors = {f"model.transformer.{name}.weight": random_rows(shape) for name, shape in shard.items()}
        save_file(tensors, folder / file)
        homes |= dict.fromkeys(tensors, file)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": homes}))


def random_rows(shape: list[int]) -> torch.Tensor:
    """One row, repeated. Drawing a billion values would take longer than converting them."""
    return torch.randn(shape[-1]).bfloat16().expand(shape).contiguous()


def main(width: int = 2048, layers: int = 10, tokens: int = 126_464) -> None:
    with TemporaryDirectory() as temporary:
        (source := Path(temporary, "source")).mkdir()
        write_checkpoint(source, width, layers, tokens)
        files = list(source.glob("*.safetensors"))
        start = time.process_time()
        for file in files:
            sha256_file(file)
        hashed = time.process_time()
        _, mib = cost(lambda: convert(source, Path(temporary, "out")), "cpu")
        spent = time.process_time() - hashed
        size = sum(file.stat().st_size for file in files)
    print(f"{size / 1e9:.2f} GB convert in {spent:.1f} CPU s, which is {spent / (hashed - start):.1f} hash passes.")
    print(f"The peak is {mib:.0f} MiB above the imports.")
    raise typer.Exit(int(mib >= TARGET_MIB))


if __name__ == "__main__":
    typer.run(main)
