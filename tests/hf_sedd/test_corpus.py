import hashlib
import json

import pandas
import pytest
from tokenizers import AddedToken

from hf_sedd import SEDDModel, examples
from hf_sedd.chats import PLAIN_TEMPLATE, read_chat
from hf_sedd.corpus import Documents, Pair, read_data, split_corpus
from hf_sedd.data_files import select_files
from hf_sedd.examples import collate, to_examples
from hf_sedd.vocabulary import character_tokenizer
from tests.hf_sedd.masked_lms import word_piece_tokenizer
from tests.hf_sedd.texts import AMHARIC, json_lines, write_files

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
        ("a.jsonl", '{"prompt": "a", "completion": "b", "weight": 0.5}', "the weight 0.5"),
        ("a.txt", '{"question": "a"}\n{"question": "b"}', "line 1 needs"),
        ("a.jsonl", '{"text": "a"}\n{"text": "\\ud83d"}', "line 2 has a lone surrogate"),
        ("a.jsonl", '{"prompt": "\\ud83d", "completion": "b"}', "line 1 has a lone surrogate"),
        ("a.jsonl", '{"messages": [{"role": "assistant", "content": "\\udc00"}]}', "line 1 has a lone surrogate"),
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


def test_a_spare_pad_token_that_is_spelt_out_stays_text():
    assert to_examples("a<|pad|>", ascii_tokenizer(pad_token="<|pad|>"), 128)[0].ids.tolist() == [*b"a<|pad|>"]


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


@pytest.mark.parametrize("mark", [{"weight": 0}, {"weight": 0.0}, {"label": False}, {"train": False}])
def test_a_reply_or_a_row_that_is_marked_is_not_learnt(tmp_path, mark):
    question, wrong, right = MESSAGES[3], {"role": "assistant", "content": "Wrong"}, MESSAGES[4] | {"weight": 1}
    rows = [
        {"messages": [question, wrong | mark, question, right], "label": True},
        {"messages": [question, wrong | mark]},
        {"messages": [question, wrong]} | mark,
        {"prompt": "More", "completion": "Wrong"} | mark,
    ]
    write_files(tmp_path, {"a.jsonl": json_lines(rows), "none.jsonl": json_lines(rows[1:])})
    assert given_and_scored(tmp_path / "a.jsonl", ascii_tokenizer()) == [
        ("User: More\nAssistant: Wrong\nUser: More\nAssistant:", " No")
    ]
    with pytest.raises(ValueError, match="marked as not to be learnt"):
        read_corpus(tmp_path / "none.jsonl")


def test_a_tables_marks_are_read_and_a_texts_label_is_no_mark(tmp_path):
    files = {"a.csv": "prompt,completion,label\na,b,FALSE\nc,d,TRUE\n", "b.csv": "text,label\nDull,false\n"}
    write_files(tmp_path, files)
    assert given_and_scored(tmp_path / "a.csv", ascii_tokenizer()) == [("c", "d")]
    assert read_corpus(tmp_path / "b.csv") == "Dull"


def test_a_system_column_goes_before_the_row_once(tmp_path):
    rows = [{"messages": MESSAGES[3:]}, {"messages": MESSAGES[:1] + MESSAGES[3:]}, {"prompt": "A", "completion": "B"}]
    write_files(tmp_path, {"a.jsonl": json_lines(row | {"system": "Be brief."} for row in rows)})
    chat = ("System: Be brief.\nUser: More\nAssistant:", " No")
    assert given_and_scored(tmp_path / "a.jsonl", ascii_tokenizer()) == [chat, chat, ("Be brief.\nA", "B")]


@pytest.mark.parametrize("name", ["a.txt", "a.md", "rows"])
@pytest.mark.parametrize("write", [json_lines, lambda rows: json.dumps(rows, indent=2)], ids=["lines", "array"])
def test_json_under_another_name_is_rows(tmp_path, name, write):
    write_files(tmp_path, {name: write([{"text": "one"}, {"text": "two"}]), "prose.txt": '{"Hush," he said}'})
    assert read_corpus(tmp_path / name) == Documents(("one", "two"))
    assert read_corpus(tmp_path / "prose.txt") == '{"Hush," he said}'


def test_the_plain_layout_is_what_its_template_writes():
    tokenizer = ascii_tokenizer()
    *_, (prompt, _) = read_chat(MESSAGES, "").exchanges()
    tokenizer.chat_template = PLAIN_TEMPLATE
    assert tokenizer.apply_chat_template(MESSAGES[:-1], tokenize=False, add_generation_prompt=True) == prompt


def test_text_that_the_tokenizer_cannot_read_is_refused():
    english = "thank you " * 50
    for text in (AMHARIC, [Pair(english, AMHARIC, "")], [Pair(AMHARIC, "you", "")]):
        with pytest.raises(ValueError, match=r"% of the .* tokens are \[UNK\]"):
            to_examples(text, word_piece_tokenizer(), 512)


def test_a_rare_unknown_token_is_not_scored_unless_it_is_the_end_token_too():
    tokenizer = word_piece_tokenizer()
    (example,) = to_examples("thank you " * 10 + "ሰላም", tokenizer, 64)
    assert (len(example.ids), example.counted, example.labels[-1]) == (21, 20, -100)
    (example,) = to_examples(Documents(("a", "b")), ascii_tokenizer(eos_token="</s>", unk_token="</s>"), 64)
    assert example.counted == 3


def test_a_canvas_depends_on_the_prompt_alone_and_its_filling_is_scored_but_not_counted():
    tokenizer = ascii_tokenizer(eos_token="</s>")
    pairs = [Pair("ab", "x", ""), Pair("ab", "xxxx", ""), Pair("abcdef", "x", "")]
    examples = to_examples(pairs, tokenizer, 9, canvas=0)
    assert [(len(each.ids), each.counted) for each in examples] == [(7, 2), (7, 5), (9, 2)]
    assert examples[0].labels.tolist() == [-100, -100, *b"x", *[tokenizer.eos_token_id] * 4]


def test_a_start_token_is_given_before_each_block_and_prompt():
    blocks = to_examples("abc", ascii_tokenizer(), 3, start_id=1)
    assert [each.labels.tolist() for each in blocks] == [[-100, *b"ab"], [-100, *b"c"]]
    (pair,) = to_examples([Pair("a", "b", "")], ascii_tokenizer(), 3, start_id=1)
    assert (pair.ids.tolist(), pair.given) == ([1, *b"ab"], 2)


def test_text_without_whitespace_reaches_the_tokenizer_in_pieces(monkeypatch):
    sizes, encode = [], examples.encode_clean
    monkeypatch.setattr(examples, "CHARACTERS_PER_PIECE", 50)
    monkeypatch.setattr(examples, "encode_clean", lambda *given: sizes.append(len(given[1])) or encode(*given))
    assert to_examples("ab" * 500, ascii_tokenizer(), 1000)[0].ids.tolist() == [*b"ab"] * 500
    assert max(sizes) == 100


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
