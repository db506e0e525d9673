"""Numbers and dates as documents write them. ‹ and › enclose what the backbone quotes."""

import pytest

from system_one.prompting.states import State, render_state
from system_one.questions.values import amounts_in, dates_in, in_name
from system_one.values.amounts import find_amounts
from system_one.values.dates import find_dates
from tests.system_one.quoting import quoted

CASE_NUMBERS = [
    ("Subtotal: 1.033,06 VAT: 216,94 Total: ‹1.250›", 1250),
    ("TOTAL\n‹45.50›\n50.00\nCASH\nCHANGE 4.50", 45.5),
    ("TOTAL\n‹RM 12.30›", 12.3),
    ("TOTAL\n‹RM12.30›", 12.3),
    ("Paid ‹Rs. 1,200/-› in all", 1200),
    ("‹Rp 450.000›", 450_000),
    ("‹R$ 1.300›", 1300),
    ("‹12.500› Stück", None),
    ("Gewicht: ‹2,500› kg, Preis 12,50 €", 2.5),
    ("‹40 MUSD›", 40_000_000),
    ("‹90 kEUR›", 90_000),
    ("‹7 euros 60›", None),
    ("‹three› eighths", None),
    ("‹4 millones› y medio", None),
    ("the sum of (‹$4,500.00›)", 4500),
    ("plan –‹$25› a month– suits", 25),
    ("Room ‹4 250 USD›", None),
    ("Revenue (in thousands): ‹$4,200›", None),
]
CASE_DATES = [
    "14. Oktober 2025",
    "14 de octubre de 2025",
    "2025年10月14日",
    "Oct-14-2025",
    "14OCT2025",
    "the 14th day of October, 2025",
    "14 OCT 25",
]


def unmarked(marked):
    """The state, and the quotation."""
    return marked.replace("‹", "").replace("›", ""), marked[marked.index("‹") + 1 : marked.index("›")]


def values(text, locale=None):
    return [amount.value for amount in find_amounts(text, locale)]


@pytest.mark.parametrize(("marked", "number"), CASE_NUMBERS)
def test_a_quoted_number_is_right_or_null_with_its_text(marked, number):
    state, reply = unmarked(marked)
    answer = quoted(state, "number", reply)
    assert (answer["number"], answer["text"]) == (number, reply)


@pytest.mark.parametrize("written", CASE_DATES)
def test_a_quoted_date_is_read_without_a_locale(written):
    answer = quoted(f"Date: {written}\nThank you", "date", written)
    assert (answer["date"], answer["text"]) == ("2025-10-14", written)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Total: 1.250", [None]),
        ("1,250", [None]),
        ("3.141", [None]),
        ("The rod is 1.250 inches long.", [None]),
        ("Gewicht: 2,500 kg", [None]),
        ("Die Jacke von The North Face wiegt laut Hersteller genau 2,500 kg", [None]),
        ("We shipped 1,250 units.", [1250]),
        ("Salary: 52,000", [52_000]),
        ("在庫は1,250個です", [1250]),
        ("0.125 and 0,125", [0.125, 0.125]),
        ("$1,250", [1250]),
        ("$1.250", [None]),
        ("$1.250 billion", [1_250_000_000]),
        ("Miete 1.250 €", [None]),
        ("Diesel 1,659 €", [None]),
        ("Diesel 1,659 €, Summe 50,12 €", [1.659, 50.12]),
        ("Miete 1.250,- €, Kaution 3.750", [1250, 3750]),
        ("R$ 5,499", [None]),
        ("Rp 450,000", [450_000]),
        ("KWD 1.250", [1.25]),
        ("Rp 450.000 untuk 1.200 buah", [450_000, 1200]),
        ("1.250 kg 45.50", [1.25, 45.5]),
        ("It is 2.5 m long and weighs 1.250 kg", [2.5, 1.25]),
        ("Abschnitt 2.1: 12.500 Stück um 14.30 Uhr", [2.1, None, 14.3]),
        ("Server 192.168.100.200: 1,250", [192_168_100_200, None]),
        ("1.033,06 + 1,033.06 + 1.250", [1033.06, 1033.06, None]),
        ('{"pi": 3.141, "text": "3.141"}', [3.141, None]),
    ],
)
def test_a_document_settles_its_marks_or_leaves_them_open(text, found):
    assert values(text) == found


