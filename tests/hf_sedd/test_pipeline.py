import pytest
from tokenizers import normalizers
from transformers import pipeline

from hf_sedd.generation.pipeline import SEDDPipeline
from tests.hf_sedd.tiny import tiny_model


@pytest.fixture
def write():
    return SEDDPipeline(tiny_model(), device="cpu", steps=2, seed=0)


def texts(outputs):
    return [[sample["generated_text"] for sample in of_prompt] for of_prompt in outputs]


def test_the_prompt_is_left_out_and_kept_as_typed_however_the_tokenizer_spells_it(write):
    write.tokenizer.backend_tokenizer.normalizer = normalizers.Replace("B", "bb")
    prompts, options = ["", "To Be"], {"max_new_tokens": 5, "num_return_sequences": 2, "batch_size": 2}
    whole = texts(write(prompts, return_full_text=True, **options))
    assert [text[:-5] for text in whole[1]] == ["To Be"] * 2
    assert texts(write(prompts, return_full_text=False, **options)) == [[text[-5:] for text in each] for each in whole]


def test_max_length_counts_each_prompt_and_yields_to_max_new_tokens(write):
    prompts = ["A", "B", "To be"]
    assert [len(text) for (text,) in texts(write(prompts, max_length=9, batch_size=3))] == [9, 9, 9]
    assert [len(text) for (text,) in texts(write(prompts, max_length=9, max_new_tokens=2))] == [3, 3, 7]


def test_both_may_be_given_when_the_pipeline_is_made(converted):
    write = pipeline(
        "text-generation", converted("hub-layout"), trust_remote_code=True, max_length=9, return_full_text=False
    )
    assert len(write("To be", steps=2)[0]["generated_text"]) == 4


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("To be", {"max_length": 5}, "5 tokens and max_length is 5"),
        ("To be", {"max_length": "9"}, "max_length must be a whole number"),
        ("To <mask:2>.", {"return_full_text": False}, "a text with gaps"),
    ],
)
def test_a_call_without_an_answer_is_explained(write, text, options, message):
    with pytest.raises(ValueError, match=message):
        write(text, **options)
