"""Reading the state once, beside the same backbone reading one whole prompt for each question.

python -m benchmarks.decisions
"""

from typing import Any

import torch
import typer

from benchmarks.measuring import cost, in_turns, matmul_rate
from system_one.wrapping.wrap import wrapped

SENTENCE = "Order {} left the warehouse late, and the customer wrote to ask where it was. "
# The tokens of a state, and the number of questions on it.
SHORT, LONG = (16, 1), (512, 16)
SCALED = (LONG, (512, 160), (5120, 16))
ROUNDS = 31


class Bench:
    def __init__(self, backbone: str, device: str, dtype: str) -> None:
        # Without priors, which are cached after a question's first use and which the baseline does not have.
        self.model = wrapped(backbone, dtype=dtype, content_free=False).to(device)
        self.device, self.tokenizer = device, self.model.tokenizer
        self.no_yes = [self.tokenizer.encode(word, add_special_tokens=False)[0] for word in (" No", " Yes")]

    def request(self, state_tokens: int, count: int) -> tuple[str, dict[str, Any]]:
        ids = self.tokenizer.encode("".join(map(SENTENCE.format, range(state_tokens // 10 + 1))), verbose=False)
        questions = {
            str(n): {"type": "noul", "instructions": f"{n}: was that order delivered on time?"} for n in range(count)
        }
        return self.tokenizer.decode(ids[:state_tokens]), questions

    def ours(self, state: str, questions: dict[str, Any]) -> torch.Tensor:
        return torch.tensor([each["noul"] for each in self.model.system_one(state, questions)["answers"].values()])

    def prompts(self, state: str, questions: dict[str, Any]) -> Any:
        texts = [self.model.engine.render(state, question) for question in questions.values()]
        options = {"padding": True, "padding_side": "left", "add_special_tokens": False, "return_tensors": "pt"}
        return self.tokenizer(texts, **options).to(self.device)

    @torch.no_grad()
    def whole(self, prompts: Any) -> torch.Tensor:
        logits = self.model.backbone(**prompts, logits_to_keep=1, use_cache=False).logits[:, -1]
        return logits[:, self.no_yes].float().softmax(-1)[:, 1].cpu()


def main(
    backbone: str = "HuggingFaceTB/SmolLM2-135M-Instruct",
    device: str = "cpu",
    dtype: str = "float32",
    compile: bool = False,
) -> None:
    bench = Bench(backbone, device, dtype)
    rate = matmul_rate(device, bench.model.dtype)
    per_token = 2 * bench.model.backbone.num_parameters(exclude_embeddings=True)

    short = bench.request(*SHORT)
    prompt = bench.prompts(*short)
    bare, ours = in_turns(lambda: bench.whole(prompt), lambda: bench.ours(*short), rounds=ROUNDS)
    print(f"One short question: {ours * 1e3:.1f} ms, {ours / bare:.2f} times a bare forward pass.")

    request = bench.request(*LONG)
    prompts = bench.prompts(*request)
    found: list[Any] = []
    usage = bench.model.system_one(*request)["usage"]
    whole, ours = in_turns(
        lambda: found.append(bench.whole(prompts)), lambda: found.append(bench.ours(*request)), rounds=1
    )
    gap, share = float((found[0] - found[1]).abs().max()), usage["input_tokens"] * per_token / ours / rate
    print(f"{LONG[1]} questions on {LONG[0]} tokens:", end=" ")
    print(f"{whole:.2f} s whole, {ours:.2f} s ours, {whole / ours:.1f} times as fast.")
    print(f"  {share:.0%} of {rate / 1e9:.0f} GFLOP/s; the probabilities differ by at most {gap:.1e}.")

    for state_tokens, count in SCALED:
        scaled = bench.request(state_tokens, count)
        taken, peak = cost(lambda: found.append(bench.model.system_one(*scaled)), device)  # noqa: B023
        read = found[-1]["usage"]["input_tokens"]
        print(f"{count:4} questions on {state_tokens:4} tokens: {read:5} read, {taken:6.2f} s, peak +{peak:.0f} MiB")

    if compile:
        eager = bench.ours(*short)
        bench.model.compile("reduce-overhead" if device != "cpu" else None)
        gap = float(torch.tensor([gap, *((bench.ours(*short) - eager).abs().max() for _ in range(3))]).max())
        (compiled,) = in_turns(lambda: bench.ours(*short), rounds=ROUNDS)
        print(
            f"One short question, compiled: {compiled * 1e3:.1f} ms, {compiled / bare:.2f} times a bare forward pass."
        )
    raise typer.Exit(not gap <= (1e-3 if dtype == "float32" else 0.05))


if __name__ == "__main__":
    typer.run(main)
