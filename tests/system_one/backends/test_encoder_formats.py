"""Each of sentence-transformers' formats gives that library's vectors, or is refused by name."""

import json
import shutil
from fractions import Fraction

import pytest
import torch
from sentence_transformers.sentence_transformer.modules import Dense, Dropout, LayerNorm, Normalize
from torch import nn
from torch.testing import assert_close

import hub_audit
import system_one
from hub_audit.modeling.dtypes import fast_dtype
from system_one import SystemOne, SystemOneModel
from system_one.wrapping.wrap import wrapped
from tests.compare import assert_same
from tests.system_one.sentence_folders import (
    TEXTS,
    assert_read_as_library_does,
    change_json,
    library_vectors,
    transformer_folder,
    vectors,
    with_random_weights,
)
from tests.system_one.tiny import QUESTIONS, STATE
from tests.system_one.tiny_encoders import (
    sentence_encoder_folder,
    sentencepiece_tokenizer,
    seq2seq_backbone,
    wordpiece_tokenizer,
)

PROMPTS = {"prompts": {"query": "query: ", "passage": "paid: "}}
OLDER_LAYOUTS = {
    "mean": {},
    "cls": {"pooling": {"pooling_mode_cls_token": True}},
    "two": {"pooling": {"pooling_mode_max_tokens": True, "pooling_mode_mean_sqrt_len_tokens": True}},
    "last": {"pooling": {"pooling_mode": "lasttoken"}, "modules": ["Pooling"]},
    "lower case": {"transformer": {"do_lower_case": True}},
    "default prompt": {"general": PROMPTS | {"default_prompt_name": "passage"}},
    "unpooled prompt": {"general": PROMPTS, "pooling": {"pooling_mode": "weightedmean", "include_prompt": False}},
    "special tokens in the prompt": {
        "general": {"prompts": {"query": "[MASK] query [SEP]"}, "default_prompt_name": "query"},
        "pooling": {"pooling_mode": ["mean", "cls"], "include_prompt": False},
    },
    "truncate_dim": {"general": {"truncate_dim": 8}},
}
FLAT_CHAT = (
    "{% for m in messages %}[CLS]{{ m.role }}:{{ m.content | trim }}[SEP]{% endfor %}"
    "{% if add_generation_prompt %}[MASK]{% endif %}"
)
CHAT_IN_PARTS = "{% for m in messages %}{{ m.role }} {{ m.content[0].text }}[SEP]{% endfor %}"
GENERAL, TRANSFORMER, DENSE = "config_sentence_transformers.json", "sentence_bert_config.json", "3_Dense/config.json"
TEAM = {"team": QUESTIONS["team"]}


def chat_folder(folder, template, **options):
    tokenizer = wordpiece_tokenizer()
    tokenizer.chat_template = template
    return transformer_folder(folder, tokenizer=tokenizer, **options)


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    """A folder with every kind of module that may follow the pooling."""
    head = [
        Normalize(),
        Dense(32, 24, use_residual=True),
        Dropout(0.5),
        LayerNorm(24),
        Dense(24, 24, bias=False, activation_function=nn.PReLU(), use_residual=True),
        Normalize(),
        Dense(24, 20, activation_function=None),
        Normalize(),
    ]
    return transformer_folder(tmp_path_factory.mktemp("deep"), *map(with_random_weights, head), truncate_dim=16)


@pytest.fixture(scope="module")
def deep_vectors(deep):
    return library_vectors(deep)


@pytest.fixture(scope="module")
def artifact(deep, tmp_path_factory):
    system_one.wrap(deep, folder := tmp_path_factory.mktemp("artifact"))
    return folder


@pytest.fixture
def copy(deep, tmp_path):
    return shutil.copytree(deep, tmp_path / "copy")


