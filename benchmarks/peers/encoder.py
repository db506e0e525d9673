"""A sentence encoder on banking77's 77 options, beside sentence-transformers and beside ONNX Runtime on its own.

python -m benchmarks.peers.encoder DATA
"""

import math
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import typer
from huggingface_hub import hf_hub_download
from sentence_transformers import SentenceTransformer
from tokenizers import Tokenizer

import system_one
from benchmarks.data import Row, banking
from benchmarks.peers.timing import Contestant, in_calls, processor, race, show, use_one_thread
from hub_audit.modeling.graphs import import_onnxruntime
from system_one import SystemOneModel
from system_one.wrapping.wrap import wrapped

Embed = Callable[[list[str]], np.ndarray]
"""From texts to their unit vectors."""
Classify = Callable[[list[str]], list[str]]

# Each peer's best, in tokens, of the powers of two from 128 to 1,024.
SENTENCE_TRANSFORMERS_BATCH, ONNX_RUNTIME_BATCH = 512, 256
COMPARED = (
    ("ours, float32", "sentence-transformers"),
    ("ours, float32 export", "sentence-transformers"),
    ("ours, float32 export", "ONNX Runtime, float32"),
    ("ours, int8 export", "ONNX Runtime, int8"),
)


def exported(model: SystemOneModel, out: Path, quantize: Literal["int8"] | None) -> SystemOneModel:
    return system_one.export(model, out, quantize=quantize).model


def with_predict(model: SystemOneModel, questions: dict[str, Any]) -> Classify:
    return lambda texts: [row["q.answer"] for row in system_one.predict(model, texts, questions, progress=False)]


def with_nearest_name(embed: Embed, names: list[str]) -> Classify:
    """The names are embedded once, as ours are."""
    options = embed([name.replace("_", " ") for name in names])
    return lambda texts: [names[best] for best in (embed(texts) @ options.T).argmax(1)]


def sentence_transformers(backbone: str, row_tokens: int) -> Embed:
    """It sorts the texts by length itself, and takes a batch's size in rows."""
    model = SentenceTransformer(backbone, device="cpu", model_kwargs={"dtype": "float32"})
    rows = max(SENTENCE_TRANSFORMERS_BATCH // row_tokens, 1)
    return lambda texts: np.asarray(model.encode(texts, batch_size=rows, normalize_embeddings=True))


def onnx_runtime(repo: str, file: str) -> Embed:
    """With nothing but the tokenizers library and NumPy around it, on batches that are sorted by their tokens."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(repo, file), options, providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(hf_hub_download(repo, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()

    def embed_batch(rows: list[list[int]]) -> np.ndarray:
        mask = np.arange(len(rows[-1])) < np.array([len(row) for row in rows])[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = [token for row in rows for token in row]
        inputs = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(ids)}
        return (mask[:, None].astype(np.float32) @ session.run(None, inputs)[0])[:, 0]

    def embed(texts: list[str]) -> np.ndarray:
        rows = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
        order = sorted(range(len(rows)), key=lambda place: len(rows[place]))
        sums, start = [], 0
        while start < len(order):
            size = max(ONNX_RUNTIME_BATCH // len(rows[order[start]]), 1)
            sums.append(embed_batch([rows[place] for place in order[start : start + size]]))
            start += size
        vectors = np.concatenate(sums)[np.argsort(order)]
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return embed


def joined(rows: Sequence[Row], sentences: int) -> list[Row]:
    """Longer states, each of that many sentences with one intent."""
    waiting: dict[str, list[str]] = {}
    longer = []
    for row in rows:
        texts = waiting.setdefault(row["labels"]["q"], [])
        texts.append(row["state"])
        if len(texts) == sentences:
            longer.append(row | {"state": " ".join(texts)})
            texts.clear()
    return longer


def main(
    data: Path,
    backbone: str = "sentence-transformers/all-MiniLM-L6-v2",
    graphs: Annotated[str, typer.Option(help="The repo of the backbone's ONNX graphs.")] = "Xenova/all-MiniLM-L6-v2",
    rows: int = 3080,
    sentences: Annotated[int, typer.Option(help="How many are joined into each row.")] = 1,
    rows_a_call: Annotated[int | None, typer.Option(help="By default all of them.")] = None,
    rounds: int = 3,
) -> None:
    use_one_thread()
    model = wrapped(backbone, dtype="float32")
    tokenizer = model.engine.backend.tokenizer
    # We refuse a row past the context, which would save us the time that the peers spend on it.
    room = (tokenizer.context or math.inf) - len(tokenizer.frame([]).ids)
    test = [row for row in joined(banking(data, "test"), sentences) if tokenizer.length(row["state"]) <= room][:rows]
    texts, questions = [row["state"] for row in test], test[0]["questions"]
    row_tokens = sum(map(len, model.tokenizer(texts)["input_ids"])) // len(texts)
    print(f"{len(texts):,} rows of {row_tokens} tokens, on one thread of {processor()}")

    with tempfile.TemporaryDirectory() as folder:
        ours = {
            "ours, float32": model,
            "ours, float32 export": exported(model, Path(folder, "float32"), None),
            "ours, int8 export": exported(model, Path(folder, "int8"), "int8"),
        }
        peers = {
            "sentence-transformers": sentence_transformers(backbone, row_tokens),
            "ONNX Runtime, float32": onnx_runtime(graphs, "onnx/model.onnx"),
            "ONNX Runtime, int8": onnx_runtime(graphs, "onnx/model_quantized.onnx"),
        }
        names = list(questions["q"]["criteria"])
        classifiers = {name: with_predict(each, questions) for name, each in ours.items()}
        classifiers |= {name: with_nearest_name(embed, names) for name, embed in peers.items()}
        contestants: dict[str, Contestant] = {
            name: partial(in_calls, classify, texts, rows_a_call or len(texts))
            for name, classify in classifiers.items()
        }
        timed = race(contestants, rounds)

    show(timed, [row["labels"]["q"] for row in test], exact="sentence-transformers")
    for name, peer in COMPARED:
        print(f"{name}: {timed[name].times_as_fast_as(timed[peer]):.2f} times as fast as {peer}")


if __name__ == "__main__":
    typer.run(main)
