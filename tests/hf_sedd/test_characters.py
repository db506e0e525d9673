"""A tokenizer of characters never loses one."""

import pytest
from transformers import AutoTokenizer, pipeline

from hf_sedd import load, load_demo, train
from hf_sedd.demo import DEMO_FOLDER
from hf_sedd.generation.text import encode_literal
from hf_sedd.vocabulary import character_tokenizer
from tests.hf_sedd.tiny import CHARACTERS, tiny_model

UNKNOWN = "a character that the model does not know"


def trained(folder, **options):
    """Its text has neither the letter nor the space that a tokenizer is probed with."""
    (folder / "genes.txt").write_text("GATTACA" * 40)
    sizes = {"hidden_size": 16, "blocks": 1, "heads": 1, "length": 12}
    train(folder / "genes.txt", folder / "model", steps=1, batch_size=2, **sizes, **options)
    return folder / "model"


@pytest.fixture(scope="module")
def genes(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("genes"))


def test_stock_transformers_refuses_an_unknown_character(genes):
    tokenizer = AutoTokenizer.from_pretrained(genes, trust_remote_code=True)
    assert tokenizer("GAT<mask>C").input_ids == [2, 0, 3, 4, 1]
    assert tokenizer("GATTACA" * 3, truncation=True).input_ids == tokenizer("GATTACAGATTA").input_ids
    for read in (tokenizer, pipeline("fill-mask", str(genes), trust_remote_code=True)):
        with pytest.raises(Exception, match=UNKNOWN):
            read("GAU<mask>C")


def test_writing_names_what_is_unknown_even_a_space(genes):
    model = load(genes)
    (text,) = model.generate_text("GA<mask:2>C", steps=2)
    assert (text[:2], len(text), text[-1]) == ("GA", 5, "C")
    with pytest.raises(ValueError, match="no token for ' ', 'U' in"):
        model.generate_text("GAU C<mask:2>")


def test_a_mask_cannot_be_spelt_out_without_its_brackets():
    model = tiny_model()
    with pytest.raises(ValueError, match="no token for '<', '>' in"):
        encode_literal(model.tokenizer, model.config, "a <mask>")


def test_a_tokenizer_that_was_stored_dropping_them_refuses_them_once_loaded(tmp_path):
    stored = AutoTokenizer.from_pretrained(DEMO_FOLDER, trust_remote_code=False)
    load_demo().save_pretrained(tmp_path)
    saved = AutoTokenizer.from_pretrained(tmp_path, trust_remote_code=False)
    assert (saved("caf").input_ids, saved.model_max_length) == (stored("café").input_ids, 128)
    with pytest.raises(Exception, match=UNKNOWN):
        saved("café")


def test_a_tokenizer_in_use_forgets_what_it_has_dropped():
    model, tokenizer = tiny_model(), character_tokenizer(CHARACTERS)
    tokenizer("café")
    model.tokenizer = tokenizer
    with pytest.raises(Exception, match=UNKNOWN):
        tokenizer("café")


def test_a_new_model_does_not_keep_another_models_limit(tmp_path):
    tokenizer = character_tokenizer("ACGT")
    tokenizer.model_max_length = 5
    tokenizer.save_pretrained(tmp_path / "short")
    assert load(trained(tmp_path, tokenizer=str(tmp_path / "short"))).tokenizer.model_max_length == 12
