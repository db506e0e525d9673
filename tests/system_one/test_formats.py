"""Rows as pandas, Excel and people write them."""

import gzip
import json
import random
from datetime import date, datetime
from decimal import Decimal

import pandas
import pytest

from system_one.data.labels import read_examples
from system_one.data.rows import RowFile
from system_one.prompting.states import render_state
from system_one.questions.registry import parse_questions
from tests.system_one.tiny import EVERY_TYPE

TEXTS = ["I was billed twice", "Where’s my parcel? It cost €20", "Refund the café bill"]
FRAME = pandas.DataFrame({"id": [1, 2, 3], "text": TEXTS, "team": ["billing", "card", "billing"]})
WRITERS = {
    "rows.csv": lambda frame, path: frame.to_csv(path, index=False),
    "rows.CSV.gz": lambda frame, path: frame.to_csv(path, index=False),
    "semicolons.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=","),
    "rows.tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "tabs.txt": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "rows.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "rows.jsonl.xz": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "json-lines.txt": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "array.json": lambda frame, path: frame.to_json(path, orient="records", indent=2, date_format="iso"),
    "array.jsonl": lambda frame, path: frame.to_json(path, orient="records", date_format="iso"),
    "rows.parquet": lambda frame, path: frame.set_axis([f"r{n}" for n in range(len(frame))]).to_parquet(path),
    "rows.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
}
STARS = {"type": "score", "instructions": "How many stars?", "criteria": [1, 2, 3, 4, 5]}


def written(frame, name, folder):
    WRITERS[name](frame, folder / name)
    return folder / name