@pytest.mark.parametrize("layout", OLDER_LAYOUTS)
def test_an_older_folder(layout, tmp_path):
    folder = sentence_encoder_folder(tmp_path, **OLDER_LAYOUTS[layout])
    expected = library_vectors(folder, method="encode_query" if layout == "unpooled prompt" else "encode")
    assert_close(vectors(wrapped(folder)), expected, atol=1e-5, rtol=0)


def test_a_prompt_and_poolings_are_stored(tmp_path):
    pooling = {"pooling_mode": ("weightedmean", "max"), "include_prompt": False}
    folder = transformer_folder(tmp_path, pooling=pooling, prompts={"query": "[MASK] query: "})
    assert_read_as_library_does(folder, tmp_path / "out", "encode_query")


@pytest.mark.parametrize("device_map", [None, "disk"])
def test_a_head_is_stored_and_may_be_offloaded(artifact, deep_vectors, device_map, tmp_path):
    if device_map:
        device_map = {f"backbone.{name}": "disk" for name in ("embeddings", "encoder", "pooler", "sentence_head")}
    model = SystemOneModel.from_pretrained(artifact, device_map=device_map, offload_folder=tmp_path)
    assert_close(vectors(model), deep_vectors, atol=1e-5, rtol=0)


def test_a_head_survives_calibrating_and_refreshing(artifact, deep_vectors, tmp_path):
    rows = [{"state": f"{word} {n}", "labels": {"team": word}} for n in range(10) for word in ("card", "billing")]
    system_one.calibrate(artifact, rows, TEAM, tmp_path / "fitted", progress=False)
    hub_audit.refresh(tmp_path / "fitted")
    assert_close(vectors(SystemOneModel.from_pretrained(tmp_path / "fitted")), deep_vectors, atol=1e-5, rtol=0)


@pytest.mark.parametrize("options", [{"quantize": "int8"}, {"dtype": "bfloat16"}])
def test_a_head_is_rounded_with_the_rest(deep, deep_vectors, options, tmp_path):
    system_one.wrap(deep, tmp_path, **options)
    cosines = (vectors(SystemOneModel.from_pretrained(tmp_path)) * deep_vectors).sum(1)
    assert cosines.min() > 0.995


def test_the_provenance_has_every_file_that_decides_the_vectors(artifact):
    files = SystemOneModel.from_pretrained(artifact).provenance["files"]
    weights = {f"{folder}model.safetensors" for folder in ("", "3_Dense/", "5_LayerNorm/", "6_Dense/", "8_Dense/")}
    assert files.keys() >= {*weights, "config.json", "modules.json", "1_Pooling/config.json", "3_Dense/config.json"}


def test_an_artifact_carries_no_code_for_reading_folders(artifact):
    code = (artifact / "modeling_system_one.py").read_text()
    assert "class Dense(" in code
    assert not [word for word in ("pooling_mode", "class Checkpoint:", "torch.load(") if word in code]


def test_a_stranger_gets_the_answers_of_a_t5_with_a_chat_template_and_a_head(hub, stranger, tmp_path):
    tokenizer = sentencepiece_tokenizer()
    tokenizer.chat_template = "<s>{{ messages[0].content }}</s>"
    folder = transformer_folder(tmp_path, Dense(32, 16), backbone=seq2seq_backbone(), tokenizer=tokenizer)
    model = assert_read_as_library_does(folder, tmp_path / "out")
    hub.put("team/encoder", tmp_path / "out")
    code = """
        from transformers import AutoModel
        result = AutoModel.from_pretrained("team/encoder", trust_remote_code=True).system_one(state, asked)
    """
    assert_same(stranger.run(code, state=STATE, asked=TEAM), model.system_one(STATE, TEAM))


@pytest.mark.parametrize("architecture", ["mt5", "umt5", "t5gemma"])
def test_an_encoder_of_the_t5_family(architecture, tmp_path):
    folder = transformer_folder(tmp_path, backbone=seq2seq_backbone(architecture), tokenizer=sentencepiece_tokenizer())
    change_json(folder / "config.json", is_encoder_decoder=True)  # as the published ones have it
    assert_read_as_library_does(folder, tmp_path / "out")


