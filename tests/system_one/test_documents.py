"""Fields of documents. Each stand-in has the leanings that flan-t5-large showed on that input."""

import math
from datetime import date
from enum import Enum
from typing import Literal

import pytest
from pydantic import BaseModel, Field, create_model

from system_one import ExtractionError, as_questions, calibrate, extract, predict
from system_one.prompting.states import State
from system_one.prompting.view import View
from tests.system_one.builders import BUILDER_MODULES, BUILDERS
from tests.system_one.preferring import AS_FLAN, asked, by_question, preferring, shown, yes
from tests.system_one.tiny import EVERY_TYPE

TEXT = {"type": "text", "instructions": "What is it?"}
NUMBER, DATE, TEXTS = TEXT | {"type": "number"}, TEXT | {"type": "date"}, TEXT | {"multiple": True}


@pytest.fixture
def ask(monkeypatch):
    def answer(state, question, replies, **settings):
        model = preferring(monkeypatch, replies if callable(replies) else lambda prompt: replies, **settings)
        return model.system_one(state, {"q": question})["answers"]["q"]

    return answer


class Person(BaseModel):
    """A party to the sale."""

    name: str = Field(description="What is the person's name?")


class Sale(BaseModel):
    buyer: Person = Field(description="Who pays.")
    seller: Person


class Country(Enum):
    """Which country is it?"""

    FR = "France"
    PE = "Peru"


def instructions(**fields):
    return {name: each["instructions"] for name, each in as_questions(create_model("Form", **fields)).items()}


def test_buyer_and_seller_each_get_their_own_name(monkeypatch):
    model = preferring(monkeypatch, by_question(buyer={"Ines Duarte": 0}, seller={"Tomas Berg": 0}))
    sale = extract(model, "The seller is Tomas Berg. The buyer is Ines Duarte.", Sale).value
    assert (sale.buyer.name, sale.seller.name) == ("Ines Duarte", "Tomas Berg")


def test_a_nested_question_has_its_path_and_every_description():
    assert instructions(sale=(Sale, Field(description="The last one"))) == {
        "sale.buyer.name": "About the buyer (Who pays; A party to the sale) of the sale (The last one): "
        "What is the person's name?",
        "sale.seller.name": "About the seller (A party to the sale) of the sale (The last one): "
        "What is the person's name?",
    }


def test_an_enum_with_a_docstring_that_is_used_twice_is_asked_in_two_ways():
    assert instructions(origin=(Country, ...)) == {"origin": "Which country is it?"}
    assert instructions(origin=(Country, ...), destination=(Country, ...)) == {
        "origin": "About the origin: Which country is it?",
        "destination": "About the destination: Which country is it?",
    }


@pytest.mark.parametrize("members", ["BILLING SHIPPING", {"BILLING": "b", "SHIPPING": "s"}])
def test_an_enum_is_asked_by_its_words_and_answered_by_its_values(members, monkeypatch):
    team = Enum("Team", members)
    form, model = create_model("Form", team=(team, ...)), preferring(monkeypatch, lambda prompt: {"shipping": 0})
    assert extract(model, "My parcel has not arrived.", form).value.team is team.SHIPPING
    assert predict(model, ["My parcel has not arrived."], form)[0]["team.answer"] == team.SHIPPING.value


def test_bounds_check_a_quoted_number(monkeypatch):
    form = create_model("Form", age=(int | None, Field(ge=0, le=120)))
    model = preferring(monkeypatch, lambda prompt: {age: 0 for age in ("34", "340") if f"{age}." in prompt})
    assert [extract(model, text, form).value.age for text in ("Ines is 34.", "Ines likes tea.")] == [34, None]
    for schema in (form, form.model_json_schema()):
        with pytest.raises(ExtractionError, match=r"'age' is 340.*120"):
            extract(model, "Ines is 340.", schema)


@pytest.mark.parametrize(
    ("kind", "limits"), [(Literal["EUR", "USD"], {}), (Country, {}), (bool, {}), (int, {"ge": 1, "le": 5})]
)
def test_anything_optional_can_be_none(kind, limits, monkeypatch):
    form = create_model("Form", field=(kind | None, Field(**limits)))
    model = preferring(monkeypatch, lambda prompt: {"none of these": 0, "None": 0})
    assert extract(model, "Total: 500. Thank you.", form).value.field is None


def test_an_optional_boolean_is_asked_as_yes_or_no(monkeypatch):
    form, model = create_model("Form", paid=(bool | None, ...)), preferring(monkeypatch, lambda prompt: {"no": 0})
    assert extract(model, "It is unpaid.", form).value.paid is False


def test_found_but_unreadable_is_not_absent(monkeypatch):
    form = create_model("Form", total=(float | None, ...), tax=(float | None, ...))
    found = extract(preferring(monkeypatch, by_question(total={"1.250": 0})), "Total: 1.250", form)
    assert [(each.value, each.unreadable) for each in found.fields.values()] == [(None, True), (None, False)]
    assert "(unreadable)" in repr(found)


