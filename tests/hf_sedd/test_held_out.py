"""`train` gives a bound on text that the model was never trained on, or none."""

import json
import random
import textwrap

import pytest
from huggingface_hub import ModelCard

from hf_sedd import SEDDModel, evaluate
from hf_sedd.chats import Chat, Message
from hf_sedd.corpus import Documents, Pair, split_corpus
from hf_sedd.training import overlap
from hf_sedd.training.overlap import unseen_part
from hub_audit.modeling.output import save_artifact
from tests.hf_sedd.texts import BRIEFLY, NEW_AND_SMALL, json_lines, letters, write_files
from tests.hf_sedd.tiny import tiny_model

SEEN, NEW = letters(400, 0), letters(200, 1)
WORDS = [letters(6, seed) for seed in range(100, 160)]


def chat(*contents):
    return Chat(tuple(Message(("user", "assistant")[turn % 2], each) for turn, each in enumerate(contents)), "")


@pytest.fixture
def train(cli, tmp_path, monkeypatch):
    """Gives how many tokens the bound is on, or None, once the card is seen to agree."""
    monkeypatch.chdir(tmp_path)

    def run(data, out, *options):
        result = cli("train", data, out, *(BRIEFLY if "--from" in options else NEW_AND_SMALL), *options, "--json")
        assert result.exit_code == 0, result.stderr
        report, card = json.loads(result.stdout), ModelCard.load(f"{out}/README.md")
        run.bound, run.stderr = report["bound"], result.stderr
        has_bound = run.bound is not None
        assert report["held_out"] == bool(card.data.eval_results) == ("bits per token" in card.text) == has_bound
        assert ("No bound is measured" in result.stderr) != has_bound
        return run.bound["tokens"] if has_bound else None

    return run


@pytest.mark.parametrize("name", ["dev.txt", "b.txt", "more/b.txt"])
def test_a_validation_file_in_the_data_folder_is_not_trained_on(train, tmp_path, name):
    write_files(tmp_path, {"data/a.txt": SEEN, f"data/{name}": NEW, "alone/a.txt": SEEN, "apart.txt": NEW})
    assert train("data", "inside", "--validation", tmp_path / "data" / name, "--include", "*") == len(NEW)
    train("alone", "apart", "--validation", "apart.txt")
    assert (tmp_path / "inside/model.safetensors").read_bytes() == (tmp_path / "apart/model.safetensors").read_bytes()


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({"a.txt": SEEN}, ["a.txt", "--validation", "a.txt"]),
        ({"data/a.txt": SEEN}, ["data", "--validation", "data"]),
        ({"a.txt": SEEN * 10}, ["a.txt"]),
        ({"a.txt": SEEN}, ["a.txt", "--validation-fraction", 0]),
        ({"a.jsonl": json_lines({"text": word} for word in WORDS * 3)}, ["a.jsonl"]),
        ({"a.jsonl": json_lines({"prompt": word, "completion": word[::-1]} for word in WORDS * 3)}, ["a.jsonl"]),
    ],
    ids=["one file as both", "one folder as both", "ten times over", "none held out", "rows", "pairs"],
)
def test_with_no_unseen_text_there_is_no_bound(train, tmp_path, files, arguments):
    write_files(tmp_path, files)
    assert train(arguments[0], "out", *arguments[1:]) is None


def test_the_bound_is_that_of_the_unseen_part_alone(train, tmp_path):
    write_files(tmp_path, {"a.txt": SEEN, "b.txt": SEEN[100:] + NEW})
    assert train("a.txt", "out", "--validation", "b.txt") == len(NEW)
    assert "leaves out 300 of 500" in train.stderr
    assert train.bound["bits_per_token"] == pytest.approx(
        evaluate(SEDDModel.from_pretrained("out"), NEW).bits_per_token
    )


def test_what_a_base_or_its_own_base_was_trained_on_is_not_held_out(train, tmp_path):
    write_files(tmp_path, {"a.txt": SEEN, "b.txt": NEW})
    assert train("a.txt", "saw-all", "--validation", "b.txt") == len(NEW)
    assert train("a.txt", "child", "--from", "saw-all") is None
    assert train("a.txt", "grandchild", "--from", "child") is None

    assert train("a.txt", "saw-most") == 40
    assert train("a.txt", "longer", "--from", "saw-most", "--validation-fraction", 0.5) == 40