def test_a_t5_with_int8_weights_does_not_compute_in_float16(tmp_path):
    folder = transformer_folder(tmp_path, backbone=seq2seq_backbone().half(), tokenizer=sentencepiece_tokenizer())
    system_one.wrap(folder, tmp_path / "out", quantize="int8")
    assert SystemOneModel.from_pretrained(tmp_path / "out").dtype == fast_dtype(torch.bfloat16, True)
    with pytest.raises(ValueError, match="overflows in float16"):
        SystemOneModel.from_pretrained(tmp_path / "out", dtype="float16").system_one(STATE, TEAM)


@pytest.mark.parametrize("template", [FLAT_CHAT, CHAT_IN_PARTS])
@pytest.mark.parametrize("recorded", [True, False])
def test_a_chat_template(template, recorded, tmp_path):
    options = {"processing_kwargs": {"chat_template": {"add_generation_prompt": True}}}
    prompts = PROMPTS | {"default_prompt_name": "query"} if recorded else {}
    folder = chat_folder(tmp_path, template, transformer=options, pooling={"include_prompt": False}, **prompts)
    if not recorded:
        plain = {"method": "forward", "method_output_name": "last_hidden_state"}
        change_json(folder / "sentence_bert_config.json", modality_config={"text": plain, "message": plain})
    model = wrapped(folder)
    assert_close(vectors(model), library_vectors(folder), atol=1e-5, rtol=0)

    separator, row = model.tokenizer.sep_token_id, model.engine.backend.row
    assert row("a [SEP] b").tokens.count(separator) == row("a").tokens.count(separator)
    assert "paid" in SystemOne(model, text_prefix="paid").render("a", TEAM["team"])


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ messages[0].content | lower }}", "rewrites its message"),
        ("{{ messages[0].content[:500] }}", "rewrites its message"),
        ("{{ messages[0].role }}", "exactly once"),
        ("{{ raise_exception('Only pairs') }}", "Only pairs"),
    ],
)
def test_a_chat_template_that_does_more_than_surround_a_text_is_refused(template, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        wrapped(chat_folder(tmp_path, template))


@pytest.mark.parametrize("from_hub", [False, True])
def test_a_transformer_in_a_subfolder_and_pickled_modules(from_hub, hub, tmp_path):
    folder = transformer_folder(tmp_path, Dense(32, 16), safe_serialization=False)
    (inner := folder / "0_Transformer").mkdir()
    for path in list(folder.glob("*.*")):
        if path.name not in ("modules.json", "config_sentence_transformers.json"):
            path.rename(inner / path.name)
    (inner / "sentence_bert_config.json").unlink()
    (inner / "sentence_distilbert_config.json").write_text('{"max_seq_length": 99, "do_lower_case": true}')
    (folder / "config.json").write_text('{"__version__": "1.0.4"}')
    first, *rest = json.loads((folder / "modules.json").read_text())
    (folder / "modules.json").write_text(json.dumps([first | {"path": inner.name}, *rest]))

    if from_hub:
        hub.put("team/older", folder)
    model = wrapped("team/older" if from_hub else folder)
    assert_close(vectors(model, TEXTS[1:]), library_vectors(folder, TEXTS[1:]), atol=1e-5, rtol=0)
    with pytest.raises(ValueError, match="context is 99"):
        model.system_one("card " * 98, TEAM)
    if not from_hub:
        assert model.provenance["files"].keys() >= {"0_Transformer/model.safetensors", "2_Dense/pytorch_model.bin"}


def test_the_limit_is_never_past_the_networks_positions(copy):
    change_json(copy / "tokenizer_config.json", model_max_length=8192)
    with pytest.raises(ValueError, match="context is 512"):
        wrapped(copy).system_one("card " * 600, TEAM)


def test_a_folder_that_needs_another_transformers_is_refused(copy):
    change_json(copy / GENERAL, requirements={"transformers": ">=5.0, <99"})
    wrapped(copy)
    change_json(copy / GENERAL, requirements={"transformers": {"specifier": ">=99"}})
    with pytest.raises(ImportError, match="transformers>=99"):
        wrapped(copy)


@pytest.mark.parametrize(
    ("file", "changes", "named"),
    [
        (GENERAL, {"model_type": "SparseEncoder"}, "sparse encoder"),
        (GENERAL, {"model_type": "MultiVectorEncoder"}, "multi-vector encoder"),
        (GENERAL, {"model_type": "CrossEncoder"}, "cross-encoder"),
        (GENERAL, {"whiten": True}, "whiten"),
        (TRANSFORMER, {"transformer_task": "fill-mask"}, "fill-mask"),
        (TRANSFORMER, {"module_output_name": "sentence_embedding"}, "module_output_name"),
        (TRANSFORMER, {"modality_config": {"text": {"method_output_name": ["hidden_states", 1]}}}, "hidden_states"),
        (TRANSFORMER, {"modality_config": {"image": {}}}, "image"),
        (TRANSFORMER, {"query_expansion": {"strategy": "fixed", "length": 32}}, "query_expansion"),
        (TRANSFORMER, {"config_args": {"num_hidden_layers": 1}}, "num_hidden_layers"),
        (TRANSFORMER, {"tokenizer_args": {"add_eos_token": True}}, "add_eos_token"),
        (TRANSFORMER, {"tokenizer_name_or_path": "other/tokenizer"}, "tokenizer_name_or_path"),
        (TRANSFORMER, {"processing_kwargs": {"text": {"add_special_tokens": False}}}, "add_special_tokens"),
        ("1_Pooling/config.json", {"pooling_mode_attention": True}, "pooling_mode_attention"),
        (DENSE, {"activation_function": "mine.Tanh"}, "mine.Tanh"),
        (DENSE, {"activation_function": "torch.nn.functional.gelu"}, "gelu"),
        (DENSE, {"module_input_name": "token_embeddings"}, "token_embeddings"),
        ("config.json", {"model_type": "bart"}, "bart"),
    ],
)
def test_a_key_that_is_not_followed_is_refused_by_name(copy, file, changes, named):
    change_json(copy / file, **changes)
    with pytest.raises(ValueError, match=f"{named}.*all-MiniLM-L6-v2"):
        wrapped(copy)


@pytest.mark.parametrize(
    ("place", "changes", "cause"),
    [
        (0, {"type": "sentence_transformers.base.modules.router.Router"}, "module Router"),
        (0, {"type": "custom_st.Transformer"}, "custom_st.Transformer .code of its own"),
        (1, {"type": "sentence_transformers.models.WeightedLayerPooling"}, "module WeightedLayerPooling"),
        (1, {"type": "sentence_transformers.models.Dense"}, "in the order Transformer, Dense"),
        (3, {"path": "../elsewhere"}, "not inside it"),
        (3, {"path": "8_Dense"}, "do not fit"),
        (3, {"path": None}, "a type and a path"),
    ],
)
def test_a_module_that_is_not_followed_is_refused_by_name(copy, place, changes, cause):
    modules = json.loads((copy / "modules.json").read_text())
    modules[place] |= changes
    (copy / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(ValueError, match=cause):
        wrapped(copy)


def test_a_modules_weights_are_tensors_and_all_there(copy):
    (copy / "3_Dense/model.safetensors").unlink()
    with pytest.raises(FileNotFoundError, match=r"3_Dense/model\.safetensors"):
        wrapped(copy)
    for content, cause in [(Fraction(1, 2), "other than tensors"), (torch.zeros(24, 32), "linear.bias")]:
        torch.save({"linear.weight": content}, copy / "3_Dense/pytorch_model.bin")
        with pytest.raises(ValueError, match=cause):
            wrapped(copy)
