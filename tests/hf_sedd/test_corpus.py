import hashlib
import json

import pandas
import pytest
from tokenizers import AddedToken

from hf_sedd import SEDDModel
from hf_sedd.corpus import Documents, collate, read_data, split_corpus, to_examples
from hf_sedd.data_files import select_files
from hf_sedd.vocabulary import character_tokenizer
from tests.hf_sedd.texts import write_files

TURNS = [
    ("system", "Be brief."),
    ("user", 'Say "hi",\nplease'),
    ("assistant", "hi"),
    ("user", "More"),
    ("assistant", "No"),
]
MESSAGES = [{"role": role, "content": content} for role, content in TURNS]
TEMPLATE = (
    "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)
SMALL = ["--hidden-size", 16, "--blocks", 1, "--heads", 2, "--batch-size", 2, "--steps", 2]
WRITERS = {
    "rows.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "rows.json": lambda frame, path: frame.to_json(path, orient="records"),
    "rows.csv": lambda frame, path: frame.to_csv(path),
    "rows.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "rows.parquet": lambda frame, path: frame.to_parquet(path),
    "rows.xlsx": lambda frame, path: frame.to_excel(path),
}


def read_corpus(path, encoding=None):
    return read_data(select_files(path), encoding).corpus


def ascii_tokenizer(**special):
    tokenizer = character_tokenizer(map(chr, range(128)))
    tokenizer.add_special_tokens(special)
    return tokenizer


def given_and_scored(path, tokenizer):
    """Each example's text that is left alone, and its text that is noised and scored."""
    batches = (collate([example]) for example in to_examples(read_corpus(path), tokenizer, 128))
    rows = ((batch["input_ids"][0], batch["labels"][0] >= 0) for batch in batches)
    return [(tokenizer.decode(ids[~scored]), tokenizer.decode(ids[scored])) for ids, scored in rows]


@pytest.mark.parametrize("name", WRITERS)
def test_texts_and_pairs_are_the_same_in_every_format(tmp_path, name):
    WRITERS[name](pandas.DataFrame({"Text": ["To be, or not", None, "That is\nthe question"]}), tmp_path / name)
    assert read_corpus(tmp_path / name) == Documents(("To be, or not", "That is\nthe question"))

    pairs = [("Name a city:", " Paris"), ("Add 1, 2 ", "3")]
    WRITERS[name](pandas.DataFrame(pairs, columns=["prompt", "completion"]), tmp_path / name)
    assert [(pair.prompt, pair.completion) for pair in read_corpus(tmp_path / name)] == pairs


def test_prose_is_read_whole_in_the_encoding_that_is_named(tmp_path):
    (tmp_path / "a.txt").write_bytes("text\r\n\r\nCafé, au lait\r\n".encode("cp1252"))
    with pytest.raises(ValueError, match="--encoding"):
        read_corpus(tmp_path / "a.txt")
    assert read_corpus(tmp_path / "a.txt", "cp1252") == "text\n\nCafé, au lait\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "question,answer\na,b\n", "a 'prompt' and a 'completion'"),
        ("a.csv", "prompt,completion\na,\n", "line 2 needs"),
        ("a.jsonl", '{"text": "a"}\n{"prompt": "a", "completion": "b"}', "Keep to one kind"),
        ("a.csv", "messages\n[{'role': 'user'}]\n", "line 2 .* not valid JSON .*double quotes"),
        ("a.jsonl", '{"messages": []}', "line 1 needs"),
        ("a.jsonl", '{"messages": ["Hi"]}', 'message 1 needs a "role"'),
        ("a.jsonl", '{"messages": [{"role": "user", "content": "Hi"}]}', "no message from the assistant"),
        ("a.jsonl", '{"messages": [{"role": "critic", "content": "Hi"}]}', "the role 'critic'"),
        ("a.jsonl", '{"messages": [{"role": "assistant", "content": " "}]}', "an empty reply"),
        ("a.jsonl", '{"messages": [{"role": "user", "content": [{"type": "image"}]}]}', "not text"),
        ("a.jsonl", '{"messages": [{"role": "assistant", "content": "Hi", "tool_calls": [{}]}]}', "tool calls"),
        ("a.pdf", "%PDF", "not a format"),
    ],
)
def test_rows_are_never_taken_for_prose(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        read_corpus(tmp_path / name)


@pytest.mark.parametrize("name", WRITERS)
def test_each_reply_is_scored_after_what_came_before_it(tmp_path, name):
    cell = MESSAGES if name.endswith((".jsonl", ".json", ".parquet")) else json.dumps(MESSAGES)
    WRITERS[name](pandas.DataFrame({"messages": [cell]}), tmp_path / name)
    opening = 'System: Be brief.\nUser: Say "hi",\nplease\nAssistant:'
    assert given_and_scored(tmp_path / name, ascii_tokenizer(sep_token="[SEP]")) == [
        (opening, " hi[SEP]"),
        (f"{opening} hi\nUser: More\nAssistant:", " No[SEP]"),
    ]


@pytest.mark.parametrize(
    "row",
    [
        {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Yes"}]},
        {
            "id": 7,
            "messages": [
                {"role": " User ", "content": [{"type": "text", "text": "Hi"}]},
                {"role": "assistant", "content": "Yes"},
            ],
        },
    ],
)
def test_a_chat_template_lays_out_the_messages_in_any_spelling(tmp_path, row):
    tokenizer = ascii_tokenizer(bos_token="<s>", eos_token="</s>")
    tokenizer.chat_template = TEMPLATE
    (tmp_path / "a.jsonl").write_text(json.dumps(row))
    (example,) = to_examples(read_corpus(tmp_path / "a.jsonl"), tokenizer, 128)
    start, end = tokenizer.bos_token_id, tokenizer.eos_token_id
    assert example.ids[: example.given].tolist() == [start, *b"user\nHi", end, *b"\n", start, *b"assistant\n"]
    assert example.ids[example.given :].tolist() == [*b"Yes", end]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{{ raise_exception('No system') }}", "line 1 does not suit .* No system"),
        ("{{ messages[-1].content }}", "told apart"),
    ],
)
def test_a_template_that_cannot_serve_is_named(tmp_path, template, message):
    tokenizer = ascii_tokenizer()
    tokenizer.chat_template = template
    (tmp_path / "a.jsonl").write_text(json.dumps({"messages": MESSAGES}))
    with pytest.raises(ValueError, match=message):
        given_and_scored(tmp_path / "a.jsonl", tokenizer)


