"""`generate` as transformers' users call it."""

import json

import pytest
import torch
from torch.nn.functional import one_hot
from transformers import GenerationConfig, StoppingCriteriaList, StopStringCriteria, TextIteratorStreamer

from tests.hf_sedd.masked_lms import byte_pair_tokenizer, tiny_masked_lm
from tests.hf_sedd.test_gap_text import Reciter, ids_of
from tests.hf_sedd.test_samplers import MASK, NETWORKS, Table, masks
from tests.hf_sedd.tiny import tiny_model

PROMPT = torch.tensor([[9, 10, 11]])


class Recorder:
    def __init__(self):
        self.heard, self.drafts = [], []

    def put(self, tokens):
        self.heard.append(tokens.tolist())

    def put_draft(self, tokens):
        self.drafts.append(tokens.tolist())

    def end(self):
        self.heard.append("end")


def reciting(*tokens, context=16):
    return Table(lambda ids: one_hot(torch.tensor(tokens)[: ids.shape[1]], 3).float(), context)


def test_max_length_counts_the_prompt_and_wins_over_a_stored_length():
    model = tiny_masked_lm()
    assert model.generate(PROMPT, max_length=25).shape == (1, 25)
    assert model.generate(PROMPT, generation_config=GenerationConfig(max_length=25)).shape == (1, 25)
    assert model.generate(PROMPT, max_length=25, max_new_tokens=2).shape == (1, 5)
    with pytest.raises(ValueError, match="3 tokens and max_length is 3"):
        model.generate(PROMPT, max_length=3)


@pytest.mark.parametrize("option", [{"num_beams": 4}, {"min_new_tokens": 3}, {"output_scores": True}, {"stepz": 1}])
def test_an_option_that_is_not_followed_is_refused_in_a_config_too(option):
    model, (name,) = tiny_model(), option
    for options in (option, {"generation_config": GenerationConfig(**option)}):
        with pytest.raises(ValueError, match=f"no generation setting {name}"):
            model.generate(PROMPT, **options)
    setattr(model.generation_config, name, option[name])
    with pytest.warns(UserWarning, match=name):
        model.generate(PROMPT, max_new_tokens=1)


def test_an_option_that_asks_for_nothing_is_accepted():
    config = GenerationConfig(num_beams=1, bos_token_id=0, output_attentions=False, max_new_tokens=2)
    assert tiny_model().generate(PROMPT, generation_config=config, num_beams=1, use_cache=True).shape == (1, 5)


@pytest.mark.parametrize("network", NETWORKS)
def test_greedy_decoding_repeats_alone_and_in_a_batch(network):
    model, options = NETWORKS[network](), {"do_sample": False, "max_new_tokens": 20, "steps": 6}
    alone = model.generate(PROMPT, **options)
    assert model.generate(torch.cat([PROMPT + 3, PROMPT]), **options)[1:].equal(alone)


def test_the_result_may_be_an_object():
    model, options = tiny_model(), {"max_new_tokens": 4, "seed": 0}
    result = model.generate(PROMPT, return_dict_in_generate=True, **options)
    assert result.sequences.equal(model.generate(PROMPT, **options)) and list(result) == ["sequences"]


def test_a_streamer_gets_the_prompt_and_then_each_block_up_to_the_end_token():
    model, streamer = reciting(0, 1, 0, 1, 1, 2, 1, 1, 1, 1), Recorder()
    options = {"block_length": 3, "eos_token_id": 2, "unmasking": "confidence"}
    model.generate(masks(0, 0), max_new_tokens=9, streamer=streamer, **options)
    assert streamer.heard == [[[0]], [1, 0, 1], [1, 2], "end"]
    assert streamer.drafts[:4] == [[[1, MASK, MASK]], [[1, 0, MASK]], [[1, 0, 1]], [[1, MASK, MASK]]]


