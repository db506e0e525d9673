"""Values written out at random, by Python's own formatting, are read back."""

from datetime import date
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from system_one.prompting.states import State
from system_one.questions.spans import Date, Number
from system_one.questions.values import date_at, number_at
from system_one.values.amounts import parse_number
from system_one.values.dates import parse_date, possible_dates

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)

SEPARATORS = {"en-US": ",.", "de-DE": ".,", "fr-FR": "\u202f,", "de-CH": "'."}
SIGNS = {"{}": 1, "+{}": 1, "-{}": -1, "−{}": -1, "({})": -1, "minus {}": -1}
SCALES = {"": 0, " thousand": 3, " lakh": 5, " million": 6, " Mio": 6, " crore": 7, " bn": 9, "万": 4, "億": 8}
SENTENCES = ["{}", "The total was {} last year.", "Order A-17 of 13 April 2026\nResult: {}\nThanks"]
DATE_FORMATS = ["%Y-%m-%d", "%Y/%m/%d", "%d %B %Y", "%d-%b-%Y", "%B %d, %Y", "%A, %b %d %Y"]
ORDERS = {"en-US": "%m/%d/%Y", "en_GB.UTF-8": "%d/%m/%Y", "de": "%d.%m.%Y"}

days = st.dates(date(1950, 1, 1), date(2049, 12, 31))
sentences = st.sampled_from(SENTENCES)


@st.composite
def amounts(draw):
    """A locale, an amount as it is written there, its digits alone, and its value."""
    locale, sign, scale = (draw(st.sampled_from(list(each))) for each in (SEPARATORS, SIGNS, SCALES))
    magnitude = Decimal(draw(st.integers(0, 10**9))).scaleb(-draw(st.integers(0, 4)))
    if scale == " Mio" and SEPARATORS[locale][1] == ".":  # a German word brings its own separators
        scale = " million"
    if scale == " bn" and locale == "fr-FR":  # where it is a million millions as well
        scale = " million"
    digits = format(magnitude, draw(st.sampled_from([",f", "f"]))).translate(str.maketrans(",.", SEPARATORS[locale]))
    written = sign.format(draw(st.sampled_from(["", "€", "CHF "])) + digits + scale)
    return locale, written, digits, float(SIGNS[sign] * magnitude.scaleb(SCALES[scale]))


@seeded
@given(amounts())
def test_an_amount_is_read_back(amount):
    locale, written, _, value = amount
    assert parse_number(written, locale) == value


@seeded
@given(amounts(), sentences, st.data())
def test_any_part_of_an_amount_gives_its_value_or_null(amount, sentence, data):
    locale, written, _, value = amount
    state, offset = State(sentence.format(written), locale=locale), sentence.index("{")
    start = data.draw(st.integers(0, len(written) - 1))
    end = data.draw(st.integers(start + 1, len(written)))
    assert number_at((offset + start, offset + end), state)[1] in (value, None)
    assert number_at((offset, offset + len(written)), state)[1] == value


@seeded
@given(amounts())
def test_a_number_label_finds_its_amount(amount):
    locale, written, _, value = amount
    state = State(f"Result: {written}", locale=locale)
    assert state.quote(*Number("?").label(value, state)) == written


@seeded
@given(days, st.sampled_from(DATE_FORMATS), st.data())
def test_any_part_of_a_date_gives_that_date(day, form, data):
    written = day.strftime(form)
    start = data.draw(st.integers(0, len(written) - 1))
    end = data.draw(st.integers(start + 1, len(written)))
    assert date_at((4 + start, 4 + end), State(f"Due {written}."))[1] == parse_date(written) == day.isoformat()


@seeded
@given(days, st.sampled_from(list(ORDERS)))
def test_a_date_in_figures_needs_a_locale_only_if_it_could_be_another(day, locale):
    written = day.strftime(ORDERS[locale])
    assert parse_date(written, locale=locale) == day.isoformat()
    assert parse_date(written) == (day.isoformat() if day.day > 12 or day.day == day.month else None)


@seeded
@given(days, st.sampled_from([*DATE_FORMATS, *ORDERS.values(), "%m/%d/%y", "%d-%b-%y", "%Y-%m-%d %H:%M:%S"]))
def test_a_date_label_finds_its_date_in_any_spelling(day, form):
    state = State(f"Paid on {day:%d %B %Y}.")
    assert state.quote(*Date("?").label(day.strftime(form), state)) == f"{day:%d %B %Y}"


@seeded
@given(st.lists(st.sampled_from([*"0159.,-−()/ e$€%²½万٣\n", "million", "one", "and", "April", "k"])).map("".join))
def test_no_text_makes_a_parser_fail(text):
    assert isinstance(parse_number(text), int | float | None)
    assert isinstance(number_at((0, len(text)), State(text))[1], int | float | None)
    assert all(date.fromisoformat(day) for day in possible_dates(text))
