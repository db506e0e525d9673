"""`extract`, over a backbone that knows what it wants to quote."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import IntEnum

import pytest
from pydantic import BaseModel, ConfigDict, Field, create_model

from system_one import ExtractionError, SystemOne, extract
from tests.system_one.quoting import quoted
from tests.system_one.tiny import STATE

QUOTES = {"payer": "Ana", "total": "$1,250", "due": "13/04/2026", "address.city": "Ana", "since": "03/04/2026"}

LISTS = {"sums": ["$5", "$1,250"], "days": ["13/04/2026", "yesterday"]}


class Quoting(SystemOne):
    """It finds what QUOTES names, and no other text, number or date."""

    def system_one(self, state, questions, *arguments, **options):
        reply = super().system_one(state, questions, *arguments, **options)
        for name, answer in reply["answers"].items():
            if "values" in answer:
                values = [quoted(state, answer["type"], each) for each in LISTS.get(name, [])]
                reply["answers"][name] = answer | {"values": values, "more": 0.25}
            elif "span" in answer:
                absent = answer | dict.fromkeys([answer["type"], "text", "span"]) | {"found": 0.25, "confidence": 0.75}
                reply["answers"][name] = quoted(state, answer["type"], QUOTES[name]) if name in QUOTES else absent
        return reply


@pytest.fixture
def engine(model):
    return Quoting(model)


class Floor(IntEnum):
    LOW = 1
    HIGH = 2


class Invoice(BaseModel):
    model_config = ConfigDict(strict=True)

    payer: str = Field(alias="Payer")
    total: Decimal
    due: date
    late: bool
    floor: Floor
    stars: int = Field(ge=1, le=5)
    iban: str | None
    currency: str = "USD"


def test_a_class_is_filled_in_with_evidence(engine):
    found = extract(engine, STATE, Invoice)

    answers = engine.system_one(STATE, Invoice)["answers"]
    assert found.value == Invoice(
        Payer="Ana",
        total=Decimal(1250),
        due=date(2026, 4, 13),
        late=answers["late"]["noul"] >= 0.5,
        floor=Floor(int(answers["floor"]["choice"])),
        stars=int(answers["stars"]["score"]) + 1,
        iban=None,
    )
    assert [STATE[slice(*found.fields[name].span)] for name in ("payer", "total", "due")] == list(QUOTES.values())[:3]
    assert (found.fields["floor"].probability, found.fields["iban"].probability) == (
        answers["floor"]["confidence"],
        0.75,
    )
    assert "$1,250" in found._repr_html_()


class Payments(BaseModel):
    sums: list[float]
    days: list[date | None]
    names: list[str]


def test_lists_are_filled_in_with_evidence_for_each_item(engine):
    state = "Paid $5 on 13/04/2026 and $1,250 yesterday."
    found = extract(engine, state, Payments)
    assert found.value == Payments(sums=[5, 1250], days=[date(2026, 4, 13), None], names=[])
    assert [state[slice(*each.span)] for each in found.fields["days"].items] == LISTS["days"]
    assert found.fields["names"].probability == 0.75


@dataclass
class Address:
    city: str
    street: str | None


@dataclass
class Customer:
    address: Address | None
    billing: Address | None


def test_an_optional_object_is_none_when_nothing_in_it_is_found(engine):
    assert extract(engine, STATE, Customer).value == Customer(Address("Ana", None), None)


def test_a_json_schema_gives_a_dict(engine):
    schema = {"type": "object", "properties": {"due": {"type": "string", "format": "date"}, "x": {"type": "string"}}}
    assert extract(engine, STATE, schema).value == {"due": date(2026, 4, 13)}


def test_a_field_that_abstains_is_not_found(engine):
    form = create_model("Form", floor=(Floor, None))
    assert extract(engine, STATE, form, abstain_below=1).value.floor is None
    assert extract(engine, STATE, form, abstain_below=0.1).value.floor in Floor


@pytest.mark.parametrize(
    ("fields", "state", "message"),
    [
        ({"iban": (str, ...)}, STATE, "'iban' was not found"),
        ({"total": (float, Field(le=100))}, STATE, "'total' is 1250 .*less than or equal to 100"),
        ({"days": (list[date], ...)}, "On 13/04/2026 or yesterday", "'days.1' is written 'yesterday'"),
        ({"since": (date, ...)}, "Since 03/04/2026", "'since' is written '03/04/2026', which has no sure value"),
    ],
)
def test_answers_that_make_no_instance_are_named_and_kept(engine, fields, state, message):
    with pytest.raises(ExtractionError, match=message) as caught:
        extract(engine, state, create_model("Form", **fields))
    assert list(caught.value.fields) == list(fields)