def test_a_stock_streamer_gives_the_text():
    model = tiny_model()
    streamer = TextIteratorStreamer(model.tokenizer, skip_prompt=True, timeout=5)
    (text,) = model.generate_text("To be", max_new_tokens=80, block_length=8, steps=2, seed=0, streamer=streamer)
    assert "To be" + "".join(streamer) == text
    with pytest.raises(ValueError, match="one sequence"):
        model.generate_text(["A", "B"], streamer=streamer)


def test_a_criterion_ends_each_row_at_its_token_and_spares_the_later_blocks():
    model = reciting(*[0, 1, 2] * 5)

    def after_its_first_token(ids, scores):
        return ids[:, -1] == ids[:, 0]

    options = {"block_length": 2, "steps": 1, "pad_token_id": 9, "stopping_criteria": [after_its_first_token]}
    written = model.generate(torch.tensor([[1], [0]]), max_new_tokens=14, **options)
    assert written.tolist() == [[1, 1, 9, 9], [0, 1, 2, 0]]
    assert [len(ids) for ids in model.read] == [2, 1]


def test_a_stock_criterion_cuts_a_text():
    tokenizer = byte_pair_tokenizer()
    ids = ids_of(tokenizer, "To be, or not to be: a refund")
    criteria = StoppingCriteriaList([StopStringCriteria(tokenizer, ["not"])])
    written = Reciter(tokenizer, ids).generate_text("To be", max_length=len(ids), stopping_criteria=criteria)
    assert written == ["To be, or not"]


@pytest.mark.parametrize("asked", [2, 4, 8, 32])
def test_a_model_of_pairs_sees_its_own_canvas_whatever_is_asked(asked):
    model = reciting(0, 1, 1, 2, 2, *[0] * 11)
    model.generation_config.update(canvas_length=4, max_new_tokens=4, eos_token_id=2, allow_custom_entries=True)
    assert model.generate(masks(0, 0), max_new_tokens=asked).tolist() == [[0, *[1, 1, *[2] * 30][:asked]]]
    assert {ids.shape[1] for ids in model.read} == {5}


def test_the_masks_past_what_was_asked_stay_masks_while_a_canvas_is_written():
    model = reciting(*[1] * 8)
    model.generate(masks(0, 0), max_new_tokens=4, canvas_length=3, eos_token_id=2, steps=1)
    assert model.read[-1].tolist() == [[0, 1, 1, 1, MASK, MASK, MASK]]


def test_more_canvases_follow_a_reply_that_has_not_ended_and_the_first_stops_at_the_context():
    model = reciting(*[1] * 8, context=8)
    assert model.generate(masks(0, 0), max_new_tokens=13, canvas_length=3, steps=1).tolist() == [[0, *[1] * 13]]
    assert [ids.shape[1] for ids in model.read[:3]] == [4, 7, 8]
    model.generate(masks(0, *[0] * 6), max_new_tokens=1, canvas_length=3, steps=1)
    assert model.read[-1].tolist() == [[*[0] * 6, MASK, MASK]]


def test_the_command_runs_on_every_device_that_there_is(cli):
    options = ["demo", "To <mask:6>", "--seed", 0, "--json", "--device"]
    auto, cpu = (json.loads(cli("generate", *options, device).stdout) for device in ("auto", "cpu"))
    assert len(auto["samples"][0]) == len(cpu["samples"][0]) == 9


def test_the_command_streams_the_text_that_it_would_print_whole(cli, tmp_path, monkeypatch):
    tiny_masked_lm(architecture="bert").save_pretrained(tmp_path)
    command = ["generate", tmp_path, "Thank <mask:2> FOR", "--max-new-tokens", 40, "--block-length", 4, "--seed", 0]
    whole, pieces = cli(*command).stdout, []
    monkeypatch.setattr("hf_sedd.commands.watching.print", lambda text, **_: pieces.append(text), raising=False)
    cli(*command, "--stream")
    assert "".join(pieces) + "\n" == whole and len(list(filter(None, pieces))) > 8
