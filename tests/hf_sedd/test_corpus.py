import pandas
import pytest

from hf_sedd.corpus import read_corpus

WRITERS = {
    "rows.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "rows.json": lambda frame, path: frame.to_json(path, orient="records"),
    "rows.csv": lambda frame, path: frame.to_csv(path),
    "rows.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "rows.parquet": lambda frame, path: frame.to_parquet(path),
    "rows.xlsx": lambda frame, path: frame.to_excel(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_texts_and_pairs_are_the_same_in_every_format(tmp_path, name):
    WRITERS[name](pandas.DataFrame({"Text": ["To be, or not", None, "That is\nthe question"]}), tmp_path / name)
    assert read_corpus(tmp_path / name) == "To be, or not\n\nThat is\nthe question"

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
        ("a.pdf", "%PDF", "not a format"),
    ],
)
def test_rows_are_never_taken_for_prose(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        read_corpus(tmp_path / name)
