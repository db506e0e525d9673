"""Text in and out means what the ids mean."""

import pytest
import torch
from torch.nn.functional import one_hot
from transformers import BertTokenizer

from hf_sedd import resolving
from hf_sedd.diffusion.configuration import DiffusionConfig
from hf_sedd.diffusion_model import DiffusionModel
from hf_sedd.generation.settings import default_generation_config
from hf_sedd.generation.text import encode
from tests.hf_sedd.masked_lms import byte_pair_tokenizer, tiny_masked_lm
from tests.hf_sedd.tiny import tiny_model


class Reciter(DiffusionModel):
    """Nearly sure of the tokens `by_heart`, place by place. It keeps the texts that it reads."""

    def __init__(self, tokenizer, by_heart, **sampling):
        meaning = {"predicts": "probabilities", "time_conditioning": False, "mask_id": tokenizer.mask_token_id}
        super().__init__(DiffusionConfig(vocab_size=len(tokenizer), max_position_embeddings=64, **meaning))
        self.tokenizer, self.by_heart, self.read = tokenizer, torch.tensor(by_heart), []
        self.anchor = torch.nn.Parameter(torch.zeros(()))
        self.generation_config = default_generation_config(do_sample=False, **sampling)

    def encode(self, ids, modulations, attention_mask=None):
        self.read.append(ids[0].tolist())
        return 20.0 * one_hot(self.by_heart[: ids.shape[1]], self.config.vocab_size).expand(len(ids), -1, -1)

    def output_logits(self, features):
        return features


def ids_of(tokenizer, *texts):
    return [token for text in texts for token in tokenizer.encode(text, add_special_tokens=False)]


def word_pieces(text):
    """A cased WordPiece tokenizer with a token for each word and mark of `text`."""
    plain = BertTokenizer(do_lower_case=False).backend_tokenizer
    words = [word for word, _ in plain.pre_tokenizer.pre_tokenize_str(plain.normalizer.normalize_str(f"a . {text}"))]
    tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    return BertTokenizer({token: index for index, token in enumerate(tokens)}, do_lower_case=False)


@pytest.mark.parametrize("single_spaces", [True, False])
@pytest.mark.parametrize(
    ("before", "filling", "after"),
    [("def f(x):\n    a = 1\n", "   ", " c = 3"), ("if a:\n", " ", " b"), ("if a:\n  b", "\n ", " c")],
)
def test_a_gap_may_indent(before, filling, after, single_spaces):
    tokenizer = byte_pair_tokenizer()
    model = Reciter(tokenizer, ids_of(tokenizer, before, filling, after), single_spaces=single_spaces)
    gap = f"<mask:{len(ids_of(tokenizer, filling))}>"
    assert model.generate_text(before + gap + after) == [before + filling + after]


@pytest.mark.parametrize(
    ("prompt", "pieces"), [("def f(x):", ["\n", "   ", " a"]), ("It is ", [" ", "5"]), ("b -", [" a"]), ("", [" a"])]
)
def test_a_continuation_is_what_its_ids_spell(prompt, pieces):
    tokenizer = byte_pair_tokenizer()
    model = Reciter(tokenizer, ids_of(tokenizer, prompt.rstrip(), *pieces))
    written = model.generate_text(prompt, max_new_tokens=len(ids_of(tokenizer, *pieces)))
    assert written == [prompt.rstrip() + "".join(pieces)]


def test_a_model_of_pairs_reads_its_prompts_last_space():
    tokenizer = byte_pair_tokenizer()
    prompt, reply = ids_of(tokenizer, "Sky Answer: "), [*ids_of(tokenizer, "blue"), tokenizer.eos_token_id]
    stored = {"canvas_length": len(reply), "max_new_tokens": len(reply), "eos_token_id": tokenizer.eos_token_id}
    model = Reciter(tokenizer, prompt + reply, single_spaces=True, **stored)
    assert model.generate_text("Sky Answer: ") == ["Sky Answer: blue"]
    assert model.read[0][: len(prompt)] == prompt


