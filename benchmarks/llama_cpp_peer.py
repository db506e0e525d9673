"""llama.cpp as a benchmark's peer: a Llama model in its file format, and its server on the loopback interface."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import gguf
import psutil

DIRECT = build_opener(ProxyHandler({}))
START_SECONDS = 120


def write_gguf(model: Any, tokenizer: Any, path: Path) -> None:
    """With its matrices in F16."""
    config = model.config
    if config.model_type != "llama" or config.rope_parameters["rope_type"] != "default":
        raise ValueError("Only a Llama with plain rotary positions can be converted here.")
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    # It is sent token ids, so its tokenizer only has to load.
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(config.vocab_size)))
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # transformers rotates a head's two halves against each other, and llama.cpp its neighbouring pairs.
            weight = weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        values = (weight.half() if weight.ndim == 2 else weight.float()).detach().numpy()
        writer.add_tensor(f"{names.get_name(name.removesuffix('.weight'))}.weight", values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@dataclass
class Server:
    url: str
    process: psutil.Process
    tokens_read: int = 0

    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system

    def probability_of_yes(self, prompt: list[int], no: int, yes: int) -> float:
        """One pass over what its cache lacks. The same bias on both replies leaves their odds as they are."""
        asked = {"prompt": prompt, "cache_prompt": True, "n_predict": 1, "n_probs": 2, "post_sampling_probs": True}
        asked |= {"logit_bias": [[no, 100], [yes, 100]], "samplers": ["top_k"], "top_k": 2}
        request = Request(f"{self.url}/completion", json.dumps(asked).encode(), {"Content-Type": "application/json"})
        with DIRECT.open(request) as response:
            reply = json.load(response)
        self.tokens_read += reply["timings"]["prompt_n"]
        return {each["id"]: each["prob"] for each in reply["completion_probabilities"][0]["top_probs"]}[yes]


@contextmanager
def serving(programs: Path, model: Path, *settings: str) -> Iterator[Server]:
    """One thread that never spins, and one slot: its slots do not share a prompt's beginning."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    fixed = f"--host 127.0.0.1 --port {port} -t 1 -tb 1 --poll 0 -np 1 -c 1024 --cache-ram 0 --log-disable".split()
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    with subprocess.Popen([programs / "llama-server", "-m", model, *fixed, *settings], env=one_thread) as process:
        try:
            _wait_for(url := f"http://127.0.0.1:{port}", process)
            yield Server(url, psutil.Process(process.pid))
        finally:
            process.terminate()


def _wait_for(url: str, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), DIRECT.open(f"{url}/health"):
            return
        time.sleep(0.2)
    raise RuntimeError(f"llama-server did not start: {process.args!r}")
