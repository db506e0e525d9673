"""Short inputs on which a language model's reading of a schema once went wrong, each with its right value.

python -m benchmarks.document_cases

Exits with 1 if one is missed.
"""

import datetime
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal

import typer
from pydantic import BaseModel, Field, create_model

import system_one
from system_one.wrapping.wrap import wrapped

Team = Enum("Team", "BILLING SHIPPING")
CLAUSE = (
    "Either party may terminate this agreement at any time by giving thirty days of written notice to the other, "
    "provided that all outstanding fees have been paid in full and all confidential material has been returned"
)


class Person(BaseModel):
    name: str


class Item(BaseModel):
    name: str
    quantity: int
    price: float


@dataclass(frozen=True)
class Case:
    state: str
    fields: dict[str, Any]
    right: list[Any]


def asking(kind: Any, description: str | None = None, **limits: Any) -> tuple[Any, Any]:
    return kind, Field(description=description, **limits)


AGE, TOTAL = {"age": asking(int | None, ge=0, le=120)}, {"total": asking(float | None)}
ITEMS = [("cable", 2, 5), ("mouse", 2, 20), ("adapter", 1, 5)]
CASES = [
    Case(
        "The seller is Tomas Berg. The buyer is Ines Duarte.",
        {"buyer": asking(Person), "seller": asking(Person)},
        [Person(name="Ines Duarte"), Person(name="Tomas Berg")],
    ),
    Case("My parcel has not arrived.", {"team": asking(Team)}, [Team.SHIPPING]),
    Case("Ines is 34.", AGE, [34]),
    Case("Ines likes tea.", AGE, [None]),
    Case("Total: 500. Thank you.", {"currency": asking(Literal["EUR", "USD"] | None)}, [None]),
    Case("Invoice date: 2026-01-15. Terms: Net 30", {"due_date": asking(datetime.date | None)}, [None]),
    Case("Invoice date: 2026-01-15\n2 x cable\nTotal: $30.00", {"due_date": asking(datetime.date | None)}, [None]),
    Case(
        "2 x cable at $5.00, 2 x mouse at $20.00, 1 x adapter at $5.00",
        {"items": asking(list[Item])},
        [[Item(name=name, quantity=quantity, price=price) for name, quantity, price in ITEMS]],
    ),
    Case(
        "This agreement is between Johnson and Johnson, Inc. and Procter and Gamble.",
        {"parties": asking(list[str])},
        [["Johnson and Johnson, Inc.", "Procter and Gamble"]],
    ),
    Case("The bus runs from Bath to York, and on to Hull.", {"towns": asking(list[str])}, [["Bath", "York", "Hull"]]),
    Case(
        f"Fees are due monthly. {CLAUSE}. This agreement is governed by the law of Ireland.",
        {"termination_clause": asking(str | None)},
        [CLAUSE],
    ),
    Case("Subtotal: 1.033,06 VAT: 216,94 Total: 1.250", TOTAL, [1250]),
    Case("TOTAL\n45.50\n50.00\nCASH\nCHANGE 4.50", TOTAL, [45.5]),
    Case("TOTAL\nRM 12.30", TOTAL, [12.3]),
    Case("The parcel was signed by 王小明 yesterday.", {"signer": asking(str | None, "Who signed?")}, ["王小明"]),
]


def main(backbone: str = "google/flan-t5-large", rows: int = len(CASES), dtype: str = "auto") -> None:
    model, met = wrapped(backbone, dtype=dtype), []
    for case in CASES[:rows]:
        try:
            found: Any = list(
                dict(system_one.extract(model, case.state, create_model("Form", **case.fields)).value).values()
            )
        except system_one.ExtractionError as error:
            found = str(error)
        met.append(found == case.right)
        print(f"{case.state[:70]!r:75}", "met" if met[-1] else f"MISSED: {found!r}", flush=True)
    print(f"{sum(met)} of {len(met)} are met.")
    raise typer.Exit(not all(met))


if __name__ == "__main__":
    typer.run(main)
