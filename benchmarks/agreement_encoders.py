"""The least cosine between an artifact's vectors and sentence-transformers' own, on banking77, for each format.

python -m benchmarks.agreement_encoders DATA
"""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
import typer
from safetensors.torch import save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, StaticEmbedding, Transformer
from transformers import AutoModel, AutoTokenizer

import system_one
from benchmarks.data import Row, banking
from hub_audit.common.model_options import quieten_transformers

LEAST_COSINE = 0.9999
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PUBLISHED = [
    MINILM,
    "sentence-transformers/distiluse-base-multilingual-cased-v2",
    "sentence-transformers/sentence-t5-base",
]
CHAT = "[CLS]{% for message in messages %}{{ message.role }}: {{ message.content }}[SEP]{% endfor %}"


def saved(model: SentenceTransformer, folder: Path) -> Path:
    model.save(str(folder), create_model_card=False)
    return folder


def truncated(base: str, folder: Path) -> Path:
    width = AutoModel.from_pretrained(base).config.hidden_size
    return saved(SentenceTransformer(base, truncate_dim=width // 3), folder)


def with_chat(base: str, folder: Path) -> Path:
    transformer = Transformer(base, processor_kwargs={"chat_template": CHAT})
    modules = [transformer, Pooling(transformer.get_embedding_dimension())]
    return saved(SentenceTransformer(modules=modules, prompts={"query": "Topic?"}, default_prompt_name="query"), folder)


def token_table(base: str) -> torch.Tensor:
    return AutoModel.from_pretrained(base).get_input_embeddings().weight.detach()


def static(base: str, folder: Path) -> Path:
    tokenizer = AutoTokenizer.from_pretrained(base).backend_tokenizer
    tokenizer.no_truncation()
    return saved(SentenceTransformer(modules=[StaticEmbedding(tokenizer, token_table(base))]), folder)


def model2vec(base: str, folder: Path) -> Path:
    """The later half of the vocabulary shares vectors in pairs, and later tokens, which are rarer, weigh more."""
    table = token_table(base)
    tokens = torch.arange(len(table))
    kept, mapping = torch.where(tokens < len(table) // 2, tokens, tokens // 2 * 2).unique(return_inverse=True)
    tensors = {"embeddings": table[kept].half(), "mapping": mapping, "weights": (tokens + 1).log1p()}
    save_file(tensors, static(base, folder) / "model.safetensors")
    (folder / "config_sentence_transformers.json").unlink()
    (folder / "config.json").write_text(json.dumps({"model_type": "model2vec"}))
    return folder


def measure(title: str, backbone: str, rows: list[Row], artifact: Path) -> float:
    """Prints a line and returns the least cosine. Both sides compute in float32."""
    system_one.wrap(backbone, artifact, overwrite=True)
    model = system_one.load(artifact, device="cpu", dtype="float32")
    model.engine.warm(rows[0]["questions"])
    start = time.process_time()
    replies = model.system_one_batch([(row["state"], row["questions"]) for row in rows])
    spent = time.process_time() - start
    right = sum(reply["answers"]["q"]["choice"] == row["labels"]["q"] for reply, row in zip(replies, rows, strict=True))

    backend: Any = model.engine.backend
    texts = [row["state"] for row in rows]
    reference = SentenceTransformer(backbone, device="cpu", model_kwargs={"dtype": torch.float32})
    expected = reference.encode(texts, normalize_embeddings=True, convert_to_tensor=True)
    least = float((backend.embed(texts) * expected).sum(1).min())
    print(
        f"{title:60} cosine {least:.7f}  accuracy {right / len(rows):.2f}  CPU ms a row {1000 * spent / len(rows):.2f}"
    )
    return least


def main(data: Path, rows: int = 100, backbone: list[str] = PUBLISHED, base: str = MINILM) -> None:
    """Each `backbone` is read as it is. The formats that none of them has are built from the weights of `base`."""
    quieten_transformers()
    sample = banking(data, "test")[:rows]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sources = {each: each for each in backbone}
        for build in (truncated, with_chat, static, model2vec):
            sources[build.__name__] = str(build(base, folder / build.__name__))
        cosines = [measure(title, source, sample, folder / "artifact") for title, source in sources.items()]
    if not all(cosine >= LEAST_COSINE for cosine in cosines):
        raise SystemExit(f"A cosine is below {LEAST_COSINE}.")


if __name__ == "__main__":
    typer.run(main)