def test_an_invoice_date_does_not_serve_as_the_due_date(monkeypatch):
    def prefer(prompt):
        is_due = "due date" in asked(prompt)
        if "contain the answer" in prompt:
            return yes(-1 if is_due else 3)
        return {"2026-01-15": -0.2, "None": -2.2} if is_due else {"2026-01-15": 0, "None": -5.8}

    model, state = preferring(monkeypatch, prefer, **AS_FLAN), "Invoice date: 2026-01-15. Terms: Net 30"
    both = create_model("Form", invoice_date=(date | None, ...), due_date=(date | None, ...))
    assert list(dict(extract(model, state, both).value).values()) == [date(2026, 1, 15), None]
    assert extract(model, state, create_model("Form", due_date=(date | None, ...))).value.due_date is None


@pytest.mark.parametrize(
    ("state", "second", "texts"),
    [
        ("Ana wrote to Bo.", {"Ana": -0.2, "Bo": -2, "None": -5}, ["Ana", "Bo"]),
        ("Dr Ana wrote.", {"Dr Ana": -0.1, "None": -4}, ["Ana", None]),
        ("Ana wrote.", {"Ana": -0.1, "None": -4}, ["Ana", None]),
        ("Ana wrote to herself.", {"Ana": 0, "None": -8.5}, ["Ana", "Ana"]),
    ],
)
def test_one_span_answers_two_questions_only_if_the_backbone_is_clear(state, second, texts, monkeypatch):
    model = preferring(monkeypatch, by_question(sender={"Ana": 0, "None": -9}, recipient=second))
    questions = {name: TEXT | {"instructions": f"Who is the {name}?"} for name in ("sender", "recipient")}
    for order in (questions, dict(reversed(questions.items()))):
        answers = model.system_one(state, order)["answers"]
        assert [answers[name]["text"] for name in questions] == texts


def test_a_figure_that_is_written_twice_answers_twice(monkeypatch):
    model = preferring(monkeypatch, by_question(net={"45": 0, "None": -9}, gross={"45": -0.1, "None": -4}))
    questions = {name: NUMBER | {"instructions": f"What is the {name}?"} for name in ("net", "gross")}
    answers = model.system_one("Net 45 and gross 45", questions)["answers"]
    assert [each["span"] for each in answers.values()] == [[4, 6], [17, 19]]


def test_confidence_is_shared_among_the_values_that_it_might_be(ask):
    replies = {"Ana": math.log(0.6), "Bo": math.log(0.3), "None": math.log(0.1)}
    answer = ask("Ana or Bo", TEXT, replies, quoting_bias=0)
    assert (answer["text"], answer["found"], answer["confidence"]) == ("Ana", pytest.approx(0.9), pytest.approx(0.6))


@pytest.mark.parametrize(
    ("question", "liked"),
    [("What is it?", slice(None)), ("What is it?", slice(106)), ("What is the exit clause?", slice(74, 95))],
)
def test_a_clause_is_quoted_to_the_end_of_its_condition(ask, question, liked):
    clause = (
        "Either party may end this agreement at any time by giving the other party thirty days of notice in writing, "
        "provided that all of the fees which are then due have first been paid in full and cleared"
    )
    state = f"Fees are monthly. {clause}. Nothing else applies."
    assert ask(state, TEXT | {"instructions": question}, {clause[liked].strip(" ,"): 0})["text"] == clause


@pytest.mark.parametrize(
    "state",
    [
        {"terms": "Either may end it by writing to Mr. Smith in time", "law": "Irish"},
        "Fees are monthly\nEither may end it by writing to Mr. Smith in time\nIrish law applies",
    ],
)
def test_a_clause_ends_with_its_own_sentence(ask, state):
    answer = ask(state, TEXT | {"instructions": "What is the exit clause?"}, {"by writing": 0})
    assert answer["text"] == "Either may end it by writing to Mr. Smith in time"


def test_the_right_start_is_found_among_many_that_look_alike(ask):
    state = " ".join(f"the {letter}x" for letter in "abcdefghijklmnopqrstuvw") + " the end"
    assert ask(state, TEXT, {"the sx": 0})["text"] == "the sx"


@pytest.mark.parametrize(
    ("state", "replies", "number"),
    [
        ("TOTAL\n45.50\n50.00\nCASH\nCHANGE 4.50", {"45.50\n50.00": -0.1, "45.50": -3, "50.00": -6}, 45.5),
        ("TOTAL\nRM 12.30", {"RM 12.30": 0}, 12.3),
        ("GST 15% 70.50", {"GST": -0.1, "70.50": -3}, 70.5),
    ],
)
def test_a_number_is_chosen_among_spans_that_hold_exactly_one(ask, state, replies, number):
    assert ask(state, NUMBER, replies | {"None": -9})["number"] == number


def test_the_spellings_of_one_number_add_up(ask):
    replies = {"$20": math.log(0.3), "20": math.log(0.3), "$7": math.log(0.4)}
    assert ask("Pay $20, not $7.", NUMBER, replies)["number"] == 20


