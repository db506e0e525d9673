"""Decision models beside transformers' decision pipeline: the largest difference in probability, and the time.

python -m benchmarks.agreement_decision DATA

`backbone` gets a decision config and a template. The heads have random weights, on a tiny network with its tokenizer.
"""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
import typer
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, AutoTokenizer, JevConfig, JevForDecision, Qwen2Config, pipeline
from transformers.decision import DecisionConfig

from benchmarks.data import banking, nlupp_fours, vader
from system_one.pipeline import SystemOneDecisionPipeline
from system_one.wrapping.wrap import wrapped

TEMPLATE = (
    "<|im_start|>system\nYou answer questions about a message.<|im_end|>\n<|im_start|>user\n"
    "Message: {{ state if state is string else state|tojson }}\n\n{{ question.instructions }}\n"
    "{% for option in question.options %}"
    "{{ question.labels[loop.index0] }}: {{ question.descriptions[loop.index0] or option }}\n"
    "{% endfor %}<|im_end|>\n<|im_start|>assistant\n<|mark|>"
)
TEMPERATURES = {"noul": 0.8, "choice": 1.2, "score": 1.5}
LETTERS = list("ABCDEFGHIJKLMNOP")
WIDTH = 32


def real_requests(data: Path, rows: int) -> list[dict[str, Any]]:
    """In turn: a choice of ten, a score of a JSON state, and four yes/no questions."""
    tweets = [row | {"state": {"tweet": row["state"]}} for row in vader(data, "test")]
    sets = zip(banking(data, "test", 10), tweets, nlupp_fours(data, "test"), strict=False)
    return [{"state": row["state"], "questions": row["questions"]} for trio in sets for row in trio][:rows]


def write_checkpoints(backbone: str, folder: Path) -> dict[str, Path]:
    from peft import LoraConfig, get_peft_model

    torch.manual_seed(0)
    tokenizer, labels, saved, beside = AutoTokenizer.from_pretrained(backbone), *(folder / name for name in "abc")
    decision_config = DecisionConfig(temperature=TEMPERATURES, chat_template=TEMPLATE)
    AutoModelForCausalLM.from_pretrained(backbone, dtype="float32").save_pretrained(labels)
    decision_config.save_pretrained(labels)

    sizes = {"hidden_size": WIDTH, "intermediate_size": 64, "num_attention_heads": 4, "num_key_value_heads": 2}
    tiny = Qwen2Config(**sizes, num_hidden_layers=2, vocab_size=len(tokenizer), initializer_range=0.15)
    head = JevForDecision(JevConfig(text_config=tiny, hidden_size=WIDTH, initializer_range=0.15))
    head.decision_config = decision_config
    head.save_pretrained(saved)

    stock = AutoModelForCausalLM.from_config(tiny)
    stock.save_pretrained(beside)
    lora = LoraConfig(r=2, target_modules=["q_proj", "down_proj"], init_lora_weights=False)
    get_peft_model(stock, lora).save_pretrained(beside / "adapter", save_embedding_layers=False)
    save_file({"proj.weight": torch.randn(24, WIDTH) / 4, "proj.bias": torch.randn(24)}, beside / "head.safetensors")
    ranges = {"noul": [0, 2], "score": [2, 8], "choice": [8, 24]}
    slots = {"num_slots": 24, "ranges": ranges, "verbalizers": ["false", "true", *"012345", *LETTERS]}
    (beside / "judge_config.json").write_text(json.dumps({"slots": slots}))
    (beside / "calibration.json").write_text(json.dumps({"per_kind": TEMPERATURES}))

    for each in (labels, saved, beside):
        tokenizer.save_pretrained(each)
    return {backbone: labels, "a tiny saved head": saved, "a tiny head and LoRA beside the weights": beside}


def timed(decide: Any, requests: list[dict[str, Any]]) -> tuple[torch.Tensor, float]:
    """Every probability in the replies, and the CPU seconds that they took once the pipeline was warm."""
    decide(requests[:3])
    start = time.process_time()
    answers = [answer for reply in decide(requests) for answer in reply.values()]
    seconds = time.process_time() - start
    each = [answer.get("probabilities") or {"true": answer["noul"]} for answer in answers]
    return torch.tensor([p for probabilities in each for p in probabilities.values()], dtype=torch.float64), seconds


def main(data: Path, backbone: str = "HuggingFaceTB/SmolLM2-135M-Instruct", rows: int = 100) -> None:
    requests = real_requests(data, rows)
    with tempfile.TemporaryDirectory() as temporary:
        for name, folder in write_checkpoints(backbone, Path(temporary)).items():
            ours, our_time = timed(SystemOneDecisionPipeline(wrapped(folder), device="cpu"), requests)
            theirs, their_time = timed(pipeline("decision", str(folder), device="cpu"), requests)
            print(
                f"{name}: {len(requests)} rows, largest difference {(ours - theirs).abs().max():.1e}, "
                f"{our_time:.1f} CPU s against the stock pipeline's {their_time:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