def test_a_mask_that_is_spelt_out_stays_text_and_an_end_token_does_not():
    tokenizer = ascii_tokenizer(mask_token=AddedToken("[MASK]", lstrip=True, special=True), eos_token="</s>")
    assert to_examples("a [MASK]</s>b", tokenizer, 128)[0].ids.tolist() == [*b"a [MASK]", tokenizer.eos_token_id, *b"b"]


@pytest.mark.parametrize(
    ("special", "between"),
    [({}, "\n\n"), ({"sep_token": "[SEP]"}, "[SEP]"), ({"sep_token": "[SEP]", "eos_token": "</s>"}, "</s>")],
)
def test_a_folders_files_are_documents_in_the_order_of_their_names(tmp_path, special, between):
    files = {"c.md": "four", "b/rows.jsonl": '{"text": "two"}\n{"text": "three"}', "a.txt": "one", "d.txt": " "}
    write_files(tmp_path, files | {".git/HEAD": "hidden", ".DS_Store": "hidden"})
    assert given_and_scored(tmp_path, ascii_tokenizer(**special)) == [
        ("", between.join(["one", "two", "three", "four"]))
    ]


def test_a_folders_bad_file_is_named(tmp_path):
    with pytest.raises(ValueError, match="is empty"):
        read_corpus(tmp_path)
    (tmp_path / "photo.txt").write_bytes(b"\x89PNG")
    with pytest.raises(ValueError, match=r"photo\.txt cannot be read"):
        read_corpus(tmp_path)


def test_the_end_of_the_documents_is_held_out_by_characters():
    documents = Documents(("abcd", "efgh", "ij"))
    assert split_corpus(documents, 0.3) == (Documents(("abcd", "efg")), Documents(("h", "ij")))
    assert not split_corpus(documents, 0)[1]


def test_a_folders_hash_is_that_of_its_listing(tmp_path):
    write_files(tmp_path, {"b/c.txt": "two", "a.txt": "one", ".hidden": "three", "README.md": "four"})
    one, two = (hashlib.sha256(content).hexdigest() for content in (b"one", b"two"))
    listing = f"{one}  a.txt\n{two}  b/c.txt\n"
    assert read_data(select_files(tmp_path)).sha256 == hashlib.sha256(listing.encode()).hexdigest()


def test_a_run_on_a_folder_resumes_only_on_the_same_files(cli, tmp_path, monkeypatch):
    def disk_full(*arguments, **options):
        raise OSError("No space left on device")

    folder = write_files(tmp_path / "texts", {"a.txt": "the cat sat. " * 4, "b.txt": "on the mat. " * 4})
    command = ["train", folder, tmp_path / "out", *SMALL, "--length", 8, "--save-every", 1, "--resume"]
    with monkeypatch.context() as patch:
        patch.setattr("hf_sedd.training.run.save_trained", disk_full)
        assert "No space left" in cli(*command).stderr

    (folder / "c.txt").write_text("the cat")
    assert "data_sha256" in cli(*command).stderr
    (folder / "c.txt").unlink()
    assert cli(*command).exit_code == 0
    recorded = SEDDModel.from_pretrained(tmp_path / "out").provenance["training"]["data_sha256"]
    assert recorded == read_data(select_files(folder)).sha256
    assert "would be read as data" in cli("train", folder, folder / "out").stderr


def test_a_new_model_trains_on_chats_and_only_their_replies_are_measured(cli, tmp_path):
    chats = [json.dumps({"messages": MESSAGES}).replace("please", word).replace("More", word) for word in "abc"]
    (tmp_path / "chats.jsonl").write_text("\n".join(chats))
    trained = cli("train", tmp_path / "chats.jsonl", tmp_path / "out", *SMALL, "--json")
    measured = cli("evaluate", tmp_path / "out", tmp_path / "chats.jsonl", "--draws", 2, "--json")
    in_a_chat = len(" hi") + len(" No") + 2
    assert json.loads(trained.stdout)["bound"]["tokens"] == in_a_chat
    assert json.loads(measured.stdout)["tokens"] == 3 * in_a_chat
