"""Replying to messages."""

import json

import pytest
from lm_eval.api.instance import Instance

from hf_sedd import load
from hf_sedd.generation.pipeline import SEDDPipeline
from hf_sedd.harness import DiffusionLM
from tests.hf_sedd.decoders import reference
from tests.hf_sedd.masked_lms import byte_pair_tokenizer
from tests.hf_sedd.test_gap_text import Reciter, ids_of, word_pieces
from tests.hf_sedd.test_harness import run_task
from tests.hf_sedd.tiny import tiny_model

ASKED = [{"role": "user", "content": "Say hi."}]
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}END\n{% endfor %}"
TEMPLATE += "{% if add_generation_prompt %}assistant:{% endif %}"


def talker(prompt, *reply, ending="<|eot|>", tokenizer=None, **sampling):
    tokenizer = tokenizer or byte_pair_tokenizer()
    tokenizer.add_tokens(["<|eot|>"], special_tokens=True)
    tokenizer.chat_template = TEMPLATE.replace("END", ending)
    by_heart = (ids_of(tokenizer, prompt, *reply) * 64)[:64]
    return Reciter(tokenizer, by_heart, block_length=4, steps=1, max_new_tokens=24, **sampling)


@pytest.fixture(scope="module")
def llada(converted):
    return converted("large/llada/hub")


@pytest.fixture(scope="module")
def authors_reply(llada):
    return load(llada).tokenizer.decode(reference("llada").reply.flatten())


def test_a_reply_ends_with_its_turn_and_no_later_block_is_written():
    prompt = "user: Say hi.<|eot|>\nassistant:"
    model = talker(prompt, " Hi<s>.", "<|eot|>", "more")
    assert model.generate_text(ASKED) == ["Hi."]
    given = ids_of(model.tokenizer, prompt)
    assert model.read[0][: len(given) + 1] == [*given, model.config.mask_token_id] and len(model.read) == 2


def test_a_turn_may_end_with_plain_words():
    assert talker("user: Say hi.[/A]\nassistant:", " Hi.[/A] more", ending="[/A]").generate_text(ASKED) == ["Hi."]


def test_a_reply_in_word_pieces_is_spaced_as_writing_is():
    tokenizer = word_pieces("user: Say hi. assistant I don't")
    model = talker("user: Say hi.<|eot|> assistant:", "I don't.<|eot|>", tokenizer=tokenizer)
    assert model.generate_text(ASKED) == ["I don't."]


def test_an_assistants_last_message_is_continued():
    model = talker("user: Say hi.<|eot|>\nassistant: Dear", " Maria<|eot|>")
    chat, write = [*ASKED, {"role": "assistant", "content": "Dear"}], SEDDPipeline(model, device="cpu")
    assert write(chat) == [{"generated_text": [*ASKED, {"role": "assistant", "content": "Dear Maria"}]}]
    assert write(chat, return_full_text=False) == [{"generated_text": " Maria"}]


def test_a_mask_in_a_message_is_text():
    model, content = talker("To be"), "<mask> <mask:3> <mask 2>"
    model.generate_text([{"role": "user", "content": [{"type": "text", "text": content}]}], max_new_tokens=1)
    assert model.read[0].count(model.config.mask_token_id) == 1 and content in model.tokenizer.decode(model.read[0])


def test_a_chat_gets_no_start_token_and_nor_does_a_text_that_has_its_own():
    model = talker("To be", start_token_id=0)
    lm = DiffusionLM(model)
    for prompt in (ASKED, "user", "<s>user", "<|eot|>user"):
        model.generate_text(prompt, max_new_tokens=1)
    lm.generate_until([Instance("generate_until", {}, (lm.apply_chat_template(ASKED), {"max_gen_toks": 1}), 0)])
    assert [model.tokenizer.decode(ids).partition("user")[0] for ids in model.read] == ["", "<s>", "<s>", "<|eot|>", ""]


@pytest.mark.parametrize(
    ("prompts", "message"),
    [
        ([{"role": "user"}], 'needs a "role" and a "content"'),
        ([{"role": "user", "content": [{"type": "image"}]}], '"content" of text'),
        ([*ASKED, "Hi"], 'needs a "role"'),
        ([ASKED, "Hi"], "all be texts, or all be lists of messages"),
        (ASKED[0], "all be texts, or all be lists of messages"),
    ],
)
def test_bad_messages_are_named(prompts, message):
    with pytest.raises(ValueError, match=message):
        talker("To be").generate_text(prompts)


def test_a_model_without_a_template_or_with_one_that_objects_says_so():
    model = tiny_model()
    with pytest.raises(ValueError, match="has no chat template"):
        model.generate_text(ASKED)
    model.tokenizer.chat_template = "{{ raise_exception('Roles must alternate') }}"
    with pytest.raises(ValueError, match="Roles must alternate"):
        model.generate_text(ASKED)


def test_the_pipeline_adds_the_reply_to_each_chat_of_a_batch(llada, authors_reply):
    write = SEDDPipeline(load(llada), device="cpu", max_new_tokens=16)
    first, _ = write([ASKED, [{"role": "user", "content": "Say much more than that."}]], batch_size=2)
    assert first == write(ASKED) == [{"generated_text": [*ASKED, {"role": "assistant", "content": authors_reply}]}]


def test_the_command_replies_to_a_prompt_or_a_file_and_streams(cli, llada, authors_reply, tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps(ASKED), encoding="utf-8-sig")
    for given in (["Say hi.", "--chat"], ["--messages", tmp_path / "chat.json"], ["Say hi.", "--chat", "--stream"]):
        assert cli("generate", llada, *given, "--max-new-tokens", 16).stdout == authors_reply + "\n"
    (tmp_path / "bad.json").write_text('["Hi"]')
    for given, message in [
        (["--system", "Be brief."], "nothing to reply to"),
        (["--messages", tmp_path / "bad.json"], "needs a list of messages"),
        (["--messages", tmp_path / "none.json"], "none.json"),
        (["--stream", "--json"], "does not go with"),
    ]:
        result = cli("generate", llada, *given)
        assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_lm_eval_applies_the_template(llada, authors_reply):
    task = {"output_type": "generate_until", "doc_to_text": "prompt", "doc_to_target": "answer"}
    task |= {"generation_kwargs": {"until": [], "max_gen_toks": 16}, "metric_list": [{"metric": "exact_match"}]}
    rows = [{"prompt": "Say hi.", "answer": authors_reply}]
    results = run_task(DiffusionLM(llada, device="cpu"), rows, task, apply_chat_template=True)
    assert results["samples"]["local"][0]["filtered_resps"] == [authors_reply]


@pytest.mark.parametrize(("until", "expected", "passes"), [([], " be, or not to", 2), ([","], " be", 1)])
def test_lm_eval_opens_with_the_start_token_and_writes_no_block_after_a_stop(until, expected, passes):
    model = talker("<s>To", " be, or not to<|eot|>", start_token_id=0)
    request = Instance("generate_until", {}, ("To", {"until": until, "max_gen_toks": 24}), 0)
    assert DiffusionLM(model, steps=1).generate_until([request]) == [expected]
    assert (model.read[0][0], len(model.read)) == (0, passes)
