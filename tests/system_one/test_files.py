import pytest

from system_one.data.labels import read_examples
from system_one.data.rows import RowFile
from system_one.questions.forms.files import read_questions
from system_one.questions.forms.typed_options import split_options
from system_one.questions.registry import parse_questions
from tests.system_one.tiny import EVERY_TYPE

CLEAN = 'id,text,refund\n1,"Hello, Zoë",yes\n2,"two\nlines",no\n'
SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": 'id;text;refund\n1;Hello, Zoë;yes\n2;"two\nlines";no\n',
    "tabs": 'id\ttext\trefund\n1\tHello, Zoë\tyes\n2\t"two\nlines"\tno\n',
    "blank rows": "\n" + CLEAN.replace("yes\n", "yes\n\n,,\n") + "\n",
    "a title": "Tickets, as exported\nDecember,,\n\n" + CLEAN,
    "a code fence": f"```csv\n{CLEAN}```\n",
    "a separator line": "sep=,\n" + CLEAN,
    "letter case": CLEAN.replace("id,text,refund", "ID, Text ,REFUND").replace("yes", "TRUE").replace("no", "No"),
    "other columns": 'refund,,note,text,id,\nyes,,x,"Hello, Zoë",1,\nno,,y,"two\nlines",2,\n',
    "a repeated header": CLEAN.replace("yes\n", "yes\nid,text,refund\n"),
}


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(saved, form):
    rows = RowFile(saved("rows.CSV", SAVED_AS[form]), {"refund": EVERY_TYPE["refund"]})
    assert [row.id for row in rows] == ["1", "2"]
    assert [(each.state, each.labels) for each in read_examples(rows)] == [
        ("Hello, Zoë", {"refund": True}),
        ("two\nlines", {"refund": False}),
    ]


def test_one_column_keeps_its_commas_and_several_make_an_object(saved):
    assert [row.state for row in RowFile(saved("a.csv", 'text\nHello, Zoë\n"a;b"\n'))] == ["Hello, Zoë", "a;b"]
    rows = RowFile(saved("b.csv", "City,State,x\nAustin,TX,1\n"), state_columns=["city", "state"])
    assert [row.state for row in rows] == [{"city": "Austin", "state": "TX"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("subject,body\na,b\n", "--state-column"),
        ("city,state\nAustin,TX\n", "Say which to read"),
        ("text,Text\na,b\n", "two columns are named 'text'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "header"),
    ],
)
def test_an_ambiguous_table_gets_a_message(saved, content, message):
    with pytest.raises(ValueError, match=message):
        list(RowFile(saved("rows.csv", content)))


def test_bad_rows_carry_their_line_and_the_rest_are_read(saved):
    table = saved("rows.csv", b'id,text\n1,"never closed\n2,fine\n3,a,b\n4,"a"b\n5,\n6,"also fine"\n')
    assert [(row.line, row.state) for row in RowFile(table) if not row.problem] == [(3, "fine"), (7, "also fine")]
    assert [row.line for row in RowFile(table) if row.problem] == [2, 4, 5, 6]

    lines = saved("rows.jsonl", '\ufeff{"State": "a"}\r\n\r\n{"state": \r\n"b"\r\n{"subject": "c", "id": 1}\r\n')
    assert [(row.line, row.state, bool(row.problem)) for row in RowFile(lines)] == [
        (1, "a", False),
        (3, None, True),
        (4, "b", False),
        (5, {"subject": "c"}, False),
    ]


def test_a_row_without_a_state_is_not_misread(saved):
    missing, null = RowFile(saved("rows.jsonl", '{"id": 1}\n{"id": 2, "state": null}'))
    assert ("no state" in missing.problem, null.problem) == (True, None)


def test_cells_become_each_types_label(saved):
    table = "text,team,mood,topics,who,paid,when,age\n"
    table += "Ana paid $1250 on 13/04/2026,Billing,Furious,loan; CARD,,1250,2026-04-13,\n"
    (example,) = read_examples(RowFile(saved("rows.csv", table), EVERY_TYPE))
    assert example.labels == {
        "team": "billing",
        "mood": 2,
        "topics": ["loan", "card"],
        "who": None,
        "paid": "1250",
        "when": "2026-04-13",
    }


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"who": "Bob"}, "'who': the label 'Bob' is not in the state"),
        ({"team": "sales"}, "'team': the label 'sales' is not one of its options"),
        ({"refund": "perhaps"}, "'refund': the label must be true or false"),
        ({"teem": "card"}, "'teem': it has a label but is not asked"),
    ],
)
def test_a_bad_label_names_its_line_and_question(jsonl, labels, message):
    with pytest.raises(ValueError, match=f"rows.jsonl, line 2: Question {message}"):
        read_examples(RowFile(jsonl([{"state": "Ana"}, {"state": "Ana", "labels": labels}]), EVERY_TYPE))


YAML = """
# Typed by hand
no:
  Type: Choice
  instructions: Which?
  multiple: yes
  criteria: {yes: , no: off, 1.10: null, 12:30: 2026-01-01}
level: {type: score, instructions: 'How?', criteria: [no, 010, Yes]}
listed: {type: choice, instructions: 'Which?', criteria: [true, null]}
sure: {type: noul, criteria: {Yes: it is, false: it is not}}
size: {type: number, instructions: 'How big?', range: [0, 1e3], step: .5}
"""