def test_a_base_that_was_trained_on_other_data_gives_a_bound_once_that_data_is_named(train, tmp_path):
    write_files(tmp_path, {"a.txt": SEEN, "b.txt": NEW, "ends-as-a.txt": letters(900, 2) + SEEN[:100]})
    train("a.txt", "base")
    assert train("ends-as-a.txt", "blind", "--from", "base") is None
    assert "--base-data" in train.stderr
    assert train("ends-as-a.txt", "checked", "--from", "base", "--base-data", "a.txt") is None
    assert train("b.txt", "wrong", "--from", "base", "--base-data", "ends-as-a.txt") is None
    assert train("b.txt", "new", "--from", "base", "--base-data", "a.txt") == 20


def test_an_older_record_does_not_show_that_any_text_was_held_out(train, tmp_path):
    write_files(tmp_path, {"a.txt": SEEN})
    train("a.txt", "base")
    model = SEDDModel.from_pretrained("base")
    del model.provenance["training"]["data_of_earlier_runs"]
    save_artifact(model, "older")
    assert train("a.txt", "out", "--from", "older") is None


def test_pretraining_text_is_left_out_if_it_is_named_and_the_card_says_that_it_is_unknown(train, converted, tmp_path):
    write_files(tmp_path, {"a.txt": SEEN})
    assert train("a.txt", "out", "--from", converted("audited-v1"), "--length", 8) == 40
    assert "not known whether its base was pretrained" in (tmp_path / "out/README.md").read_text()
    assert train("a.txt", "named", "--from", converted("audited-v1"), "--length", 8, "--base-data", "a.txt") is None


def test_a_base_that_its_users_own_loop_trained_gives_no_bound(train, tmp_path):
    write_files(tmp_path, {"a.txt": SEEN})
    tiny_model().save_pretrained("own")
    assert train("a.txt", "out", "--from", "own", "--length", 8) is None


@pytest.mark.parametrize(
    "copy",
    [SEEN[50:150], SEEN.upper(), textwrap.fill(SEEN, 7), f"{SEEN[:100]}?{SEEN[101:120]}?{SEEN[121:]}", SEEN[7:19]],
    ids=["a part", "in capitals", "wrapped", "edited", "cut short"],
)
def test_a_copy_in_another_form_is_seen(copy):
    assert not unseen_part(copy, [SEEN])
    assert not unseen_part(Documents((copy,)), [Documents((NEW, SEEN))])


def test_passages_are_found_as_a_plain_search_finds_them(monkeypatch):
    monkeypatch.setattr(overlap, "CHARACTERS_AT_ONCE", 50)
    new = [letters(40, seed).translate(str.maketrans("abcdefghijklmnop", "абвгдежзийклмн😀語")) for seed in range(9)]
    copies = [SEEN[start : start + size] for start, size in zip(range(0, 360, 40), range(28, 37), strict=True)]
    kept = [text + (copy if len(copy) < 32 else "") for text, copy in zip(new, copies, strict=True)]
    assert unseen_part("".join(map(str.__add__, new, copies)), [SEEN]) == "".join(kept)


def test_short_rows_are_matched_whole_and_so_are_the_lines_of_a_list():
    shuffled = random.Random(0).sample(WORDS, len(WORDS))
    assert unseen_part(Documents(("new", *shuffled, "newer")), [Documents(tuple(WORDS))]) == Documents(("new", "newer"))
    assert unseen_part("\n".join([*shuffled, "new"]), ["\n".join(WORDS)]) == "new"


def test_a_play_keeps_its_speakers_names(shared):
    training, held_out = split_corpus((shared / "data/tinyshakespeare.txt").read_text(), 0.1)
    unseen = unseen_part(held_out, [training])
    assert len(unseen) > 0.995 * len(held_out)
    assert unseen.count("\nPETRUCHIO:\n") == held_out.count("\nPETRUCHIO:\n") > 0


def test_a_pair_is_seen_if_it_is_a_copy_or_its_reply_repeats_a_passage():
    training = [Pair("Capital of Peru?", " Lima", "1"), Pair("Recite it.", SEEN, "2")]
    new = [Pair("Where is Miraflores?", " Lima", "3"), Pair("Recite it.", NEW, "4")]
    copies = [Pair("capital of  Peru? ", "Lima", "5"), Pair("Say it.", SEEN[:200] + NEW, "6")]
    assert unseen_part([*copies, *new, chat("Capital of Peru?", "Lima")], [training]) == new


def test_a_chat_that_continues_a_seen_one_is_scored_on_its_new_replies():
    (kept,) = unseen_part([chat("Hi", "Hello"), chat("Hi", "Hello", "Who?", "Ana")], [[chat("Hi", "Hello")]])
    assert list(kept.exchanges()) == [("User: Hi\nAssistant: Hello\nUser: Who?\nAssistant:", " Ana")]
