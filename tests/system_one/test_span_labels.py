"""A number or date label is found in its state by value."""

import json

import pytest

from system_one.prompting.states import render_state
from system_one.questions.spans import Date, Number
from tests.system_one.tiny import tiny_model


def labelled(question, text, label, locale=None):
    state = render_state(text, "json_only", locale)
    return state.quote(*question.label(label, state))


@pytest.mark.parametrize("cell", [int, float, str, "{:.1f}".format])
@pytest.mark.parametrize(
    ("state", "label", "text"),
    [
        ("On 13 April 2026 I paid twenty dollars", 20, "twenty dollars"),
        ("Order 415002: I paid $1,500", 1500, "$1,500"),
        ("On 20 April 2026 I paid $20 for INV-20", 20, "$20"),
        ("From -18 to 18", 18, "18"),
        ("From 18 to -18", -18, "-18"),
        ("5 million shares at $5", 5, "$5"),
        ("It costs 35 lakh", 3_500_000, "35 lakh"),
        ({"id": 1250, "total": 25}, 25, "25"),
    ],
)
def test_a_number_label_matches_a_whole_amount(cell, state, label, text):
    assert labelled(Number("?"), state, cell(label)) == text


@pytest.mark.parametrize("cell", [int, str])
@pytest.mark.parametrize(
    ("state", "label"),
    [("I paid $12.50", 12), ("I paid $250", 25), ("in 2026", 20), ("at -18", 18), ("$5 million", 5), ("1 500", 500)],
)
def test_a_part_of_an_amount_is_refused(cell, state, label):
    with pytest.raises(ValueError, match="is not in the state"):
        labelled(Number("?"), state, cell(label))


def test_a_label_may_copy_what_has_no_sure_value():
    assert labelled(Number("?"), "I want two dozen eggs", "two dozen") == "two dozen"
    assert labelled(Date("?"), "It came yesterday", "yesterday") == "yesterday"


@pytest.mark.parametrize(
    "label",
    ["4/13/2026", "13/04/2026", "13.04.2026", "4/13/26", "13-Apr-26", "4/13/2026 0:00", "2026-04-13T00:00:00", 46125],
)
def test_a_date_label_may_be_as_a_spreadsheet_rewrote_it(label):
    assert labelled(Date("?"), "Ordered 2 April 2026, paid 13 April 2026", label) == "13 April 2026"


def test_labels_follow_the_locale():
    both = "From 4 March 2026 to 3 April 2026"
    assert labelled(Date("?"), both, "03/04/2026", "en-GB") == "3 April 2026"
    assert labelled(Date("?"), both, "03/04/2026", "en-US") == "4 March 2026"
    assert labelled(Date("?"), "Due 03/04/2026", "2026-04-03", "en-GB") == "03/04/2026"
    assert labelled(Number("?"), "1,25 kg für 1250 €", "1.250", "de-DE") == "1250 €"


@pytest.mark.parametrize(
    ("state", "label", "locale", "message"),
    [
        ("From 4 March 2026 to 3 April 2026", "3/4/2026", None, "fits several dates"),
        ("Due 03/04/2026", "2026-04-03", None, "Set a locale"),
        ("Due 03/04/2026", "2026-04-03", "en-US", "is not in the state"),
        ("Due 13 April 2026", "3 April 2026", None, "is not in the state"),
    ],
)
def test_a_date_label_that_is_unsure_or_wrong_is_refused(state, label, locale, message):
    with pytest.raises(ValueError, match=message):
        labelled(Date("?"), state, label, locale)


@pytest.mark.parametrize("command", ["evaluate", "train"])
@pytest.mark.parametrize(("locale", "exit_code"), [("de-DE", 0), ("en-US", 2)])
def test_the_commands_read_labels_in_the_artifacts_locale(cli, tmp_path, command, locale, exit_code):
    tiny_model(locale=locale).save_pretrained(tmp_path / "model")
    questions = {"rent": {"type": "number", "instructions": "?"}, "day": {"type": "date", "instructions": "?"}}
    (tmp_path / "questions.json").write_text(json.dumps(questions))
    (tmp_path / "rows.csv").write_text("text,rent,day\n" + "1.250 EUR am 03.04.2026,1250,2026-04-03\n" * 4)
    rest = [tmp_path / "out", "--epochs", 1] if command == "train" else []
    result = cli(command, tmp_path / "model", tmp_path / "rows.csv", *rest, "-q", tmp_path / "questions.json")
    assert result.exit_code == exit_code, result.output
    assert ("is not in the state" in " ".join(result.output.split())) == bool(exit_code)