def states(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [row.problem or row.state for row in RowFile(folder / name, **options)]


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rows(tmp_path, name):
    rows = list(RowFile(written(FRAME, name, tmp_path), {"team": EVERY_TYPE["team"]}))
    assert [(int(row.id), row.state, row.labels["team"]) for row in rows] == list(FRAME.itertuples(index=False))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("seed", range(3))
def test_labels_come_back_as_they_were_written(tmp_path, name, seed):
    questions = {key: EVERY_TYPE[key] for key in ("refund", "mood", "topics", "paid", "when", "who")}
    questions |= {"stars": STARS, "floor": {"type": "choice", "instructions": "?", "criteria": dict.fromkeys("012")}}
    draw, rows, expected = random.Random(seed), [], []
    for _ in range(20):
        day, paid = date(2026, draw.randint(1, 12), draw.randint(1, 28)), draw.randint(1, 9999) / draw.choice([1, 4])
        stars, floor, refund, mood = (draw.choice([*range(count), None]) for count in (5, 3, 2, 3))
        topics = draw.sample(["card", "loan"], draw.randint(0, 2))
        opening = draw.choice(['"Hi', "a\tb", "x\ny", "1;2,3", "Zoë"])
        text = f"{opening}. Customer 77001 paid ${paid:,.2f} on {day:%d %B %Y}"
        cells = {"stars": None if stars is None else stars + 1, "floor": floor, "refund": refund, "mood": mood}
        rows.append({"text": text, **cells, "topics": topics, "paid": paid, "when": day, "who": 77001})
        labels = {"stars": stars, "floor": floor, "refund": refund, "mood": mood}
        labels = {key: value for key, value in labels.items() if value is not None}
        labels["topics"] = [int(option in topics) for option in sorted(questions["topics"]["criteria"])]
        expected.append((text, labels, [f"${paid:,.2f}", f"{day:%d %B %Y}", "77001"]))

    found = []
    for example in read_examples(RowFile(written(pandas.DataFrame(rows), name, tmp_path), questions)):
        state = render_state(example.state, "json_only")
        labels = {key: example.questions[key].label(label, state) for key, label in example.labels.items()}
        quoted = [example.state[slice(*labels.pop(key))] for key in ("paid", "when", "who")]
        found.append((example.state, labels, quoted))
    assert found == expected


@pytest.mark.parametrize(
    ("levels", "label", "index"),
    [
        *(([1, 2, 3, 4, 5], label, 2) for label in (3, 3.0, "3", "3.0", "3,0")),
        ([5, 4, 3, 2, 1], 1, 4),
        ([-1, 0, 1], 0, 1),
        ([0.5, 1.5], "1.50", 1),
        ([10, 20, 30], 1, 1),
        (["1 star", "2 stars"], "2 Stars", 1),
        (["under 1", "1-3", "3-5", "5+"], 3, 3),
        (["low", "high"], 1.0, 1),
        ([1, 2, 3, 4, 5], 0, None),
        (["1 star", "2 stars", "3 stars"], 1, None),
        (["poor (1)", "good (2)"], "1", None),
        (["low", "high"], 2, None),
        (["low", "high"], True, None),
    ],
)
def test_a_score_label_is_a_level_before_it_is_an_index(levels, label, index):
    asked = {"q": STARS | {"criteria": levels, "examples": [{"state": "a", "label": label}]}}
    if index is None:
        with pytest.raises(ValueError, match="none of its levels"):
            parse_questions(asked)
    else:
        assert parse_questions(asked)["q"].examples[0].options == (str(index),)


WHOLE_TABLES = {orient: FRAME.to_json(orient=orient) for orient in ("columns", "index", "split", "table", "values")} | {
    "indented": FRAME.to_json(indent=2),
    "named index": FRAME.set_axis(list("abc")).to_json(),
    "by named index": FRAME.set_axis(list("abc")).to_json(orient="index"),
    "series": FRAME.text.to_json(),
    "lists": json.dumps(FRAME.to_dict("list")),
    "wrapped": json.dumps({"count": 3, "tickets": FRAME.to_dict("records")}),
}


@pytest.mark.parametrize("form", WHOLE_TABLES)
def test_a_whole_table_is_never_one_row(tmp_path, form):
    with pytest.raises(ValueError, match="one object a row"):
        states(tmp_path, "rows.json", WHOLE_TABLES[form])


@pytest.mark.parametrize(
    "state", [{"billing": {"city": "Leeds"}, "shipping": {"city": "Leeds"}}, {"messages": [{"text": "a"}]}, {"a": [1]}]
)
def test_a_lone_object_is_still_a_state(tmp_path, state):
    assert states(tmp_path, "a.jsonl", json.dumps(state)) == [state]
    assert states(tmp_path, "b.json", json.dumps({"state": state}, indent=2)) == [state]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.tsv", 'id\ttext\n1\t"Best, he said\n2\tWhere?\n3\tIt is 15"\n', ['"Best, he said', "Where?", 'It is 15"']),
        ("a.tsv", 'id\ttext\n1\t"Best" shop\n2\t"never closed\n', ['"Best" shop', '"never closed']),
        ("a.tsv", 'text\tsize\n"Big\t15"\n', ['"Big']),
        ("a.tsv", "text\tNotes (who, when, why)\nHello\tnone\n", ["Hello"]),
        ("a.txt", "Hello, there\n\n12345\n", ["Hello, there", "12345"]),
        ("a.txt", "Tickets\n\nid\ttext\n1\tHello\n", ["Hello"]),
        ("a.csv", "text\nHello\0\n", ["Hello\0"]),
        ("a.json", '["a", "b"]', ["a", "b"]),
        ("a.jsonl", '["a", "b"]\n["c"]', [["a", "b"], ["c"]]),
        ("a.csv", "id,media,text\n1,twitter,Hello\n2,,Bye\n", ["Hello", "Bye"]),
    ],
)
def test_text_is_read_as_it_was_meant(tmp_path, name, content, expected):
    assert states(tmp_path, name, content) == expected