def test_a_document_that_contradicts_the_locale_leaves_them_open():
    assert values("1.033,06 and 1.250", "en-US") == [1033.06, None]
    assert values("Version 2.5: 1.250 Stück", "de") == [2.5, 1250]
    assert values("$1,250", "de") == [1250]


@pytest.mark.parametrize("style", ["json", "sections", "fields"])
def test_jsons_own_numbers_have_a_point_and_say_nothing_of_its_texts(style):
    state = render_state({"a": 1.125, "b": 45.75, "c": "12.500 Stück"}, style)
    assert [amount.value for amount in amounts_in(state)] == [1.125, 45.75, None]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("45.50\n50.00", [45.5, 50]),
        ("45.50 50.00\t4.50|1.00", [45.5, 50, 4.5, 1]),
        ("Item Qty Price\nCable 2 500.00", [2, 500]),
        ("Cable 2 500.00 1000.00", [2, 500, 1000]),
        ("Câble 2 500,00 1 000,00", [2, 500, 1000]),
        ("Cable 2 100 200", [2, 100, 200]),
        ("Cable 2 500.00\nTotal 1,000.00", [2, 500, 1000]),
        ("Item Qty Price\nCable 5 500.00\nTotal: 2 500.00", [5, 500, 2500]),
        ("Qté Prix\nCâble 3 1 250,00\nNet à payer 3 750,00", [3, None, 3750]),
        ("Qty: 2 500.00", [None]),
        ("Tax (8.25%) $148.50", [8.25, 148.5]),
        ("Total 100 EUR 20 VAT", [100, 20]),
        ("Rent 2 500.00", [None]),
        ("Loyer 2 500,00 €", [2500]),
        ("R 2 500.00", [2500]),
        ("It costs 4 250 USD", [4250]),
        ("14/10/25 100.00", [14, 10, 25, 100]),
        ("A4 500 sheets", [4, 500]),
        ("2 x cable at $5.00, 2 x mouse at $20.00", [2, 5, 2, 20]),
        ("2 $60 3 RM 12.30 2 BLUE PEN", [2, 60, 3, 12.3, 2]),
        ("MILK $4.50 T\nBREAD $2.10 B\nTOTAL $6.60", [4.5, 2.1, 6.6]),
        ("10.00\nMILLE FEUILLE\n2.00\nBIO MILK", [10, 2]),
        ("-R12.30 and -RM 5.00 and RM-5.00", [-12.3, -5, -5]),
        ("RM 12. 30", [None]),
        ("TOTAL 1O5", [None, None]),
    ],
)
def test_the_cells_of_a_scan_are_apart(text, found):
    assert values(text) == found


@pytest.mark.parametrize(
    "text",
    [
        *("7€60", "7 dollars and 60 cents", "seven dollars fifty", "7元5角", "2 mil 500", "3万5"),
        *("5/16 inch", "two thirds", "2 and 1/2", "3 et demi", "twenty-first", "2 Drittel"),
        *("5 MdEUR", "5 T€", "MUSD 40", "EUR m 40", "40 USD million", "$5xy", "Rp 5 M", "elfu 5", "5 ming dollars"),
        *("Net loss (1,200) for the year", "a charge of ($4,500)"),
        *("(in millions, except per share)\nSales\n\n$4,200", "Sales $4,200\nAll figures in thousands"),
        *("Sales ($000): 420", "Umsatz in TEUR: 420", "Sales, €m\n(€m)\n420"),
    ],
)
def test_a_number_that_touches_what_is_not_understood_is_found_and_null(text):
    assert set(values(text)) == {None}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("2 cables, 34 years, 5 kg, 2 x, 12 miles, 3 quarters, 10 pounds", [2, 34, 5, 2, 12, 3, 10]),
        ("paid 7 euros 30 days ago", [7, 30]),
        ("2 ezer, 3 мянга, 2,5 Mio. €", [2000, 3000, 2_500_000]),
        ("Sales (in thousands): 420\nStaff: 12", [None, 12]),
        ("(in thousands)\n2025\nSales 420, up 5%", [2025, None, 5]),
        ("It is in thousands of homes and costs $20", [20]),
        ("net income of ($4,500)", [-4500]),
        ("It was –5 in the pre– and post-war years", [-5]),
    ],
)
def test_units_and_nouns_do_not_stop_a_number(text, found):
    assert values(text) == found


