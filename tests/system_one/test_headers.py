"""Which row is the header, which sheet is read, and where a row ends."""

import csv
import io
import tracemalloc
import zipfile

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from system_one import read_table, sheet_names
from system_one.data.rows import RowFile

CHANNELS = [
    ["id", "channel", "message"],
    [1, "Email", "I was billed twice"],
    [2, "Text", "Where is my parcel?"],
    [3, "Phone", "Refund the bill"],
    [4, "Email", "It never came"],
]
WITH_A_ROW_LIKE_A_HEADER = {
    "second row": CHANNELS,
    "first row, without ids": [["channel", "message"], ["Text", "Late"], ["Email", "Very late parcel"]],
    "after a blank row": [["channel", "message"], ["Email", "Late"], [], ["Text", "Lost"], ["Phone", "Broken"]],
    "under a title": [["Tickets"], [], *CHANNELS],
    "in a title": [["Channel:", "Text"], *CHANNELS],
    "under an index": [[None, "channel", "message"], [0, "Text", "Late"], [1, "Email", "Lost"]],
    "a state": [["name", "level", "message"], ["Ana", "City", "Late"], ["Bo", "State", "Lost"]],
    "inside a cell": [["id", "message"], [1, "Late"], [2, "Call; text; write"], [3, "Dear shop,\ntext\nme"]],
    "one column": [["message"], ["Late"], ["Text"], ["Lost"]],
}


def save(path, rows):
    if path.suffix == ".xlsx":
        return workbook(path, Sheet=rows)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def workbook(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.active = next(number for number, name in enumerate(sheets) if name not in hidden)
    book.save(path)
    return path


def states(path, **options):
    return [row.problem or row.state for row in RowFile(path, **options)]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("form", WITH_A_ROW_LIKE_A_HEADER)
def test_a_row_of_data_is_never_the_header(tmp_path, form, suffix):
    rows = WITH_A_ROW_LIKE_A_HEADER[form]
    path = save(tmp_path / f"rows{suffix}", rows)
    messages = [row[-1] for row in rows if row and row[-1] not in ("message", "Tickets") and row[0] != "Channel:"]

    with pytest.raises(ValueError, match=r"has the columns .*'message'.*--state-column"):
        states(path)
    assert states(path, state_columns=["message"]) == messages
    assert [row["message"] for row in read_table(path) if row["message"]] == messages


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    "title",
    [[["Tickets", "March"]], [["Tickets", "March"], []], [["Tickets"], ["Exported", "2026-03-01"], []]],
    ids=["adjoining", "apart", "two lines"],
)
def test_a_title_of_two_cells_is_not_the_header(tmp_path, title, suffix):
    found = read_table(save(tmp_path / f"rows{suffix}", [*title, *CHANNELS]))
    assert [row["message"] for row in found] == [row[2] for row in CHANNELS[1:]]


@pytest.mark.parametrize(
    "rows",
    [
        [["Tickets", "March"], ["n", "body"], [1, "Late"], [2, "Lost"]],
        [["Tickets"], [], ["body"], ["Late"], ["Lost"]],
    ],
)
def test_a_title_as_wide_as_the_table_is_refused_until_a_column_is_named(tmp_path, rows):
    path = save(tmp_path / "rows.csv", rows)
    with pytest.raises(ValueError, match=r"could be line 1 .* or line [23]"):
        read_table(path)
    assert [row["body"] for row in read_table(path, column="Body")] == ["Late", "Lost"]


def test_a_header_with_two_known_names_is_found_under_any_title(tmp_path):
    path = save(tmp_path / "rows.csv", [["Tickets", "March"], ["ID", "Text"], ["a", "Late"]])
    assert states(path) == ["Late"]


def test_a_table_without_a_header_is_refused(tmp_path):
    with pytest.raises(ValueError, match="line 1 looks like data"):
        read_table(save(tmp_path / "rows.csv", CHANNELS[1:]))


@pytest.mark.parametrize("lines", [["Call, text, or write", "It is late"], ["Late", "Lost", "Prefer\ttext", "Broken"]])
def test_a_line_of_text_is_never_the_header(tmp_path, lines):
    (tmp_path / "rows.txt").write_text("\n".join(lines))
    assert states(tmp_path / "rows.txt") == lines


def test_a_text_that_repeats_its_columns_name_is_a_row(tmp_path):
    assert states(save(tmp_path / "rows.csv", [["text"], ["Late"], ["Text"]])) == ["Late", "Text"]


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    path = workbook(tmp_path / "a.xlsx", ["Old"], Old=[["text"], ["Stale"]], New=[["n", "body"], [1, "Fresh"]])
    with pytest.raises(ValueError, match=r"sheet 'New'.*'n', 'body'"):
        states(path)
    assert (sheet_names(path), read_table(path)) == (["New"], [{"n": 1, "body": "Fresh"}])
    assert (states(path, state_columns=["body"]), states(path, sheet="old")) == (["Fresh"], ["Stale"])


def test_a_hidden_copy_does_not_get_in_the_way(tmp_path):
    assert states(workbook(tmp_path / "a.xlsx", ["Old"], Old=[["text"], ["Stale"]], New=[["text"], ["Fresh"]])) == [
        "Fresh"
    ]


