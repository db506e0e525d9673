"""Numbers and dates drawn at random, written by Babel in every locale of the CLDR, are read rightly or not at all."""

import random
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

import babel
from babel import numbers
from babel.dates import format_date
from babel.localedata import locale_identifiers

from system_one.prompting.states import State
from system_one.questions.values import amounts_in, dates_in

LOCALES = [babel.Locale.parse(name) for name in sorted(locale_identifiers())]
SEED = 25
ZEROS = {"arab": "٠", "arabext": "۰", "beng": "০", "deva": "०", "mymr": "၀", "tibt": "༠", "adlm": "𞥐", "olck": "᱐"}


@dataclass(frozen=True)
class Sample:
    locale: str
    text: str
    meant: object


def in_native_digits(text, locale):
    zero = ord(ZEROS.get(locale.default_numbering_system, "0"))
    return "".join(chr(zero + int(each)) if each in "0123456789" else each for each in text)


def written_numbers(locale, draw):
    def some(decimals):
        return Decimal(draw.randrange(1, 10 ** draw.randint(decimals + 1, 8))).scaleb(-decimals) * draw.choice(
            [1, 1, -1]
        )

    # Babel has the marks of only some systems of digits.
    system = "default" if locale.default_numbering_system.startswith("arab") else "latn"
    plain, native = some(draw.choice([0, 1, 2, 3])), some(draw.choice([0, 3]))
    yield numbers.format_decimal(plain, locale=locale), plain
    yield in_native_digits(numbers.format_decimal(native, locale=locale, numbering_system=system), locale), native

    own = numbers.get_territory_currencies(locale.territory or "", date(2026, 1, 1))
    for code in (draw.choice(own or ["EUR"]), draw.choice(["USD", "EUR", "GBP", "JPY", "INR", "KWD", "BRL"])):
        money = some(numbers.get_currency_precision(code))
        yield numbers.format_currency(money, code, locale=locale), money

    percent = some(0) % 2000
    yield numbers.format_percent(percent / 100, locale=locale), percent


def written_dates(locale, draw):
    for width in ("short", "medium", "long", "full"):
        day = date(1975, 1, 1) + timedelta(draw.randrange(60 * 365))
        text = format_date(day, width, locale)
        yield in_native_digits(text, locale) if draw.random() < 0.5 else text, day.isoformat()


def samples(write):
    draw = random.Random(SEED)
    return [Sample(str(locale), text, meant) for locale in LOCALES for text, meant in write(locale, draw)]


def assert_right_or_null(written, read, least_right):
    """`read` gives every value that it finds in a text."""
    wrong, right = [], 0
    for sample in written:
        values = [value for value in read(sample) if value is not None]
        meant = float(sample.meant) if isinstance(sample.meant, Decimal) else sample.meant
        right += values == [meant]
        if values not in ([], [meant]):
            wrong.append((sample, values))
    assert wrong == []
    assert right >= least_right * len(written)


def read_numbers(text, locale=None):
    return [amount.value for amount in amounts_in(State(text, locale=locale))]


def read_dates(text, locale=None):
    return [found.value for found in dates_in(State(text, locale=locale))]


def test_numbers():
    written = samples(written_numbers)
    assert_right_or_null(written, lambda sample: read_numbers(sample.text, sample.locale), 0.95)
    assert_right_or_null(written, lambda sample: read_numbers(sample.text), 0.8)


def test_numbers_with_a_scale_word():
    def write(locale, draw):
        value = Decimal(draw.randrange(11, 100)).scaleb(draw.choice([2, 3, 5, 6, 8]))
        yield numbers.format_compact_decimal(value, format_type="long", fraction_digits=3, locale=locale), value

    assert_right_or_null(samples(write), lambda sample: read_numbers(sample.text, sample.locale), 0.6)


def test_dates():
    written = samples(written_dates)
    assert_right_or_null(written, lambda sample: read_dates(sample.text, sample.locale), 0.95)
    assert_right_or_null(written, lambda sample: read_dates(sample.text), 0.7)
