"""`wrap` reads a checkpoint as its makers meant it to be read, or refuses it."""

import json

import pytest
from transformers import (
    AutoConfig,
    AutoModelForMultipleChoice,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    ByT5Tokenizer,
)

import hf_sedd
from system_one import SystemOneModel
from system_one.backends.registry import backend_class
from system_one.wrapping.wrap import wrapped
from tests.hf_sedd.masked_lms import masked_lm
from tests.system_one.tiny import tiny_backbone, tiny_tokenizer
from tests.system_one.tiny_encoders import (
    SEQ2SEQ,
    sentence_encoder_folder,
    sentencepiece_tokenizer,
    seq2seq_backbone,
    task_backbone,
    wordpiece_tokenizer,
)


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def with_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))
    return folder


@pytest.mark.parametrize(("name", "text"), [("decision.json", "{}"), ("decision_template.jinja", "Own {{ state }}")])
def test_a_decision_models_own_prompt_is_not_dropped(tmp_path, name, text):
    (saved(tmp_path, tiny_backbone(), tiny_tokenizer()) / name).write_text(text)
    if not backend_class("decision").is_runnable():
        with pytest.raises(ImportError, match=r"a decision model, which needs transformers 5\.27"):
            wrapped(tmp_path)
        return
    prompt = wrapped(tmp_path).engine.render("text", {"type": "noul", "instructions": "Is it?"})
    assert prompt == "Own text" if "jinja" in name else "Answer Yes or No only." in prompt


def test_what_needs_a_later_transformers_names_the_release(tmp_path, monkeypatch):
    artifact, head = tmp_path / "artifact", saved(tmp_path / "head", tiny_backbone(), tiny_tokenizer())
    with_config(head, model_type="unknown to it", architectures=["JevForDecision"])
    SystemOneModel.from_backbone(tiny_backbone(), tiny_tokenizer()).save_pretrained(artifact)
    for name in ("decision", "causal"):
        monkeypatch.setattr(backend_class(name), "transformers_from", "5.100")
    with pytest.raises(ImportError, match=r"a decision model, which needs transformers 5\.100 or later"):
        wrapped(head)
    with pytest.raises(ImportError, match=r"needs transformers 5\.100 or later"):
        SystemOneModel.from_pretrained(artifact)


@pytest.mark.parametrize("kind", ["bart", "llama"])
def test_a_classifiers_head_is_not_dropped(tmp_path, kind):
    config = (seq2seq_backbone("bart") if kind == "bart" else tiny_backbone()).config
    tokenizer = sentencepiece_tokenizer(opens=True) if kind == "bart" else tiny_tokenizer()
    model = wrapped(saved(tmp_path, AutoModelForSequenceClassification.from_config(config), tokenizer))
    assert (model.engine.settings.backend, "Classification" in type(model.backbone).__name__) == ("classifier", True)


def test_a_head_that_answers_nothing_is_refused_with_what_would_do(tmp_path):
    saved(tmp_path, task_backbone(AutoModelForMultipleChoice), wordpiece_tokenizer())
    with pytest.raises(ValueError, match=r"is a BertForMultipleChoice.* must be .*a sentence encoder.*flan-t5-large"):
        wrapped(tmp_path)


@pytest.mark.parametrize(
    "auto_map",
    [
        {"AutoModel": "modeling_bert.BertModel"},
        {"AutoModel": "someone/code--modeling.NewModel"},
        {"AutoModelForMaskedLM": "modeling_mine.BertForMaskedLM"},
    ],
)
def test_code_of_its_own_over_a_stock_type_is_refused(tmp_path, auto_map):
    with pytest.raises(ValueError, match="remote code of its own"):
        wrapped(with_config(sentence_encoder_folder(tmp_path / "encoder"), auto_map=auto_map))
    with pytest.raises(ValueError, match="remote code of its own"):
        hf_sedd.wrap(with_config(saved(tmp_path / "bert", *masked_lm("bert")), auto_map=auto_map), tmp_path / "out")


def test_a_language_model_may_still_ship_the_file_that_transformers_took_in(tmp_path):
    folder = saved(tmp_path, tiny_backbone(), tiny_tokenizer())
    wrapped(with_config(folder, auto_map={"AutoModelForCausalLM": "modeling_llama.LlamaForCausalLM"}))
    with pytest.raises(ValueError, match="modeling_yarn"):
        wrapped(with_config(folder, auto_map={"AutoModelForCausalLM": "modeling_yarn.LlamaForCausalLM"}))


def test_byt5_is_refused_for_its_tokenizer(tmp_path):
    config = AutoConfig.for_model("t5", vocab_size=384, **SEQ2SEQ["t5"])
    with pytest.raises(ValueError, match="ByT5Tokenizer does not say which characters"):
        wrapped(saved(tmp_path, AutoModelForSeq2SeqLM.from_config(config), ByT5Tokenizer()))
