"""Folders that sentence-transformers itself saves, and its vectors for them."""

import json

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, Transformer
from torch.testing import assert_close

from system_one import SystemOneModel, wrap
from tests.system_one.tiny import STATE
from tests.system_one.tiny_encoders import encoder_backbone, wordpiece_tokenizer

TEXTS = [STATE, "Card", "The CARD never arrived."]


def vectors(model, texts=TEXTS):
    return model.engine.backend.embed(texts)


def saved_by_library(folder, *modules, safe_serialization=True, **options):
    model = SentenceTransformer(modules=list(modules), device="cpu", **options)
    model.save(str(folder), create_model_card=False, safe_serialization=safe_serialization)
    return folder


def transformer_folder(folder, *head, backbone=None, tokenizer=None, transformer=None, pooling=None, **options):
    (backbone or encoder_backbone()).save_pretrained(folder / "plain")
    (tokenizer or wordpiece_tokenizer()).save_pretrained(folder / "plain")
    first = Transformer(str(folder / "plain"), **transformer or {})
    return saved_by_library(folder / "encoder", first, Pooling(32, **pooling or {}), *head, **options)


def library_vectors(folder, texts=TEXTS, method="encode"):
    encode = getattr(SentenceTransformer(str(folder), device="cpu"), method)
    return encode(texts, normalize_embeddings=True, convert_to_tensor=True).float()


def assert_read_as_library_does(folder, out, method="encode"):
    """Through an artifact, which it returns loaded."""
    wrap(folder, out)
    model = SystemOneModel.from_pretrained(out)
    assert_close(vectors(model), library_vectors(folder, method=method), atol=1e-5, rtol=0)
    return model


def with_random_weights(module):
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        for weight in module.parameters():
            weight.normal_(std=0.3)
    return module


def change_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
