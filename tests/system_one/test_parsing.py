import pytest

from system_one.values.amounts import find_amounts, parse_number
from system_one.values.dates import find_dates, parse_date

NUMBERS = {
    "1 234,50 EUR": 1234.5,
    "$1,250": 1250,
    "(45.00)": -45,
    "$3k": 3000,
    "0.125": 0.125,
    "0,125": 0.125,
    "1.234.567,8": 1234567.8,
    "-£5": -5,
    "12%": 12,
    "two hundred and five": 205,
    "1.5 million dollars": 1_500_000,
    "5m": None,
    "1,2,3": None,
    "3 or 4": None,
    "two dozen": None,
    "soon": None,
}
DATES = {
    "13/04/2026": "2026-04-13",
    "04/13/2026": "2026-04-13",
    "2026-04-03T10:00:00Z": "2026-04-03",
    "3rd of April 2026": "2026-04-03",
    "Friday, Apr 3, 2026": "2026-04-03",
    "03/04/2026": None,
    "31/02/2026": None,
    "April 3": None,
    "yesterday": None,
}


@pytest.mark.parametrize(("text", "value"), NUMBERS.items())
def test_numbers(text, value):
    assert parse_number(text) == value


@pytest.mark.parametrize(("text", "value"), DATES.items())
def test_dates(text, value):
    assert parse_date(text) == value


@pytest.mark.parametrize(
    ("context", "locale", "value"),
    [
        ("", "en-US", "2026-03-04"),
        ("", "en_GB", "2026-04-03"),
        ("", "en_US.UTF-8", "2026-03-04"),
        ("", "US", "2026-03-04"),
        ("", "en-Latn-US", "2026-03-04"),
        ("", "de_DE@euro", "2026-04-03"),
        ("", "en-CA", None),
        ("", "C.UTF-8", None),
        ("", "en", None),
        ("paid on 25/12/2025", None, "2026-04-03"),
        ("12/25/2025 and 25/12/2025", None, None),
    ],
)
def test_a_locale_or_the_other_dates_settle_the_order(context, locale, value):
    assert parse_date("03/04/2026", context, locale) == value


def test_candidates_are_found_whole():
    text = "Lost (45.00), then $1,250.50 on 3 May 2026."
    assert [text[slice(*amount.span)] for amount in find_amounts(text)][:2] == ["(45.00)", "$1,250.50"]
    assert [text[start:end] for start, end in find_dates(text)] == ["3 May 2026"]
