import pytest

from system_one.readouts.lures import is_another_date


@pytest.mark.parametrize(
    ("asked", "before", "is_another"),
    [
        ("What is the due date?", "Invoice date: ", True),
        ("What is the date of birth?", "Name: Ana\nEXPIRY DATE\t", True),
        ("What is the delivery date?", "Due date: 3 May 2026  Date of order: ", True),
        ("What is the due date?", "Invoice date: 3 May 2026 Due date: ", False),
        ("What is the invoice date?", "Date of issue: ", False),
        ("What is the date?", "Invoice date: ", False),
        ("What is the due date?", "Within 30 days of the invoice date, so by ", False),
        ("What is the invoice date?", "Invoice date   Due date\n", False),
        ("What is the invoice date?", "Invoice date / due date: ", False),
    ],
)
def test_a_date_under_another_label_is_discounted(asked, before, is_another):
    assert is_another_date(asked, before) == is_another