def test_yaml_keeps_names_as_they_were_typed(saved):
    assert read_questions(saved("questions.yml", "\ufeff" + YAML.replace("\n", "\r\n"))) == {
        "no": {
            "type": "choice",
            "instructions": "Which?",
            "multiple": True,
            "criteria": {"yes": None, "no": "off", "1.10": None, "12:30": "2026-01-01"},
        },
        "level": {"type": "score", "instructions": "How?", "criteria": ["no", "010", "Yes"]},
        "listed": {"type": "choice", "instructions": "Which?", "criteria": {"true": None, "null": None}},
        "sure": {"type": "noul", "criteria": {"true": "it is", "false": "it is not"}},
        "size": {"type": "number", "instructions": "How big?", "range": [0, 1000], "step": 0.5},
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.yaml", "a: {type: noul}\na: {type: text}", "'a' is given twice"),
        ("q.json", '{"a": {}, "a": {}}', "'a' is given twice"),
        ("q.json", '{"a": {},}', "line 1 column"),
        ("q.yaml", "a:\n\ttype: noul", "line 2"),
        ("q.yaml", "a: [under $1,000, over $2,500]", "would part 'under \\$1,000' at its comma"),
        ("q.yaml", "a: {type: number, range: [1,000]}", "would part '1,000'"),
        ("q.yaml", "a:\n  criteria: {billing: cards, loans, shipping: parcels}", "line 2 would part 'cards, loans'"),
        ("q.yaml", "a: [“billing”, “shipping”]", "line 1 has a curly quote in “billing”"),
        ("q.yaml", "a:\n\xa0\xa0type: noul", "line 2 has a no-break"),
        ("q.yaml", "a:\n  type:\xa0noul\n  instructions: Late?", "line 2 has a no-break"),
        ("q.yaml", "a: [billing; shipping]", "the one option 'billing; shipping'"),
        ("q.json", '{"a": ["billing, shipping"]}', "the one option 'billing, shipping'"),
        ("q.yaml", "- type: noul", "must map each question's name"),
        ("q.yaml", "a: é".encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_bad_questions_file_names_the_cause(saved, name, content, message):
    with pytest.raises(ValueError, match=message):
        read_questions(saved(name, content))


@pytest.mark.parametrize(
    "field",
    [
        "instructions: Is order #4411 late?",
        "instructions: Is order # 4411 late?",
        "criteria:\n    - room #1\n    - hall",
    ],
)
def test_text_that_yaml_would_cut_at_a_hash_is_refused(saved, field):
    with pytest.raises(ValueError, match=r"line [34] would end at '(Is order|room)'.* quotes"):
        read_questions(saved("q.yaml", f"a:\n  type: choice\n  {field}\n"))


@pytest.mark.parametrize(
    "text", ["v: [1.10, 1.1, 2]", "questions:\n  v: [1.10, 1.1, 2]", "v: {Type: choice, Criteria: [1.10, 1.1, 2]}"]
)
def test_options_keep_their_zeros_in_any_form(saved, text):
    assert list(read_questions(saved("q.yaml", text))["v"]["criteria"]) == ["1.10", "1.1", "2"]


def test_labels_and_descriptions_keep_their_zeros(saved):
    text = """
one: {type: choice, criteria: {1.10: 2.50, 1.1: , other: }, examples: [{text: Hi, label: 1.10}]}
any: {type: choice, multiple: yes, criteria: {1.10, 1.1}, examples: [{text: Hi, label: [1.10]}]}
"""
    questions = read_questions(saved("q.yaml", text))
    assert questions["one"]["criteria"] == {"1.10": "2.50", "1.1": None, "other": None}
    assert [each.examples[0].options for each in parse_questions(questions).values()] == [("1.10",), ("1.10",)]


def test_the_fields_of_records_are_typed_as_freely_as_any_question(saved):
    text = """
items:
  type: records
  instructions: What is sold?
  required: [2024]
  fields:
    2024: {Type: Number, instructions: Sales, integer: yes}
    size: [small, large]
    gift: {type: noul, criteria: {yes: a present, no: their own}}
"""
    (items,) = read_questions(saved("q.yaml", text)).values()
    assert items["required"] == ["2024"]
    assert items["fields"] == {
        "2024": {"type": "number", "instructions": "Sales", "integer": True},
        "size": {"type": "choice", "criteria": {"small": None, "large": None}},
        "gift": {"type": "noul", "criteria": {"true": "a present", "false": "their own"}},
    }


@pytest.mark.parametrize(
    ("typed", "options"),
    [
        ("under $1,000, $1,000 or more", ["under $1,000", "$1,000 or more"]),
        ("under $1,000,$1,000 or more", ["under $1,000", "$1,000 or more"]),
        ("1,5 kg, 2 kg", ["1,5 kg", "2 kg"]),
        ("1,2,3,4,5", list("12345")),
        ("100,200,300", ["100", "200", "300"]),
        ("0,1,2,many", ["0", "1", "2", "many"]),
        ("billing,shipping, other,", ["billing", "shipping", "other"]),
        ("Paris, Texas\r\nParis, France\n", ["Paris, Texas", "Paris, France"]),
        ("账单，物流、其他", ["账单", "物流", "其他"]),
    ],
)
def test_options_are_parted_as_they_were_meant(typed, options):
    assert split_options(typed) == options


def test_numbers_in_a_list_need_no_spaces(saved):
    assert read_questions(saved("q.yaml", "a: {type: number, range: [0,100]}"))["a"]["range"] == [0, 100]


def test_comments_and_quoted_hashes_are_read(saved):
    text = (
        "a: #first\n  type: noul #yes or no\n  instructions: 'Is #4411 late?' #x\nb:\n  instructions: Late? # or lost?"
    )
    assert [each["instructions"] for each in read_questions(saved("q.yaml", text)).values()] == [
        "Is #4411 late?",
        "Late?",
    ]
