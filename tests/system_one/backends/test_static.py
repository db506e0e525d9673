"""Static embeddings against sentence-transformers' own."""

import json

import pytest
import torch
from safetensors.torch import save_file
from sentence_transformers.sentence_transformer.modules import Dense, StaticEmbedding
from torch.testing import assert_close

from system_one import SystemOneModel, wrap
from system_one.wrapping.wrap import wrapped
from tests.system_one.sentence_folders import (
    assert_read_as_library_does,
    library_vectors,
    saved_by_library,
    vectors,
    with_random_weights,
)
from tests.system_one.tiny import QUESTIONS
from tests.system_one.tiny_encoders import sentencepiece_tokenizer, wordpiece_tokenizer

TOKENS = len(wordpiece_tokenizer())
TEAM = {"team": QUESTIONS["team"]}


def random(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


def model2vec_folder(folder, limit=None, **tensors):
    folder.mkdir(exist_ok=True)
    tokenizer = wordpiece_tokenizer().backend_tokenizer
    if limit:
        tokenizer.enable_truncation(limit)
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file({"embeddings": random(TOKENS, 16)} | tensors, folder / "model.safetensors")
    (folder / "config.json").write_text('{"model_type": "model2vec", "normalize": true}')
    modules = [
        {"idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding"},
        {"idx": 1, "name": "1", "path": "1_Normalize", "type": "sentence_transformers.models.Normalize"},
    ]
    (folder / "modules.json").write_text(json.dumps(modules))
    return folder


@pytest.mark.parametrize("tokenizer", [wordpiece_tokenizer, sentencepiece_tokenizer])
def test_the_librarys_layout_with_a_prompt_a_head_and_truncation(tokenizer, tmp_path):
    modules = map(with_random_weights, [StaticEmbedding(tokenizer(), embedding_dim=16), Dense(16, 12)])
    prompts = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}
    folder = saved_by_library(tmp_path / "static", *modules, truncate_dim=8, **prompts)
    model = assert_read_as_library_does(folder, tmp_path / "out")
    assert model.engine.settings.backend == "static"
    assert model.provenance["files"].keys() >= {"model.safetensors", "tokenizer.json", "1_Dense/model.safetensors"}
    assert model.system_one("大都 大都", TEAM)["warnings"]


@pytest.mark.parametrize(
    "tensors",
    [
        {},
        {"weights": random(TOKENS).abs().double(), "embeddings": (random(TOKENS, 16) * 30).to(torch.int8)},
        {"weights": random(TOKENS).abs(), "embeddings": random(40, 16).half(), "mapping": torch.arange(TOKENS) % 40},
    ],
)
def test_model2vecs_layout(tensors, tmp_path):
    folder = model2vec_folder(tmp_path / "static", **tensors)
    expected = vectors(assert_read_as_library_does(folder, tmp_path / "out"))
    (folder / "modules.json").unlink()
    assert_close(vectors(wrapped(folder)), expected)


@pytest.mark.parametrize("options", [{"quantize": "int8"}, {"dtype": "float16"}])
def test_a_table_may_be_rounded(options, tmp_path):
    folder = model2vec_folder(tmp_path / "static")
    wrap(folder, tmp_path / "out", **options)
    cosines = (vectors(SystemOneModel.from_pretrained(tmp_path / "out")) * library_vectors(folder)).sum(1)
    assert cosines.min() > 0.999
    assert (tmp_path / "out/model.safetensors").stat().st_size < 0.6 * (folder / "model.safetensors").stat().st_size


def test_a_text_with_no_tokens_is_like_no_option(tmp_path):
    model = wrapped(model2vec_folder(tmp_path), empty_state="read")
    for states in ([""], ["", "card"]):
        reply = model.system_one_batch([(state, TEAM) for state in states])[0]
        assert list(reply["answers"]["team"]["probabilities"].values()) == pytest.approx([1 / 3] * 3)


def test_a_batch_reads_questions_as_they_are_at_each_request(tmp_path):
    def requests():
        questions = {}
        for options in (["card", "paid"], ["refund", "never"]):
            questions["q"] = {"type": "choice", "criteria": dict.fromkeys(options)}
            yield options[0], questions

    replies = wrapped(model2vec_folder(tmp_path)).system_one_batch(requests())
    assert [reply["answers"]["q"]["choice"] for reply in replies] == ["card", "refund"]


def test_a_text_that_its_tokenizer_would_cut_is_refused(tmp_path):
    with pytest.raises(ValueError, match="context is 100"):
        wrapped(model2vec_folder(tmp_path, limit=100)).system_one("card " * 101, TEAM)


@pytest.mark.parametrize(
    ("tensors", "cause"),
    [
        ({"embeddings": random(9, 16)}, "more tokens than"),
        ({"mapping": torch.arange(TOKENS) + 1}, "do not fit"),
        ({"weights": random(1)}, "do not fit"),
        ({"offsets": random(16)}, "'offsets' in its weights"),
    ],
)
def test_tensors_that_make_no_table_are_refused(tensors, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        wrapped(model2vec_folder(tmp_path, **tensors))