def test_a_count_is_no_price(ask):
    assert ask("3 pens, $2 or 1.80", NUMBER | {"integer": True}, {"1.80": -0.7, "$2": -1, "3": -3})["number"] == 3


@pytest.mark.parametrize("kind", ["seq2seq", "qa", "tagger"])
def test_a_span_never_ends_inside_a_run_of_unknown_characters(kind):
    model = BUILDERS[kind](**{"quoting_bias": -60} if kind == "seq2seq" else {})
    question = getattr(BUILDER_MODULES[kind], "QUESTIONS", EVERY_TYPE)["who"]
    job = model.engine.prepare("王小明", {"q": question})
    model.engine.backend.read([job])
    assert job.readings["q"].span == (0, 3)


@pytest.mark.parametrize(
    ("state", "replies", "values"),
    [
        (
            "Johnson and Johnson, Inc. and Procter and Gamble",
            {
                "Johnson and Johnson": -6.6,
                "Johnson": -8.8,
                "Procter and Gamble": -9.5,
                "Johnson and Johnson, Inc.": -9.7,
                "Procter": -14,
            },
            ["Johnson and Johnson, Inc.", "Procter and Gamble"],
        ),
        (
            "The bus runs from Bath to York, and on to Hull.",
            {"York": -5.3, "Bath": -6, "Hull": -8.7, "bus": -12.1, "Bath to York": -14.1},
            ["Bath", "York", "Hull"],
        ),
        ("From New York to York.", {"New York": -1, "York": -2}, ["New York", "York"]),
        (
            "apple juice and apple and C and C#",
            {"apple juice": -1, "apple": -2, "C": -3, "C#": -3},
            ["apple juice", "apple", "C", "C#"],
        ),
    ],
)
def test_a_lists_items_end_where_the_backbone_says(ask, state, replies, values):
    def prefer(prompt):
        if "yes or no" in prompt:
            return yes(-4 if 'bus"' in prompt or "Answer: bus" in prompt else 3)
        return replies | {"None": -15}

    assert [each["text"] for each in ask(state, TEXTS, prefer, **AS_FLAN)["values"]] == values


def test_a_long_list_is_read_in_rounds(ask):
    names = [f"{first}{second}n" for first in "BCDFGHJK" for second in "aeiou"]

    def prefer(prompt):
        return yes(4) if "yes or no" in prompt else dict.fromkeys([n for n in names if n in shown(prompt)][:9], -2.2)

    assert [each["text"] for each in ask(", ".join(names), TEXTS, prefer, **AS_FLAN)["values"]] == names


def test_a_scan_is_shown_as_prose_and_quoted_as_it_stands(ask):
    state = "FELLGATE MOTOR SPARES\nWIPER BLADE   12.99\nTOTAL:\n12.99\n"
    assert (
        View.whole(State(state)).punctuated(";").text.strip()
        == "Fellgate Motor Spares; Wiper Blade, 12.99; Total: 12.99"
    )
    answer = ask(state, TEXT, {"Fellgate Motor Spares": 0, "None": -9}, **AS_FLAN)
    assert (answer["text"], answer["span"]) == ("FELLGATE MOTOR SPARES", [0, 21])


def test_a_promise_about_a_value_holds_only_beside_the_same_rivals(monkeypatch):
    model = preferring(monkeypatch, by_question(sender={"Ana": 0, "None": -9}, recipient={"Bo": 0, "None": -9}))
    questions = {name: TEXT | {"instructions": f"Who is the {name}?"} for name in ("sender", "recipient")}
    rows = [{"text": f"Ana to Bo {'z' * n}", "sender": "Ana", "recipient": "Bo"} for n in range(20)]
    promised = calibrate(model, rows, questions, max_error=0.4).model
    assert not promised.system_one("Ana to Bo")["answers"]["sender"]["abstained"]
    assert promised.system_one("Ana to Bo", {"sender": questions["sender"]})["answers"]["sender"]["abstained"]


@pytest.mark.parametrize(("asked_for", "number"), [("tax", 193.3), ("tax rate", 20)])
def test_a_rate_does_not_pass_for_its_amount(ask, asked_for, number):
    question = NUMBER | {"instructions": f"What is the {asked_for}?"}
    assert ask("VAT 20% £193.30", question, {"20%": -0.1, "£193.30": -3})["number"] == number


def test_a_bound_does_not_pass_for_a_number(ask):
    answer = ask("We expect more than 20 guests.", NUMBER, {"more than 20": -0.1, "20": -3})
    assert (answer["number"], answer["text"]) == (None, "more than 20")


@pytest.mark.parametrize(("asked_for", "text"), [("order number", None), ("contact number", "012-555 0846")])
def test_a_telephone_number_does_not_pass_for_a_missing_code(ask, asked_for, text):
    def prefer(prompt):
        return yes(0.6) if "yes or no" in prompt else {"012-555 0846": 0, "None": -4.5}

    state, question = "20 x prawn at 46, 15 x squid at 19. Ring 012-555 0846.", f"What is the {asked_for}?"
    assert ask(state, TEXT | {"instructions": question}, prefer, **AS_FLAN)["text"] == text