@pytest.mark.parametrize(
    "marked",
    [
        "I |don't| know.",
        "I don|'t| know.",
        "I |don|'t know.",
        "Je pense |qu'il| dort.",
        "Je pense qu'|il| dort.",
        "北京是|大都|市。",
        "这是|BERT模型。|",
        "서울은 |큰 도시|입니다",
        "It is |well-known, (really)|.",
        "It costs |$1,250.50 at 10:30, 5%| less.",
        'He said |"no" and "yes"| twice.',
        "He said |'no more' to the dogs' owner|.",
        "It is |late -| too late.",
        "Take |1, 2 and/or 3|",
    ],
)
def test_word_pieces_are_spaced_as_writing_is(marked):
    before, filling, after = marked.split("|")
    tokenizer = word_pieces(f"{before} {filling} {after}")
    model = Reciter(tokenizer, ids_of(tokenizer, before, filling, after))
    gap = f"<mask:{len(ids_of(tokenizer, filling))}>"
    assert model.generate_text(before + gap + after) == [before + filling + after]


@pytest.mark.parametrize("typed", ["\u2764\ufe0f", "cafe\u0301", "\u0645\u06cc\u200c\u0631\u0648\u0645", "a\u00adb"])
@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_what_a_tokenizer_drops_on_purpose_is_kept_as_typed(architecture, typed):
    (text,) = tiny_masked_lm(architecture=architecture).generate_text(f"{typed} <mask> {typed}", seed=0)
    first, filling, last = text.split(" ")
    assert (first, last) == (typed, typed) and filling


@pytest.mark.parametrize(
    "typo", ["<mask 1>", "<mask=2>", "<MASK_3>", "<mask4>", "< mask>", "<mask/>", "<mask n=3>", "<mask:3", "[MASK:3]"]
)
def test_a_mistyped_gap_is_refused(typo):
    with pytest.raises(ValueError, match="is not a gap"):
        tiny_masked_lm().generate_text(f"To {typo} be")


@pytest.mark.parametrize("text", ['<mask id="a">', "i<mask; j>0", "<masked>", "a[mask]"])
def test_other_text_about_masks_is_text(text):
    assert tiny_masked_lm().generate_text(text, max_new_tokens=0) == [text]


def test_added_tokens_need_no_token_for_each_of_their_characters():
    model = tiny_model()
    model.tokenizer.add_tokens(["<city>"])
    assert encode(model.tokenizer, "to <city>")[-1] == model.tokenizer.convert_tokens_to_ids("<city>")
    with pytest.raises(ValueError, match="no token for '<' in"):
        encode(model.tokenizer, "to <<city>")


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_ids_with_the_tokenizers_special_tokens_are_framed_once(architecture):
    model = tiny_masked_lm(architecture=architecture)
    framed = model.tokenizer(f"thank {model.tokenizer.mask_token * 4} for", return_tensors="pt").input_ids
    filled = model.infill(framed, seed=0)
    assert filled[:, 1:-1].equal(model.infill(framed[:, 1:-1], seed=0)) and filled[0, -1] == framed[0, -1]
    assert model.generate(framed, seed=0)[:, -16:].equal(model.generate(framed[:, 1:-1], seed=0)[:, -16:])


def test_the_start_token_opens_a_text_unseen():
    model, seen = tiny_model(), []
    ids = model.tokenizer.encode("ZTo be")
    expected = model.tokenizer.decode(model.generate(torch.tensor([ids]), max_new_tokens=6, seed=0)[0, 1:])
    model.generation_config.start_token_id = ids[0]

    assert model.generate_text("To be", max_new_tokens=6, seed=0, callback=seen.append) == [expected]
    assert seen[0].sequences[0, :6].tolist() == ids
    assert model.generate(max_new_tokens=3)[0, 0] == ids[0]
    *_, last = resolving(model, "To be", max_new_tokens=6, seed=0)
    assert "".join(piece for piece, _ in last.pieces) == expected