def test_a_media_column_can_be_declared_to_hold_no_files(tmp_path):
    content = "media,text\nexample.org,Hello\n"
    assert "--no-media" in states(tmp_path, "a.csv", content)[0]
    assert states(tmp_path, "a.csv", content, media=False) == ["Hello"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("name", ["rows.csv", "tabs.txt", "rows.jsonl"])
def test_another_encoding_is_refused_before_any_work_and_read_once_named(
    cli, artifact, questions_file, tmp_path, encoding, name
):
    content = "\n".join(json.dumps({"text": text}, ensure_ascii=False) for text in TEXTS)
    if name != "rows.jsonl":
        content = FRAME[["id", "text"]].to_csv(index=False, sep="\t" if name == "tabs.txt" else ",")
    assert states(tmp_path, name, content.encode(encoding), encoding=encoding) == TEXTS

    command = ["batch", artifact, tmp_path / name, tmp_path / "out.jsonl", "-q", questions_file, "--json"]
    refused = cli(*command)
    assert (refused.exit_code, "--encoding" in refused.stderr, (tmp_path / "out.jsonl").exists()) == (2, True, False)
    assert json.loads(cli(*command, "--encoding", encoding).stdout)["errors"] == 0


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", gzip.compress(b'{"text": "a"}', mtime=0), "If it is compressed"),
        ("a.jsonl.gz", b'{"text": "a"}', "not what its name says"),
        ("a.jsonl.gz", gzip.compress(b'{"text": "a"}\n' * 9, mtime=0)[:-9], "damaged"),
        ("a.parquet", b"text\na", "not a whole Parquet file"),
        ("a.xlsx", b"text\na", "not a whole workbook"),
        ("a.zip", b"PK", "not a format of rows"),
        ("a.json", b'[\n{"text": "a"},\n{"text": "b"\n', "neither JSON Lines nor"),
        ("a.txt", b"id\tbody\n1\ta\n", "--state-column"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        states(tmp_path, name, content)


def test_a_workbook_is_read_from_its_one_sheet_of_rows(tmp_path):
    def with_sheets(**frames):
        with pandas.ExcelWriter(tmp_path / "a.xlsx") as book:
            for name, frame in frames.items():
                frame.to_excel(book, sheet_name=name, index=False)
        return [(row.line, row.state) for row in RowFile(tmp_path / "a.xlsx")]

    assert with_sheets(Notes=FRAME[["id"]], Tickets=FRAME) == list(enumerate(TEXTS, 2))
    with pytest.raises(ValueError, match="'May' and 'June'"):
        with_sheets(May=FRAME, June=FRAME)


def test_typed_cells_become_json(tmp_path):
    cells = {"at": datetime(2026, 4, 13, 9, 30), "sum": Decimal("1.50"), "gap": float("nan"), "n": 0}
    pandas.DataFrame([cells | {"blob": b"\xff"}]).to_parquet(tmp_path / "a.parquet")
    (row,) = RowFile(tmp_path / "a.parquet", state_columns=list(cells))
    assert row.state == {"at": "2026-04-13T09:30:00", "sum": 1.5, "gap": None, "n": 0}


@pytest.mark.parametrize("column", ["teem", "Teams", "taem"])
def test_a_misspelt_label_column_is_refused(cli, artifact, questions_file, tmp_path, column):
    (tmp_path / "a.csv").write_text(f"text,refund,{column}\nHello,yes,billing\n")
    result = cli("evaluate", artifact, tmp_path / "a.csv", "-q", questions_file, "--no-card")
    assert (result.exit_code, f"the column {column.lower()!r} is not read" in result.stderr) == (2, True)


def test_a_question_without_labels_is_named(cli, artifact, questions_file, tmp_path):
    (tmp_path / "a.csv").write_text("text,refund,department\nHello,yes,billing\n")
    result = cli("evaluate", artifact, tmp_path / "a.csv", "-q", questions_file, "--no-card")
    assert (result.exit_code, "no labels for 'team', 'mood'" in result.stderr) == (0, True)


def test_labels_match_across_unicode_forms(tmp_path):
    asked = {"place": {"type": "choice", "instructions": "?", "criteria": {"le café": None, "le bar": None}}}
    (tmp_path / "a.csv").write_text("text,place,when\nOn 13\xa0April\xa02026,Le\xa0cafe\u0301,2026-04-13\n")
    (example,) = read_examples(RowFile(tmp_path / "a.csv", asked | {"when": EVERY_TYPE["when"]}))
    assert example.labels == {"place": "le café", "when": "2026-04-13"}
