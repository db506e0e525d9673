"""`list[Item]`, over a stand-in that knows some goods and reads a single item's figures."""

import csv
import json
import re
from datetime import date
from typing import Literal

import pytest
from pydantic import BaseModel, create_model

from system_one import QuestionError, as_questions, calibrate, evaluate, extract, predict
from tests.compare import assert_same
from tests.system_one.preferring import asked, preferring, shown
from tests.system_one.server.conftest import serve  # noqa: F401
from tests.system_one.server.test_protocol import post
from tests.system_one.tiny_encoders import embedding_model, seq2seq_model

GOODS = ("cable", "mouse", "adapter", "about")
LINE = "2 x cable at $5.00, 2 x mouse at $20.00, 1 x adapter at $5.00"
BOUGHT = [("cable", 2, 5), ("mouse", 2, 20), ("adapter", 1, 5)]


class Item(BaseModel):
    name: str
    quantity: int
    price: float


class Order(BaseModel):
    items: list[Item]


def prefer(prompt):
    """It would take the first of each in whatever it is shown, so a record must be shown alone."""
    text, question = shown(prompt), asked(prompt)
    if "just one" in question:
        return {name: -1 - place for place, name in enumerate(GOODS) if name in text}
    if "colour" in question:
        return {"red" if "red" in text else "blue": 0}
    patterns = {"name": r"cable|mouse|adapter|gizmo", "quantity": r"(?<![\d.$])\d+(?![\d.])", "price": r"\d+\.\d+"}
    word, pattern = next(each for each in patterns.items() if each[0] in question)
    found = re.search(rf"(?i){word}\W+({pattern})", text) or re.search(f"({pattern})", text)
    return found and {found[1]: 0}


@pytest.fixture
def reader(monkeypatch):
    return preferring(monkeypatch, prefer)


def bought(model, state, **options):
    return [tuple(dict(each).values()) for each in extract(model, state, Order, **options).value.items]


@pytest.mark.parametrize(
    "state",
    [
        LINE,
        "Order 77\n\n2 x cable @ 5.00\n2 x mouse @ 20.00\n1 x adapter @ 5.00\n\nTotal 55.00",
        "Please send 2 cable at $5.00, 2 mouse at $20.00 and 1 adapter at $5.00. Call us on 5 May 2026.",
        "Thanks for asking about it. We need 2 cable at 5.00. Add 2 of the mouse at 20.00. Also 1 adapter at 5.00.",
        "No | Name | Total | Quantity | Price\n--|--|--\n7 | cable | 10.00 | 2 | 5.00\n8 | mouse | 40.00 | 2 | 20.00\n"
        "9 | adapter | 5.00 | 1 | 5.00",
        "NAME\nTOTAL\nQUANTITY\nPRICE\ncable\n10.00\n2\n5.00\nmouse\n40.00\n2\n20.00\nadapter\n5.00\n1\n5.00\nSUM\n55.00",
        {"lines": [{"name": name, "quantity": count, "price": f"{price}.00"} for name, count, price in BOUGHT]},
        {
            "lines": [
                {"product": {"name": name}, "quantity": count, "price": f"{price}.00"} for name, count, price in BOUGHT
            ]
        },
        [{"role": "user", "content": "2 cable 5.00\n2 mouse 20.00\n1 adapter 5.00"}],
        "2\ncable\n5.00\n2\nmouse\n20.00\n1\nadapter\n5.00",
        "Shop\n2 x 5.00\ncable\n2 x 20.00\nmouse\n1 x 5.00\nadapter\nThank you",
        "2 x cable 5.00 / 2 x mouse 20.00 1 x adapter 5.00",
        "2 pcs. Long cable 5.00\n2 pcs. Red mouse 20.00\n\n1 pcs. New adapter 5.00",
        "\n\n".join(f"Name: {name}\nQuantity: {count}\nPrice: {price}.00" for name, count, price in BOUGHT),
        "Could you please send us 2 of the cable at\n$5.00 and also 2 of the mouse at $20.00 and 1 of the\n"
        "adapter at $5.00?",
    ],
    ids=lambda state: re.sub(r"\W+", "-", str(state))[:30],
)
def test_each_item_has_its_own_fields(reader, state):
    assert bought(reader, state) == BOUGHT


def test_each_field_has_its_own_span_and_probability(reader):
    found = extract(reader, LINE, Order)
    first, _, last = found.fields["items"].items
    assert [LINE[slice(*each.span)] for each in (first, last)] == ["2 x cable at $5.00", "1 x adapter at $5.00"]
    assert (first.fields["price"].span, last.fields["price"].span) == ((13, 18), (56, 61))
    assert 0.9 < last.probability <= last.fields["price"].probability
    assert "items.2.price" in repr(found)


def test_equal_records_are_all_kept(reader):
    assert bought(reader, "1 cable 5.00\n1 cable 5.00\n3 cable 4.50") == [("cable", 1, 5)] * 2 + [("cable", 3, 4.5)]


def test_a_row_that_the_backbone_passed_over_is_read_with_its_table(reader):
    assert bought(reader, "1 cable 5.00\n4 gizmo 9.00\n\n2 gizmo 1.00") == [("cable", 1, 5), ("gizmo", 4, 9)]


def test_a_receipts_table_ends_at_its_total(reader):
    item = create_model("Item", name=(str, ...), price=(float, ...))
    state = "cable 5.25\nmouse 20.00\ngizmo 25.25\nadapter 25.25"
    found = extract(reader, state, create_model("Receipt", items=(list[item], ...))).value
    assert [each.name for each in found.items] == ["cable", "mouse"]


