"""One architecture of each build. `python -m scripts.try_architectures` tries them all."""

import pytest

from system_one import SystemOne
from system_one.wrapping.wrap import wrapped
from tests.system_one.architectures import shrunk, verdict
from tests.system_one.tiny import QUESTIONS, STATE, tiny_tokenizer


@pytest.mark.parametrize(
    ("model_type", "changes", "way"),
    [
        ("gpt_neox", {}, "packed"),  # its config has an `is_decoder` that is false
        ("gpt_neox_japanese", {}, "continued"),
        ("opt", {}, "packed"),  # learnt positions with an offset
        ("gpt_neo", {}, "continued"),  # a window under another name
        ("gpt_oss", {}, "packed"),  # experts, attention sinks and a window
        ("deepseek_v3", {}, "packed"),  # latent attention
        ("gemma3", {}, "packed"),  # a vision-language model, saved with a tokenizer alone
        ("falcon_h1", {}, "continued"),  # buffers that are set by a module above their own
        ("moshi", {}, "packed"),  # a window that only its cache keeps to
        ("openai-gpt", {}, "whole"),  # no cache
        ("bert", {"is_decoder": True}, "packed"),
    ],
)
def test_a_wrapped_architecture_answers_as_its_plain_pass_does(model_type, changes, way, tmp_path):
    assert verdict(shrunk(model_type, **changes), tmp_path) == ("exact", way)


@pytest.mark.parametrize(
    ("model_type", "changes", "cause"),
    [
        ("bert", {}, "attends both ways"),
        ("bert-generation", {}, "depends on later ones"),
        ("xlm", {}, "depends on later ones"),
        ("reformer", {}, "depends on later ones"),
        ("gemma3_text", {"use_bidirectional_attention": True}, "depends on later ones"),
    ],
)
def test_one_that_looks_ahead_is_refused(model_type, changes, cause, tmp_path):
    outcome, reason = verdict(shrunk(model_type, **changes), tmp_path)
    assert outcome == "refused" and cause in reason
    assert not (tmp_path / "artifact").exists()


def test_the_engine_refuses_one_too():
    with pytest.raises(ValueError, match="not a causal language model"):
        SystemOne(shrunk("xlm"), tiny_tokenizer()).system_one(STATE, QUESTIONS)


def test_one_that_needs_more_than_text_is_refused_in_its_own_words(tmp_path):
    backbone = shrunk("xmod", is_decoder=True)
    backbone.config.default_language = None
    backbone.save_pretrained(tmp_path)
    tiny_tokenizer().save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=r"cannot be read from text alone: .*language"):
        wrapped(tmp_path)