def test_one_of_several_sheets_can_be_picked(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Summary=[["channel", "count"], ["Text", 1]], Tickets=CHANNELS)
    assert len(states(path, state_columns=["message"])) == len(read_table(path, sheet="Tickets")) == 4
    with pytest.raises(ValueError, match="'Summary' and 'Tickets' all hold rows"):
        read_table(path)
    with pytest.raises(ValueError, match="no sheet 'May', only 'Summary', 'Tickets'"):
        read_table(path, sheet="May")
    with pytest.raises(ValueError, match="no workbook"):
        read_table(save(tmp_path / "a.csv", CHANNELS), sheet="May")


@pytest.mark.parametrize(("place", "sheet"), [("Z1048576", "Rows"), ("XFD9999", "Rows"), ("XFD99999", "Other")])
def test_a_stray_cell_costs_no_memory_and_makes_no_rows(tmp_path, place, sheet):
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", Rows=[["text"], ["Late"]], Other=[]))
    book[sheet][place] = "x"
    book.save(tmp_path / "a.xlsx")

    tracemalloc.start()
    found = read_table(tmp_path / "a.xlsx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found, peak < 20e6) == ([{"text": "Late"}], True)


def test_a_workbooks_error_is_no_state_and_no_blank_label(tmp_path):
    path = save(tmp_path / "a.xlsx", [["text", "paid"], ["#REF!", 1], ["It cost $5", "#DIV/0!"]])
    broken, labelled = RowFile(path, {"paid": {"type": "number", "instructions": "How much?"}})
    assert ("is empty" in broken.problem, labelled.labels) == (True, {"paid": "#DIV/0!"})


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls"])  # calamine reads the second, by its content
def test_both_workbook_readers_place_the_rows_alike(tmp_path, name):
    rows = [[], [None, "id", "text"], [None, 7, "Late"], [], [None, 9, "Lost"]]
    path = workbook(tmp_path / name, ["Old"], Old=[["text"], ["Stale"]], Empty=[], Rows=rows)
    found = [(row.line, row.id, row.state) for row in RowFile(path, keep_blank=True)]
    assert found == [(3, 7, "Late"), (4, None, None), (5, 9, "Lost")]


def test_rows_past_a_sheets_stated_size_are_read(tmp_path):
    with (
        zipfile.ZipFile(save(tmp_path / "a.xlsx", CHANNELS)) as whole,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as copy,
    ):
        for name in whole.namelist():
            copy.writestr(name, whole.read(name).replace(b'ref="A1:C5"', b'ref="A1:A1"'))
    assert len(read_table(tmp_path / "b.xlsx")) == 4


@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_a_long_cell_of_many_lines_is_one_row(tmp_path, separator):
    long = "\n".join(f'Line {n}, and "more"; ' + "word " * 190 for n in range(150)).strip()
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["text", "id"], [long, 1], ["Late", 2]])
    (tmp_path / "rows.csv").write_text(text.getvalue())
    assert len(long) > 142_000 and states(tmp_path / "rows.csv") == [long, "Late"]


@pytest.mark.parametrize(
    "content",
    [
        'text,id\n"Dear shop,\nthe "new" card, sadly,\nnever came, again",1\nLate,2\n',
        'text,id\n"The "new" card, sadly,\nnever came, again",1\nLate,2\n',
        'text\n"Dear shop,\nthis file was cut\n',
        'text\tid\n"Dear shop\nthe "new" card\nnever came"\t1\n',
    ],
)
def test_a_cell_whose_end_is_unknown_is_refused_and_not_split(tmp_path, content):
    (tmp_path / "rows.csv").write_text(content)
    with pytest.raises(ValueError, match="quotes from line 2 on do not pair up"):
        states(tmp_path / "rows.csv")


def test_spaces_belong_to_a_cell_unless_a_quote_follows_them(tmp_path):
    (tmp_path / "rows.csv").write_text('text,reply\n"Say, ""hi""", hi\nLate, "Sorry, again"\n')
    assert [row["reply"] for row in read_table(tmp_path / "rows.csv")] == [" hi", "Sorry, again"]


def test_a_cell_past_the_limit_is_refused(tmp_path):
    (tmp_path / "rows.csv").write_text('text\n"' + ("x" * 2**20 + "\n") * 17 + '"\n')
    with pytest.raises(ValueError, match="line 2 has a cell of over 16,777,216"):
        states(tmp_path / "rows.csv")


FAR_VALUES = {
    "date": pyarrow.array([4_000_000, 0], pyarrow.date32()),
    "moment": pyarrow.array([2**60, 0], pyarrow.timestamp("us")),
    "list": pyarrow.array([[4_000_000], []], pyarrow.list_(pyarrow.date32())),
    "bytes": pyarrow.array([b"\xff", b"a"]),
}


@pytest.mark.parametrize("kind", FAR_VALUES)
def test_a_value_that_python_cannot_hold_stops_no_row(tmp_path, kind):
    parquet.write_table(pyarrow.table({"text": ["Late", "Lost"], "far": FAR_VALUES[kind]}), tmp_path / "a.parquet")
    assert states(tmp_path / "a.parquet") == ["Late", "Lost"]
    assert kind != "date" or states(tmp_path / "a.parquet", state_columns=["far"]) == ["12921-08-18", "1970-01-01"]