def test_a_thing_that_is_named_without_its_figures_makes_the_answer_unsure(reader):
    found = extract(reader, "2 mouse 20.00\n\nAlso a cable, please.", Order)
    assert ([each.name for each in found.value.items], found.fields["items"].probability < 0.6) == (["mouse"], True)


def test_records_of_figures_alone_are_kept_apart(monkeypatch):
    def dated(prompt):
        pattern = r"\d{4}-\d\d-\d\d" if "day" in asked(prompt) else r"\d\.50"
        return dict.fromkeys(re.findall(pattern, shown(prompt)), -1)

    payment = create_model("Payment", day=(date, ...), amount=(float, ...))
    form, state = create_model("Form", paid=(list[payment], ...)), "2026-01-05 5.50\n2026-02-05 6.50\n2026-03-05 7.50"
    paid = extract(preferring(monkeypatch, dated), state, form).value.paid
    assert [(each.day.month, each.amount) for each in paid] == [(1, 5.5), (2, 6.5), (3, 7.5)]


def test_a_tables_headings_reach_its_later_windows(monkeypatch):
    model = preferring(monkeypatch, prefer, context=500, window_tokens=100)
    state = "Name | Total | Quantity | Price\n" + "".join(f"cable | {n * 5}.00 | {n} | 5.00\n" for n in range(2, 26))
    assert bought(model, state, windows=True) == [("cable", n, 5) for n in range(2, 26)]


@pytest.mark.parametrize("state", ["Your cable is on its way.", "Nothing.", ""])
def test_a_mention_without_the_required_fields_is_no_record(reader, state):
    assert bought(reader, state) == []


def test_a_record_may_have_choices_and_absent_fields(reader):
    item = create_model("Item", name=(str, ...), colour=(Literal["red", "blue"], ...), price=(float | None, ...))
    found = extract(reader, "red cable 5.00\nblue mouse", create_model("Order", items=(list[item], ...))).value
    assert [tuple(dict(each).values()) for each in found.items] == [("cable", "red", 5), ("mouse", "blue", None)]


def test_records_are_gathered_from_windows(monkeypatch):
    model = preferring(monkeypatch, prefer, context=400, window_tokens=100)
    filler = "\n\n" + "She wants a refund, and the card never arrived. " * 20 + "\n\n"
    assert bought(model, filler.join(LINE.split(", ")), windows=True) == BOUGHT


def test_every_way_in_gives_them(reader, serve, cli, artifact, jsonl, tmp_path):  # noqa: F811
    questions = as_questions(Order)
    reply = reader.system_one(LINE, questions)
    assert_same(post(serve(reader), json={"state": LINE, "questions": questions}).json()["answers"], reply["answers"])
    cell = predict(reader, [LINE], Order)[0]["items.answer"]
    assert [tuple(each.values()) for each in json.loads(cell)] == BOUGHT
    (file := tmp_path / "questions.json").write_text(json.dumps(Order.model_json_schema()))
    assert re.search(r'record 3.*\n.*name: "adapter"', cli("ask", artifact, LINE, "-q", file).stdout)
    assert cli("batch", artifact, jsonl([{"state": LINE}]), tmp_path / "out.csv", "-q", file).exit_code == 0
    (row,) = csv.DictReader((tmp_path / "out.csv").open())
    assert [tuple(each.values()) for each in json.loads(row["items.answer"])] == BOUGHT


def test_they_are_evaluated_and_calibrated_as_whole_records(reader):
    right = [dict(zip(Item.model_fields, each, strict=True)) for each in BOUGHT]
    labels = [right, json.dumps(right), [right[0], right[1] | {"price": 5}], right[:1]]
    rows = [{"text": f"Row {name}.\n\n{LINE}", "items": label} for name in "ABC" for label in labels]
    rows = [row | {"text": f"{row['text']}\n\n{'z' * place}"} for place, row in enumerate(rows)]
    metrics = evaluate(reader, rows, Order).questions["items"]
    assert (metrics.accuracy.value, metrics.f1.value) == pytest.approx((1 / 2, (1 + 1 + 2 / 5 + 2 / 4) / 4))
    fitted = calibrate(reader, rows, Order).model.system_one(LINE)["answers"]["items"]["records"]
    assert fitted[-1]["found"] < reader.system_one(LINE, Order)["answers"]["items"]["records"][-1]["found"]


def test_a_text_to_text_backbone_gives_spans_within_their_records():
    for record in seq2seq_model().system_one(LINE, Order)["answers"]["items"]["records"]:
        low, high = record["span"]
        assert all(low <= each["span"][0] and each["span"][1] <= high for each in record["fields"].values())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fields": {}}, "'fields' must map"),
        ({"required": ["colour"]}, "'required' must list"),
        ({"fields": {"name": {"type": "text"}}, "required": []}, "field 'name'.*'instructions' is missing"),
        ({"fields": {"late": {"type": "noul", "instructions": "Late?"}}, "required": []}, "at least one"),
        ({"fields": as_questions(Order), "required": []}, "no further records"),
    ],
)
def test_bad_records_are_refused(model, changes, message):
    with pytest.raises(QuestionError, match=message):
        model.system_one(LINE, {"items": as_questions(Order)["items"] | changes})


def test_a_backbone_that_cannot_quote_refuses_them():
    with pytest.raises(QuestionError, match="sentence encoder"):
        embedding_model().system_one(LINE, Order)