def test_an_amount_knows_its_currency_and_whether_it_is_a_percentage():
    amounts = find_amounts("GST 6% RM 0.74, 19 % of 5 €, 7 per cent, KDV %18, 3 pens")
    assert [(each.value, each.currency, each.is_percentage) for each in amounts] == [
        (6, None, True),
        (0.74, "RM", False),
        (19, None, True),
        (5, "€", False),
        (7, None, True),
        (18, None, True),
        (3, None, False),
    ]


def test_a_count_or_a_price_that_touches_a_word_is_no_name():
    text = "A4 INV-20 cable x2 TOTAL45.50"
    assert [amount.value for amount in find_amounts(text) if not in_name(amount, text)] == [2, 45.5]


def test_spans_hold_past_marks_that_steer_the_direction():
    text = "\u200f\u200e-\u200f١٢٫٥٠\u200f € و \u200f١٤\u200f/١٠\u200f/٢٠٢٥\u200f"
    assert text[slice(*find_amounts(text)[0].span)] == "-\u200f١٢٫٥٠\u200f €"
    assert [text[slice(*span)] for span in find_dates(text)] == ["١٤\u200f/١٠\u200f/٢٠٢٥"]


@pytest.mark.parametrize(
    ("marked", "day"),
    [
        ("‹14-Okt-25›", "2025-10-14"),
        ("le ‹1er mai 2025›", "2025-05-01"),
        ("‹14 октября 2025 г.›", "2025-10-14"),
        ("‹2025년 10월 14일›", "2025-10-14"),
        ("ngày ‹14 tháng 10 năm 2025›", "2025-10-14"),
        ("‹2025. október 14›.", "2025-10-14"),
        ("this ‹twenty-first day of October, 2025›", "2025-10-21"),
        ("‹Tuesday, October 14th, 2025› at 10:30", "2025-10-14"),
        ("‹Oct 14, '25›", "2025-10-14"),
        ("‹OCT.14,2025›", "2025-10-14"),
        ("due on ‹14 October\n2025›", "2025-10-14"),
        ("Invoice 2024 ‹14 Oct 2025›", "2025-10-14"),
        ("Item 2 ‹Oct 25, 2025›", "2025-10-25"),
        ("DATE ‹20251014›", "2025-10-14"),
        ("DATE:‹14/10/25› 18:02\nCASH 50.00", "2025-10-14"),
        ("born ‹14/10/68›", "1968-10-14"),
        ("‹05/03/2018›\nTOTAL RM 12.30", "2018-03-05"),
        ("‹03.04.26› Summe 12,50 €", "2026-04-03"),
        ("‹03/04/2026› Summe 12,50", "2026-04-03"),
        ("‹03/04/2026› Total $12.50", None),
        ("‹03/04/2026› Total $12.50 or £10.00", None),
        ("‹14/10/25›", None),
        ("born ‹14/10/50›", None),
        ("‹14 listopada 2025›", None),
        ("‹14/10/2568›", None),
        ("‹1404/07/22›", None),
        ("‹31/02/2026›", None),
        ("until ‹April 3›", None),
        ("in ‹October 2025›", None),
        ("by ‹tomorrow›", None),
        ("On ‹5 May› 20 people came", None),
        ("‹14 Oct› 10:30", None),
    ],
)
def test_a_date_is_found_whole_and_is_right_or_null(marked, day):
    text, written = unmarked(marked)
    assert [(text[slice(*found.span)], found.value) for found in dates_in(State(text))] == [(written, day)]


@pytest.mark.parametrize(
    ("text", "locale", "days"),
    [
        ("14 listopada 2025", "pl", ["2025-11-14"]),
        ("14 listopada 2025", "hr", ["2025-10-14"]),
        ("25/10/14", "ja", ["2025-10-14"]),
        ("01.03.2026-31.03.2026", None, ["2026-03-01", "2026-03-31"]),
        ("Issued 10/25/25, due 11/04/25", None, ["2025-10-25", "2025-11-04"]),
        ("Jan. 5, 2026: pay $20 by 2/4/26", None, ["2026-01-05", "2026-02-04"]),
        ("Jan. 5, 2026: pay 20 by 2/4/26", None, ["2026-01-05", None]),
        ("25/12/2025 and 03/04/2026", "en-US", ["2025-12-25", None]),
        ("2 set 45.00, 10 out of 12, sort code 20-45-67, you may 2, INV-20251014", None, []),
    ],
)
def test_dates_are_read_by_their_locale_and_by_each_other(text, locale, days):
    assert [found.value for found in dates_in(State(text, locale=locale))] == days
