"""What a locale settles, against Babel's own formatting in every locale of the CLDR."""

from datetime import date

import babel
import pytest
from babel.dates import format_date
from babel.localedata import locale_identifiers
from babel.numbers import format_decimal

from scripts.generate_locales import generated
from system_one.values.amounts import parse_number
from system_one.values.dates import parse_date
from system_one.values.locales import read_locale

LOCALES = sorted(locale_identifiers())


def assert_right_or_null(readings, least_right):
    """Each is what was written, what was read, and what was meant."""
    assert [each for each in readings if each[1] not in (None, each[2])] == []
    assert sum(read == meant for _, read, meant in readings) >= least_right * len(readings)


def test_the_tables_are_what_the_script_writes():
    assert [path.name for path, text in generated().items() if path.read_text(encoding="utf-8") != text] == []


def test_every_locale_is_understood_in_both_spellings():
    for name in LOCALES:
        assert read_locale(name.replace("_", "-")) == read_locale(f"{name}.UTF-8")
        assert read_locale(name).language == name.partition("_")[0]


@pytest.mark.parametrize("value", [1.125, 12125, 1234567.5])
def test_a_number_is_read_as_each_locale_writes_it(value):
    written = {name: format_decimal(value, locale=name) for name in LOCALES}
    assert_right_or_null([((name, text), parse_number(text, name), value) for name, text in written.items()], 0.95)


def test_a_date_in_figures_is_read_as_each_locale_writes_it():
    readings = []
    for name in LOCALES:
        pattern = babel.Locale.parse(name).date_formats["short"].pattern.replace("yy", "y")
        text = format_date(date(2026, 4, 3), pattern, name)
        readings.append(((name, text), parse_date(text, locale=name), "2026-04-03"))
    assert_right_or_null(readings, 0.85)


@pytest.mark.parametrize("name", ["en_US", "en_GB", "en_AU", "en_CA", "en_IN"])
@pytest.mark.parametrize("width", ["medium", "long"])
def test_english_months_are_read_as_each_country_writes_them(name, width):
    days = [date(2026, month, 3) for month in range(1, 13)]
    assert [parse_date(format_date(day, width, name)) for day in days] == [day.isoformat() for day in days]


@pytest.mark.parametrize(
    ("locale", "number", "day"),
    [
        ("sv-SE", 1250, "2026-04-03"),  # it writes the year first, or else the day
        ("zh-CN", 1.25, None),
        ("zh-HK", 1.25, "2026-04-03"),
        ("sr-RS", 1250, "2026-04-03"),
        ("es", 1250, "2026-04-03"),
        ("es-MX", 1.25, "2026-04-03"),
        ("es-US", 1.25, None),
        ("en-DE", 1250, "2026-04-03"),
        ("en-UK", 1.25, "2026-04-03"),
        ("tl-PH", 1.25, "2026-03-04"),
        ("de-US", None, None),
        ("CA", None, None),
        ("IE", 1.25, "2026-04-03"),
        ("ie", None, "2026-04-03"),  # Ireland, or Interlingue
    ],
)
def test_what_a_locale_leaves_open_is_null(locale, number, day):
    assert (parse_number("1.250", locale), parse_date("03/04/2026", locale=locale)) == (number, day)
    assert parse_number("1,250.50", locale) == 1250.5
